"""`--assume one_process`, and `assume` on a subject."""

import json
from pathlib import Path

import pytest

from pytest_storage_invariants.built_ins import BUILT_INS
from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.committed.changes import Snapshot, compare
from pytest_storage_invariants.ledger.registry.loader import parse_registry

from .shop import SURFACE, write_shop
from .test_probe import ROLLBACK_JOURNAL, probe

RACE = "callers.safe_across_processes"
ASSUME = ("--assume", "one_process")


def registry(invariants, assume=", assume: [one_process]"):
    text = f"version: 2\nsubjects: {{shop: {{source: shop{assume}}}}}\ninvariants: {{{invariants}}}\n"
    return parse_registry(text, Path("invariants.yaml"), BUILT_INS)


def test_probe_of_a_source_leaves_out_the_race_and_its_commands_keep_the_assumption(project):
    write_shop(project)
    run = project.command("probe", *ASSUME)
    (line,) = [line for line in run.text.splitlines() if RACE in line]
    assert "one_process is assumed" in line
    assert f"probe --assume one_process --only {SURFACE}" in run.text


def test_an_adapter_meets_no_second_process(project):
    project.write("a.py", ROLLBACK_JOURNAL)
    run = probe("a.py:Store", *ASSUME, "--json", "--only", "write.takes_repeated_key")
    (verdict,) = json.loads(run.stdout).values()
    assert "two processes" not in verdict["reason"]


def test_init_writes_the_assumption_and_the_page_shows_it(project):
    write_shop(project)
    assert project.command("init", "--source", "shop.py", *ASSUME, "--only", SURFACE).status == 0
    assert "assume: [one_process]" in (project.path / "invariants.yaml").read_text()
    assert "| `shop` | `one_process` |" in (project.path / "docs/coverage/README.md").read_text()
    again = project.command("init", "--source", "shop.py", "--only", RACE)
    assert again.status == 2
    assert f"{RACE} does not fit: it needs a second process" in again.text


@pytest.mark.parametrize("keys", ["", "{applies_to: shop}"])
def test_a_registry_cannot_ask_for_a_check_that_it_rules_out(keys):
    with pytest.raises(BadInput, match="It does not fit shop: it needs a second process"):
        registry(f"{RACE}: {keys}")


def test_adding_the_assumption_is_a_weakening():
    before = Snapshot.of(registry(f"{SURFACE}: ", assume=""), {})
    after = Snapshot.of(registry(f"{SURFACE}: "), {})
    (added,), (removed,) = compare(before, after), compare(after, before)
    assert (added.kind, removed.kind) == ("weakened", "changed")
