from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cycles", "0007_history")]

    operations = [
        migrations.AddField(
            model_name="visit", name="no_blood", field=models.BooleanField(db_default=False, default=False)
        ),
    ]
