"""Points Django's connection at the file that a fault was set up on."""

import contextlib
import os

import django
from django.db import connection


def set_up(settings):
    os.environ["DJANGO_SETTINGS_MODULE"] = settings
    django.setup()


@contextlib.contextmanager
def using(path):
    connection.settings_dict["NAME"] = path
    with contextlib.closing(connection):
        yield
