"""Adding a subject to a registry's text, however that text is laid out."""

from pathlib import Path

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.registry.enrolling import Enrolment, enrol
from pytest_storage_invariants.ledger.registry.model import CellKey

from .samples import built_in

BUILT_INS = {name: built_in(f"{name} holds.") for name in ("one", "two", "three")}
HEAD = "version: 1\nsubjects:\n  old: {adapter: 'a.py:Old', kind: sink}\n  bare: {}\ninvariants:\n"
AWKWARD = 'it said: "no", {twice} #1 [é]'


def enrolled(text, gaps):
    new = Enrolment("new", {"adapter": "a.py:New"}, gaps)
    return enrol(text, Path("invariants.yaml"), BUILT_INS, new)


def test_lines_are_only_added():
    before = """\
# Ours.
version: 1
subjects:
  old:
    adapter: a.py:Old  # The first.
    # timeout: 5s

# What holds.
invariants:
  one:  # Since the outage.
  two:
    tracked:
      old: Slow.  # For now.

  # Our own.
  mine:
    claim: >
      It holds.

output: docs/gate
"""
    after = """\
# Ours.
version: 1
subjects:
  old:
    adapter: a.py:Old  # The first.
    # timeout: 5s
  new:
    adapter: a.py:New

# What holds.
invariants:
  one:  # Since the outage.
    applies_to: [old]
  two:
    tracked:
      old: Slow.  # For now.
      new: It hung.

  # Our own.
  mine:
    claim: >
      It holds.

    applies_to: [old]
  # three holds.
  three:
    applies_to: [new]
output: docs/gate
"""
    assert enrolled(before, {"two": "It hung.", "three": ""})[0] == after


LAYOUTS = [
    "  one:",
    "  one: ~  # kept\n",
    "  one: {}  # kept\n",
    "  one:\n    {}\n",
    "  one: {class: safety,}\n",
    "  one: {applies_to: old, tracked: }\n",
    "  one: {applies_to: [sink], tracked: {old: Slow.}}  # kept\n",
    "  one: {\n    class: safety  # kept\n  }\n",
    "  one:\n    applies_to: sink  # kept\n",
    "  one:\n    applies_to:\n    - old  # kept\n",
    "  one:\n    tracked:\n    applies_to:\n      -   'old'\n",
    "  one:\n    tracked:\n      old: |\n        Slow.\n  two:\n",
    "  one:\n    exempt: {old: {reason: It is scratch.}}\n",
    "  mine: {claim: It holds., applies_to: &these [old]}\n  one: {applies_to: *these}\n",
    "  two: &same {applies_to: old}\n  one: *same\n",
    "  two: &same {applies_to: old, tracked: {old: Slow.}}\n  one: {<<: *same}\n",
    "  two: {tracked: &gaps {old: Slow.}}\n  one: {tracked: *gaps}\n",
    "  mine: &same {claim: It holds.}\n  other: *same\n",
    "    {mine: {claim: It holds.}}\n",
    "",
]


@pytest.mark.parametrize("gap", ["", AWKWARD], ids=["enforced", "tracked"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_takes_the_subject(layout, gap):
    text, registry = enrolled(HEAD + layout, {"one": gap})
    cell = registry.cells[CellKey("one", "new")]
    assert (cell.gate, cell.note) == ("tracked" if gap else "enforced", gap)
    assert [key.invariant for key in registry.cells if key.subject == "new"] == ["one"]
    assert text.count("# kept") == layout.count("# kept")


def test_a_gap_of_every_subject_is_the_new_subjects_too():
    _, registry = enrolled(HEAD + "  one: {tracked: Not yet.}", {"one": ""})
    assert registry.cells[CellKey("one", "new")].note == "Not yet."


def test_a_registry_of_includes_alone_gains_both_sections(tmp_path):
    (tmp_path / "part.yaml").write_text(HEAD + "  one:")
    new = Enrolment("new", {"adapter": "a.py:New"}, {"one": ""})
    _, registry = enrol("version: 1\ninclude: part.yaml", tmp_path / "invariants.yaml", BUILT_INS, new)
    assert set(registry.cells) == {("one", "old"), ("one", "new")}


def test_an_edit_that_an_anchor_would_spread_is_refused():
    with pytest.raises(BadInput, match="new cannot be added without changing other cells"):
        enrolled(HEAD + "  one: {applies_to: &these [old]}\n  two: {applies_to: *these}\n", {"one": ""})
