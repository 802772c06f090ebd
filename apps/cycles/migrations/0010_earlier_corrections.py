from django.db import migrations


def read_the_audit_trail(apps, schema_editor):
    """It has every correction of a visit or a dose, with what changed and whether a file changed it."""
    alias = schema_editor.connection.alias
    events = apps.get_model("clinic", "AuditEvent").objects.using(alias).order_by("pk")
    for model in ("visit", "dose"):
        corrections = events.filter(action__in=[f"{model}.changed", f"{model}.changed_by_import"])
        entered_by_hand, moved_from = {}, {}
        for action, subject, before, after in corrections.values_list("action", "subject", "before", "after"):
            pk = int(subject.removeprefix(f"{model} "))
            by_hand = action == f"{model}.changed"
            entered_by_hand.setdefault(pk, {}).update(dict.fromkeys(changed(before, after), by_hand))
            if "date" in before:
                moved_from.setdefault(pk, []).append(before["date"])
        entries = apps.get_model("cycles", model).objects.using(alias)
        for pk, columns in entered_by_hand.items():
            entries.filter(pk=pk).update(entered_by_hand=columns, moved_from=moved_from.get(pk))


def changed(before, after):
    """A result has changed if its sign has, as from 20 to <20."""
    old, new = before.get("comparators", {}), after.get("comparators", {})
    signed = [name for name in old | new if old.get(name) != new.get(name)]
    return [name for name in after if name != "comparators"] + signed


class Migration(migrations.Migration):
    dependencies = [("cycles", "0009_entered_by_hand"), ("clinic", "0001_initial")]

    operations = [migrations.RunPython(read_the_audit_trail, migrations.RunPython.noop)]
