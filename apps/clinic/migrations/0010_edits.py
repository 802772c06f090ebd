"""Gives every patient her revision numbers, from the audit trail, which is all that earlier versions kept."""

from django.db import migrations, models
from django.db.models import Max

EVERYONE, IN_BULK = 0, -1
BULK_WRITES = ("history.imported", "history.undone", "patient.erased", "backup.restored")
BY_IMPORTS = (
    *("cycle.imported", "cycle.changed_by_import", "patient.import_undone"),
    *("cycle.visits_imported", "visit.changed_by_import", "dose.changed_by_import"),
)


def number_them(apps, schema_editor):
    alias, Revision = schema_editor.connection.alias, apps.get_model("clinic.Revision")
    events = apps.get_model("clinic.AuditEvent")._base_manager.using(alias)
    edits = events.filter(kind="change", patient__isnull=False).exclude(action__in=BY_IMPORTS)
    revisions = [
        Revision(patient_pk=patient, number=last, edited=last)
        for patient, last in edits.values_list("patient").annotate(Max("pk"))
    ]
    for key, some in {EVERYONE: events, IN_BULK: events.filter(action__in=BULK_WRITES)}.items():
        if last := some.aggregate(last=Max("pk"))["last"]:
            revisions.append(Revision(patient_pk=key, number=last, edited=0))
    Revision.objects.using(alias).all().delete()
    Revision.objects.using(alias).bulk_create(revisions, batch_size=2000)


class Migration(migrations.Migration):
    dependencies = [("clinic", "0009_letterhead")]

    operations = [
        migrations.AddField("revision", "edited", models.BigIntegerField(db_default=0)),
        migrations.RunPython(number_them),
    ]
