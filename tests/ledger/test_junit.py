"""Reading JUnit XML, from real producers and in the shapes that trip other readers."""

import codecs
import json
from pathlib import Path

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.gate.matrix import Scope, build_matrix
from pytest_storage_invariants.ledger.readers.reports import read_reports
from pytest_storage_invariants.ledger.readers.shard import uncollected_by_all
from pytest_storage_invariants.ledger.text import limits

from .samples import load, one_cell

REPORTS = Path(__file__).parent.parent / "reports"
CLAIM = '<properties><property name="invariant" value="keeps@store"/></properties>'


def case(inside="", attributes="", name="a", claim=CLAIM):
    return f'<testcase classname="m" name="{name}" {attributes}>{claim}{inside}</testcase>'


def suite(*cases):
    return f'<testsuite name="s" tests="99" failures="0">{"".join(cases)}</testsuite>'


BASIC = {"Passes": "covered", "Fails": "failing"}


@pytest.mark.parametrize(
    ("producer", "expected"),
    [
        (
            "pytest",
            {"Skips": "skipped", "Retries": "flaky", "IsExpectedToFail": "failing"}
            | {"printed": "covered", "property": "covered"},
        ),
        ("node", {"Skips": "skipped", "IsToDo": "skipped"}),
        # jest-junit writes a test.todo exactly as it writes a pass. docs/other-runners.md warns of it.
        ("jest", {"Skips": "skipped", "IsToDo": "covered", "Repeats": "covered"}),
        ("mocha-pending", {"Repeats": "covered", "FailsOnce": "flaky", "large": "skipped"}),
        ("vitest", {"users": "covered", "id": "skipped"}),
        ("go-junit-report", {"Repeats": "covered", "SkipsOneCase": "skipped", "printed": "covered"}),
        ("gotestsum", {"Skips": "skipped", "Retries": "flaky", "SkipsOneCase": "skipped"}),
        ("surefire", {"Retries": "flaky", "RetriesAfterAnError": "flaky", "printed": "covered"}),
        ("nextest", {"Retries": "flaky"}),
    ],
)
def test_reports_of_other_runners(producer, expected):
    expected = BASIC | expected
    invariants = {name: {"claim": "It holds.", "proven_by": {"kafka": f"*{name}"}} for name in expected}
    registry = load(json.dumps({"version": 1, "subjects": {"kafka": {}}, "invariants": invariants}))
    results = read_reports([("unit", REPORTS / f"{producer}.xml")], registry).results
    found = [(claim.cell.invariant, result.status) for result in results for claim in result.claims]
    assert sorted(found) == sorted(expected.items())


def levels_by_pattern(path, patterns, claimed=()):
    """What a report makes of a cell for each pattern, and of the cells that its tests claim by id."""
    invariants = {f"i{n}": {"claim": "It holds.", "proven_by": {"kafka": p}} for n, p in enumerate(patterns)}
    invariants |= {name: {"claim": "It holds."} for name in claimed}
    registry = load(json.dumps({"version": 1, "subjects": {"kafka": {}}, "invariants": invariants}))
    matrix = build_matrix(registry, read_reports([("unit", path)], registry), Scope(("unit",), True), {})
    return {next(iter(found.cell.patterns), found.cell.invariant.id): found.levels[0] for found in matrix}


def test_skips_that_only_the_header_counts_keep_a_wildcard_from_proving_a_cell():
    exact = "is kept when small.a batch is kept when small"
    levels = levels_by_pattern(REPORTS / "mocha.xml", ["*a batch*", exact, "*elsewhere*"])
    assert [level.status for level in levels.values()] == ["skipped", "covered", "missing"]
    (reason,) = levels["*a batch*"].reasons
    assert reason.startswith("2 skipped tests that ")
    assert "includePending=true" in reason


@pytest.mark.parametrize(
    ("outer", "inner", "other", "status"),
    [
        (1, 1, "<skipped/>", "covered"),
        (1, 1, '<skipped type="pytest.xfail"/>', "covered"),
        (2, 2, "<skipped/><skipped/>", "covered"),
        ("many", -1, "", "covered"),
        (2, 1, "<skipped/>", "skipped"),
        (0, 1, "", "skipped"),
    ],
)
def test_a_header_is_compared_with_the_skips_under_it(tmp_path, outer, inner, other, status):
    cases = case(claim="") + case(other, name="b", claim="")
    xml = f'<testsuites skipped="{outer}"><testsuite skipped="{inner}">{cases}</testsuite></testsuites>'
    (tmp_path / "run.xml").write_text(xml)
    assert levels_by_pattern(tmp_path / "run.xml", ["*.a"])["*.a"].status == status


