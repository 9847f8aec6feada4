"""Reading the output of `go test -json`, as two releases of Go wrote it and in its rarer shapes."""

import codecs
import json

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.gate.findings import reading_findings
from pytest_storage_invariants.ledger.gate.matrix import Scope, build_matrix
from pytest_storage_invariants.ledger.readers.reports import read_reports

from .samples import load, one_cell_text
from .test_junit import REPORTS, levels_by_pattern

RELEASES = ["go-1.19.json", "go-1.26.json"]


@pytest.mark.parametrize("sample", RELEASES)
def test_a_real_run(sample):
    expected = {
        "example.org/sink.TestPasses": ("covered", ""),
        "*.TestFails": ("failing", "failed: sink_test.go:10: two rows were lost"),
        "*.TestSkips": ("skipped", "was skipped: sink_test.go:12: no broker"),
        "*.TestRetries": ("flaky", "passed only on a retry"),
        "*.TestSkipsOneCase": ("skipped", "TestSkipsOneCase/large was skipped"),
        "*.TestSkipsOneCase/small": ("covered", ""),
        "*.TestRepeats*": ("covered", ""),
        "*.TestPanics": ("failing", "failed: panic: a nil row"),
        "*.TestBatchSmall": ("covered", ""),
        "*.TestBatch*": ("inconclusive", "the package stopped before they could run"),
        "*.TestLeaks": ("failing", "its package failed"),
        "*.TestNeverBuilt": (
            "inconclusive",
            "sink/broken did not build: broken/broken_test.go:5:37: undefined",
        ),
        "example.org/*.TestRepeats": ("inconclusive", "the tests of example.org/sink/broken"),
        "example.org/sink/repeats.TestRepeats*": ("covered", ""),
    }
    levels = levels_by_pattern(REPORTS / sample, expected, claimed=["printed", "parallel"])
    assert (levels.pop("printed").status, levels.pop("parallel").status) == ("covered", "covered")
    assert {pattern: level.status for pattern, level in levels.items()} == {
        pattern: status for pattern, (status, _) in expected.items()
    }
    for pattern, (_, reason) in expected.items():
        assert reason in " ".join(levels[pattern].reasons)


def test_a_benchmark_that_ran_has_passed():
    levels = levels_by_pattern(
        REPORTS / "go-1.26.json", ["*.BenchmarkFlush"], claimed=["printed", "parallel"]
    )
    assert levels["*.BenchmarkFlush"].status == "covered"


def event(action, test="TestA", package="p", **fields):
    return (
        json.dumps({"Action": action, "Package": package, **({"Test": test} if test else {}), **fields})
        + "\n"
    )


def printed(text, test="TestA"):
    return event("output", test, Output=text)


RUN, COVERS, PASS = event("run"), printed("COVERS keeps@store\n"), event("pass", Elapsed=1.5)
PASSED, FAILED = event("pass", None), event("fail", None)
STREAM = RUN + COVERS + PASS + PASSED


@pytest.mark.parametrize(
    ("stream", "statuses"),
    [
        (RUN + printed("COVERS kee") + printed("ps@store\n") + PASS + PASSED, ["covered"]),
        (RUN + printed("nothing ") + COVERS + PASS + PASSED, []),
        (RUN + printed("COVERS keeps@store\n", None) + PASS + PASSED, []),
        (RUN + event("attr", Key="invariant", Value="keeps@store") + PASS + PASSED, ["covered"]),
        (RUN + COVERS + FAILED, ["failing"]),
        (RUN + COVERS + PASSED, ["inconclusive"]),
        (RUN + COVERS + RUN + PASS + PASSED, ["inconclusive"]),
        (RUN + COVERS + PASS + event("run", "TestB") + event("fail", "TestB") + FAILED, ["covered"]),
        (RUN + event("fail") + FAILED + STREAM, ["flaky"]),
        (STREAM + RUN + event("skip") + PASSED, ["skipped"]),
        (event("fail", package="q") + event("fail", None, "q") + STREAM, ["covered"]),
        ((RUN + COVERS + FAILED).replace("TestA", "BenchmarkA"), ["failing"]),
        ("FAIL\tp [build failed]\n", []),
    ],
    ids=[
        "a claim split over two events",
        "the end of a longer line",
        "a claim outside any test",
        "t.Attr",
        "a timeout",
        "no result",
        "no result, then a pass",
        "another test fails",
        "the package is run again",
        "a pass and a skip",
        "the same name in another package",
        "a benchmark exits",
        "nothing was built",
    ],
)
def test_statuses(read, stream, statuses):
    assert [result.status for result in read(stream)] == statuses


