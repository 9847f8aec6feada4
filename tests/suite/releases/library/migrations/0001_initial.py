from django.db import migrations, models

from library import IS_CARELESS

FIELDS = [("id", models.AutoField(primary_key=True)), ("year", models.IntegerField(default=0))]


class Migration(migrations.Migration):
    operations = (migrations.CreateModel("Book", FIELDS if IS_CARELESS else FIELDS[:1]),)
