from django.db import migrations, models

from apps.clinic import sealing


def seal(apps, schema_editor):
    erased = apps.get_model("patients", "ErasedId").objects.using(schema_editor.connection.alias)
    for pk, digest in erased.values_list("pk", "sealed"):
        erased.filter(pk=pk).update(sealed=sealing.seal(digest))


class Migration(migrations.Migration):
    dependencies = [("patients", "0002_events")]

    operations = [
        migrations.AlterField("erasedid", "digest", models.TextField()),
        migrations.RenameField("erasedid", "digest", "sealed"),
        migrations.RunPython(seal),
    ]
