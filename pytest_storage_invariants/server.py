"""Starts, asks and stops an HTTP server, for an adapter whose store is in one."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from typing import Any

import psutil

_HOST = "127.0.0.1"
_PORT = "{port}"
_PORTS_TRIED = 3
_TICK = 0.005


class Server:
    """Runs a command, with a free loopback port for each `{port}` in it or in `env`, and waits for it.

    It is ready once a GET of `ready` has any answer but 503. `headers` go with every request, `env` is added
    to the environment, and `timeout` is the most seconds that starting or stopping may take.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        ready: str = "/",
        timeout: float = 20.0,
    ) -> None:
        words, env = [os.fspath(word) for word in command], env or {}
        if isinstance(command, str) or not any(_PORT in word for word in (*words, *env.values())):
            raise ValueError(f"Give the command as a list, with {_PORT} where it or `env` names the port.")
        self._name, self._headers, self._timeout = words[0], dict(headers or {}), timeout
        for _ in range(_PORTS_TRIED):  # Another process may take the port before the server does.
            self.port = _free_port()
            port = str(self.port)
            self._process = subprocess.Popen(
                [word.replace(_PORT, port) for word in words],
                env={**os.environ, **{name: value.replace(_PORT, port) for name, value in env.items()}},
                stdin=subprocess.DEVNULL,
            )
            if self._becomes_ready(ready):
                return
            if _free_port(self.port):
                break
        status = self._process.returncode
        advice = "" if status else "; keep it in the foreground"
        raise RuntimeError(f"{self._name} exited with status {status} before it answered{advice}")

    def request(self, method: str, path: str, body: object = None) -> Any:
        """The answer's text, parsed if it is JSON. Raises RuntimeError for a status of 400 or more.

        A body that is neither text nor bytes is sent as JSON. Redirects are not followed.
        """
        if self._process.poll() is not None:  # Its port may be another's by now.
            raise RuntimeError(f"{self._name} has exited with status {self._process.returncode}")
        answer, text = self._ask(method, path, body)
        if answer.status >= http.client.BAD_REQUEST:
            raise RuntimeError(f"{method} answered {answer.status} {answer.reason}: {text[:500]}")
        is_json = answer.headers.get_content_subtype().rpartition("+")[2] == "json"
        return json.loads(text) if is_json and text else text

    def stop(self) -> None:
        """Send SIGTERM and wait. A server that outlasts the timeout is killed."""
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(self._timeout)
        self._process.kill()
        self._process.wait()

    def _ask(self, method: str, path: str, body: object) -> tuple[http.client.HTTPResponse, str]:
        headers = self._headers
        if not isinstance(body, str | bytes | None):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        with contextlib.closing(http.client.HTTPConnection(_HOST, self.port)) as connection:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers)
            answer = connection.getresponse()
            return answer, answer.read().decode(errors="replace")

    def _becomes_ready(self, path: str) -> bool:
        """False if it exits first."""
        deadline = time.monotonic() + self._timeout
        while self._process.poll() is None:
            with contextlib.suppress(OSError, http.client.HTTPException, psutil.Error):
                if (
                    self._listens()
                    and self._ask("GET", path, None)[0].status != http.client.SERVICE_UNAVAILABLE
                ):
                    return True
            if time.monotonic() > deadline:
                self.stop()
                raise TimeoutError(
                    f"{self._name} did not answer on {_HOST}:{self.port} in {self._timeout:g}s"
                )
            time.sleep(_TICK)
        return False

    def _listens(self) -> bool:
        """Whether the port is the command's own, so that no request can reach another program."""
        process = psutil.Process(self._process.pid)
        for each in (process, *process.children(recursive=True)):
            sockets = getattr(each, "net_connections", None) or each.connections  # Its name before psutil 6.
            addresses = {tuple(one.laddr) for one in sockets("tcp") if one.status == psutil.CONN_LISTEN}
            if any((host, self.port) in addresses for host in (_HOST, f"::ffff:{_HOST}", "0.0.0.0", "::")):
                return True
        return False


def _free_port(wanted: int = 0) -> int:
    """The wanted port or any, if it is free. Otherwise 0."""
    with contextlib.suppress(OSError), socket.create_server((_HOST, wanted)) as holder:
        return int(holder.getsockname()[1])
    return 0
