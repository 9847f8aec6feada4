"""What a run writes, when it is stale, and what it takes to weaken it."""

import pytest

from .project import PAGE, REGISTRY, STATUS, marked

LEVELS = REGISTRY.replace("subjects:", "levels: [unit, integration]\nsubjects:")
INTEGRATION = "import pytest\n@pytest.mark.invariant('orders', level='integration')\ndef test_live(): {}\n"


def test_adding_a_test_to_a_covered_cell_changes_no_byte(green):
    before = green.generated()
    green.write("tests/test_more.py", marked("keeps", name="more"))
    assert green.pytest("--invariants").status == 0
    assert green.generated() == before


def test_a_flip_changes_one_status_line(green):
    before = green.read(STATUS).splitlines()
    green.remove("tests/test_keeps.py")
    green.pytest("--invariants")
    changed = [
        (old, new) for old, new in zip(before, green.read(STATUS).splitlines(), strict=True) if old != new
    ]
    assert changed == [
        ("    keeps: {gate: enforced, unit: covered}", "    keeps: {gate: enforced, unit: missing}")
    ]


@pytest.mark.parametrize("name", [STATUS, PAGE])
@pytest.mark.parametrize("damage", ["removed", "edited"])
def test_check_is_red_on_a_stale_file_and_writes_nothing(green, name, damage):
    assert green.pytest("--invariants-check").status == 0
    if damage == "removed":
        green.remove(name)
    else:
        green.replace(name, *(("covered", "missing") if name == STATUS else ("✓", "❌")))
    before = green.generated()
    run = green.pytest("--invariants-check")
    assert run.status == 1
    assert f"why: {name} " in run.text
    assert green.generated() == before


def test_line_ends_turned_into_crlf_are_not_stale(green):
    for name in (STATUS, PAGE):
        path = green.path / name
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert green.pytest("--invariants-check").status == 0


@pytest.mark.parametrize("gate", ["enforced: false", "tracked: {store: '#183'}"])
def test_a_different_result_in_a_cell_that_is_not_enforced_only_warns(green, gate):
    green.write("invariants.yaml", f"{REGISTRY}    {gate}\n")
    assert green.pytest("--invariants-accept").status == 0
    green.remove("tests/test_orders.py")
    run = green.pytest("--invariants-check")
    assert run.status == 0
    assert "warning: cells that are not enforced differ" in run.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("tracked: {store: '#183'}", "was enforced and is now tracked"),
        ("exempt: {store: {reason: It has no order.}}", "was enforced and is now exempt"),
        ("enforced: false", "was enforced and is now advisory"),
        ("requires: [integration]", "no longer requires unit"),
    ],
)
def test_weakening_is_red_every_time_until_it_is_accepted(green, change, message):
    before = green.generated()
    green.write("invariants.yaml", f"{LEVELS}    {change}\n")
    green.write("tests/test_live.py", INTEGRATION.format("pass"))
    for arguments in [("--invariants",), ("--invariants", "-k", "keeps"), ("--invariants-check",)]:
        run = green.pytest(*arguments)
        assert run.status == 1
        assert f"orders[store] {message}" in run.text
    green.pytest("--invariants-accept", "-k", "orders")
    assert green.generated() == before
    assert green.pytest("--invariants-accept").status == 0
    assert green.pytest("--invariants-check").status == 0


def test_accepting_does_not_excuse_a_lost_cell(green):
    green.remove("tests/test_keeps.py")
    assert green.pytest("--invariants-accept").status == 1


def test_a_level_that_is_not_judged_keeps_its_committed_status(green):
    green.write("invariants.yaml", LEVELS + "    requires: [unit, integration]\n")
    green.write("tests/test_live.py", INTEGRATION.format("pass"))
    assert green.pytest("--invariants").status == 0
    green.write("tests/test_live.py", INTEGRATION.format("pytest.skip()"))
    assert green.pytest("--invariants-check", "--invariants-level=unit").status == 0
    assert green.pytest("--invariants", "--invariants-level=unit", "-k", "not live").status == 0
    assert green.status("orders", level="integration") == "covered"
    assert green.pytest("--invariants", "--invariants-level=integration").status == 1
    assert (green.status("orders"), green.status("orders", level="integration")) == ("covered", "skipped")


def test_an_external_subject_is_not_judged_by_pytest(green):
    green.replace("invariants.yaml", "  store: {}", "  store: {kind: ours}\n  kafka: {external: true}")
    green.replace("invariants.yaml", "    claim", "    applies_to: ours\n    claim")
    green.write(
        "invariants.yaml", green.read("invariants.yaml") + "  sends: {claim: It sends., applies_to: kafka}"
    )
    run = green.pytest("--invariants")
    assert (run.status, green.status("sends", "kafka")) == (0, "missing")
    assert "1 not judged by this run" in run.text


@pytest.mark.parametrize(("body", "status"), [("pass", 0), ("pytest.skip()", 1), (None, 1)])
def test_the_test_behind_an_exemption_must_pass(green, body, status):
    green.write(
        "invariants.yaml", REGISTRY + "    exempt: {store: {reason: None kept., proven_by: '*_discards'}}"
    )
    green.write("tests/test_orders.py", f"import pytest\ndef test_discards(): {body}" if body else "")
    assert green.pytest("--invariants-accept").status == status


def test_a_pattern_pins_a_test_that_others_would_cover_for(green):
    green.write("invariants.yaml", REGISTRY + "    proven_by: {store: ['tests.test_pin.TestA.test_b[1.5]']}")
    source = (
        "import pytest\nclass TestA:\n    @pytest.mark.parametrize('x', [1.5])\n    def test_b(self, x): pass"
    )
    green.write("tests/test_pin.py", source)
    assert green.pytest("--invariants").status == 0
    green.remove("tests/test_pin.py")
    run = green.pytest("--invariants")
    assert (run.status, green.status("orders")) == (1, "missing")
    assert "no test matches the proven_by pattern" in run.text


def test_a_readme_of_the_users_own_is_never_overwritten(green):
    green.write("README.md", "# Our project\n")
    green.write("invariants.yaml", REGISTRY + "output: .\n")
    run = green.pytest("--invariants")
    assert (run.status, green.read("README.md")) == (4, "# Our project\n")
    assert "this file was not generated" in run.text


def test_a_subject_that_turns_external_is_a_weakening(green):
    green.replace("invariants.yaml", "store: {}", "store: {external: true}")
    for run in (green.pytest("--invariants-check"), green.pytest("--invariants"), green.command("page")):
        assert run.status == 1
        assert "keeps[store] is now external, so pytest no longer judges it" in run.text
    assert green.pytest("--invariants-accept").status == 0
    assert green.pytest("--invariants-check").status == 0
