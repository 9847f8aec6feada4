"""The steps of the gate action, run for real on pull requests in a scratch repository."""

import json
import runpy

import pytest

from tests.plugin.project import REGISTRY

from . import ROOT
from .origin import WITHOUT_ORDERS, claiming, commit, enqueue, open_pull_request
from .runner import VENDORED, Job, git

pytestmark = pytest.mark.long

CHECKOUT = {"uses": "actions/checkout@v6"}
ACCEPT = "storage-invariants page --accept"


def gate(**inputs):
    inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
    return {"uses": f"./{VENDORED}/.github/actions/gate", "with": inputs}


def uploaded(job):
    (files,) = job.artifacts.values()
    assert sorted(files) == ["report.html", "report.json", "report.md"]
    return json.loads(files["report.json"].read_text())


def test_a_sound_pull_request_is_green_from_a_shallow_clone(origin):
    open_pull_request(origin)
    job = Job(origin).run([CHECKOUT, gate()])
    assert job.passed, job.log
    assert "The gate holds." in job.summary
    assert "No cell changed." in job.summary
    assert job.annotations == []
    assert job.code_scanning == {}
    assert uploaded(job)["passed"]
    assert git(job.workspace, "status", "--porcelain") == ""


def test_sarif_is_sent_to_code_scanning_even_when_the_gate_fails(origin):
    open_pull_request(origin, {"test_order.py": ""})
    job = Job(origin).run([CHECKOUT, gate(sarif=True, base="")])
    assert not job.passed
    assert json.loads(job.code_scanning["storage-invariants-job-0"])["version"] == "2.1.0"


def test_a_lost_cell_is_red_annotated_and_uploaded_even_when_accepted(origin):
    open_pull_request(origin, {"test_order.py": ""})
    job = Job(origin).run([CHECKOUT, gate(accept=True)])
    assert not job.passed
    (lost,) = job.annotations
    assert (lost.severity, lost.properties["file"], lost.properties["line"]) == (
        "error",
        "invariants.yaml",
        "7",
    )
    assert lost.message.startswith("orders[store] is missing at unit (was covered)\nWhy: no test claims it\n")
    assert "The gate fails" in job.summary
    assert "changes since origin/main" in job.summary
    assert not uploaded(job)["passed"]


def test_a_failing_test_that_claims_nothing_is_red(origin):
    open_pull_request(origin, {"test_other.py": "def test_other():\n    assert False\n"})
    job = Job(origin, base="").run([CHECKOUT, gate()])
    assert not job.passed
    assert job.summary.startswith("**The job fails although the gate holds")


def test_a_red_gate_stays_red_when_pytest_exits_with_zero(origin):
    conftest = "import atexit, os\natexit.register(os._exit, 0)\n"
    open_pull_request(origin, {"test_order.py": "", "conftest.py": conftest})
    job = Job(origin, base="").run([CHECKOUT, gate()])
    assert not job.passed
    assert not uploaded(job)["passed"]


@pytest.mark.parametrize(
    ("files", "inputs", "says"),
    [
        ({}, {"pytest_args": "--help"}, "left no report"),
        ({}, {"pytest_args": "-p no:storage_invariants"}, "left no report"),
        ({"test_order.py": claiming("orders", "os._exit(0)")}, {}, "left no report"),
        ({"invariants.yaml": "version: ["}, {}, "left no report"),
        ({}, {"junit": "junit/*.xml"}, "left no report"),
        ({}, {"junit": "--help"}, "left no report"),
        ({}, {"junit": "a.xml", "pytest_args": "-x"}, "Leave out pytest-args"),
        ({}, {"pytest_args": "-k 'open"}, "unclosed quote"),
        ({}, {"upload": "no"}, "upload must be true or false"),
    ],
)
def test_a_gate_that_did_not_run_is_red(origin, files, inputs, says):
    open_pull_request(origin, files)
    job = Job(origin, base="").run([CHECKOUT, gate(**inputs)])
    assert not job.passed
    assert says in job.annotations[0].message
    assert says in job.summary
    assert job.artifacts == {}


