from django.db import connection, transaction
from sqlalchemy import text

from . import services
from .plain import ADD


def delivers_in_a_session(session):  # fails locks.not_held_across_waits
    session.execute(text(ADD))
    services.deliver("a")
    session.commit()


def delivers_after_a_session(session):
    session.execute(text(ADD))
    session.commit()
    services.deliver("a")


@transaction.atomic
def delivers_in_atomic():  # fails locks.not_held_across_waits
    connection.cursor().execute(ADD)
    services.deliver("a")


def delivers_after_atomic():
    with transaction.atomic():
        connection.cursor().execute(ADD)
    connection.cursor().execute(ADD)
    services.deliver("a")