@pytest.mark.parametrize(
    "data",
    [
        STREAM.rstrip().encode(),
        codecs.BOM_UTF8 + STREAM.replace("\n", "\r\n").encode(),
        STREAM.encode("utf-16"),
        f"\ngo: downloading example.org/x v1.0.0\n{STREAM}\nFAIL\n".encode(),
        (RUN + printed("x" * 700_000 + "\n") + COVERS + PASS + PASSED).encode(),
    ],
    ids=["no last newline", "bom and crlf", "utf-16", "with stderr", "a long line"],
)
def test_a_run_means_the_same_however_it_is_saved(read, data):
    assert [(test.name, test.status, test.seconds) for test in read(data)] == [("p.TestA", "covered", 1.5)]


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        (RUN + COVERS + PASS, "run.xml:3: the file is cut off"),
        (STREAM[:-5], "run.xml:4: the file is cut off"),
        (STREAM + event("start", None, "q"), "run.xml:5: the file is cut off"),
        (RUN + PASS[:20] + "\n" + PASSED, "run.xml:2: this is not an event"),
        (RUN + "noise" + event("fail") + STREAM, "run.xml:2: this is not an event"),
        (RUN + event("pass", 7), "run.xml:2: this is not an event"),
        (STREAM.replace("keeps@", "keps@"), "run.xml:2: invariants.yaml declares no invariant 'keps'"),
        (
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\n",
            "A report is JUnit XML or the output of `go test -json`",
        ),
    ],
)
def test_bad_input_is_named(read, stream, message):
    with pytest.raises(BadInput) as raised:
        read(stream)
    assert message in str(raised.value)


def evidence_of(tmp_path, text, subjects="{store: {}}"):
    (tmp_path / "run").write_text(text)
    registry = load(one_cell_text().replace("{store: {}}", subjects))
    return registry, read_reports([("unit", tmp_path / "run")], registry)


def junit_with(line):
    return f'<testsuite>\n<testcase name="a"><system-out>{line}</system-out></testcase></testsuite>'


def go_with(line):
    return RUN + printed(f"{line}\n") + PASS + PASSED


@pytest.mark.parametrize("report", [junit_with, go_with])
@pytest.mark.parametrize(
    ("line", "claims", "warns"),
    [
        ("COVERS invariant=keeps subject=store", 1, False),
        ('    a_test.go:9: COVERS integration="store" invariant=keeps ', 1, False),
        ("COVERS keeps@fake", 0, False),
        ("COVERS invariant=keeps integration=fake", 0, False),
        ("It DISCOVERS a@b, and COVERS all cases", 0, False),
        ("COVERS keeps", 0, True),
        ("COVERS: keeps@store", 0, True),
        ("COVERS keeps store", 0, True),
        ("COVERS keeps@store orders@store", 0, True),
        ("COVERS invariant=keeps subject=", 0, True),
        ("COVERS invariant=keeps sink=store", 0, True),
        ("2027/01/01 12:00:00 COVERS keeps@store", 0, True),
    ],
)
def test_a_line_that_looks_like_a_claim_is_one_or_gets_a_warning(tmp_path, report, line, claims, warns):
    _, evidence = evidence_of(tmp_path, report(line), "{store: {}, fake: {cells: false}}")
    assert len(evidence.results) == claims
    unread = [reason.partition("run:")[2] for each in reading_findings(evidence) for reason in each.reasons]
    assert unread == [f"2: {line!r}"] * warns


@pytest.mark.parametrize(
    ("report", "error"),
    [
        ("# p [p.test]\na.go:1:2: undefined: x\nFAIL\tp [build failed]\n", ": a.go:1:2: undefined: x"),
        ("FAIL\tp [setup failed]\n", ""),
        (
            '<testsuite><testcase classname="p" name="[build failed]">'
            "<error>a.go:1: x</error></testcase></testsuite>",
            ": a.go:1: x",
        ),
        (
            '<testsuite><testcase name="TestMain">'
            "<failure>FAIL\tp [build failed]</failure></testcase></testsuite>",
            "",
        ),
    ],
)
def test_a_cell_whose_test_may_not_have_built_is_inconclusive(tmp_path, report, error):
    (cell,) = build_matrix(*evidence_of(tmp_path, report), Scope(("unit", "live"), True), {})
    assert [level.status for level in cell.levels] == ["inconclusive", "missing"]
    assert cell.levels[0].reasons == [f"no test claims it, and the package p did not build{error}"]