def titled(title, *suites):
    return f'<testsuites name="{title}">{"".join(suites)}</testsuites>'


def with_skipped_child(name):
    return suite(case(name=name), case("<skipped/>", name=f"{name}/one", claim=""))


GO = '<properties><property name="go.version" value="go1.26"/></properties>'


@pytest.mark.parametrize(
    ("xml", "statuses"),
    [
        (suite(case("<error/>")), ["failing"]),
        (suite(case("<skipped/><failure/>")), ["failing"]),
        (suite(case(attributes='status="notrun"')), ["skipped"]),
        (suite(case(attributes='status="run" result="skipped"')), ["skipped"]),
        (suite(case(attributes='status="failed"')), ["failing"]),
        (suite(case(attributes='time="soon"')), ["covered"]),
        (suite(case("<rerunError/>")), ["flaky"]),
        (suite(case(), '<error message="no broker"/>'), ["failing"]),
        (suite(case(), case()), ["flaky"]),
        (suite(case(name="TestA"), case(name="TestA")), ["flaky"]),
        (suite(GO, case(), case()), ["covered"]),
        (titled("jest tests", suite(case(), case("<skipped/>"))), ["skipped"]),
        (titled("jest tests", suite(case("<flakyFailure/>"), case())), ["flaky"]),
        (titled("jest tests", suite(case(), case()).replace('"s"', '"pytest"')), ["flaky"]),
        (with_skipped_child("GET /users"), ["covered"]),
        (with_skipped_child("TestA"), ["skipped"]),
        (titled("vitest tests", with_skipped_child("TestA")), ["covered"]),
        (suite(case(), case("<failure/>")), ["failing"]),
        (suite(case("<failure/>"), case("<skipped/>")), ["failing"]),
        (suite(case("<skipped/>"), case("<skipped/>")), ["skipped"]),
        (suite(case("<failure/>", claim=""), case(name="b", claim=""), case()), ["flaky"]),
        (suite(case(), case("<failure/>", claim="")), ["failing"]),
        (suite(case(attributes='file="x.js"'), case(attributes='file="y.js"')), ["covered", "covered"]),
        (f"<testsuites>{suite(case())}{suite(case())}</testsuites>", ["covered", "covered"]),
        (f"<testsuites>{case('<failure/>')}</testsuites>", ["failing"]),
        (
            f"<testsuites><testsuites>{suite(suite(case('<failure/>')))}</testsuites></testsuites>",
            ["failing"],
        ),
        (suite(CLAIM, "<system-out>COVERS keeps@store</system-out>", case(claim="")), []),
        ("<testsuites/>", []),
    ],
)
def test_statuses(read, xml, statuses):
    assert [result.status for result in read(xml)] == statuses


@pytest.mark.parametrize(
    ("inside", "claims"),
    [
        ("<system-out>before\r\nCOVERS keeps@store\r\nafter</system-out>", True),
        ("<system-out/><system-err><![CDATA[  COVERS keeps@store ]]></system-err>", True),
        ("<system-out>    sink_test.go:8: COVERS keeps@store\n</system-out>", True),
        ("<failure>    sink_test.go:8: COVERS keeps@store\n</failure>", True),
        ('<skipped message="=== RUN&#xA;    sink_test.go:8: COVERS keeps@store&#xA;"/>', True),
        ('<properties><property name="invariant">keeps@store</property></properties>', True),
        ("<system-out>nothing COVERS keeps@store</system-out>", False),
        ("<system-out>COVERS the rest</system-out>", False),
        ('<failure>    print("COVERS keeps@store")</failure>', False),
    ],
)
def test_what_claims_a_cell(read, inside, claims):
    assert bool(read(suite(case(inside, claim="")))) == claims


DOCUMENT = '<?xml version="1.0" encoding="UTF-8"?>\n' + suite("\n", case(name="café"), "\n")


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + DOCUMENT.encode(),
        DOCUMENT.replace("\n", "\r\n").encode(),
        DOCUMENT.encode("utf-16"),
        DOCUMENT.encode("utf-16-le"),
        DOCUMENT.replace("UTF-8", "utf-16").encode(),
        DOCUMENT.replace("UTF-8", "windows-1252").encode("cp1252"),
        f"\n  {DOCUMENT}\n\n".encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16 unmarked", "misdeclared", "declared", "padded"],
)
def test_a_report_means_the_same_however_it_is_saved(read, data):
    assert [(result.name, result.status) for result in read(data)] == [("m.café", "covered")]


