"""Proof at a site cannot be lost unnoticed, and refactoring stays green. The verdicts here are literal."""

import json
from dataclasses import replace

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.core.merge import verdict_of
from pytest_storage_invariants.core.verdict import SiteStatement, SiteVerdict, Verdict
from pytest_storage_invariants.ledger.committed.changes import Snapshot, compare
from pytest_storage_invariants.ledger.committed.conflicts import parse_conflicted
from pytest_storage_invariants.ledger.committed.generated import read_committed
from pytest_storage_invariants.ledger.committed.status_file import committed_sites, parse_status
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.findings import Policy
from pytest_storage_invariants.ledger.gate.matrix import Scope
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.gate.site_record import known_faults, record_of
from pytest_storage_invariants.ledger.render.terminal import render_terminal

from .samples import load
from .test_sources import KEY, shop


def site(name, status, *statements, helper=None, through=()):
    """`name` and the others are functions of a.py, unless they have a path."""
    name, helper, *through = (
        each if ":" in each else f"a.py:{each}" for each in (name, helper or name, *through)
    )
    described = tuple(SiteStatement(text, helper, f"a.py:{line}") for line, text in enumerate(statements))
    return SiteVerdict(
        name, status, "because", "a.py:1", (), "t", statements=described, through=(name, *through)
    )


PUT, CLEAR = site("put", "covered", "INSERT a"), site("Cache.clear", "covered", "DELETE a")
BAD, DARK = site("bad", "failing", "UPDATE a"), site("dark", "untried", "INSERT b")
UNREACHED = site("unreached", "untried")
SITES = [PUT, CLEAR, BAD, DARK, UNREACHED]


class Shop:
    def __init__(self, folder):
        self.folder, self.status_file = folder, folder / "docs/coverage/status.yaml"
        self.except_at = ["a.py:bad"]
        self.define("put", "bad", "dark", "unreached")

    def define(self, *functions, method="clear"):
        text = "".join(f"def {name}(): ...\n" for name in functions)
        (self.folder / "a.py").write_text(f"{text}if True:\n class Cache:\n  async def {method}(self): ...\n")

    @property
    def registry(self):
        return load(shop(self.except_at), self.folder)

    def result(self, sites, part=None):
        committed = committed_sites(read_committed(self.registry).entries, KEY)
        record = record_of(sites, self.registry.cells[KEY].except_at, committed)
        verdict = replace(verdict_of(sites, known_faults(record)), part=part)
        status = "missing" if verdict.status == "not_applicable" else verdict.status
        return Result("id", "name", (self.registry.claim(*KEY),), status, kind="check", verdicts=(verdict,))

    def run(self, sites, **policy):
        return self.settle([self.result(sites)], Policy("pytest", **policy))

    def settle(self, results, policy):
        return settle(self.registry, Evidence(tuple(results)), Scope(("unit",), False), policy)

    def snapshot(self):
        return Snapshot.of(self.registry, read_committed(self.registry).entries)

    def commit(self, sites):
        assert self.run(sites, accept=True).passed
        self.base = self.snapshot()

    def as_release_wrote_it(self):
        cells = self.status_file.read_text().partition("\nsites:")[0]
        self.status_file.write_text(cells.replace("version: 4", "version: 2"))

    def diff(self):
        return [change.what for change in compare(self.base, self.snapshot()) if change.needs_accepting]

    def assert_green(self, sites):
        """Before the committed files are refreshed, and however often they are."""
        assert errors(self.run(sites, check=True)) == []
        assert self.run(sites).passed
        again = self.run(sites)
        assert (errors(again), again.written, self.diff()) == ([], (), [])


def errors(report):
    return [each.message.removeprefix(f"{KEY} ") for each in report.findings if each.severity == "error"]


def without(*left_out):
    return [each for each in SITES if each not in left_out]


@pytest.fixture
def app(tmp_path):
    app = Shop(tmp_path)
    app.commit(SITES)
    return app


