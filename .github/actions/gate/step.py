"""How a step talks to GitHub's runner: inputs, outputs, annotations and the job summary."""

from __future__ import annotations

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
