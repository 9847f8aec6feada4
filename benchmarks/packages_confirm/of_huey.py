from huey.contrib.sql_huey import SqlHuey

from .faults import confirm, race


def add_one(number):
    return number + 1


def queue_and_task(path, **options):
    huey = SqlHuey(database=f"sqlite:///{path}", **options)
    return huey, huey.task()(add_one).task_class((1,), id="task")


def revoke_once(path):
    huey, task = queue_and_task(path)
    huey.revoke(task, revoke_once=True)


def execute(path):
    huey, task = queue_and_task(path, create_tables=False)
    huey.execute(task)


# One revocation stops both runs, so no result is stored.
confirm([("Huey.is_revoked", r"\[\]", race(revoke_once, execute, "BEGIN", "SELECT key FROM kv"))])