@pytest.mark.parametrize(
    ("sites", "how"),
    [
        (without(PUT), "is no longer tried at a.py:put"),
        (without(CLEAR), "is no longer tried at a.py:Cache.clear"),
        (without(BAD), "is no longer tried at a.py:bad"),
        ([*without(PUT), site("put", "untried", "INSERT a")], "is no longer tried at a.py:put"),
        ([*without(PUT), site("twin", "covered", "INSERT a")], "is no longer tried at a.py:put"),
        (
            [*without(PUT, CLEAR), site("Cache.clear", "covered", "DELETE a", through=["put"])],
            "is no longer tried at a.py:put",
        ),
        ([*SITES, site("b.py:new", "untried", "INSERT b")], "is untried at the new site b.py:new"),
        ([*SITES, site("new", "untried")], "is untried at the new site a.py:new"),
        (
            [*without(BAD), site("bad", "failing", "UPDATE a", "DELETE c")],
            "may now fail at a.py:bad in DELETE c too",
        ),
        (
            [*without(BAD), site("bad", "failing", "UPDATE a", "UPDATE a")],
            "may now fail at a.py:bad in UPDATE a too",
        ),
        (
            [*without(DARK), site("dark", "covered", "INSERT b"), site("new", "untried", "INSERT b")],
            "is untried at the new site a.py:new",
        ),
    ],
)
def test_lost_proof_is_a_weakening_until_it_is_accepted_and_diff_shows_it(app, sites, how):
    assert how in errors(app.run(sites, check=True))
    refused = app.run(sites)
    assert (errors(refused), refused.written) == ([how], ())
    assert app.run(sites, accept=True).written
    assert (errors(app.run(sites, check=True)), app.diff()) == ([], [how])


def test_a_path_to_a_site_has_proof_of_its_own(app):
    app.define("view", "put", "bad", "dark", "unreached")
    app.assert_green([*without(PUT), site("put", "covered", "INSERT a", through=["view"])])
    for path in ([], [site("put", "untried", "INSERT a", through=["view"])]):
        assert errors(app.run([*SITES, *path])) == ["is no longer tried at a.py:view"]
    app.define("put", "bad", "dark", "unreached")
    app.assert_green(SITES)


def test_a_function_that_leaves_the_source_is_a_new_untried_site(app):
    app.define("bad", "dark", "unreached")
    (finding,) = app.run([*without(PUT), site("other.py:put", "untried", "INSERT a")]).findings
    assert (finding.kind, finding.reasons) == ("weakened", ("other.py:put: because",))


def test_a_file_that_cannot_be_parsed_does_not_count_as_deleted(app):
    (app.folder / "a.py").write_text("def (")
    assert errors(app.run(without(PUT))) == ["is no longer tried at a.py:put"]


@pytest.mark.parametrize(
    ("functions", "old", "new"),
    [
        ("bad dark unreached", PUT, []),
        ("store bad dark unreached", PUT, [site("store", "covered", "INSERT a")]),
        ("bad dark unreached", PUT, [site("b.py:put", "covered", "INSERT a")]),
        ("put _put bad dark unreached", PUT, [site("_put", "covered", "INSERT a", through=["put"])]),
        ("put bad dark unreached", PUT, [site("put", "covered", "INSERT renamed")]),
        ("put bad dim unreached", DARK, [site("dim", "untried", "INSERT b")]),
        ("put bad dark unseen", UNREACHED, [site("unseen", "untried")]),
        ("put bad dark", UNREACHED, [site("b.py:unreached", "untried")]),
        ("put worse dark unreached", BAD, [site("worse", "failing", "UPDATE a")]),
        ("put bad _bad dark unreached", BAD, [site("_bad", "failing", "UPDATE a", through=["bad"])]),
        ("put bad dark unreached", BAD, [site("bad", "failing", "UPDATE renamed")]),
        ("put bad dark unreached", BAD, [site("bad", "covered", "UPDATE a")]),
    ],
)
def test_refactoring_stays_green(app, functions, old, new):
    app.define(*functions.split())
    app.assert_green([*without(old), *new])


