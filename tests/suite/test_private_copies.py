"""A confined process sees its files as an ordinary one does, and changes none of them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .files import state_of

SCRIPT = Path(__file__).with_name("shuffle_files.py")


def shuffled(*folders, **environment):
    done = subprocess.run(
        [sys.executable, SCRIPT, *folders], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return sorted(done.stdout.splitlines(), key=lambda line: line.split()[0])


@pytest.mark.parametrize("landlock", ["on", "off"])
def test_random_changes_give_the_same_results_on_private_copies(tmp_path, landlock):
    real, scratch = tmp_path / "real", tmp_path / "scratch"
    scratch.mkdir()
    for seed in range(60):
        (real / f"{seed}/d/e").mkdir(parents=True)
        for name in ("a", "b", "d/a", "d/e/a"):
            (real / f"{seed}/{name}").write_text(name)
        (real / f"{seed}/link").symlink_to("d/a")
    plain = shutil.copytree(real, tmp_path / "plain", symlinks=True)
    before = state_of(real)
    assert shuffled(real, scratch, STORAGE_INVARIANTS_LANDLOCK=landlock) == shuffled(plain)
    assert state_of(real) == before
