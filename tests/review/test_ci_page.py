"""The examples in docs/ci.md and docs/other-runners.md, run as they are written."""

import re

import pytest
import yaml

from tests.cli.test_docs import blocks
from tests.plugin.project import REGISTRY

from . import ROOT
from .ci_page import AT_RELEASE, FIRST_JOB, GITLAB, ONE_COMMAND, ONE_JOB, OTHER_LANGUAGES, PAGE, SHARDS
from .origin import WITHOUT_ORDERS, claiming, commit, enqueue, open_pull_request, shell
from .runner import VENDORED, Job, git

pytestmark = pytest.mark.long

LABELS = [(["bug"], False), (["bug", "weakens-invariants"], True)]
GO_REPORT = """\
<testsuite name="sink"><testcase classname="sink" name="TestKafka">
<system-out>COVERS delivers@kafka</system-out>{}
</testcase></testsuite>
"""


def test_the_table_lists_the_actions_inputs():
    action = yaml.safe_load((ROOT / ".github/actions/gate/action.yml").read_text())
    assert re.findall(r"^\| `([\w-]+)` \|", PAGE, re.MULTILINE) == list(action["inputs"])


def test_the_readmes_job_holds_on_a_pull_request(origin):
    open_pull_request(origin)
    job = Job(origin).run(yaml.safe_load(FIRST_JOB)["jobs"]["invariants"]["steps"])
    assert job.passed, job.log
    assert "The gate holds." in job.summary


def test_one_command(origin):
    assert shell(origin, ONE_COMMAND).returncode == 0
    assert "The gate holds." in (origin / "report.html").read_text(encoding="utf-8")


def test_the_stores_of_a_release_are_kept_and_opened(origin):
    pages = (ROOT / "docs" / name for name in ("how-it-works.md", "gate.md"))
    example = blocks("".join(page.read_text(encoding="utf-8") for page in pages))
    files = {name: text for role, name, text in example if role == "file"}
    assert "upgrades_from: [stores]" in files["invariants.yaml"]
    commit(origin, files, then="git rm -r test_sink.py test_order.py docs")
    git(origin, "config", "user.name", "Tester")
    git(origin, "config", "user.email", "tester@example.org")
    done = shell(origin, AT_RELEASE + "pytest --invariants\n" + ONE_COMMAND)
    assert done.returncode == 0, done.stdout
    assert git(origin, "ls-tree", "-r", "--name-only", "HEAD", "stores") == "stores/1.4/orders.sql"


@pytest.mark.parametrize(("labels", "passed"), LABELS)
def test_one_job_accepts_a_weakening_by_its_label(origin, labels, passed):
    open_pull_request(origin, WITHOUT_ORDERS, then="pytest --invariants-accept")
    job = Job(origin, labels=labels).run(yaml.safe_load(ONE_JOB)["jobs"]["invariants"]["steps"])
    assert job.passed == passed, job.log
    assert "1 weakened" in job.summary


def test_one_job_lets_an_accepted_weakening_through_a_merge_queue(origin):
    queued = enqueue(origin, WITHOUT_ORDERS, then="pytest --invariants-accept")
    job = Job(origin, context=queued).run(yaml.safe_load(ONE_JOB)["jobs"]["invariants"]["steps"])
    assert job.passed, job.log
    assert "1 weakened" in job.summary


def test_shards_hold_together_and_a_lost_one_is_red(origin):
    open_pull_request(origin)
    jobs, artifacts = yaml.safe_load(SHARDS)["jobs"], {}
    for index, select in enumerate(jobs["shard"]["strategy"]["matrix"]["select"]):
        context = {"matrix.select": select, "strategy.job-index": index}
        shard = Job(origin, artifacts=artifacts, context=context).run(jobs["shard"]["steps"])
        assert shard.passed, shard.log
    whole = Job(origin, artifacts=dict(artifacts)).run(jobs["invariants"]["steps"])
    assert whole.passed, whole.log
    del artifacts["junit-1"]
    partial = Job(origin, artifacts=artifacts).run(jobs["invariants"]["steps"])
    assert not partial.passed
    assert partial.annotations[0].message.startswith("orders[store] did not run")


def test_other_languages_by_command_and_by_action(origin):
    registry = yaml.safe_load(REGISTRY) | {"levels": ["unit", "integration"]}
    registry["subjects"]["kafka"] = {"external": True}
    for invariant in registry["invariants"].values():
        invariant["applies_to"] = "store"
    registry["invariants"]["delivers"] = {
        "claim": "It does.",
        "applies_to": "kafka",
        "requires": ["integration"],
    }
    files = {"invariants.yaml": yaml.safe_dump(registry), "junit/go-sink.xml": GO_REPORT.format("")}
    commit(origin, files, then=OTHER_LANGUAGES.replace(" --check", ""))
    assert shell(origin, OTHER_LANGUAGES).returncode == 0
    open_pull_request(origin, {"junit/go-sink.xml": GO_REPORT.format("<skipped/>")})
    inputs = {"junit": "junit/python.xml\n\nintegration=junit/go-*.xml\n"}
    steps = [{"uses": "actions/checkout"}, {"uses": f"./{VENDORED}/.github/actions/gate", "with": inputs}]
    job = Job(origin).run(steps)
    assert not job.passed
    assert job.annotations[0].message.startswith("delivers[kafka] is skipped at integration")


def run_gitlab_job(origin, **variables):
    job = yaml.safe_load(GITLAB)["invariants"]
    install, *script = job["script"]
    assert install == f"pip install ./{VENDORED}"
    done = shell(origin, "\n".join(script), **variables)
    assert all((origin / path).exists() for path in [*job["artifacts"]["paths"], "junit.xml"]), done.stdout
    return done


@pytest.mark.parametrize(("labels", "passed"), LABELS)
def test_gitlab_accepts_a_weakening_by_its_label(origin, labels, passed):
    base = git(origin, "rev-parse", "HEAD")
    commit(origin, WITHOUT_ORDERS, then="storage-invariants page --accept")
    done = run_gitlab_job(
        origin, CI_MERGE_REQUEST_DIFF_BASE_SHA=base, CI_MERGE_REQUEST_LABELS=",".join(labels)
    )
    assert (done.returncode == 0) == passed, done.stdout
    assert "1 weakened" in done.stdout


@pytest.mark.parametrize(("body", "status"), [("pass", 0), ("pytest.skip()", 1)])
def test_gitlab_gates_the_default_branch(origin, body, status):
    commit(origin, {"test_order.py": claiming("orders", body)})
    assert run_gitlab_job(origin).returncode == status
