"""Loading a registry: what it means, what is refused, and the forms that editors save it in."""

import codecs
from datetime import date

import pytest
import yaml

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.registry.loader import load_registry
from pytest_storage_invariants.ledger.registry.model import Budget
from pytest_storage_invariants.ledger.text import yaml_tree

from .samples import BUILT_INS, FULL, load


@pytest.fixture(params=["CSafeLoader", "SafeLoader"])
def _either_parser(request, monkeypatch):
    """PyYAML may be installed without its C parser."""
    monkeypatch.setattr(yaml_tree, "_LOADER", getattr(yaml, request.param, yaml.SafeLoader))


def test_every_key_has_its_meaning():
    registry = load(FULL)
    assert {str(key): (cell.gate, cell.line, cell.has_check) for key, cell in registry.cells.items()} == {
        "memory.flat[dashboard]": ("enforced", 15, True),
        "sink.keeps[sink.kafka]": ("enforced", 18, False),
        "sink.keeps[sink.file]": ("tracked", 24, False),
        "sink.keeps[sink.noop]": ("exempt", 26, False),
        "commit.fast[dashboard]": ("advisory", 30, False),
        "commit.fast[sink.file]": ("advisory", 30, False),
    }
    soak, keeps, fast = registry.invariants.values()
    assert (soak.claim, soak.class_, soak.required) == ("Memory stays flat.", "liveness", ("unit",))
    assert soak.settings == {"cycles": 50, "growth": 2048, "pause": 0.05}
    assert isinstance(soak.settings["cycles"], int)
    assert (keeps.required, fast.budget) == (("integration",), Budget(3, "*test_quiet", "mean"))
    exempt = registry.cells["sink.keeps", "sink.noop"]
    assert (exempt.until, exempt.patterns) == (date(2027, 6, 30), ("*test_noop_discards",))
    assert registry.subjects["dashboard"].timeout == 120
    assert registry.output == registry.folder / "docs/coverage"


