from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("imports", "0006_import_sequel_events")]

    operations = [migrations.RemoveField("import", "sequel_events")]
