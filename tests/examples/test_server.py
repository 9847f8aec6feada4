"""The public `Server`, and the recipe that checks PowerDNS with it."""

import contextlib
import runpy
import socket
import sqlite3
import sys

import pytest

from pytest_storage_invariants import Server, server
from pytest_storage_invariants.adapter.run.runner import Adapter
from tests.adapter.checking import run_check
from tests.review.programs import program

from .recipes import RECIPES

ECHO = """
import http.server, os

class Echo(http.server.BaseHTTPRequestHandler):
    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(int(self.path[1:]))
        self.send_header("Content-Type", self.headers.get("Content-Type", "text/plain"))
        self.end_headers()
        self.wfile.write(body)

http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Echo).serve_forever()
"""


def python(script, **options):
    return Server([sys.executable, "-c", script], env={"PORT": "{port}"}, **options)


def test_it_answers_raises_for_an_error_and_stops():
    echo = python(ECHO)
    try:
        assert [echo.request("PUT", "/200", body) for body in ({"a": [1]}, "é")] == [{"a": [1]}, "é"]
        with pytest.raises(RuntimeError, match="PUT answered 409 Conflict: taken"):
            echo.request("PUT", "/409", "taken")
    finally:
        echo.stop()
    with pytest.raises(RuntimeError, match="has exited"):
        echo.request("PUT", "/200", "")


def test_a_port_that_another_took_is_never_asked_and_is_replaced(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken, free_port = [other.getsockname()[1]], server._free_port
        monkeypatch.setattr(server, "_free_port", lambda *port: taken.pop() if taken else free_port(*port))
        python(ECHO).stop()
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.parametrize(
    ("start", "says"),
    [
        (lambda: Server(["serve", "--port=80"]), "where it or `env` names the port"),
        (lambda: python("raise SystemExit(3)"), "exited with status 3 before it answered"),
        (lambda: python("import signal; signal.pause()", timeout=0.1), "did not answer on 127.0.0.1"),
    ],
    ids=["no port", "exits", "never listens"],
)
def test_a_server_that_does_not_start_says_why(start, says):
    with pytest.raises((ValueError, RuntimeError, TimeoutError), match=says):
        start()


@pytest.mark.long
@pytest.mark.parametrize(
    ("check", "status"), [("writer.survives_readers", "covered"), ("write.is_atomic", "failing")]
)
def test_verdict_on_powerdns(check, status):
    program("pdns_server")
    verdict = run_check(check, Adapter("powerdns_store.py:Zones", RECIPES))
    assert verdict.status == status, verdict.describe()


@pytest.mark.long
def test_powerdns_keeps_half_a_zone_without_the_harness_too(tmp_path_factory):
    program("pdns_server")
    directory = tmp_path_factory.mktemp("dns")  # A socket's path must be short.
    store = runpy.run_path(str(RECIPES / "powerdns_store.py"))["Zones"](directory)
    with contextlib.closing(store), contextlib.closing(sqlite3.connect(directory / "zones.db")) as db:
        db.execute("CREATE TRIGGER fails BEFORE INSERT ON records BEGIN SELECT RAISE(ABORT, 'no'); END")
        with pytest.raises(RuntimeError):
            store.write("half")
        assert db.execute("SELECT name, (SELECT count(*) FROM records) FROM domains").fetchall() == [
            ("half", 0)
        ]
        with pytest.raises(RuntimeError, match="409"):
            store.write("half")
