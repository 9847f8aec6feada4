"""The SARIF report, from literal verdicts."""

import json

import pytest

from pytest_storage_invariants.core.merge import verdict_of
from pytest_storage_invariants.core.verdict import CodeLine, Excerpt, SiteVerdict, Verdict
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.matrix import Scope, build_matrix
from pytest_storage_invariants.ledger.gate.run_report import RunReport
from pytest_storage_invariants.ledger.render.sarif import render_sarif

from .samples import load

CHECK = "writer.survives"
SOURCE, ADAPTER = "source: shop", "adapter: a.py:Store"


@pytest.fixture
def sarif(tmp_path):
    """Render one verdict, for a registry in a subfolder of its repository."""
    (tmp_path / ".git").mkdir()

    def render(verdict, subject=SOURCE, keys=""):
        text = f"version: 2\nsubjects:\n  shop: {{{subject}}}\ninvariants:\n  {CHECK}: {{{keys}}}\n"
        registry = load(text, tmp_path / "my app")
        result = Result("a", "a", (registry.claim(CHECK),), verdict.status, kind="check", verdicts=(verdict,))
        matrix = build_matrix(registry, Evidence((result,)), Scope(("unit",), external=False), {})
        (run,) = json.loads(render_sarif(RunReport(registry, "", ("unit",), matrix, (), whole=True)))["runs"]
        return run

    return render


def site(name, line, harm="data", reason="rows are lost", **fields):
    status = "untried" if harm == "advice" else "failing"
    return SiteVerdict(f"shop.py:{name}", status, reason, f"shop.py:{line}", (), "test", harm=harm, **fields)


def places(locations):
    physical = [location["physicalLocation"] for location in locations]
    return [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in physical]


def test_one_remedy_is_one_result_at_its_marked_line_with_data_first(sarif):
    marked = Excerpt("shop.py:32", "z", (CodeLine(32, "except Error:", "hidden here", is_to_change=True),))
    sites = [
        site("a", 1, "advice", limit="advice"),
        site("b", 10, "outage", cause="a rollback journal"),
        site("c", 20, "outage", cause="a rollback journal"),
        site("z", 30, excerpts=(marked,), fix="Raise it."),
    ]
    run = sarif(verdict_of(sites))
    data, outage, advice = run["results"]
    assert [result["level"] for result in run["results"]] == ["error", "warning", "note"]
    assert places(data["locations"]) == [("my%20app/shop.py", 32)]
    assert data["message"]["text"] == "data: rows are lost.\nFix: Raise it."
    assert places(outage["relatedLocations"]) == [("my%20app/shop.py", 20)]
    assert outage["message"]["text"].endswith("See also [shop.py:20](1).")
    (rule,) = run["tool"]["driver"]["rules"]
    assert rule["id"] == advice["ruleId"] == CHECK
    assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


def test_known_faults_and_tracked_cells_are_left_out(sarif):
    verdict = verdict_of([site("a", 1, cause="shared"), site("b", 2, cause="shared")])
    (result,) = sarif(verdict, keys="except_at: {shop: ['shop.py:a']}")["results"]
    assert places(result["locations"] + result["relatedLocations"]) == [("my%20app/shop.py", 2)]
    assert sarif(verdict, keys="tracked: later")["results"] == []


def test_a_fingerprint_follows_the_function_and_not_its_line_or_evidence(sarif):
    before, moved, other = (
        sarif(verdict_of([found]))["results"][0]["partialFingerprints"]
        for found in (site("a", 1), site("a", 9, reason="3 rows are lost"), site("b", 1))
    )
    assert before == moved != other


@pytest.mark.parametrize(
    ("where", "place"),
    [
        ("a.py:7", ("my%20app/a.py", 7)),
        ("", ("my%20app/invariants.yaml", 5)),
        ("/elsewhere/library.py:7", ("my%20app/invariants.yaml", 5)),
    ],
)
def test_a_failing_adapter_is_located_inside_the_repository(sarif, where, place):
    (result,) = sarif(Verdict("failing", "the store lost a", where=where, harm="data"), ADAPTER)["results"]
    assert (result["level"], places(result["locations"])) == ("error", [place])


def test_a_users_text_makes_no_link_or_placeholder(sarif):
    (result,) = sarif(verdict_of([site("a", 1, reason="[here](1) {0}\n")]))["results"]
    assert result["message"]["text"] == r"data: [here] (1) {{0}}\n."
