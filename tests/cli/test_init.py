import os
import shlex
import signal
import subprocess
import sys

import pytest
import yaml

from tests.plugin.project import PAGE, STATUS, marked

from .notes import ADAPTER, SILENT, SOURCE


def test_what_holds_is_enforced_and_the_rest_is_tracked(project):
    project.write("notes.py", SOURCE)
    run = project.command(
        "init", "--adapter", ADAPTER, "--file", "storage/invariants.yaml", "--timeout", "1m"
    )
    assert run.status == 0
    registry = yaml.safe_load(project.read("storage/invariants.yaml"))
    assert registry["subjects"] == {"notes": {"adapter": "../notes.py:NotesAdapter", "timeout": "1m"}}
    assert registry["invariants"]["writer.survives_readers"] == {}
    assert "busy=1" in registry["invariants"][SILENT]["tracked"]["notes"]
    assert "restore.yields_backup" not in registry["invariants"]
    command = run.text.splitlines()[-1].partition("then run: pytest ")[2]
    assert "Wrote" not in project.pytest(*command.split()).text
    assert project.pytest("--invariants-check", "--invariants-file=storage/invariants.yaml").status == 0


def test_template_is_valid_as_written_and_with_its_comments_followed(project):
    assert project.command("init").status == 0
    assert project.command("page", "--check").status == 0
    project.write("tests/adapters.py", f"{SOURCE}\nStore = NotesAdapter")
    project.replace("invariants.yaml", "  store: {}\n", "")
    project.replace("invariants.yaml", "# store:", "store:")
    project.replace("invariants.yaml", "# writer.", "writer.")
    assert project.pytest("--invariants").status == 0
    assert project.status("writer.survives_readers") == "covered"


@pytest.mark.parametrize("existing", ["invariants.yaml", "invariants.yml", STATUS, PAGE])
def test_it_never_overwrites(project, existing):
    project.write(existing, "mine")
    run = project.command("init")
    assert run.status == 2
    assert f"{existing}: it exists" in run.text
    files = [path for path in project.path.rglob("*") if path.is_file() and path.name != "pytest.ini"]
    assert [path.read_text() for path in files] == ["mine"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent", "No module named 'absent'"),
        (SOURCE.replace('directory / "notes.db"', '":memory:"'), "no built-in check fits"),
    ],
    ids=["broken", "nothing fits"],
)
def test_it_writes_no_gate_that_would_enforce_nothing(project, source, message):
    project.write("notes.py", source)
    run = project.command("init", "--adapter", ADAPTER)
    assert run.status == 2
    assert message in run.text
    assert "Traceback" not in run.text
    assert not (project.path / "invariants.yaml").exists()


READERS, WRITER, RESTORE = "writer.survives_readers", "writer.waits_for_writer", "restore.yields_backup"


def init(project, adapter, *check_ids):
    return project.command("init", "--adapter", adapter, *(f"--only={each}" for each in check_ids))


def cells(project):
    return yaml.safe_load(project.read(STATUS))["subjects"]


def test_only_takes_the_named_checks_that_fit(project):
    project.write("notes.py", SOURCE)
    assert init(project, ADAPTER, READERS, SILENT, RESTORE).status == 0
    assert list(yaml.safe_load(project.read("invariants.yaml"))["invariants"]) == [READERS, SILENT]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", READERS], "Add --adapter"),
        (["--adapter", ADAPTER, "--only", "writer.survives_reader"], f"Did you mean {READERS!r}?"),
        (["--adapter", ADAPTER, "--only", RESTORE], f"{RESTORE} does not fit: "),
    ],
)
def test_only_that_leaves_no_check_is_bad_input(project, arguments, message):
    project.write("notes.py", SOURCE)
    run = project.command("init", *arguments)
    assert (run.status, message in run.text) == (2, True)
    assert not (project.path / "invariants.yaml").exists()


EXISTING = f"""\
# Reviewed every quarter.
version: 1
subjects:
  first: {{adapter: "notes.py:NotesAdapter", kind: sink}}  # The original.
invariants:
  # Ours.
  keeps:
    claim: It keeps its rows.
  {READERS}:  # Since the outage.
  {SILENT}:
    tracked:
      first: Known.  # For now.
"""


@pytest.fixture
def existing(project):
    project.write("notes.py", f"{SOURCE}\nFirst = Sink = NotesAdapter")
    project.write("invariants.yaml", EXISTING)
    project.write("test_keeps.py", marked("keeps"))
    project.write(STATUS, "version: 2\nsubjects: {}\n")
    assert project.command("page").status == 0
    return project


