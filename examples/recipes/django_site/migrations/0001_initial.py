# ruff: noqa: RUF012
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Item",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
            ],
            options={
                "db_table": "item",
            },
        ),
    ]
