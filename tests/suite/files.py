"""Small projects on disk, and the state of a folder."""

import os
import subprocess
import textwrap


def project(folder, **files):
    """A name with no dot is a Python module."""
    for name, text in {"pytest.ini": "[pytest]", **files}.items():
        path = folder / (name if "." in name else f"{name}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    return folder


def state_of(folder):
    """Every entry beneath a folder, with its mode, its time of change and its contents."""
    return {
        path: (status.st_mode, status.st_mtime_ns, os.path.isfile(path) and path.read_bytes())
        for path in folder.rglob("*")
        for status in [path.lstat()]
    }


def commit_as(tag, folder):
    """Commit all that a folder holds, in a new repository if it has none."""
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", tag], ["tag", tag]):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], cwd=folder, check=True
        )