def shard(header, *records):
    values = [("shard", header), *(("test", record) for record in records)]
    properties = [
        f"<property name='storage_invariants.{name}' value='{json.dumps(v)}'/>" for name, v in values
    ]
    return suite("<properties>", *properties, "</properties>")


HEADER = {"version": 1, "tests": 1, "uncollected": []}
RECORD = {"id": "t", "name": "t", "kind": "test", "status": "covered", "claims": [["keeps@store", "unit"]]}


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("", "run.xml: the file is empty"),
        (" \n", "run.xml: the file is empty"),
        (DOCUMENT[:-5], "run.xml:4: the file is cut off"),
        ('{"tests": []}', "run.xml:1: not JUnit XML"),
        ("<coverage/>", "run.xml:1: not JUnit XML: it begins with 'coverage'"),
        (suite() + suite(), "run.xml:1: not JUnit XML: junk after document element"),
        (suite(case(case())), "one testcase is inside another"),
        ('<!DOCTYPE testsuite [<!ENTITY a "b">]>' + suite(), "run.xml:1: a DOCTYPE is refused"),
        (('<!DOCTYPE testsuite [<!ENTITY a "b">]>' + suite()).encode("utf-16"), "a DOCTYPE is refused"),
        (DOCUMENT.replace("UTF-8", "ebcdic-9"), "cannot be read as 'ebcdic-9'"),
        (DOCUMENT.replace("keeps@", "keps@"), "run.xml:3: invariants.yaml declares no invariant 'keps'"),
        (DOCUMENT.replace("@store", ""), "run.xml:3: the claim 'keeps' must have the form ID@SUBJECT"),
        (suite(case("<system-out>COVERS keeps@stor</system-out>")), "keeps does not apply to 'stor'"),
        (shard({**HEADER, "version": 2}, RECORD), "not in format version 1"),
        (shard(HEADER), "damaged"),
        (shard(HEADER, {**RECORD, "status": "fine"}), "damaged"),
        (shard(HEADER, {**RECORD, "claims": [["keeps@store", "e2e"]]}), "has no level 'e2e'"),
    ],
)
def test_bad_input_is_named(read, xml, message):
    with pytest.raises(BadInput) as raised:
        read(xml)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("shards", "lost"),
    [
        ([], ()),
        ([["a.py"], ["b.py"]], ()),
        ([["a.py", "c.py"], ["b.py", "c.py"]], ("c.py",)),
        ([["a.py::T::one"], ["a.py::T::two"]], ()),
        ([["a.py::T::one"], ["a.py"]], ("a.py::T::one",)),
        ([["a.py::test"], ["a.py::test_more"]], ()),
        ([[""], ["a.py"]], ("a.py",)),
        ([[""], []], ()),
    ],
)
def test_what_no_shard_collected(shards, lost):
    assert uncollected_by_all(shards) == lost


@pytest.mark.parametrize(
    ("keys", "names", "other_file", "status"),
    [
        ("", "abc", "", "covered"),
        ("", "abca", "", "flaky"),
        ("proven_by: {store: [m.a, m.c]}", "abc", "", "covered"),
        ("proven_by: {store: [m.a, m.d]}", "abc", "", "missing"),
        ("", "abc", case("<skipped/>", name="c"), "covered"),
        ("", "abc", case("<skipped/>", name="d"), "skipped"),
        ("", "abc", case("<failure/>", name="c"), "failing"),
    ],
)
@pytest.mark.parametrize("listed", [0, 1, 100])
def test_counting_passes_instead_of_listing_them_changes_no_status(
    tmp_path, monkeypatch, listed, keys, names, other_file, status
):
    monkeypatch.setattr(limits, "TESTS_LISTED", listed)
    files = {
        tmp_path / "one.xml": suite(*(case(name=name) for name in names)),
        tmp_path / "two.xml": suite(other_file),
    }
    for path, xml in files.items():
        path.write_text(xml)
    registry = one_cell(keys)
    evidence = read_reports([("unit", path) for path in files], registry)
    assert build_matrix(registry, evidence, Scope(("unit",), True), {})[0].levels[0].status == status
    assert any("further test" in result.id for result in evidence.results) == (listed < 100)
