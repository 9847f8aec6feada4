"""Show `storage-invariants diff` against the base branch, fetching the history that it needs."""

from __future__ import annotations

import os
import re
import subprocess

from step import (
    STORAGE_INVARIANTS,
    ask_git,
    commands_ignored,
    fail,
    given,
    log,
    summarize,
    switched_on,
    trust_the_checkout,
)

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def main() -> None:
    trust_the_checkout()
    options = ["--accept"] if switched_on("accept") else []
    options += [f"--file={given('file')}"] if given("file") else []
    options += [f"--causes={os.path.join(given('reports'), 'report.json')}"] if given("reports") else []
    base = _fetched(given("base"))
    with commands_ignored():
        diff = subprocess.run(
            [*STORAGE_INVARIANTS, "diff", *options, base],
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        log(diff.stdout)
    if not diff.stdout:
        fail("The cells could not be compared with the base branch: see the log.")
    summarize(diff.stdout)
    if diff.returncode:
        advice = "If that is meant, set the input accept."
        if os.environ.get("GITHUB_EVENT_NAME") == "merge_group":
            advice += " A merge queue does not pass on the labels of its pull requests."
        fail(f"Cells are lost or weakened since the base branch. {advice}")


def _fetched(base: str) -> str:
    """The base's name in this clone, once the clone has it.

    Only whole histories are sure to give the true merge base. A clone that has them needs no network.
    """
    name = local = wanted = base
    if not _COMMIT.fullmatch(base):
        branch = base.removeprefix("refs/heads/")
        name, local = f"origin/{branch}", f"refs/remotes/origin/{branch}"
        wanted = f"+refs/heads/{branch}:{local}"
    shallow = ask_git("rev-parse", "--is-shallow-repository") == "true"
    if not shallow and ask_git("rev-parse", "--verify", "--quiet", f"{local}^{{commit}}"):
        return name
    options = ["--quiet", "--no-tags", "--no-recurse-submodules", *(["--unshallow"] if shallow else [])]
    with commands_ignored():
        fetch = subprocess.run(["git", "fetch", *options, "origin", wanted])
    if fetch.returncode:
        fail("git cannot fetch the base branch. Check the input base, or check out with fetch-depth: 0.")
    return name


if __name__ == "__main__":
    main()
