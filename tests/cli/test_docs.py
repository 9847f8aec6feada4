"""The manual's page on the registry is true, and no flag or JSON key is left out.

A block marked `file=` is written to the project, and one marked `written=` must equal that file. In a console
block, each command is run, and the lines under it must be among those that it prints.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from pytest_storage_invariants.built_ins import BUILT_INS
from pytest_storage_invariants.cli import COMMANDS
from pytest_storage_invariants.ledger.registry import invariants_section, loader
from pytest_storage_invariants.ledger.statuses import STATUSES
from pytest_storage_invariants.ledger.text import limits
from tests.ledger.test_rendering import GOLDEN

DOCS = Path(__file__).parents[2] / "docs"
REGISTRY, FLAGS, JSON = (
    (DOCS / name).read_text(encoding="utf-8") for name in ("registry.md", "flags.md", "json.md")
)


def blocks(text):
    for heading, block in re.findall(r"^```(.+)\n((?s:.*?))^```$", text, re.MULTILINE):
        role, _, name = heading.split()[-1].partition("=")
        yield role, name, block


def run_console(project, block):
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        if program == "python":
            printed = subprocess.run([sys.executable, *arguments[:-2]], capture_output=True, check=True)
            assert json.loads(printed.stdout)
            continue
        run = project.pytest(*arguments) if program == "pytest" else project.command(*arguments)
        assert run.status == int(command.partition("# exits ")[2] or 0), command
        assert set(expected.splitlines()) <= set(run.text.splitlines()), command


def test_the_examples_run(project):
    for role, name, block in blocks(REGISTRY):
        if role == "console":
            run_console(project, block)
        elif role == "written":
            assert project.read(name) == block
        else:
            assert role == "file"
            path = project.write(name, block)
            if path.suffix == ".yaml":
                assert loader.load_registry(path, BUILT_INS).cells


def undocumented(words, page):
    return [word for word in words if not re.search(rf"[`\[ {{]{re.escape(word)}\b", page)]


def test_every_key_status_and_limit_is_documented():
    names = vars(loader) | vars(invariants_section)
    keys = [key for name, keys in names.items() if name.endswith("_KEYS") for key in keys]
    assert not undocumented([*keys, *STATUSES], REGISTRY)
    sizes = {name: value for name, value in vars(limits).items() if name.isupper() and name != "MIB"}
    figures = [
        f"{value // limits.MIB} MiB" if "BYTES" in name else f"{value:,}" for name, value in sizes.items()
    ]
    assert not undocumented(figures, REGISTRY.partition("## Limits")[2])


def test_every_flag_is_documented(project):
    flags = {
        flag for name in COMMANDS for flag in re.findall(r"--[a-z-]+", project.command(name, "--help").text)
    }
    flags |= set(re.findall(r"--invariants[a-z-]*[a-z]", project.pytest("--help").text))
    assert not undocumented([*COMMANDS, *flags - {"--help"}], FLAGS)


def test_every_key_of_the_json_report_is_documented():
    keys = set(re.findall(r'"([\w ]+)":', (GOLDEN / "run.json").read_text())) - {"unit", "integration"}
    assert not undocumented(keys, JSON)
