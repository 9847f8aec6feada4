from django.db import models


class Item(models.Model):
    key = models.TextField(primary_key=True)

    class Meta:
        db_table = "item"


class Event(models.Model):
    item = models.ForeignKey(Item, on_delete=models.CASCADE)
    at = models.DateTimeField(auto_now_add=True)


class Status(models.Model):
    items = models.IntegerField()
