from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clinic", "0010_edits"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="progesterone_unit",
            field=models.CharField(
                choices=[("ng/mL", "ng/mL"), ("nmol/L", "nmol/L")],
                default="ng/mL",
                max_length=10,
                verbose_name="Progesterone is entered and shown in",
            ),
        ),
    ]
