"""Subjects with a `source`, and `except_at`: the registry, the gate, the committed files and `diff`."""

import json
from dataclasses import asdict

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.core.verdict import Event, SiteVerdict, Verdict
from pytest_storage_invariants.ledger.committed.changes import Snapshot, compare
from pytest_storage_invariants.ledger.committed.conflicts import parse_conflicted
from pytest_storage_invariants.ledger.committed.status_file import entries_for, parse_status, render_status
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.findings import Policy
from pytest_storage_invariants.ledger.gate.matrix import Scope
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.readers.shard import verdict_from_plain
from pytest_storage_invariants.ledger.registry.enrolling import Enrolment, enrol
from pytest_storage_invariants.ledger.registry.model import UPGRADE_CHECK, CellKey

from .samples import BUILT_INS, load

KEY = CellKey("writer.survives", "shop")
MIXED = """\
version: 1
subjects:
  shop: {source: src/shop, kind: store}
  notes: {adapter: "a.py:Notes", kind: store}
invariants:
  writer.survives:
  memory.flat:
"""


def shop(sites=(), source="src/shop"):
    return (
        f"version: 1\nsubjects: {{shop: {{source: {source}}}}}\n"
        f"invariants: {{writer.survives: {{except_at: {{shop: {json.dumps(list(sites))}}}}}}}\n"
    )


def site(name, status):
    return SiteVerdict(name, status, "because", "a.py:1", (name,), "test_a.py::test_a")


def run(folder, except_at, sites=(), **policy):
    registry = load(shop(except_at), folder)
    verdicts = (Verdict("covered", "tried", sites=tuple(sites)),)
    check = Result("id", "name", (registry.claim(*KEY),), "covered", kind="check", verdicts=verdicts)
    return settle(registry, Evidence((check,)), Scope(("unit",), False), Policy("pytest", **policy))


@pytest.mark.parametrize("keys", ["", " {applies_to: store}"])
def test_a_check_takes_only_the_sources_that_it_fits(keys):
    registry = load(MIXED.replace("memory.flat:", f"memory.flat:{keys}"))
    assert registry.subjects_of("writer.survives") == ["shop", "notes"]
    assert registry.subjects_of("memory.flat") == ["notes"]
    assert all(cell.has_check for cell in registry.cells.values())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("flat:", "flat: {applies_to: shop}", ":7: memory.flat needs an adapter, and shop has a source"),
        ('adapter: "a.py:Notes"', "source: notes", ":7: memory.flat applies to no subject. It does not fit"),
        ("survives:", "survives: {except_at: {notes: 'a.py:b'}}", ":6: .* notes has no source"),
        ("survives:", "survives: {except_at: {shoq: 'a.py:b'}}", ":6: .* Did you mean 'shop'"),
        ("survives:", "survives: {except_at: {shop: put}}", ":6: .* path:qualified.name, not 'put'"),
        ('Notes"', 'Notes", writable: a.db', ":4: writable is for the tests of a source, and notes has no"),
        ('Notes"', 'Notes", reachable: localhost', ":4: reachable is for the tests of a source"),
        ('Notes"', 'Notes", unconfined: true', ":4: unconfined is for the tests of a source"),
        ('Notes"', 'Notes", upgrades_from: old', ":4: upgrades_from is for the tests of a source"),
        ("src/shop", "src/shop, cells: false", ":3: shop has no cells, so its source"),
        (
            "invariants:",
            "  fake: {cells: no}\ninvariants:\n  a: {claim: A., applies_to: fake}",
            ":7: fake has 'cells: false'",
        ),
        ("src/shop", "src/shop, external: true", ":3: shop is external, so its source"),
        ("src/shop", "src/shop, adapter: 'a.py:A'", ":3: shop has both an adapter and a source"),
    ],
)
def test_bad_input(old, new, message):
    with pytest.raises(BadInput, match=message):
        load(MIXED.replace(old, new))


@pytest.mark.parametrize("keys", ["", " {applies_to: store}"])
@pytest.mark.parametrize("version", ["version: 1", "version: 2"])
def test_a_check_applies_to_every_subject_that_it_fits_in_either_version(keys, version):
    text = f"{MIXED}  {UPGRADE_CHECK}:{keys}\n".replace("version: 1", version)
    assert load(text).subjects_of(UPGRADE_CHECK) == ["shop", "notes"]


def test_a_subject_with_neither_key_is_told_of_both(tmp_path):
    text = "version: 1\nsubjects: {shop: {}}\ninvariants: {writer.survives: {}}"
    with pytest.raises(BadInput, match="Give a subject an adapter or a source"):
        load(text)
    registry = load(text.replace("survives: {}", "survives: {applies_to: shop}"), tmp_path)
    (finding,) = settle(registry, Evidence(), Scope(("unit",), False), Policy("pytest")).findings
    assert "give shop an adapter or, if it fits, a source" in finding.fix