def test_an_earlier_report_does_not_answer_for_a_later_run(origin):
    open_pull_request(origin)
    job = Job(origin, base="").run([CHECKOUT, gate()])
    assert job.passed, job.log
    assert "changes since" not in job.summary
    assert not job.run([gate(pytest_args="--version", artifact_name="second")]).passed


@pytest.mark.parametrize(("accept", "passed"), [(False, False), (True, True)])
def test_a_committed_weakening_passes_the_gate_and_needs_accepting(origin, accept, passed):
    open_pull_request(origin, WITHOUT_ORDERS, then=ACCEPT)
    job = Job(origin).run([CHECKOUT, gate(accept=accept)])
    assert job.passed == passed, job.log
    assert "| `orders` | `store` | was enforced and is no longer declared |" in job.summary
    assert uploaded(job)["passed"]


def test_what_the_base_gained_since_is_not_counted_as_lost(origin):
    open_pull_request(origin)
    files = {"invariants.yaml": f"{REGISTRY}  new:\n    claim: It is new.\n", "test_new.py": claiming("new")}
    commit(origin, files, then="pytest --invariants")
    job = Job(origin).run([CHECKOUT, gate()])
    assert job.passed, job.log


def test_in_a_merge_queue_each_pull_request_answers_for_its_own_changes(origin):
    first = Job(origin, context=enqueue(origin, WITHOUT_ORDERS, then=ACCEPT)).run([CHECKOUT, gate()])
    assert not first.passed
    assert "1 weakened" in first.summary
    assert "does not pass on the labels" in first.annotations[0].message
    second = Job(origin, context=enqueue(origin)).run([CHECKOUT, gate()])
    assert second.passed, second.log
    assert "No cell changed." in second.summary


def test_the_comparison_gives_the_cause_and_the_claim_of_a_loss(origin):
    files = {"test_order.py": claiming("orders", "pytest.skip('no disk')")}
    open_pull_request(origin, files, then="! pytest --invariants")
    (row,) = Job(origin).run([CHECKOUT, gate()]).summary.partition("### Lost")[2].strip().splitlines()[2:3]
    assert row.endswith("| test_order.py::test_it: was skipped: no disk | Rows come back in order. |")


def test_the_upload_can_be_skipped(origin):
    open_pull_request(origin)
    job = Job(origin, base="").run([CHECKOUT, gate(upload=False)])
    assert (job.passed, job.artifacts) == (True, {})
    assert "The gate holds." in job.summary


BLAMING = """\
import os, pytest
from pytest_storage_invariants.plugin.notes import attach_verdict
from pytest_storage_invariants.core.verdict import Verdict

@pytest.mark.invariant("keeps")
def test_it(request):
    for where in ["app.py:12", os.path.abspath("shared.py") + ":3", os.__file__ + ":1", "<string>:1"]:
        attach_verdict(request.node, Verdict("failing", "it dropped a row", where=where))
"""


def test_the_lines_that_a_failure_blames_are_annotated(origin):
    project = {
        "repo/pytest.ini": "[pytest]\n",
        "repo/invariants.yaml": "version: 1\ninclude: mail/rules.yaml",
        "repo/mail/rules.yaml": WITHOUT_ORDERS["invariants.yaml"],
        "repo/mail/app.py": "",
        "repo/shared.py": "",
        "repo/test_mail.py": BLAMING,
    }
    open_pull_request(origin, project)
    job = Job(origin, base="").run([CHECKOUT, gate(working_directory="repo")])
    lost = [each for each in job.annotations if "it dropped a row" in each.message]
    assert [(each.properties["file"], each.properties["line"]) for each in lost] == [
        ("repo/mail/rules.yaml", "5"),
        ("repo/mail/app.py", "12"),
        ("repo/shared.py", "3"),
    ]
    assert "At: mail/app.py:12" in lost[0].message


