"""The flags that say what the extra runs of a source's tests may do: for `probe`, `init` and `keep`."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..runners.source import Source


def add_permission_flags(parser: argparse.ArgumentParser) -> None:
    text = (
        "a file or folder that a source's tests may really change in every extra run, where they would "
        "otherwise get a private copy or be refused; repeatable"
    )
    parser.add_argument("--writable", action="append", default=[], metavar="PATH", help=text)
    text = (
        "a server that was running before, which the extra runs of a source's tests may really reach; PATH "
        "is a Unix socket, such as ./db.sock; repeatable"
    )
    parser.add_argument("--reachable", action="append", default=[], metavar="HOST[:PORT]|PATH", help=text)
    text = (
        "where the kernel cannot confine the extra runs of a source's tests, let the tests start child "
        "processes and reach any server; it has no effect elsewhere"
    )
    parser.add_argument("--unconfined", action="store_true", help=text)


def permission_arguments(options: argparse.Namespace) -> list[str]:
    """Return the permission flags that were given, as words for a command that repeats the run."""
    words = [word for path in options.writable for word in ("--writable", path)]
    words += [word for server in options.reachable for word in ("--reachable", server)]
    return [*words, "--unconfined"] if options.unconfined else words


def source_of(options: argparse.Namespace) -> Source:
    """Return the source that the flags name, with its permissions, as seen from the current folder."""
    return Source(
        tuple(options.source),
        Path.cwd(),
        tuple(options.after_dashes),
        writable=tuple(options.writable),
        reachable=tuple(options.reachable),
        unconfined=options.unconfined,
    )


def is_socket_path(server: str, folder: Path) -> bool:
    """Return whether a value of `--reachable`, given in `folder`, is a socket's path."""
    # An abstract socket has no path, and a URL must reach the harness unchanged to be refused there.
    if server.startswith("@") or "://" in server:
        return False
    return "/" in server or server.startswith("~") or (folder / server).is_socket()