MISTAKES = [
    ("version: 1\n", "\n", 1, "the format version is absent"),
    ("version: 1", "```yaml\nversion: 1", 1, "Remove the Markdown fence"),
    ("kind: store", "kind:\u00a0store", 7, "no-break space"),
    ("kind: store", "KIND: store", 7, "Did you mean 'kind'?"),
    ("version: 1", "version: 3", 1, "version '3' is not known"),
    ("[unit, integration]", "[]", 2, "levels is an empty list"),
    ("[unit, integration]", "[unit, integration, unit]", 2, "listed twice"),
    ("[unit, integration]", "[gate, integration]", 2, "keeps the word 'gate' for itself"),
    ("issues/{}", "issues/", 3, "a web address with {} for the number"),
    ("https://example.org", "javascript:alert", 3, "a web address"),
    ("kind: store", "knid: store", 7, "unknown key 'knid' in dashboard. Did you mean 'kind'?"),
    (".py:Dashboard", ".py", 8, "path/file.py:Name or module:Name"),
    ("timeout: 2m", "timeout: 30", 9, "a duration with its unit"),
    ("timeout: 2m", "timeout: 0s", 9, "above zero"),
    ("timeout: 2m", "external: true", 6, "its adapter would never be judged"),
    ("external: true", "external: maybe", 10, "true or false"),
    ("sink.file: {kind", "sink file: {kind", 11, "'sink file' is not a name"),
    ("sink.file: {kind: sink}", "sink.file: sink", 11, "must be a mapping"),
    ("sink.noop: {kind", "sink.file: {kind", 12, "duplicate key 'sink.file', first on line 11"),
    ("    adapter: tests/adapters.py:Dashboard", "", 15, "applies to no subject. Give a subject an adapter"),
    ("memory.flat", "memory.flta", 15, "needs a claim. Did you mean the built-in 'memory.flat'?"),
    ("memory.flat", "writer.survives", 16, "takes no settings"),
    ("cycles: 50", "cycle: 50", 16, "Did you mean 'cycles'?"),
    ("cycles: 50", "cycles: 50.5", 16, "a whole number"),
    ("cycles: 50", "cycles: 19", 16, "at least 20"),
    ("pause: 50ms", "pause: 49ms", 16, "at least 0.05s"),
    ("2KiB", "2 pages", 16, "a size"),
    ('violated_once: ["#115"]', "claim: Mine.", 16, "Or remove its claim, which makes it your own"),
    ("class: safety", "requires_any: unit", 20, "both requires and requires_any"),
    ("requires: [integration]", "requires_any: [unit, e2e]", 22, "unknown level 'e2e'"),
    ("class: safety", "family: [a, b]", 20, "family must be text"),
    ('{sink.file: "#183"}', "see #183", 24, "An unquoted # starts a comment"),
    ('violated_once: ["#115"]', "budget: {at_most: 1s}", 17, "not a benchmark"),
    ('["#115"]', "[#115]", 17, "An unquoted # starts a comment"),
    ('["#115"]', "#115", 17, "An unquoted # starts a comment"),
    ("café or not.", "since #12 at least.", 19, "An unquoted # starts a comment"),
    ("café or not.", "that is: all.", 19, "Quote text that contains a colon"),
    ("café or not.", "\x07", 19, "does not allow a character"),
    ("class: safety", "class: safty", 20, "Did you mean 'safety'?"),
    ("    class: safety", "\tclass: safety", 20, "tab"),
    ("class: safety", "class: !!python/name:os.getcwd ''", 20, "means nothing here"),
    ("applies_to: sink", "applies_to: snik", 21, "matches no kind or subject. Did you mean 'sink'?"),
    ("applies_to: sink", "applies_to:", 21, "applies_to is empty"),
    ("applies_to: sink", "applies_to: []", 21, "applies_to is an empty list"),
    ("requires: [integration]", "requires: []", 22, "requires is an empty list"),
    ("requires: [integration]", "requires: [e2e]", 22, "unknown level 'e2e'"),
    ('["*TestKafka_Keeps*"]', "[]", 23, "empty list"),
    ('{sink.file: "#183"}', '{dashboard: "#183"}', 24, "sink.keeps does not apply to 'dashboard'"),
    ('{sink.file: "#183"}', "{sink.file: #183}", 24, "An unquoted # starts a comment"),
    ('{sink.file: "#183"}', "\n      sink.file: #183", 25, "An unquoted # starts a comment"),
    ('{sink.file: "#183"}', '{sink.noop: "#183"}', 26, "both tracked and exempt"),
    ("        reason: It has no destination.\n", "", 26, "has no reason"),
    ("It has no destination.", "' '", 27, "reason is empty"),
    ('"*test_noop_discards"', "*test_noop_discards", 28, "put it in quotes"),
    ("2027-06-30", "2027-02-30", 29, "a day such as"),
    ("2027-06-30", "20270630", 29, "a day such as"),
    ("commit.fast:", "sink.keeps:", 30, "duplicate key 'sink.keeps', first on line 18"),
    (', of: "*test_quiet"', "", 34, "a ratio needs 'of'"),
    ("at_most: 3x", "at_most: 3s", 34, "a ratio, such as 3x"),
    ("stat: mean", "stat: meen", 34, "Did you mean 'mean'?"),
    ("stat: mean}\n", "stat: mean}\n---\nversion: 1", 36, "a second YAML document"),
    ("    enforced: false", "<<<<<<< HEAD\n    enforced: false", 33, "Resolve the merge conflict"),
]


@pytest.mark.usefixtures("_either_parser")
@pytest.mark.parametrize(("old", "new", "line", "message"), MISTAKES)
def test_a_mistake_is_named_with_its_line(old, new, line, message):
    assert old in FULL
    with pytest.raises(BadInput) as raised:
        load(FULL.replace(old, new, 1))
    lines = str(raised.value).split("\n")
    assert [text for text in lines if text.startswith(f"invariants.yaml:{line}: ") and message in text], lines