def test_a_fault_at_two_lines_can_be_renamed_or_split(app):
    app.commit([*without(BAD), site("bad", "failing", "UPDATE a", "UPDATE a")])
    app.define("put", "dark", "unreached")
    app.assert_green([*without(BAD), site("worse", "failing", "UPDATE a", "UPDATE a")])
    app.assert_green([*without(BAD), site("one", "failing", "UPDATE a"), site("two", "failing", "UPDATE a")])


@pytest.mark.parametrize("is_rewritten_by_page", [False, True])
def test_what_version_3_could_not_record_does_not_turn_it_red(app, is_rewritten_by_page):
    app.commit([*without(PUT), site("put", "covered", "INSERT a", through=["view"])])
    app.status_file.write_text(app.status_file.read_text().replace("version: 4", "version: 3"))
    app.base = app.snapshot()
    if is_rewritten_by_page:
        assert settle(app.registry, Evidence(), Scope((), False), Policy("page")).written
    assert "is no longer tried at a.py:put" in errors(app.run(without(PUT), check=True))
    new = [site("view", "untried", "DELETE a"), site("new", "untried"), site("backup", "covered", "COPY")]
    sites = [*without(BAD), site("bad", "failing", "UPDATE a", "UPDATE a"), *new]
    assert [finding.kind for finding in app.run(sites, check=True).findings] == ["outdated"]
    app.assert_green(sites)
    assert errors(app.run([*sites, site("newer", "untried")])) == ["is untried at the new site a.py:newer"]


def test_new_proof_has_to_be_committed(app):
    sites = [*without(DARK), site("dark", "covered", "INSERT b")]
    (finding,) = app.run(sites, check=True).findings
    assert (finding.kind, finding.reasons[-1]) == ("stale", "newly tried: a.py:dark")
    assert app.run(sites).passed
    (change,) = compare(app.base, app.snapshot())
    assert (change.kind, change.what) == ("gained", "is now tried at a.py:dark too")


def test_a_moved_fault_can_be_listed_by_its_new_name_or_dropped_from_the_list(app):
    app.define("put", "dark", "unreached")
    for name in ("worse", "worst"):
        sites = [*without(BAD), site(name, "failing", "UPDATE a")]
        (finding,) = app.run(sites).findings
        assert (finding.severity, finding.reasons) == ("warning", (f"a.py:bad excuses a.py:{name}",))
    app.except_at = ["a.py:worst"]
    assert (app.run(sites).findings, app.diff()) == ((), [])
    app.except_at = []
    assert errors(app.run(sites)) == ["is failing at unit (was covered)"]


@pytest.mark.parametrize(
    "sites",
    [
        [*SITES, site("copy", "failing", "UPDATE a")],
        [*without(BAD), site("worse", "failing", "UPDATE a", "DELETE c")],
        [*without(BAD), site("worse", "failing", "UPDATE a"), site("copy", "failing", "UPDATE a")],
        [*SITES, site("new", "failing", "DELETE c", helper="bad")],
    ],
)
def test_a_new_fault_is_not_taken_for_a_known_one(app, sites):
    app.define("put", "dark", "unreached")
    assert errors(app.run(sites)) == ["is failing at unit (was covered)"]


def test_an_entry_that_names_a_helper_excuses_no_site(tmp_path):
    app = Shop(tmp_path)
    app.except_at = ["a.py:execute"]
    assert errors(app.run([site("one", "failing", "INSERT a", helper="execute")])) == ["is failing at unit"]


def test_editing_or_deleting_the_record_does_not_get_past_diff(app):
    text = app.status_file.read_text()
    app.as_release_wrote_it()
    assert app.diff() == ["no longer has its sites on record"]
    app.status_file.unlink()
    assert (app.run(without(PUT)).passed, app.diff()) == (True, ["is no longer tried at a.py:put"])
    forged = '{status: known fault, checks: [writer.survives], known as: "a.py:bad"}'
    app.status_file.write_text(f'{text}    "a.py:new": [{forged}]\n')
    assert app.diff() == ["may now fail at a.py:new"]


