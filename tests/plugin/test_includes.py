"""A repository of several services, each with its own registry, under one gate."""

import pytest

from tests.cli.notes import ADAPTER, SOURCE

CHECK = "services/notes/rules.yaml::writer.waits_for_writer[notes]"
SCENARIO = """
    import pytest

    @pytest.mark.invariant("keeps", subject="notes")
    def test_keeps(storage_scenario):
        assert storage_scenario.open().keys()
"""


@pytest.fixture
def services(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests")
    project.write("invariants.yaml", "version: 1\ninclude: services/*/rules.yaml")
    project.write("services/notes/notes.py", SOURCE)
    project.write(
        "services/notes/rules.yaml",
        f"""\
        version: 1
        subjects: {{notes: {{adapter: "{ADAPTER}"}}}}
        invariants:
          writer.waits_for_writer:
          keeps: {{claim: It keeps.}}
        """,
    )
    project.write(
        "services/relay/rules.yaml",
        """\
        version: 1
        subjects: {relay: {external: true}}
        invariants:
          keeps: {claim: It keeps., proven_by: {relay: "*.TestKeeps"}}
        """,
    )
    project.write("relay.xml", '<testsuite><testcase classname="relay" name="TestKeeps"/></testsuite>')
    project.write("tests/test_notes.py", SCENARIO)
    return project


def test_checks_and_scenarios_find_the_adapter_beside_their_own_file(services):
    run = services.pytest("--invariants", "-n2", "--invariants-report=run.json")
    assert run.status == 0, run.text
    assert services.reported("writer.waits_for_writer", "notes")["tests"][0]["id"] == CHECK
    assert services.status("keeps", "notes") == "covered"


@pytest.mark.parametrize("arguments", [(), (".",), ("invariants.yaml",), ("services/notes",), (CHECK,)])
def test_a_check_is_collected_once(services, arguments):
    assert services.pytest("--invariants", "--collect-only", "-q", *arguments).text.count(CHECK) == 1


def test_shards_must_reach_every_files_checks(services):
    services.pytest("--invariants-shard", "--junitxml=tests.xml", "--ignore=services")
    run = services.command("report", "tests.xml", "relay.xml")
    assert run.status == 1
    assert "why: services/notes/rules.yaml" in run.text
    services.pytest("--invariants-shard", "--junitxml=checks.xml", "invariants.yaml")
    assert services.command("report", "tests.xml", "checks.xml", "relay.xml").status == 0
    assert services.status("keeps", "relay") == "covered"


def test_a_finding_names_the_included_file(services):
    services.git("init")
    services.remove("tests/test_notes.py")
    run = services.pytest("--invariants", "-k", "keeps", "--invariants-report=run.json")
    assert "services/notes/rules.yaml:5: error: keeps[notes] is missing" in run.text
    (finding,) = services.report()["findings"]
    assert (finding["repository_path"], finding["line"]) == ("services/notes/rules.yaml", 5)
