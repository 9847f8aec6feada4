"""Known faults and advice at the gate, on the page and under `prune`. The verdicts here are literal."""

from dataclasses import replace

import pytest

from pytest_storage_invariants.built_ins import BUILT_INS
from pytest_storage_invariants.cli import main
from pytest_storage_invariants.ledger.committed.generated import read_committed
from pytest_storage_invariants.ledger.committed.status_file import committed_sites
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.findings import Policy
from pytest_storage_invariants.ledger.gate.matrix import Scope
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.gate.site_record import gated_verdict, known_faults, record_of
from pytest_storage_invariants.ledger.registry.loader import load_registry
from pytest_storage_invariants.ledger.registry.model import CellKey
from pytest_storage_invariants.ledger.registry.pruning import with_entry_replaced
from pytest_storage_invariants.ledger.render.markdown import render_markdown
from pytest_storage_invariants.ledger.render.terminal import render_terminal

from .test_site_proof import site

ATOMIC, RETRY = "write.is_atomic", "write.survives_retry"
PUT, NOTE = site("put", "covered", "INSERT a"), site("note", "covered", "INSERT b")
TORN = replace(site("torn", "failing", "UPDATE a"), harm="data", reason="rows are lost", fix="Use `BEGIN`.")
STUCK = replace(site("stuck", "failing", "DELETE a"), harm="outage", reason="it hangs", fix="Roll back.")


def advice(verdict):
    return replace(verdict, status="untried", limit="advice", harm="advice")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(
        "".join(f"def {name}(): ...\n" for name in ("put", "note", "torn", "stuck"))
    )
    return tmp_path


def declare(project, atomic="{}", retry="{}"):
    head = "version: 2\nsubjects: {shop: {source: a.py}}\ninvariants:\n"
    (project / "invariants.yaml").write_text(f"{head}  {ATOMIC}: {atomic}\n  {RETRY}: {retry}\n")


def run(project, atomic, retry, **policy):
    registry = load_registry(project / "invariants.yaml", BUILT_INS)
    results = []
    for cell, sites in zip(registry.cells.values(), (atomic, retry), strict=True):
        record = record_of(sites, cell.except_at, committed_sites(read_committed(registry).entries, cell.key))
        verdict = gated_verdict(sites, known_faults(record), "no site")
        status = "missing" if verdict.status == "not_applicable" else verdict.status
        name, claims = str(cell.key), (registry.claim(*cell.key),)
        results.append(Result(name, name, claims, status, verdict.reason, kind="check", verdicts=(verdict,)))
    return settle(registry, Evidence(tuple(results)), Scope(("unit",), False), Policy("pytest", **policy))


def printed(report):
    return "\n".join(line for _, line in render_terminal(report))


def test_advice_fails_the_gate_only_where_a_site_was_covered(project):
    declare(project, retry="{except_at: {shop: 'a.py:torn'}}")
    assert run(project, [PUT], [TORN]).passed
    assert run(project, [PUT, advice(NOTE)], [advice(TORN)], check=True).passed
    assert not run(project, [advice(PUT)], [TORN], check=True).passed
    (project / "a.py").write_text("")
    assert not run(project, [advice(replace(PUT, site="a.py:renamed"))], [TORN], check=True).passed


def test_the_gate_prints_each_fault_once_with_data_first(project):
    declare(project)
    run(project, [PUT], [PUT])
    text = printed(run(project, [PUT, STUCK, TORN], [PUT, TORN], check=True))
    assert text.startswith(f"data: rows are lost  [{ATOMIC}, {RETRY}]")
    assert (text.count("rows are lost"), text.count("it hangs")) == (1, 1)
    assert "commit the result" not in text


def test_one_deleted_test_is_one_error(project):
    declare(project)
    run(project, [PUT, NOTE], [NOTE])
    text = printed(run(project, [PUT], [], check=True))
    assert text.count("error:") == 1
    assert "shop is no longer tried at a.py:note, which weakens 2 checks" in text
    assert f"No site is left to try for {RETRY}" in text
    assert text.endswith("The gate fails with 1 error.")


