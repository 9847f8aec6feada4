import pytest
import yaml

from tests.plugin.project import PAGE, STATUS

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
