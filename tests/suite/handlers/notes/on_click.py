import contextlib
import sqlite3
import sys

import click


def add(path):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO notes VALUES ('a')")


@click.command()
@click.argument("path")
def exits_1(path):
    try:
        add(path)
    except sqlite3.Error:
        sys.exit(1)
    sys.exit(0)


@click.command()
@click.argument("path")
def exits_0(path):  # fails write.errors_surface
    with contextlib.suppress(sqlite3.Error):
        add(path)
        click.echo("Added")
    sys.exit(0)