def test_a_container_job_can_read_a_checkout_that_has_another_owner(origin):
    open_pull_request(origin)
    job = Job(origin).run([CHECKOUT])
    config = job.temp / "gitconfig"
    config.write_text(text := f'[safe]\ndirectory = "{origin}/.git"\n')  # The server is a folder here.
    job.environment = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_GLOBAL": config}
    assert job.run([gate()]).passed, job.log
    assert ("No cell changed." in job.summary, config.read_text()) == (True, text)


def test_a_whole_clone_needs_no_fetch(origin):
    open_pull_request(origin)
    job = Job(origin).run([CHECKOUT | {"with": {"fetch-depth": 0}}])
    origin.rename(origin.with_name("gone"))
    assert job.run([gate()]).passed, job.log
    assert "No cell changed." in job.summary


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        ({"base": "mian"}, "cannot fetch the base branch"),
        ({"base": "unrelated"}, "could not be compared"),
        ({"accept": "yes"}, "must be true or false"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_red(origin, inputs, says):
    open_pull_request(origin)
    git(origin, "branch", "unrelated", git(origin, "commit-tree", "-m", "Root", "HEAD^{tree}"))
    job = Job(origin).run([CHECKOUT, gate(**{"accept": True, **inputs})])
    assert not job.passed
    assert says in job.annotations[0].message
    assert uploaded(job)["passed"]


def test_folder_registry_levels_and_arguments_reach_the_run(origin):
    project = {
        "a, b/pytest.ini": "[pytest]\n",
        "a, b/my rules.yaml": REGISTRY + "levels: [unit, soak]\n",
        "a, b/test_sink.py": claiming("keeps"),
    }
    open_pull_request(origin, project)
    inputs = {"file": "my rules.yaml", "levels": "unit", "pytest_args": "--junitxml='$(echo) and `more`.xml'"}
    job = Job(origin).run([CHECKOUT, gate(working_directory="a, b", **inputs)])
    place = job.annotations[0].properties
    assert (place["file"], place["line"]) == ("a, b/my rules.yaml", "7")
    assert uploaded(job)["judged_levels"] == ["unit"]
    assert (job.workspace / "a, b" / "$(echo) and `more`.xml").exists()
    assert "is new and enforced" in job.summary


def test_the_comparison_uses_the_registry_that_pytest_found(origin):
    commit(
        origin, {"pytest.ini": "[pytest]\ninvariants_file = rules.yaml\n"}, "mv invariants.yaml rules.yaml"
    )
    open_pull_request(origin)
    job = Job(origin).run([CHECKOUT, gate()])
    assert job.passed, job.log


def test_what_a_test_says_stays_text(origin):
    text = "100%0A | `a` <script>\n::warning::from the test"
    open_pull_request(
        origin, {"test_order.py": claiming("orders", f"print({text!r}); pytest.fail({text!r})")}
    )
    job = Job(origin).run([CHECKOUT, gate()])
    assert "\n::warning::from the test\n" in job.log
    assert [each.properties["file"] for each in job.annotations] == [
        "invariants.yaml",
        "test_order.py",
    ]
    assert "100%0A | `a` <script>" in job.annotations[0].message
    assert "<script>" not in job.summary


def test_findings_beyond_githubs_limit_are_counted(origin):
    more = "".join(f"  rule{index}:\n    claim: It holds.\n" for index in range(12))
    open_pull_request(origin, {"invariants.yaml": REGISTRY + more}, then="storage-invariants page")
    *lost, notice = Job(origin, base="").run([CHECKOUT, gate()]).annotations
    assert [int(annotation.properties["line"]) for annotation in lost] == list(range(9, 33, 2))
    assert "12 findings" in notice.message


def test_a_long_summary_is_cut_to_what_github_keeps(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    runpy.run_path(str(ROOT / ".github/actions/gate/step.py"))["summarize"]("| é | → |\n" * 200_000)
    summary = (tmp_path / "summary").read_bytes()
    assert len(summary) < 2**20
    assert summary.decode().endswith("| é | → |\n\nThe rest is in this step's log.\n")
