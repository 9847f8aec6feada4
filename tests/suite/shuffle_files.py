"""Makes seeded random changes to the files of a folder, and prints what each gave.

python shuffle_files.py FOLDER [SCRATCH]. With SCRATCH the process is confined to it.
"""

import glob
import os
import random
import shutil
import sys
import tarfile
from pathlib import Path

from pytest_storage_invariants.system.confinement.confined import Confinement
from pytest_storage_invariants.system.confinement.permissions import Permissions
from pytest_storage_invariants.system.confinement.supervisor import Supervisor

NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/a", "link", "new", "new/a", "d/../b"]


def append(path, _other):
    with open(path, "a") as file:
        file.write("more")
        return file.name


def archive(path, _other):
    with tarfile.open("all.tar", "w") as files:
        files.add(path)
        return sorted(files.getnames())


STEPS = [
    append,
    archive,
    lambda path, _: Path(path).write_text("new"),
    lambda path, _: Path(path).read_text(),
    lambda path, _: open(path, "x").close(),
    lambda path, _: os.unlink(path),
    lambda path, _: os.rmdir(path),
    lambda path, _: os.makedirs(path),
    lambda path, _: os.truncate(path, 1),
    lambda path, _: os.path.isdir(path) or os.chmod(path, 0o750) or oct(os.stat(path).st_mode),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: sorted(os.listdir(path)),
    lambda *_: sorted(glob.glob("**", recursive=True)),
    lambda *_: sorted((folder, sorted(files)) for folder, _, files in os.walk(".")),
    lambda path, other: os.replace(path, other),
    lambda path, other: shutil.copy2(path, other),
    lambda path, other: other.startswith(path) or shutil.copytree(path, other),
]

if __name__ == "__main__":
    if sys.argv[2:]:
        supervisor = Supervisor(sys.argv[2], Permissions(), os.getpid())
        if child := os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        Confinement(sys.argv[2], Permissions(), supervisor.socket)
    for seed in os.listdir(sys.argv[1]):
        os.chdir(f"{sys.argv[1]}/{seed}")
        choose = random.Random(seed).choice
        for _ in range(12):
            step, names = choose(STEPS), (choose(NAMES), choose(NAMES))
            try:
                print(seed, STEPS.index(step), names, step(*names))
            except OSError as error:
                print(seed, STEPS.index(step), names, type(error).__name__)
