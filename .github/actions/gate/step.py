"""How a step talks to GitHub's runner: inputs, outputs, annotations and the job summary."""

from __future__ import annotations

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

STORAGE_INVARIANTS = (sys.executable, "-m", "pytest_storage_invariants")

# GitHub drops the whole of a step's summary if it is over 1 MiB.
_SUMMARY_BYTES = 1_000_000
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def given(name: str) -> str:
    """An input, which action.yml passes in the environment."""
    return os.environ[f"INPUT_{name.upper().replace('-', '_')}"].strip()


def switched_on(name: str) -> bool:
    if (value := given(name).lower()) not in ("true", "false"):
        fail(f"The input {name} must be true or false.")
    return value == "true"


def ask_git(*arguments: str) -> str:
    """What git prints, which is nothing if it fails."""
    return os.fsdecode(subprocess.run(["git", *arguments], capture_output=True).stdout).strip()


def trust_the_checkout() -> None:
    """In a `container:` job the checkout has another owner, and git refuses it unless it is declared safe.

    Only this process and its children get the setting. Before 2.38, git reads it from no other place than
    the global or system configuration.
    """
    here = Path.cwd().resolve()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", here)).resolve()
    if root is None or not root.is_relative_to(workspace) or ask_git("rev-parse", "--show-toplevel"):
        return
    own = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]), "gitconfig")
    folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    given_file = os.environ.get("GIT_CONFIG_GLOBAL")
    for path in [given_file] if given_file else [f"{folder}/git/config", "~/.gitconfig"]:
        ask_git("config", "--file", str(own), "--add", "include.path", os.path.expanduser(path))
    os.environ["GIT_CONFIG_GLOBAL"] = str(own)
    repositories = [root]
    for repository in repositories:
        ask_git("config", "--file", str(own), "--add", "safe.directory", repository.as_posix())
        entries = ask_git("-C", str(repository), "ls-files", "--stage", "-z").split("\0")
        submodules = (repository / each.partition("\t")[2] for each in entries if each.startswith("160000 "))
        repositories += [each for each in submodules if (each / ".git").exists()]


def set_output(name: str, value: str) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}")


def summarize(markdown: str) -> None:
    if len(data := markdown.encode()) > _SUMMARY_BYTES:
        whole_lines = data[:_SUMMARY_BYTES].rpartition(b"\n")[0].decode()
        markdown = f"{whole_lines}\n\nThe rest is in this step's log."
    _append("GITHUB_STEP_SUMMARY", markdown)


def annotate(severity: str, message: str, **place: object) -> None:
    properties = {"title": "Storage invariants", **place}
    pairs = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    log(f"::{severity} {pairs}::{message.translate(_IN_MESSAGE)}")


def fail(message: str) -> NoReturn:
    """End the step red. The message is Markdown too, so it must hold no text of the user's."""
    annotate("error", message)
    summarize(f"**{message}**")
    sys.exit(1)


@contextmanager
def commands_ignored() -> Iterator[None]:
    """Whatever is printed in here stays text, even a line that starts with `::error::`."""
    token = secrets.token_hex(16)
    log(f"::stop-commands::{token}")
    try:
        yield
    finally:
        # A program that died may have left its last line unfinished.
        log(f"\n::{token}::")


def log(text: str) -> None:
    # The runner reads UTF-8, whatever the locale is.
    sys.stdout.buffer.write(f"{text}\n".encode(errors="backslashreplace"))
    sys.stdout.flush()


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(f"{text}\n")
