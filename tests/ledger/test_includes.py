"""Merging the files of a registry, and each way in which that is refused."""

import pytest

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.committed.status_file import entries_for
from pytest_storage_invariants.ledger.registry.loader import load_registry

from .samples import BUILT_INS


def service(subject, keys="", top=""):
    return f"subjects:\n  {subject}: {{}}\ninvariants:\n  keeps: {{claim: It keeps., {keys}}}\n{top}"


@pytest.fixture
def merged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def merged(root, **files):
        for name, text in {"invariants": root, **files}.items():
            path = tmp_path / f"{name.replace('_', '/')}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"version: 1\n{text}")
        return load_registry(tmp_path / "invariants.yaml", BUILT_INS)

    return merged


def test_each_files_invariants_apply_to_its_own_subjects(merged):
    registry = merged(
        service("top", top="include: '*/rules.yaml'"),
        b_rules=service("b", "enforced: false, family: Delivery, violated_once: '#2'"),
        a_rules=service("a", "violated_once: '#1'", "output: elsewhere"),
    )
    assert [(cell.subject.name, cell.gate, cell.place) for cell in registry.cells.values()] == [
        ("top", "enforced", "invariants.yaml:5"),
        ("a", "enforced", "a/rules.yaml:5"),
        ("b", "advisory", "b/rules.yaml:5"),
    ]
    shown = {(cell.invariant.family, cell.invariant.violated_once) for cell in registry.cells.values()}
    assert shown == {("Delivery", ("#1", "#2"))}
    assert registry.output == registry.folder / "docs/coverage"


def test_a_file_that_is_reached_twice_counts_once(merged, tmp_path):
    (tmp_path / "loop").symlink_to(".")
    files = {"a_rules": service("a", top="include: b/rules.yaml"), "a_b_rules": service("b")}
    registry = merged("include: ['**/*.yaml', loop/a/rules.yaml]", **files, **{".venv_rules": "not: this"})
    assert [file.label for file in registry.files] == ["invariants.yaml", "a/b/rules.yaml", "a/rules.yaml"]


def test_a_file_has_its_own_levels_or_else_its_includers(merged):
    root = "levels: [fast, slow]\ninclude: [a.yaml, b.yaml]"
    registry = merged(root, a=service("a", "requires: slow"), b=service("b", top="levels: [live, fast]"))
    assert registry.levels == ("fast", "slow", "live")
    assert [entry.required for entry in entries_for(registry, {}).values()] == [("slow",), ("live",)]
    assert [registry.claim("keeps", subject).level for subject in "ab"] == ["fast", "live"]


BOTH = "include:\n  - a.yaml\n  - b.yaml"
ADAPTED = "subjects: {b: {adapter: 'b.py:B'}}\ninvariants: {writer.survives: }"


@pytest.mark.parametrize(
    ("root", "files", "message"),
    [
        (BOTH, {"a": service("a")}, "invariants.yaml:4: include 'b.yaml' names no file."),
        ("include: '*/x.yaml'", {}, "invariants.yaml:2: include '*/x.yaml' matches no other file."),
        ("include: a", {"a_x": ""}, "invariants.yaml:2: include 'a' is a folder."),
        ("include: invariants.yaml", {}, "invariants.yaml:2: the includes form a cycle"),
        (
            "include: a.yaml",
            {"a": "include: b.yaml", "b": "\ninclude: ./a.yaml"},
            "b.yaml:3: the includes form a cycle: a.yaml includes b.yaml includes a.yaml.",
        ),
        (
            BOTH,
            {"a": service("x"), "b": service("x")},
            "b.yaml:3: the subject 'x' is also declared at a.yaml:3.",
        ),
        (
            BOTH,
            {"a": service("a"), "b": service("b").replace("It keeps", "It may keep")},
            "b.yaml:5: keeps has another claim at a.yaml:5.",
        ),
        (
            BOTH,
            {
                "a": service("a").replace(
                    "keeps: {claim: It keeps", "writer.survives: {claim: A writer survives"
                ),
                "b": ADAPTED,
            },
            "b.yaml:3: writer.survives has another claim at a.yaml:5.",
        ),
        (
            BOTH,
            {"a": service("a", "family: x"), "b": service("b", "family: y")},
            "b.yaml:5: keeps has another family at a.yaml:5.",
        ),
        (
            "include: a.yaml\nissue_url: https://example.org/{}",
            {"a": service("a", top="issue_url: https://example.com/{}")},
            "a.yaml:6: the registry has another issue_url at invariants.yaml:3.",
        ),
        ("include: a.yaml", {"a": service("a", "clas: safety")}, "a.yaml:5: unknown key 'clas'"),
        (
            "include: a.yaml\ninvariants: {keeps: {claim: It keeps.}}",
            {"a": service("a")},
            "invariants.yaml:3: keeps applies to no subject. Declare a subject. An invariant applies only",
        ),
        (
            "include: f0.yaml",
            {f"f{n}": f"include: f{n + 1}.yaml" for n in range(40)},
            "f31.yaml:2: includes are nested over the limit",
        ),
    ],
)
def test_a_mistake_is_one_error_with_its_file_and_line(merged, root, files, message):
    with pytest.raises(BadInput) as raised:
        merged(root, **files)
    (line,) = str(raised.value).split("\n")
    assert line.startswith(message)
