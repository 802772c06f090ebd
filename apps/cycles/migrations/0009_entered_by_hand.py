from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cycles", "0008_no_blood")]

    operations = [
        migrations.AddField(model_name=model, name=name, field=models.JSONField(null=True))
        for model in ("visit", "dose")
        for name in ("entered_by_hand", "moved_from")
    ]
