"""Django's ORM, on the project in `django_site`, which is migrated at start-up."""

import os
from pathlib import Path

import django
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection, connections, transaction
from django.db.backends.signals import connection_created
from sqlite_file import FILE, SQLiteFile, use_wal


def start_django(settings: str, directory: Path):
    """Gives the models, which cannot be imported earlier. Django reads its settings once in a process."""
    os.environ.update(DJANGO_SETTINGS_MODULE=settings, DATA_DIRECTORY=str(directory))
    django.setup()
    from django_site import models

    return models


class Default(SQLiteFile):
    settings = "django_site.settings"

    def __init__(self, directory: Path) -> None:
        self.models = start_django(self.settings, directory)
        self.set_up()

    def set_up(self) -> None:
        call_command(migrate.Command(), verbosity=0)

    def write(self, key: str) -> None:
        with transaction.atomic():
            item, _ = self.models.Item.objects.get_or_create(key=key)
            item.event_set.create()

    def write_many(self, keys: list[str]) -> None:
        items = [self.models.Item(key=key) for key in keys]
        self.models.Item.objects.bulk_create(items, ignore_conflicts=True)

    def keys(self) -> list[str]:
        return list(self.models.Item.objects.values_list("key", flat=True))

    def close(self) -> None:
        connections.close_all()

    def checkpoint(self) -> bool:
        with connection.cursor() as cursor:
            busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def backup(self, destination: Path) -> None:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(destination / FILE)])

    def background(self, hold) -> None:
        try:
            count = self.models.Item.objects.count()
            hold("report")
            self.models.Status(id=1, items=count).save()
        finally:
            connection.close()  # Each thread has its own, and only a request closes it by itself.

    def cycle(self) -> None:
        self.models.Status(id=1, items=self.models.Item.objects.count()).save()

    @staticmethod
    def create_old(directory: Path, keys: list[str]) -> None:
        """The first release had only the first migration."""
        models = start_django(Default.settings, directory)
        call_command(migrate.Command(), "django_site", "0001", verbosity=0)
        models.Item.objects.bulk_create(models.Item(key=key) for key in keys)
        connections.close_all()


def on_connect(connection, **_) -> None:
    use_wal(connection.connection)


class Tuned(Default):
    settings = "django_site.tuned_settings"

    def set_up(self) -> None:
        connection_created.connect(on_connect)
        # Migrations need foreign keys off, and SQLite cannot turn them off inside a transaction.
        with connection.constraint_checks_disabled(), transaction.atomic():
            super().set_up()


class Forking(Tuned):
    def set_up(self) -> None:
        super().set_up()
        os.register_at_fork(before=connections.close_all)
