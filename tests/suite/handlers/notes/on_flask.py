import sqlite3

import flask

web = flask.Flask(__name__)
web.secret_key = "for tests"


def get_db():
    if "db" not in flask.g:
        flask.g.db = sqlite3.connect(web.config["DATABASE"])
    return flask.g.db


@web.teardown_appcontext
def close_db(_error):
    flask.g.pop("db").close()


def add():
    db = get_db()
    db.execute("INSERT INTO notes VALUES ('a')")
    db.commit()


@web.post("/answers_500")
def answers_500():
    add()
    return flask.redirect("/")


@web.post("/says_so")
def says_so():
    try:
        add()
    except sqlite3.Error:
        return "<p>Please try again</p>"
    return "<p>Saved</p>"


@web.post("/redirects_anyway")
def redirects_anyway():  # fails write.errors_surface
    try:
        add()
    except sqlite3.Error:
        web.logger.debug("no note")
    return flask.redirect("/")
