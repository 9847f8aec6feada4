"""The extra runs of a team's tests reach only the servers that they started, or that the team names."""

import contextlib
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.system.confinement.permissions import Address, Permissions, parse_address

from .files import project
from .test_confinement import needs_landlock, probe

APP = """
    import sqlite3

    def save(on_error=lambda: None):
        db = sqlite3.connect(":memory:", isolation_level=None)
        db.execute("CREATE TABLE t (x)")
        try:
            db.execute("INSERT INTO t VALUES (1)")
        except sqlite3.Error:
            on_error()
"""
CLIENTS = """
    import ctypes, os, socket, struct, subprocess, sys

    def in_python(family, kind, address):
        with socket.socket(family, kind) as client:
            client.connect(address)
            client.send(b"x")

    def by_datagram(family, kind, address):
        socket.socket(family, socket.SOCK_DGRAM).sendto(b"x", address)

    def by_message(family, kind, address):
        socket.socket(family, socket.SOCK_DGRAM).sendmsg([b"x"], [], 0, address)

    def in_a_child(*server):
        subprocess.run([sys.executable, "-c", f"import clients; clients.in_python{server}"], check=True)

    def in_c(family, kind, address):
        if family == socket.AF_UNIX:
            raw = os.fsencode(address)
        else:
            raw = struct.pack("!H4s8x", address[1], socket.inet_aton(address[0]))
        with socket.socket(family, kind) as client:
            ctypes.CDLL(None).connect(client.fileno(), struct.pack("H", family) + raw, 2 + len(raw))
            client.send(b"x")
"""


@pytest.fixture(params=[pytest.param("on", marks=needs_landlock), "off"])
def by_kernel(request, monkeypatch, tmp_path):
    monkeypatch.setenv("STORAGE_INVARIANTS_LANDLOCK", request.param)
    monkeypatch.chdir(project(tmp_path, app=APP, clients=CLIENTS))
    return request.param == "on"


@pytest.fixture
def servers(by_kernel):
    """TCP, UDP and Unix sockets that nobody serves, so whatever reaches one leaves it readable."""
    addresses = [(socket.AF_INET, ("127.0.0.1", 0))] * 2 + [(socket.AF_UNIX, "s"), (socket.AF_UNIX, "d")]
    with contextlib.ExitStack() as stack:
        found = []
        for (family, address), kind in zip(
            addresses, [socket.SOCK_STREAM, socket.SOCK_DGRAM] * 2, strict=True
        ):
            found.append(stack.enter_context(socket.socket(family, kind)))
            found[-1].bind(address)
            if kind == socket.SOCK_STREAM:
                found[-1].listen(128)
        yield found


def described(server):
    return int(server.family), int(server.type), server.getsockname()


def reached(servers):
    return select.select(servers, [], [], 0)[0]


def test_no_earlier_server_is_reached_or_signalled_and_the_site_is_still_judged(tmp_path, by_kernel, servers):
    ways = ["in_python", "by_datagram", "by_message", "in_a_child", *["in_c"] * by_kernel]
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as daemon:
        test = f"""
            import contextlib, os, app, clients
            def test_save():
                for server in {[*map(described, servers)]}:
                    for way in {ways}:
                        with contextlib.suppress(Exception):
                            getattr(clients, way)(*server)
                with contextlib.suppress(OSError):
                    os.kill({daemon.pid}, 15)
                app.save()
        """
        project(tmp_path, test_app=test)
        assert probe()[0]["save"]["status"] == "failing"
        daemon.communicate(b"\n")
    assert (reached(servers), daemon.returncode) == ([], 0)


@pytest.mark.parametrize("which", [0, 2], ids=["tcp", "unix"])
def test_a_test_that_needs_a_server_is_told_the_way_out(tmp_path, servers, which):
    server = servers[which]
    test = f"import app, clients\ndef test_save(): app.save(), clients.in_python{described(server)}"
    project(tmp_path, test_app=test)
    site = probe()[0]["save"]
    name = "./s" if which else "{}:{}".format(*server.getsockname())
    assert (site["status"], reached(servers)) == ("untried", [])
    assert f'--reachable {name}, or add `reachable: ["{name}"]`' in site["reason"]
    assert probe("--reachable", name)[0]["save"]["status"] == "failing"
    assert reached(servers) == [server]


def test_a_refusal_on_the_error_path_is_not_taken_for_the_error_surfacing(tmp_path, servers):
    test = f"import app, clients\ndef test_save(): app.save(lambda: clients.in_python{described(servers[0])})"
    project(tmp_path, test_app=test)
    site = probe()[0]["save"]
    assert (site["status"], "--reachable 127.0.0.1:" in site["reason"]) == ("untried", True)
    assert reached(servers) == []


def test_an_ordinary_suite_needs_no_flag(tmp_path, by_kernel):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        fixed_port = unused.getsockname()[1]
    test = f"""
        import multiprocessing, socket, tempfile, app, clients

        def test_save():
            for port in (0, {fixed_port}):
                with socket.create_server(("", port)) as server:
                    socket.create_connection(("localhost", server.getsockname()[1])).close()
            with socket.socket(socket.AF_UNIX) as server, tempfile.TemporaryDirectory() as folder:
                server.bind(folder + "/s"), server.listen()
                clients.in_python(server.family, server.type, folder + "/s")
            with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket(type=server.type) as client:
                server.bind(("127.0.0.1", 0))
                client.sendto(b"x", server.getsockname())
                server.sendto(*server.recvfrom(1))
            for method in {["fork", *["spawn", "forkserver"] * by_kernel]}:
                context = multiprocessing.get_context(method)
                with context.Pool(1) as pool:
                    assert pool.apply(abs, [-1]) == 1
            app.save()
    """
    project(tmp_path, test_app=test)
    assert probe()[0]["save"]["status"] == "failing"


def test_djangos_live_server_needs_no_flag(tmp_path, by_kernel):
    files = {
        "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site_settings\npythonpath = .",
        "site_settings": """
            SECRET_KEY, ROOT_URLCONF, STATIC_URL = "x", "urls", "/static/"
            DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        """,
        "urls": """
            from django import http, urls
            urlpatterns = [urls.path("", lambda request: http.HttpResponse("here"))]
        """,
        "test_app": """
            import urllib.request, app
            def test_save(live_server):
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                assert direct.open(live_server.url).read() == b"here"
                app.save()
        """,
    }
    project(tmp_path, **files)
    assert probe()[0]["save"]["status"] == "failing"


@pytest.mark.parametrize(
    ("text", "address", "is_allowed"),
    [
        ("localhost", ("127.0.0.1", 80), True),
        ("localhost:80", ("127.0.0.1", 81), False),
        ("127.0.0.1:80", ("127.0.0.2", 80), False),
        ("[::1]:80", ("::1", 80), True),
        ("::1", ("::1", 80), True),
        ("localhost:80", ("127.0.0.53", 53), False),
        ("run/db.sock", ("/project/run/db.sock",), True),
        ("run/db.sock", ("/project/run/other.sock",), False),
    ],
)
def test_what_a_reachable_entry_allows(text, address, is_allowed):
    permissions = Permissions(reachable=(parse_address(text, Path("/project")),))
    assert permissions.allow(Address(*address)) == is_allowed


@pytest.mark.parametrize("text", ["http://localhost:80", "localhost:redis", "localhost:99999", "", "a b"])
def test_a_bad_address_gets_a_clear_error(text):
    with pytest.raises(BadInput, match="Write HOST or HOST:PORT"):
        parse_address(text, Path("/project"))
