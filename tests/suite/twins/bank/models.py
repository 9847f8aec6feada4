import uuid

from django.db import models, transaction


class Account(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.TextField(unique=True)
    balance = models.IntegerField(default=0)
    changed = models.DateTimeField(auto_now=True)


def saves_what_it_read(key):  # fails callers.safe_across_processes
    account = Account.objects.get(id=key)
    account.balance += 5
    account.save()


def adds_in_the_database(key):
    account = Account.objects.get(id=key)
    Account.objects.filter(id=account.id).update(balance=models.F("balance") + 5)


def gets_or_creates(_key):
    return Account.objects.get_or_create(name="new")[1]


def moves_in_two_commits(key):  # fails write.survives_retry
    Account.objects.filter(id=key).update(balance=models.F("balance") - 5)
    Account.objects.exclude(id=key).update(balance=models.F("balance") + 5)


def moves_in_one(key):
    with transaction.atomic():
        Account.objects.filter(id=key).update(balance=models.F("balance") - 5)
        Account.objects.exclude(id=key).update(balance=models.F("balance") + 5)
