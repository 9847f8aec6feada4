"""Show `storage-invariants diff` against the base branch, fetching the history that it needs."""

from __future__ import annotations

import os
import subprocess

from step import STORAGE_INVARIANTS, commands_ignored, fail, given, log, summarize


def main() -> None:
    accept = given("accept").lower()
    if accept not in ("true", "false"):
        fail("The input accept must be true or false.")
    branch = given("base").removeprefix("refs/heads/")
    _fetch(branch)
    options = ["--accept"] if accept == "true" else []
    options += [f"--file={given('file')}"] if given("file") else []
    with commands_ignored():
        diff = subprocess.run(
            [*STORAGE_INVARIANTS, "diff", *options, f"origin/{branch}"],
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        log(diff.stdout)
    if not diff.stdout:
        fail("The cells could not be compared with the base branch: see the log.")
    summarize(diff.stdout)
    if diff.returncode:
        fail("Cells are lost or weakened since the base branch. If that is meant, set the input accept.")


def _fetch(branch: str) -> None:
    """Only whole histories are sure to give the true merge base. A clone that has them needs no network."""
    tracking = f"refs/remotes/origin/{branch}"
    shallow = _ask_git("rev-parse", "--is-shallow-repository") == "true"
    if not shallow and _ask_git("rev-parse", "--verify", "--quiet", tracking):
        return
    options = ["--quiet", "--no-tags", "--no-recurse-submodules", *(["--unshallow"] if shallow else [])]
    with commands_ignored():
        fetch = subprocess.run(["git", "fetch", *options, "origin", f"+refs/heads/{branch}:{tracking}"])
    if fetch.returncode:
        fail("git cannot fetch the base branch. Check the input base, or check out with fetch-depth: 0.")


def _ask_git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()


if __name__ == "__main__":
    main()