def test_the_page_counts_sites_and_explains_known_faults_with_data_first(project):
    torn = "{except_at: {shop: [{site: 'a.py:torn', reason: It runs | once.}]}}"
    declare(project, "{except_at: {shop: 'a.py:stuck'}}", torn)
    report = run(project, [PUT, STUCK, advice(NOTE)], [TORN])
    page = (project / "docs/coverage/README.md").read_text()
    assert "| ✓ 1 of 3 sites held, 1 known fault, 1 with advice |" in page
    assert "| ○ 0 of 1 site held, 1 known fault |" in page
    repeat = f"pytest --invariants-site=a.py:torn 'invariants.yaml::{RETRY}[shop]'"
    assert f"| It runs \\| once. | Use `BEGIN`.<br>Repeat: `{repeat}` |\n| outage | a.py:stuck |" in page
    assert f"Repeat: {repeat}" in render_markdown(report)
    reworded = replace(TORN, fix="Commit after line 9.")
    assert run(project, [PUT, STUCK, advice(NOTE)], [reworded], check=True).findings == ()


def test_prune_removes_what_is_mended_and_renames_what_moved(project, capsys):
    retry = (
        "\n    except_at:\n      shop:\n        # Ours.\n        - {site: 'a.py:torn', reason: Rare.}  # Why."
    )
    declare(project, "{except_at: {shop: ['a.py:stuck', 'a.py:note']}}", retry)
    run(project, [STUCK, replace(NOTE, status="failing")], [TORN])
    (project / "a.py").write_text("def stuck(): ...\ndef note(): ...\ndef moved(): ...\n")
    untried = replace(NOTE, status="untried")
    now = [replace(STUCK, status="covered"), untried], [site("moved", "failing", "UPDATE a")]
    assert "storage-invariants prune" in printed(run(project, *now, accept=True))
    before = (project / "invariants.yaml").read_text()
    assert main(["prune"]) == 0
    after = before.replace("'a.py:stuck', ", "").replace("a.py:torn", "a.py:moved")
    assert (project / "invariants.yaml").read_text() == after
    assert run(project, *now, check=True).findings == ()
    assert main(["prune"]) == 0
    assert "Nothing to prune" in capsys.readouterr().out


def test_prune_changes_no_other_cell_through_an_anchor(project, capsys):
    declare(project, "&both {except_at: {shop: ['a.py:torn']}}", "*both")
    run(project, [TORN], [TORN])
    run(project, [replace(TORN, status="covered")], [TORN])
    before = (project / "invariants.yaml").read_text()
    assert main(["prune"]) == 2
    assert "Removed a.py:torn, which holds" in capsys.readouterr().err
    assert (project / "invariants.yaml").read_text() == before


@pytest.mark.parametrize(
    ("before", "names", "after"),
    [
        (" {except_at: {s: [a:f]}}", [], " {}"),
        (" {except_at: {s: a:f, t: a:f}}", [], " {except_at: {t: a:f}}"),
        (" {except_at: {s: [a:g, ./a::f, a:f]}}", [], " {except_at: {s: [a:g]}}"),
        (" {except_at: {s: a:f}}", ["a:g", "a:h"], " {except_at: {s: ['a:g', 'a:h']}}"),
        ("\n    except_at:\n      # Kept.\n      s:\n      - a:f  # Gone.", [], "\n      # Kept."),
        (
            "\n    except_at:\n      s: [\n        a:f,  # Gone.\n        a:g,  # Kept.\n      ]",
            [],
            "\n    except_at:\n      s: [\n        a:g,  # Kept.\n      ]",
        ),
        (
            "\n    except_at:\n      s:\n      - site: a:f\n        reason: >\n          Long.\n      - a:g",
            [],
            "\n    except_at:\n      s:\n      - a:g",
        ),
        (
            "\n    except_at:\n      s:\n      - a:f  # Kept.",
            ["a:f", "a:g"],
            "\n    except_at:\n      s:\n      - 'a:f'\n      - 'a:g'  # Kept.",
        ),
    ],
)
def test_an_entry_is_edited_in_any_layout(before, names, after):
    edited = with_entry_replaced(f"invariants:\n  i:{before}\n", CellKey("i", "s"), "a:f", names, "")
    assert edited == f"invariants:\n  i:{after}\n"
