"""An input over a limit is refused by name, in a process whose memory is capped."""

import subprocess
import sys

import pytest

from pytest_storage_invariants.ledger.text import limits
from tests.plugin.project import REGISTRY, STATUS

pytestmark = pytest.mark.long

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
from pytest_storage_invariants.cli import main
sys.exit(main(["report", "run.xml"]))
"""


def doubling(form):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {form.replace('N', str(n))}\n" for n in range(60)
    )


def grid(size):
    subjects = "".join(f"  s{n}:\n" for n in range(size))
    invariants = "".join(f"  i{n}: {{claim: It holds.}}\n" for n in range(size))
    return f"version: 1\nsubjects:\n{subjects}invariants:\n{invariants}"


YAML, XML = "invariants.yaml", "run.xml"
OVER = {
    "size": (YAML, lambda: "#" * (limits.YAML_BYTES + 1), "over the limit of 16 MiB"),
    "depth": (YAML, lambda: "- " * 1_000_000, "over the limit of 32 levels"),
    "brackets": (YAML, lambda: "[" * 1_000_000, "nesting"),
    "aliases": (YAML, lambda: doubling("[*aN, *aN]"), "with its aliases expanded"),
    "merges": (YAML, lambda: doubling("{<<: [*aN, *aN]}"), "with its aliases expanded"),
    "aliased text": (
        YAML,
        lambda: f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]",
        "with its aliases expanded",
    ),
    "alias of itself": (YAML, lambda: "a: &a [*a]", "names no finished anchor"),
    "name": (YAML, lambda: REGISTRY.replace("store", "s" * 201), "over the limit of 200 characters"),
    "levels": (YAML, lambda: f"{REGISTRY}levels: {list(range(33))}", "over the limit of 32"),
    "cells": (YAML, lambda: grid(3000), "over the limit of 100,000"),
    "problems": (YAML, lambda: "".join(f"key{n}: 1\n" for n in range(5000)), "there may be more"),
    "status aliases": (STATUS, lambda: doubling("[*aN, *aN]"), "with its aliases expanded"),
    "go line": (XML, lambda: '{"Action":"output","Output":"' + "x" * 34 * 2**20, "over the limit of 32 MiB"),
    "go tests": (
        XML,
        lambda: "".join(f'{{"Action":"run","Test":"T{n}"}}\n' for n in range(200_000)),
        "over the limit of 100,000",
    ),
    "go depth": (XML, lambda: '{"Action":' + "[" * 1_000_000 + "\n", "not an event"),
    "xml depth": (XML, lambda: "<testsuite>" * 1_000_000, "over the limit of 100 levels"),
    "output": (XML, lambda: "<testsuite><testcase>" + "x" * 34 * 2**20, "over the limit of 32 MiB"),
    "attribute": (XML, lambda: '<testsuite name="' + "x" * 34 * 2**20, "over the limit of 32 MiB"),
    "elements": (
        XML,
        lambda: "<testsuite><testcase>" + "<a/>" * 200_000,
        "over the limit of 100,000 elements",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
@pytest.mark.parametrize("what", OVER)
def test_an_input_over_a_limit_is_refused(project, what):
    name, make, message = OVER[what]
    project.write(YAML, REGISTRY)
    project.write(XML, "<testsuite/>")
    project.write(name, "").write_text(make())
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, timeout=120)
    project.remove(name)
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {name}:")
    assert message in done.stderr
