"""A program that runs one specimen: python -m tests.programs.host MODULE CLASS

It reads one request from each line of its input, answers on a line of its output, and ends with the input.
"""

import importlib
import json
import os
import sys
import threading
from pathlib import Path

PATHS = {"__init__": 1, "backup": 1, "restore": 2, "discover": 1, "inspect": 1, "create_old": 1}
LISTINGS = ("keys", "inspect", "discover")


def outcome(action):
    try:
        return json.dumps({"value": action()}, default=str)
    except Exception as error:
        return json.dumps({"error": f"{type(error).__name__}: {error}"})


def run_job(store, port):
    """The job's slow peer is at this port. It hears the name of each wait, and then the outcome."""
    import socket

    with socket.create_connection(("127.0.0.1", port)) as peer, peer.makefile("rw") as lines:

        def hold(name):
            print(json.dumps({"hold": name}), file=lines, flush=True)
            lines.readline()

        hold.before_commit = lambda connection: connection
        print(outcome(lambda: store.background(hold)), file=lines, flush=True)


class Host:
    def __init__(self, specimen):
        self.specimen = self.store = specimen
        self.job = None

    def perform(self, name, *arguments):
        paths = PATHS.get(name, 0)
        arguments = [*map(Path, arguments[:paths]), *arguments[paths:]]
        if name == "__init__":
            self.store = self.specimen(*arguments)
        elif name == "background":
            self.job = threading.Thread(target=run_job, args=(self.store, *arguments))
            self.job.start()
        else:
            if name == "close" and self.job:
                self.job.join()
            result = getattr(self.store, name)(*arguments)
            return list(result) if name in LISTINGS else result
        return None


def main(module, title):
    with os.fdopen(os.dup(1), "w") as answers, open(0) as requests:
        os.dup2(2, 1)  # What the specimen prints must not be taken for an answer.
        host = Host(getattr(importlib.import_module(module), title))
        for line in requests:
            print(outcome(lambda line=line: host.perform(*json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
