from django.db import models

from . import IS_FIRST


class Book(models.Model):
    id = models.AutoField(primary_key=True)
    if not IS_FIRST:
        year = models.IntegerField(default=0)
