"""The manual is true: its examples run, its quotations match their files, and its links lead somewhere."""

import inspect
import re
from pathlib import Path

import pytest

import pytest_storage_invariants
from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS, SOURCE_CHECKS
from tests.cli.test_docs import blocks, run_console
from tests.examples.recipes import FINDINGS

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]

# For each page whose examples run, the page or the folder whose files they also need.
BORROWED = {
    "README.md": "docs/how-it-works.md",
    "docs/gate.md": "docs/how-it-works.md",
    "docs/adapters.md": None,
    "docs/scenarios.md": "docs/adapters.md",
    "docs/tracing.md": "examples/slow_peer",
}


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def files_of(origin):
    if (ROOT / origin).is_dir():
        return {path.name: read(path) for path in (ROOT / origin).glob("*.py")}
    return {name: block for role, name, block in blocks(read(origin)) if role == "file"}


@pytest.mark.parametrize(("page", "origin"), BORROWED.items())
def test_examples_run(project, page, origin):
    assert any(role == "console" for role, _, _ in blocks(read(page)))
    for name, text in (files_of(origin) if origin else {}).items():
        project.write(name, text)
    for role, name, block in blocks(read(page)):
        if role == "file":
            project.write(name, block)
        elif role == "console":
            run_console(project, block)


@pytest.mark.parametrize("page", ["docs/recipes.md", "docs/architecture.md"])
def test_quoted_code_is_in_its_file(page):
    quotations = [(name, block) for role, name, block in blocks(read(page)) if role == "from"]
    assert quotations
    for name, block in quotations:
        assert " ".join(block.split()) in " ".join(read(name).split())


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "benchmarks/README.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_readme_counts_the_checks():
    assert f"[The {len(SOURCE_CHECKS)} checks]" in read("README.md")


def test_recipes_page_lists_each_recipes_findings():
    rows = re.split(r"^\| \[", read("docs/recipes.md").partition("These are")[0], flags=re.MULTILINE)[1:]
    listed = {
        f"{file}:Default": set(re.findall(r"`([\w.]+)`", row)) & set(ADAPTER_CHECKS)
        for row in rows
        for file in re.findall(r"recipes/(\w+\.py)", row)
    }
    assert listed == {adapter: checks for adapter, checks in FINDINGS.items() if adapter.endswith("Default")}


def test_public_api_is_documented():
    text = read("docs/scenarios.md") + read("docs/adapters.md")
    for name in pytest_storage_invariants.__all__:
        members = [member for member in vars(getattr(pytest_storage_invariants, name)) if member[0] != "_"]
        assert inspect.getdoc(getattr(pytest_storage_invariants, name))
        assert [word for word in (name, *members) if not re.search(rf"[`.]{word}\b", text)] == []
