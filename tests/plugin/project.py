"""A user's project in a scratch folder, driven as its user would drive it."""

import json
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from textwrap import dedent

import yaml

# pytester forgets the modules that a run imports, so without these every run would import them anew.
import pytest_storage_invariants.adapter.run.runner
import pytest_storage_invariants.ledger.readers.reports
import pytest_storage_invariants.plugin.session  # noqa: F401
from pytest_storage_invariants.cli import main

STATUS = "docs/coverage/status.yaml"
PAGE = "docs/coverage/README.md"

REGISTRY = """\
version: 1
subjects:
  store: {}
invariants:
  keeps:
    claim: A failed flush keeps its rows.
  orders:
    claim: Rows come back in order.
"""


def marked(invariant, body="pass", *, above="", parameters="", name=None):
    """The source of a module with one test that claims `invariant`."""
    lines = "\n".join(f"    {line}" for line in dedent(body).strip().splitlines())
    header = f"@pytest.mark.invariant({invariant!r})\ndef test_{name or invariant}({parameters}):"
    return f"import os\nimport pytest\n{dedent(above).strip()}\n{header}\n{lines}\n"


@dataclass
class Run:
    status: int
    text: str


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.write("pytest.ini", "[pytest]\n")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")
        return path

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def remove(self, name):
        (self.path / name).unlink()

    def pytest(self, *arguments):
        """In this process, unless the run has workers: they may crash, and they inherit its streams."""
        parallel = any(argument.startswith("-n") for argument in arguments)
        run = self.pytester.runpytest_subprocess if parallel else self.pytester.runpytest_inprocess
        result = run(*arguments)
        return Run(int(result.ret), "\n".join(result.outlines + result.errlines))

    def command(self, *arguments):
        output = StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            try:
                status = main(arguments)
            except SystemExit as exit:
                status = exit.code
        return Run(status, output.getvalue())

    def git(self, *arguments, check=True):
        identity = [
            "-c",
            "user.name=Tester",
            "-c",
            "user.email=tester@example.org",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.run(["git", *identity, *arguments], cwd=self.path, check=check, capture_output=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "Change")

    def status(self, invariant, subject="store", level="unit"):
        return yaml.safe_load(self.read(STATUS))["subjects"][subject][invariant][level]

    def generated(self):
        """The committed files as they stand. The inode changes if one is rewritten with the same text."""
        paths = sorted((self.path / "docs/coverage").glob("*"))
        return {path.name: (path.read_bytes(), path.stat().st_ino) for path in paths}

    def report(self, name="run.json"):
        return json.loads(self.read(name))

    def reported(self, invariant, subject="store", level="unit"):
        """One level of one cell in run.json."""
        cells = {(cell["invariant"], cell["subject"]): cell for cell in self.report()["cells"]}
        return cells[invariant, subject]["levels"][level]
