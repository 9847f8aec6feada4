"""The database as `startproject` sets it up, in a directory that the environment names."""

import os
from pathlib import Path

INSTALLED_APPS = ["django_site"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": Path(os.environ["DATA_DIRECTORY"]) / "store.db",
    }
}
