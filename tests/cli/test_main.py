from importlib.metadata import version

from pytest_storage_invariants.cli import COMMANDS


def test_version_is_the_installed_one(project):
    run = project.command("--version")
    assert (run.status, run.text) == (0, f"storage-invariants {version('pytest-storage-invariants')}\n")


def test_help_and_a_misspelt_command_list_every_command(project):
    for argument, status in (("--help", 0), ("prob", 2)):
        run = project.command(argument)
        assert run.status == status
        assert [name for name in COMMANDS if name not in run.text] == []
