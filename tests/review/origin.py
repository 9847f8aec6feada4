"""A user's repository on its server: a green main branch, and a pull request against it."""

import subprocess

from tests.plugin.project import REGISTRY

from .runner import git, shell_environment

ORDERS = "  orders:\n    claim: Rows come back in order.\n"


def claiming(invariant, body="pass"):
    return f"import os, pytest\n@pytest.mark.invariant({invariant!r})\ndef test_it():\n    {body}\n"


FILES = {
    ".gitignore": "__pycache__\n",
    "pytest.ini": "[pytest]\n",
    "invariants.yaml": REGISTRY,
    "test_sink.py": claiming("keeps"),
    "test_order.py": claiming("orders"),
}
WITHOUT_ORDERS = {"invariants.yaml": REGISTRY.replace(ORDERS, ""), "test_order.py": ""}


def shell(folder, script, **environment):
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=shell_environment() | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def commit(origin, files, then="true"):
    """Write these files, run a command that must succeed, and commit everything."""
    for name, text in files.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_text(text, encoding="utf-8")
    done = shell(origin, then)
    assert done.returncode == 0, done.stdout
    git(origin, "add", "--all")
    git(origin, "commit", "--allow-empty", "--message=Change")


def create(origin):
    git(origin, "init", "--initial-branch=main")
    commit(origin, FILES, then="pytest --invariants")
    return origin


def enqueue(origin, files=(), then="true"):
    """Put a pull request in the merge queue, behind any that is there. Returns the event's context."""
    git(origin, "checkout", "--detach")
    parent = git(origin, "rev-parse", "HEAD")
    commit(origin, dict(files), then)
    git(origin, "update-ref", "refs/pull/1/merge", "HEAD")  # What a Job checks out.
    return {
        "github.base_ref": "",
        "github.event_name": "merge_group",
        "github.event.merge_group.base_sha": parent,
    }


def open_pull_request(origin, files=(), then="true"):
    """The branch `topic`, and its merge into a main that has moved on."""
    git(origin, "checkout", "-b", "topic")
    commit(origin, dict(files), then)
    git(origin, "checkout", "main")
    commit(origin, {"NEWS": "Something else changed.\n"})
    git(origin, "checkout", "--detach")
    git(origin, "merge", "--no-ff", "--message=Merge", "topic")
    git(origin, "update-ref", "refs/pull/1/merge", "HEAD")
    git(origin, "checkout", "main")
