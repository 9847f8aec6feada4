"""The flags, the marker, finding the registry, and what a run without a flag pays."""

import pytest

from .project import PAGE, REGISTRY, STATUS, marked


def test_without_a_flag_the_marker_is_known_and_nothing_is_imported(project):
    project.write("invariants.yaml", "not: [even yaml")
    body = """
        import sys
        assert not {"yaml", "apsw", "duckdb", "junitparser", "psutil"} & set(sys.modules)
        assert not [name for name in sys.modules if name.startswith("pytest_storage_invariants.ledger")]
    """
    project.write("test_light.py", marked("undeclared", body))
    result = project.pytester.runpytest_subprocess("--strict-markers")
    result.assert_outcomes(passed=1)
    assert "storage invariants" not in result.stdout.str()


@pytest.mark.parametrize(
    "source",
    [
        "pytestmark = pytest.mark.invariant('keeps')\ndef test_a(): pass",
        "@pytest.mark.invariant('keeps', subject='store')\nclass TestA:\n def test_a(self): pass",
        "@pytest.mark.parametrize('x', [pytest.param(1, marks=pytest.mark.invariant('keeps')), 2])\n"
        "def test_a(x):\n if x == 2: pytest.skip()",
        "@pytest.mark.invariant('orders')\n@pytest.mark.invariant('keeps')\ndef test_a(): pass",
    ],
    ids=["module", "class", "param", "stacked"],
)
def test_where_a_marker_may_stand(green, source):
    green.write("tests/test_keeps.py", f"import pytest\n{source}")
    assert green.pytest("--invariants-check").status == 0


def test_a_marker_that_a_hook_adds_counts(green):
    green.write("tests/test_keeps.py", "def test_a(): pass")
    hook = "def pytest_collection_modifyitems(items): items[0].add_marker(pytest.mark.invariant('keeps'))"
    green.write("conftest.py", f"import pytest\n{hook}")
    assert green.pytest("--invariants-check").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "write the marker as"),
        ("'keeps', subjects='store'", "write the marker as"),
        ("'keeps', subject=['store']", "To claim several cells, repeat it."),
        ("'keeps'", "keeps has several subjects, so name one. Choose from: store, cache."),
        (
            "'keeps', subject='stor'",
            "keeps does not apply to 'stor' in invariants.yaml. Did you mean 'store'?",
        ),
        ("'keeps', subject='store', level='e2e'", "invariants.yaml has no level 'e2e'. Choose from: unit."),
    ],
)
def test_a_bad_marker_is_refused_even_when_deselected(project, arguments, message):
    project.write("invariants.yaml", REGISTRY.replace("store: {}", "store: {}\n  cache: {}"))
    project.write("test_a.py", f"import pytest\n@pytest.mark.invariant({arguments})\ndef test_a(): pass")
    run = project.pytest("--invariants", "-k", "other")
    assert run.status == 4
    assert "test_a.py:2: " in run.text
    assert message in run.text
    assert project.generated() == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--invariants-check", "--invariants-accept"], "Choose one of"),
        (["--invariants-shard"], "Add --junitxml=PATH"),
        (["--invariants-shard", "--junitxml=a.xml", "--invariants-report=a.md"], "A shard has no gate"),
        (["--invariants-level=unti"], "has no level 'unti'. Did you mean 'unit'?"),
        (["--invariants-report=run.txt"], "run.txt: a run report's name must end in"),
        ([f"--invariants-report={PAGE}"], "this is the committed page"),
        (["--invariants-report=pytest.ini/run.md"], "no file can be written there"),
        (["--invariants", "--invariants-file=other.yaml"], "other.yaml: no such file"),
    ],
)
def test_bad_flags_are_refused_before_any_test_runs(green, arguments, message):
    run = green.pytest(*arguments)
    assert run.status == 4
    assert message in run.text
    assert "passed" not in run.text


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_a_bad_registry_is_refused_with_every_problem(green, workers):
    green.write("invariants.yaml", REGISTRY.replace("claim: Rows", "clam: Rows") + "levls: [unit]\n")
    run = green.pytest("--invariants", *workers)
    assert run.status == 4
    assert "invariants.yaml:8: unknown key 'clam' in orders. Did you mean 'claim'?" in run.text
    assert "invariants.yaml:9: unknown key 'levls' in the registry. Did you mean 'levels'?" in run.text


def test_a_conflict_in_the_status_file_names_the_command_that_repairs_it(green):
    green.write(STATUS, "<<<<<<< HEAD\n=======\n>>>>>>> other\n")
    run = green.pytest("--invariants")
    assert run.status == 4
    assert f"{STATUS}:1: there is a merge conflict. Repair it with `storage-invariants page`." in run.text


def test_an_absent_registry_says_how_to_get_one_but_does_not_spoil_help(project):
    run = project.pytest("--invariants")
    assert run.status == 4
    assert "storage-invariants init" in run.text
    assert project.pytest("--invariants", "--help").status == 0


@pytest.mark.parametrize("how", ["flag", "ini", "yml"])
def test_other_places_for_the_registry(green, how):
    name = "invariants.yml" if how == "yml" else "our config/rules.yaml"
    green.remove("invariants.yaml")
    green.remove(STATUS)
    path = green.write(name, REGISTRY)
    if how == "ini":
        green.write("pytest.ini", f"[pytest]\ninvariants_file = {name}")
    assert green.pytest("--invariants", *([f"--invariants-file={name}"] if how == "flag" else [])).status == 0
    assert (path.parent / STATUS).exists()


def test_the_ci_form_wins_over_a_flag_in_addopts(green):
    green.write("pytest.ini", "[pytest]\naddopts = --invariants")
    green.remove(PAGE)
    assert green.pytest("--invariants-check").status == 1
    assert not (green.path / PAGE).exists()


def test_a_red_run_writes_its_reports_with_the_line_of_each_lost_cell(green):
    green.remove("tests/test_orders.py")
    assert green.pytest("--invariants-report=run.json", "--invariants-report=out/run.md").status == 1
    report = green.report()
    assert (report["version"], report["passed"], report["whole"]) == (1, False, True)
    assert report["registry"]["file"] == "invariants.yaml"
    assert [(f["kind"], f["invariant"], f["subject"], f["line"]) for f in report["findings"]] == [
        ("lost", "orders", "store", 7)
    ]
    assert [test["id"] for test in green.reported("keeps")["tests"]] == ["tests/test_keeps.py::test_keeps"]
    markdown = green.read("out/run.md")
    assert markdown.index("`orders`") < markdown.index("tests/test_keeps.py::test_keeps")


def test_it_works_with_pytests_optional_plugins_switched_off(green):
    off = [f"-pno:{name}" for name in ("cacheprovider", "junitxml", "xdist", "rerunfailures", "benchmark")]
    assert green.pytest("--invariants-check", *off).status == 0
