"""Each check for a source fails its own bad example, prints what is on file, and passes its good example.

With REWRITE_PRINTED=1, which `make generated` sets, the files of what is printed are written anew.
"""

import os
import re
from importlib.resources import files

import pytest

from pytest_storage_invariants.checks.catalog import SOURCE_CHECKS
from pytest_storage_invariants.cli import main

from .files import commit_as, project


@pytest.mark.parametrize("form", ["bad", "good"])
@pytest.mark.parametrize("check", SOURCE_CHECKS)
def test_example(tmp_path, monkeypatch, capsys, check, form):
    example, flags = SOURCE_CHECKS[check].example, []
    monkeypatch.chdir(tmp_path)
    if example.earlier:
        commit_as("v1", project(tmp_path, **example.files("earlier")))
        flags = ["--since", "v1"]
    project(tmp_path, **example.files(form))
    status = main(["probe", "--only", check, *flags])
    printed = capsys.readouterr().out
    if form == "good":
        assert (status, bool(re.search(f"covered +{check}", printed))) == (0, True), printed
        return
    on_file = files("pytest_storage_invariants.checks") / "printed" / f"{check}.txt"
    if os.environ.get("REWRITE_PRINTED"):
        on_file.write_text(printed)
    assert (status, printed) == (1, on_file.read_text())
