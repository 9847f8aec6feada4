"""A real server: PowerDNS on SQLite, from Debian's pdns-server and pdns-backend-sqlite3. A key is a zone."""

import subprocess
from pathlib import Path

from pytest_storage_invariants import Server

SCHEMA = "/usr/share/pdns-backend-sqlite3/schema/schema.sqlite3.sql"
ZONES = "/api/v1/servers/localhost/zones"
OPTIONS = [
    *("--no-config", "--launch=gsqlite3", "--security-poll-suffix=", "--disable-syslog", "--loglevel=3"),
    *("--api", "--api-key=test", "--webserver-address=127.0.0.1", "--webserver-port={port}"),
    "--local-address=127.0.0.2:{port}",  # DNS needs a port too, so it takes the same one at another address.
]


class Zones:
    def __init__(self, directory: Path) -> None:
        database = directory / "zones.db"
        if not database.exists():
            subprocess.run(["sqlite3", database, f".read {SCHEMA}"], check=True)
        command = ["pdns_server", *OPTIONS, f"--gsqlite3-database={database}", f"--socket-dir={directory}"]
        self.server = Server(command, headers={"X-API-Key": "test"})

    def write(self, key: str) -> None:
        self.server.request("POST", ZONES, {"name": f"{key}.", "kind": "Native", "nameservers": []})

    def keys(self) -> list[str]:
        return [zone["name"].rstrip(".") for zone in self.server.request("GET", ZONES)]

    def close(self) -> None:
        self.server.stop()