def test_a_subject_joins_a_registry_and_the_rest_stays_as_it_was(existing):
    assert existing.pytest("--invariants").status == 0
    before, path = cells(existing), existing.path / "invariants.yaml"
    path.write_bytes(EXISTING.replace("\n", "\r\n").encode("utf-8-sig"))
    run = init(existing, ADAPTER, SILENT, WRITER)
    assert (run.status, "1 enforced, 1 tracked." in run.text) == (0, True)
    lines = iter(path.read_bytes().splitlines(keepends=True))
    assert all(line in lines for line in EXISTING.replace("\n", "\r\n").encode("utf-8-sig").splitlines(True))
    assert cells(existing)["first"] == before["first"]
    assert {name: cell["gate"] for name, cell in cells(existing)["notes"].items()} == {
        SILENT: "tracked",
        WRITER: "enforced",
    }
    run = existing.pytest("--invariants-check")
    assert (run.status, "warning:" in run.text) == (0, False)


@pytest.mark.parametrize(
    ("demand", "note"),
    [("requires: [unit, live]", "nothing proves it at live"), ("with: {stall: 2s}", "the default settings")],
)
def test_a_check_is_tracked_if_the_registry_asks_more_than_was_run(existing, demand, note):
    existing.replace("invariants.yaml", "subjects:", "levels: [unit, live]\nsubjects:")
    existing.write(
        "invariants.yaml", f"{existing.read('invariants.yaml')}  reader.survives_writer: {{{demand}}}\n"
    )
    assert init(existing, ADAPTER, "reader.survives_writer").status == 0
    declared = yaml.safe_load(existing.read("invariants.yaml"))["invariants"]["reader.survives_writer"]
    assert note in declared["tracked"]["notes"]


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        ({}, ["notes.py:First"], "invariants.yaml:4: there is already a subject named 'first'"),
        ({}, ["notes.py:Sink"], "'sink', which is a kind"),
        ({"first": "notes"}, [ADAPTER], "already a subject named 'notes', with this adapter"),
        ({"first": "notes"}, [ADAPTER, READERS], f"and it has {READERS}"),
        ({"keeps:": f"{WRITER}:"}, [ADAPTER, WRITER], f"invariants.yaml:7: {WRITER} has a claim"),
        ({"rows.\n": "rows.\n    enforced: false\n"}, [ADAPTER], "weakens keeps[first]"),
    ],
)
def test_what_cannot_join_is_refused_before_any_check_runs(existing, edit, arguments, message):
    for old, new in edit.items():
        existing.replace("invariants.yaml", old, new)
    before = existing.read("invariants.yaml"), existing.generated()
    run = init(existing, *arguments)
    assert (run.status, message in run.text, "Opening" in run.text) == (2, True, False)
    assert (existing.read("invariants.yaml"), existing.generated()) == before


def test_a_registry_without_committed_files_gets_none(project):
    project.write("notes.py", SOURCE)
    project.write("invariants.yml", EXISTING)
    assert "Wrote invariants.yml." in init(project, ADAPTER, READERS).text
    assert not (project.path / "docs").exists()


WAITS_IN_CHECKPOINT = f"""{SOURCE}
    def checkpoint(self):
        import os, time

        while os.path.exists("hold"):
            time.sleep(0.05)
"""


@pytest.mark.skipif(len(getattr(os, "sched_getaffinity", lambda _: "")(0)) == 1, reason="needs two cores")
def test_ctrl_c_keeps_the_finished_checks_and_says_how_to_add_the_rest(project):
    project.write("notes.py", WAITS_IN_CHECKPOINT)
    project.write("hold", "")
    command = [sys.executable, "-m", "pytest_storage_invariants", "init", "--adapter", ADAPTER]
    with subprocess.Popen(
        [*command, "--only", READERS, "--only", SILENT],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        assert any(f"{READERS}: covered" in line for line in process.stderr)
        os.killpg(process.pid, signal.SIGINT)
        printed, errors = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert cells(project) == {"notes": {READERS: {"gate": "enforced", "unit": "covered"}}}
    project.remove("hold")
    _, *again = shlex.split(printed.splitlines()[-1].partition("had not finished: ")[2])
    assert project.command(*again).status == 0
    assert set(cells(project)["notes"]) == {READERS, SILENT}
    assert project.pytest("--invariants-check").status == 0