def test_a_run_that_finds_no_site_or_runs_no_check_keeps_the_record(app):
    record = app.status_file.read_text().partition("\nsites:")[2]
    assert not app.run([]).passed
    assert settle(app.registry, Evidence(), Scope((), False), Policy("page")).written == ()
    assert app.status_file.read_text().partition("\nsites:")[2] == record
    assert "is no longer tried at a.py:put" in errors(app.run(without(PUT)))


def test_the_record_keeps_any_text_and_a_conflict_keeps_every_tried_site(app):
    odd = site('é "x" \\ #,]\u2028.py:<module>', "covered", 'INSERT "a": {b}')
    ours = app.status_file.read_text()
    app.commit([odd, site("put", "untried"), site("dark", "covered")])
    theirs = app.status_file.read_text()
    assert parse_status(theirs, "").entries[KEY].sites[odd.site].statements == ('INSERT "a": {b}',)
    merged = parse_conflicted(f"<<<<<<< a\n{ours}=======\n{theirs}>>>>>>> b\n", "").entries[KEY].sites
    assert {merged[name].status for name in (odd.site, "a.py:put", "a.py:dark", CLEAR.site)} == {"covered"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("status: untried", "status: untired", "Did you mean 'untried'"),
        ("status: untried, ", "", "needs a status"),
    ],
)
def test_a_damaged_record_is_bad_input(app, old, new, message):
    with pytest.raises(BadInput, match=rf"status.yaml:\d+: .*{message}"):
        parse_status(app.status_file.read_text().replace(old, new), "status.yaml")


@pytest.mark.parametrize("spelling", ["./a.py:bad", ".\\a.py:bad", "a.py::bad", "x/../a.py:bad()"])
def test_other_spellings_of_a_site_match(app, spelling):
    app.as_release_wrote_it()
    app.status_file.write_text(app.status_file.read_text().replace('"a.py:bad"', json.dumps(spelling)))
    app.except_at = [spelling]
    assert [finding.kind for finding in app.run(SITES, check=True).findings] == ["outdated"]


@pytest.mark.parametrize("spelling", ["src/a.py:bad", "a:bad", "a.py:Cache.bad", "a.py:bda"])
def test_a_near_miss_says_how_to_spell_it(tmp_path, spelling):
    app = Shop(tmp_path)
    app.except_at = [spelling]
    lost, hint = app.run(SITES).findings
    assert (lost.kind, hint.reasons) == (
        "lost",
        (f"{spelling} is not a site. If you mean a.py:bad, write it so",),
    )


def test_parts_are_judged_together(app):
    def report(*shares, count=3):
        results = [app.result(share, (number, count)) for number, share in enumerate(shares, start=1)]
        return app.settle(results, Policy("report", check=True))

    assert report([PUT, CLEAR, BAD], [DARK, UNREACHED, site("put", "untried")], []).findings == ()
    (finding,) = report(SITES, []).findings
    assert finding.reasons == ("id: no shard ran with --invariants-part=3/3",)
    assert errors(report([CLEAR], [BAD], []))[0] == "is no longer tried at a.py:put"
    copied = report(SITES, [site("copy", "failing", "UPDATE a")], count=2)
    assert copied.findings[0].reasons == ("id: a.py:copy: because",)


def test_a_part_that_could_not_run_is_not_made_up_for_by_the_others(app):
    unrun = Verdict("inconclusive", "the tests could not be repeated", part=(2, 2))
    results = [app.result(SITES, (1, 2)), app.result([])._replace(verdicts=(unrun,))]
    report = app.settle(results, Policy("report", check=True))
    assert report.findings[0].reasons == ("id: the tests could not be repeated",)


def test_the_terminal_says_once_what_one_lost_site_does_to_several_cells(app):
    report = app.run(without(PUT))
    (lost,) = report.findings
    twin = replace(lost, cell=KEY._replace(invariant="b"), message=lost.message.replace(KEY.invariant, "b"))
    lines = [line for _, line in render_terminal(replace(report, findings=(lost, twin)))]
    assert lines[0].endswith("shop is no longer tried at a.py:put, which weakens 2 checks")
    assert lines[3:5] == ["1 cell: 1 proven.", "4 sites: 1 with known faults, 2 untried for some check."]