def test_all_problems_come_together_in_order_and_without_echoes():
    text = FULL.replace("stat:", "stats:").replace("timeout", "timout").replace("to: sink\n", "to: snik\n")
    with pytest.raises(BadInput) as raised:
        load(text)
    assert [line.split(":")[1] for line in str(raised.value).split("\n")] == ["9", "21", "34"]


@pytest.mark.parametrize("text", ["", "# nothing yet", "[]", "version: 1"])
def test_a_file_that_declares_nothing_is_not_a_registry(text):
    with pytest.raises(BadInput, match=r"invariants\.yaml:1: "):
        load(text)


def test_names_that_yaml_would_coerce_stay_text():
    registry = load("version: 1\nsubjects: {no: , 1.10: , null: }\ninvariants: {on: {claim: 42}}")
    assert list(registry.cells) == [("on", "no"), ("on", "1.10"), ("on", "null")]


def test_anchors_and_merge_keys():
    registry = load("""
        version: 1
        subjects: {a: &sink {kind: sink}, b: *sink, c: {<<: *sink, kind: store}}
        invariants:
          one: &first {claim: One., applies_to: sink, enforced: false}
          two: &second {claim: Two., applies_to: store}
          three: {claim: Three., <<: [*second, *first]}
    """)
    assert registry.subjects_of("one") == ["a", "b"]
    assert (registry.subjects_of("three"), registry.cells["three", "c"].gate) == (["c"], "advisory")
    assert registry.invariants["three"].claim == "Three."


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + FULL.encode(),
        FULL.replace("\n", "\r\n").encode(),
        FULL.replace("\n", "\r").encode(),
        FULL.replace("\n", "\r\n").encode("utf-16"),
        FULL.encode("utf-16-be"),
        FULL.encode("utf-32"),
        FULL.replace("\n", "  \n").rstrip().encode(),
        (FULL + "---\n").encode(),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "utf-16 unmarked", "utf-32", "trailing spaces", "closing marker"],
)
def test_a_registry_means_the_same_however_it_is_saved(tmp_path, data):
    path = tmp_path / "with space" / "invariants.yaml"
    path.parent.mkdir()
    path.write_bytes(data)
    assert load_registry(path, BUILT_INS).cells == load(FULL).cells


def test_a_legacy_encoding_is_named_rather_than_guessed(tmp_path):
    path = tmp_path / "invariants.yaml"
    path.write_bytes(FULL.encode("cp1252"))
    with pytest.raises(BadInput, match=r"yaml:19: this is not utf-8 text\. Save the file as UTF-8"):
        load_registry(path, BUILT_INS)


def test_a_family_is_the_first_word_unless_it_is_named():
    registry = load(FULL.replace("class: safety", "family: Delivery"))
    assert [each.family for each in registry.invariants.values()] == ["memory", "Delivery", "commit"]


def test_one_note_tracks_every_subject_that_is_not_exempt():
    cells = load(FULL.replace('{sink.file: "#183"}', '"#183"')).cells
    assert [(cell.gate, cell.line) for key, cell in cells.items() if key.invariant == "sink.keeps"] == [
        ("tracked", 24),
        ("tracked", 24),
        ("exempt", 26),
    ]
    assert cells["sink.keeps", "sink.kafka"].note == "#183"


def test_a_claim_makes_a_built_in_id_the_teams_own():
    registry = load(FULL + "  writer.survives: {claim: Ours., budget: {at_most: 1s}}")
    own = registry.invariants["writer.survives"]
    assert (own.claim, own.built_in, own.class_) == ("Ours.", False, "")
    assert registry.subjects_of("writer.survives") == list(registry.subjects)
    assert not registry.cells["writer.survives", "dashboard"].has_check
