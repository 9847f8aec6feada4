"""Whatever a reader is given, the outcome is a result or our own error."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.committed.generated import generated_files, read_status
from pytest_storage_invariants.ledger.committed.status_file import (
    Entry,
    entries_for,
    parse_status,
    render_status,
)
from pytest_storage_invariants.ledger.readers.reports import read_reports
from pytest_storage_invariants.ledger.registry.model import CellKey
from pytest_storage_invariants.ledger.statuses import GATES, STATUSES
from pytest_storage_invariants.ledger.text.files import decode

from .samples import FULL, load, one_cell, seeded
from .test_go_json import STREAM
from .test_junit import DOCUMENT, HEADER, RECORD, REPORTS, shard

STATUS = (Path(__file__).parent / "golden" / "status.yaml").read_text()
YAML_BITS = [
    *"{}[]:,#&*!|>'\"%@-?\t\n \\\x00\x85\ufeff",
    "<<: ",
    "&a ",
    "*a",
    "---\n",
    '"\\ud800"',
    '"\\0"',
    "é",
]
CONFLICT_BITS = ["\n<<<<<<< a\n", "\n||||||| b\n", "\n=======\n", "\n>>>>>>> c\n"]
XML_BITS = [
    *"<>/&\"'=\x00\x1b",
    "<testcase>",
    "</testsuite>",
    "<![CDATA[",
    "<!DOCTYPE a>",
    "&#0;",
    "COVERS a@",
]

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
)


@st.composite
def spliced(draw, texts, bits):
    """A sound file with a few stretches replaced."""
    data = draw(st.sampled_from(texts)).encode()
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        insert = draw(st.sampled_from(bits).map(str.encode) | st.binary(max_size=3))
        data = data[:start] + insert + data[start + draw(st.integers(0, 12)) :]
    return data


@st.composite
def reshaped(draw, document):
    """A sound document with one value replaced by any other."""
    if not isinstance(document, dict | list) or not document or draw(st.integers(0, 5)) == 5:
        return draw(values)
    key = draw(st.sampled_from(list(document) if isinstance(document, dict) else range(len(document))))
    copy = document.copy()
    copy[key] = draw(reshaped(document[key]))
    return copy


def yaml_like(text, bits):
    return spliced([text], bits) | reshaped(yaml.safe_load(text)).map(lambda d: yaml.safe_dump(d).encode())


def result_or_named_error(read, name):
    try:
        read()
    except BadInput as error:
        return all(line.startswith(f"{name}:") for line in str(error).split("\n"))
    return True


@seeded
@given(yaml_like(FULL, YAML_BITS))
def test_any_registry(data):
    def read():
        registry = load(decode(data, "invariants.yaml"))
        status, _ = generated_files(registry, entries_for(registry, {})).values()
        assert parse_status(status, "status.yaml").entries.keys() == registry.cells.keys()

    assert result_or_named_error(read, "invariants.yaml")


@seeded
@given(yaml_like(STATUS, YAML_BITS + CONFLICT_BITS * 4))
def test_any_status_file(data):
    def read():
        return read_status(decode(data, "status.yaml"), "status.yaml", repair=True)

    assert result_or_named_error(read, "status.yaml")


EVENT = {"lane": "rival", "label": "hold", "start": 0, "end": 1, "outcome": "held", "detail": ""}
VERDICT = {"status": "covered", "reason": "", "detail": "", "fix": "", "history": [EVENT], "memory": [[1, 2]]}
SHARD = [HEADER, {**RECORD, "seconds": 1, "stats": {"median": 1}, "verdicts": [VERDICT]}]
XML = [DOCUMENT, shard(*SHARD), (REPORTS / "gotestsum.xml").read_text()]
shards = reshaped(SHARD).map(lambda parts: shard(*(parts if isinstance(parts, list) and parts else [parts])))
GO_EVENTS = st.tuples(*(st.just(e) | reshaped(e) for e in map(json.loads, STREAM.splitlines())))
go_runs = GO_EVENTS.map(lambda events: "\n".join(map(json.dumps, events)))


@seeded
@given(
    spliced(XML, XML_BITS) | shards.map(str.encode) | spliced([STREAM], XML_BITS) | go_runs.map(str.encode)
)
def test_any_report(tmp_path_factory, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.getbasetemp())
        Path("any.xml").write_bytes(data)
        assert result_or_named_error(lambda: read_reports([("unit", Path("any.xml"))], one_cell()), "any.xml")


names = st.text("aNy_.-019", min_size=1, max_size=4) | st.sampled_from(["no", "Null", "1.10", "---", ".inf"])
entries = st.builds(
    Entry,
    st.sampled_from(GATES),
    st.lists(names, max_size=2).map(tuple),
    st.dictionaries(names, st.sampled_from(STATUSES), max_size=2),
    st.lists(names, max_size=2).map(tuple),
    st.none() | st.lists(names | st.just("unknown"), max_size=2).map(tuple),
    st.just(False),
)


@seeded
@given(st.dictionaries(st.builds(CellKey, names, names), entries, max_size=4))
def test_a_status_file_reads_back_the_same_here_and_with_any_yaml_library(cells):
    text = render_status(cells)
    assert parse_status(text, "status.yaml").entries == cells
    plain = yaml.safe_load(text)["subjects"]
    assert json.loads(json.dumps(plain)) == plain
    assert {(invariant, subject) for subject in plain for invariant in plain[subject]} == set(cells)