def test_adding_a_site_is_a_weakening_and_removing_one_is_not(tmp_path):
    assert run(tmp_path, ["a.py:old"]).passed
    (finding,) = run(tmp_path, ["a.py:new"]).findings
    assert (finding.severity, finding.message) == ("error", f"{KEY} may now fail at a.py:new")
    assert run(tmp_path, ["a.py:new"], accept=True).written
    assert not run(tmp_path, ["a.py:new"], check=True).findings
    assert [finding.kind for finding in run(tmp_path, [], check=True).findings] == ["stale"]
    assert run(tmp_path, []).passed


def test_an_entry_that_no_longer_fails_gives_a_warning(tmp_path):
    sites = [site("a.py:bad", "failing"), site("a.py:fixed", "covered"), site("a.py:unknown", "untried")]
    (finding,) = run(tmp_path, ["a.py:gone", *(each.site for each in sites)], sites).findings
    assert finding.severity == "warning"
    assert finding.reasons == ("a.py:fixed holds", "a.py:gone no longer exists")


def test_the_status_file_keeps_any_site_and_a_conflict_keeps_the_fewest():
    odd = 'é "x" #,]\u2028\x85.py:<module>'
    ours, theirs = (entries_for(load(shop([odd, other])), {}) for other in ("a.py:b", "a.py:c"))
    for layout in ("", "# Edited.\n"):
        assert parse_status(layout + render_status(ours), "").entries == ours
    conflict = f"<<<<<<< a\n{render_status(ours)}=======\n{render_status(theirs)}>>>>>>> b\n"
    assert parse_conflicted(conflict, "").entries[KEY].except_at == (odd,)


@pytest.mark.parametrize(
    ("sites", "source", "kinds"),
    [
        (["a.py:b"], "[src/shop, lib.db]", []),
        (["a.py:b", "a.py:c"], "[src/shop, lib.db]", ["weakened"]),
        ([], "[src/shop, lib.db]", ["changed"]),
        (["a.py:b"], "src/shop", ["weakened"]),
        (["a.py:b"], "[src/shop/cart.py, lib.db]", ["weakened"]),
        (["a.py:b"], "[src/sho, lib.db]", ["weakened"]),
        (["a.py:b"], "[./src/, lib]", ["changed"]),
    ],
)
def test_diff(sites, source, kinds):
    before, after = load(shop(["a.py:b"], "[lib.db, src/shop]")), load(shop(sites, source))
    assert [change.kind for change in compare(Snapshot.of(before, {}), Snapshot.of(after, {}))] == kinds


def test_diff_shows_each_path_that_becomes_writable():
    before, after = (load(shop(source=f"shop, writable: {paths}")) for paths in ("a.db", "[a.db, ~/b]"))
    assert after.subjects["shop"].writable == ("a.db", "~/b")
    (change,) = compare(Snapshot.of(before, {}), Snapshot.of(after, {}))
    assert (change.kind, change.what) == ("weakened", "writable: its tests may now really change ~/b")


@pytest.mark.parametrize(
    ("narrow", "wide", "key", "permission"),
    [
        (
            "reachable: ./a.sock",
            "reachable: [./a.sock, 'localhost:6379']",
            "reachable",
            "reach localhost:6379",
        ),
        ("unconfined: false", "unconfined: true", "unconfined", "start child processes and reach any server"),
    ],
)
def test_diff_takes_a_new_permission_for_a_weakening(narrow, wide, key, permission):
    before, after = (Snapshot.of(load(shop(source=f"shop, {keys}")), {}) for keys in (narrow, wide))
    (added,), (removed,) = compare(before, after), compare(after, before)
    assert (added.kind, removed.kind) == ("weakened", "changed")
    assert added.what.startswith(f"{key}: its tests may now ")
    assert removed.what.startswith(f"{key}: its tests may no longer {permission}")
    assert permission in added.what


def test_sites_survive_a_shard():
    history = (Event("rival", "a writer", 0.0, 1.0, "held"),)
    failing = SiteVerdict("a.py:b", "failing", "lost", "a.py:2", ("a.py:c",), "t.py::t", "stack", history)
    verdict = Verdict("failing", "lost", sites=(failing,))
    assert verdict_from_plain(json.loads(json.dumps(asdict(verdict)))) == verdict


@pytest.mark.parametrize("text", [MIXED, shop(["a.py:b"])], ids=["block", "flow"])
def test_a_source_joins_a_registry_with_its_known_faults(tmp_path, text):
    sites = [f"src/mail/outbox.py:Outbox.send_{number}" for number in range(3)]
    new = Enrolment("mail", {"source": ["src/mail", "b"]}, {KEY.invariant: ""}, {KEY.invariant: sites})
    edited, registry = enrol(text, tmp_path / "invariants.yaml", BUILT_INS, new)
    assert registry.cells[CellKey(KEY.invariant, "mail")].except_at == tuple(sites)
    assert "applies_to" not in edited


def test_a_known_fault_may_give_its_reason(tmp_path):
    entries = ["a.py:plain", {"site": "./a.py::told", "reason": "One process only."}]
    cell = load(shop(entries), tmp_path).cells[KEY]
    assert cell.except_at == ("a.py:plain", "a.py:told")
    assert cell.fault_reasons == {"a.py:told": "One process only."}
    with pytest.raises(BadInput, match=r"invariants.yaml:\d+: an entry of except_at has no site"):
        load(shop([{"reason": "Why."}]), tmp_path)
