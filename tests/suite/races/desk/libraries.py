import click
import flask
import sqlalchemy

from .calls import connect, one

site = flask.Flask(__name__)


def add_if_still(db, n):
    return db.execute("UPDATE totals SET n = n + 1 WHERE n = ?", [n]).rowcount


@site.post("/")
def answers_409():
    db = connect(site.config["FILE"])
    return ("added", 200) if add_if_still(db, one(db, "SELECT n FROM totals")) else ("try again", 409)


@click.command()
@click.argument("path")
def echoes_the_number(path):  # fails callers.safe_across_processes
    db = connect(path)
    db.execute("UPDATE totals SET n = n + 1")
    click.echo(f"Your number is {one(db, 'SELECT n FROM totals')}")


@click.command()
@click.argument("path")
def says_that_it_retries(path):
    db = connect(path)
    while not add_if_still(db, one(db, "SELECT n FROM totals")):
        click.echo("Trying again")
    click.echo("Added")


def memory_engine():
    engine = sqlalchemy.create_engine("sqlite://")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE totals AS SELECT 0 AS n")
    return engine


def in_its_own_engine(engine):
    with engine.begin() as connection:
        n = connection.exec_driver_sql("SELECT n FROM totals").scalar()
        connection.exec_driver_sql("UPDATE totals SET n = ?", (n + 1,))
