"""Adapters for any specimen in `host`. `Server__sqlite_broken__NoWal` names one, and is made on demand."""

import contextlib
import functools
import importlib
import json
import os
import socket
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

from . import host

ROOT = Path(__file__).parents[2]
ON_A_STORE = (
    *("write", "write_many", "keys", "checkpoint", "skipped_checkpoints", "backup", "cycle"),
    *("verify", "purge"),
)
WITH_NO_STORE = ("restore", "discover", "inspect", "create_old")


def encoded(*request):
    return json.dumps(request, default=str) + "\n"


def decoded(line):
    answer = json.loads(line) if line else {"error": "the program ended"}
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["value"]


class Program:
    """Its log is captured and thrown away, so only the tracer can hear a warning."""

    @classmethod
    def start(cls):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        # It starts sooner if it is told the path and need not work it out.
        command = [sys.executable, "-S", "-m", "tests.programs.host", *cls.specimen]
        environment = {**os.environ, "PYTHONPATH": sysconfig.get_path("purelib")}
        return subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **pipes)

    @classmethod
    def run(cls, *requests):
        answers, _ = cls.start().communicate("".join(encoded(*request) for request in requests))
        return [decoded(line) for line in answers.splitlines() or [""]]

    def park_job(self, hold):
        """Stands in for the job's slow peer."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.start_job(listener.getsockname()[1])
            with listener.accept()[0] as job, job.makefile("rw") as lines:
                while "hold" in (message := json.loads(line := lines.readline())):
                    hold(message["hold"])
                    print(file=lines, flush=True)
        decoded(line)


class Server(Program):
    def __init__(self, directory):
        self.process, self.turn = self.start(), threading.Lock()
        try:
            self.ask("__init__", directory)
        except RuntimeError:
            self.process.communicate()
            raise

    def ask(self, *request):
        with self.turn:
            self.process.stdin.write(encoded(*request))
            self.process.stdin.flush()
            return decoded(self.process.stdout.readline())

    def start_job(self, port):
        self.ask("background", port)

    def close(self):
        try:
            self.ask("close")
        finally:
            self.process.communicate()


class Command(Program):
    def __init__(self, directory):
        self.directory = directory
        if not any(directory.iterdir()):
            self.run(["__init__", directory], ["close"])

    def ask(self, *request):
        return self.run(["__init__", self.directory], request, ["close"])[1]

    def start_job(self, port):
        threading.Thread(target=self.ask, args=("background", port)).start()

    def close(self):
        pass


class Fork:
    """Runs `host` in a process as Popen would, but without the time that a new Python takes to start."""

    def __init__(self, specimen):
        (their_input, requests), (answers, their_output) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                for number, descriptor in enumerate(
                    (their_input, their_output, os.open(os.devnull, os.O_WRONLY))
                ):
                    os.dup2(descriptor, number)
                os.closerange(3, 1024)
                host.main(*specimen)
            finally:
                os._exit(0)
        os.close(their_input)
        os.close(their_output)
        self.stdin, self.stdout = os.fdopen(requests, "w"), os.fdopen(answers)

    def communicate(self, requests=""):
        with contextlib.suppress(BrokenPipeError), self.stdin:
            self.stdin.write(requests)
        with self.stdout:
            answers = self.stdout.read()
        os.waitpid(self.pid, 0)
        return answers, None


class Forked:
    @classmethod
    def start(cls):
        return Fork(cls.specimen)


class ForkedServer(Forked, Server):
    pass


class ForkedCommand(Forked, Command):
    pass


def forwarded(name):
    if name in WITH_NO_STORE:
        return classmethod(lambda cls, *arguments: cls.run([name, *arguments])[0])
    return Program.park_job if name == "background" else lambda self, *arguments: self.ask(name, *arguments)


@functools.cache
def __getattr__(name):
    if not name.startswith(("Server__", "Command__", "ForkedServer__", "ForkedCommand__")):
        raise AttributeError(name)
    kind, module, title = name.split("__")
    module = f"tests.specimens.{module}"
    specimen = getattr(importlib.import_module(module), title)
    operations = [
        each for each in (*ON_A_STORE, *WITH_NO_STORE, "background") if getattr(specimen, each, None)
    ]
    members = {"specimen": (module, title), **{each: forwarded(each) for each in operations}}
    return type(name, (globals()[kind],), members)
