"""The JSON Schema is valid, and agrees with the loader."""

import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.ledger.registry import invariants_section, loader
from pytest_storage_invariants.ledger.registry.schema import registry_schema

from .samples import BUILT_INS, FULL, load

SCHEMA = registry_schema(BUILT_INS)


def accepted_by_schema(text):
    # An editor reads YAML 1.2, in which a day is a string.
    document = json.loads(json.dumps(yaml.safe_load(text), default=str))
    return jsonschema.Draft7Validator(SCHEMA).is_valid(document)


def accepted_by_loader(text):
    try:
        return bool(load(text))
    except BadInput:
        return False


def test_the_printed_schema_is_valid_and_has_the_built_in_checks():
    command = [sys.executable, "-m", "pytest_storage_invariants.schema"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    jsonschema.Draft7Validator.check_schema(printed)
    assert "write.is_atomic" in printed["properties"]["invariants"]["properties"]


def test_the_schema_has_exactly_the_loaders_keys():
    top = SCHEMA["properties"]
    own, built_in = (
        SCHEMA["definitions"]["own"],
        top["invariants"]["properties"]["writer.survives"]["anyOf"][0],
    )
    assert {*top} == {*loader.TOP_KEYS}
    assert {*top["subjects"]["additionalProperties"]["properties"]} == {*loader.SUBJECT_KEYS}
    assert {*own["properties"], *built_in["properties"]} == {*invariants_section.INVARIANT_KEYS}
    assert {*own["properties"]["budget"]["anyOf"][1]["properties"]} == {*invariants_section.BUDGET_KEYS}
    exemption = SCHEMA["definitions"]["exempt"]["additionalProperties"]
    assert {*exemption["properties"]} == {*invariants_section.EXEMPTION_KEYS}


@pytest.mark.parametrize(
    ("old", "new", "valid"),
    [
        ("", "", True),
        ("2KiB", "2048", True),
        ('"#183"', "183", True),
        ('["#115"]', '"#115"', True),
        ("requires: [integration]", "requires: integration", True),
        ('{at_most: 3x, of: "*test_quiet", stat: mean}', "{at_most: 1.5ms}", True),
        ("  sink.keeps:", "  writer.survives:\n  sink.keeps:", True),
        ("  sink.keeps:", "  writer.survives: {claim: Ours., budget: {at_most: 1s}}\n  sink.keeps:", True),
        ("  sink.keeps:", "  writer.survives: {budget: {at_most: 1s}}\n  sink.keeps:", False),
        ("requires: [integration]", "requires_any: [unit, integration]", True),
        ("class: safety", "requires_any: unit", False),
        ("class: safety", "family: Safe delivery", True),
        ('{sink.file: "#183"}', '"#183"', True),
        ('{sink.file: "#183"}', '["#183"]', False),
        ("version: 1", "version: 1\ninclude: []", False),
        ("version: 1", "version: 2", True),
        ("version: 1", "version: 3", False),
        ("[unit, integration]", "[gate, integration]", False),
        ("issues/{}", "issues", False),
        ("kind: store", "knid: store", False),
        (".py:Dashboard", ".py", False),
        ("timeout: 2m", "timeout: 30", False),
        ("  sink.keeps:", "  sink keeps:", False),
        ("cycles: 50", "cycles: 19", False),
        ("cycles: 50", "cycles: 50.5", False),
        ("cycles: 50", "cycle: 50", False),
        ("2KiB", "2 pages", False),
        ('violated_once: ["#115"]', "claim: Mine.", False),
        ("    claim: A commit stays fast.\n", "", False),
        ("class: safety", "class: speed", False),
        ("applies_to: sink", "applies_to: []", False),
        ("        reason: It has no destination.\n", "", False),
        ("2027-06-30", "next year", False),
        (', of: "*test_quiet"', "", False),
        ("stat: mean", "stat: p99", False),
    ],
)
def test_the_schema_and_the_loader_agree(old, new, valid):
    assert old in FULL
    text = FULL.replace(old, new, 1)
    assert (accepted_by_schema(text), accepted_by_loader(text)) == (valid, valid)


@pytest.mark.parametrize(
    ("subject", "keys", "valid"),
    [
        ("source: src", "except_at: {shop: ['a.py:A.b']}", True),
        ("source: [src, b.c]", "except_at: {shop: 'a.py:b'}", True),
        ("source: []", "", False),
        ("source: src, writable: ~/cache", "", True),
        ("source: src, writable: [a.db, ../b]", "", True),
        ("source: src, writable: []", "", False),
        ("adapter: 'a.py:A', writable: a.db", "", False),
        ("source: src, reachable: 'localhost:6379'", "", True),
        ("source: src, reachable: ['[::1]:80', run/db.sock]", "", True),
        ("source: src, reachable: []", "", False),
        ("adapter: 'a.py:A', reachable: localhost", "", False),
        ("source: src, assume: [one_process]", "", True),
        ("source: src, assume: [one_thread]", "", False),
        ("source: src, unconfined: true", "", True),
        ("source: src, unconfined: sometimes", "", False),
        ("adapter: 'a.py:A', unconfined: false", "", False),
        ("source: src, adapter: 'a.py:A'", "", False),
        ("source: src", "except_at: {shop: [a.py]}", False),
        ("source: src", "except_at: {shop: [{site: 'a.py:b', reason: Rare.}]}", True),
        ("source: src", "except_at: {shop: [{reason: Rare.}]}", False),
        ("source: src", "claim: Ours., except_at: {shop: ['a.py:b']}", False),
    ],
)
def test_they_agree_on_a_source(subject, keys, valid):
    text = f"version: 1\nsubjects: {{shop: {{{subject}}}}}\ninvariants: {{writer.survives: {{{keys}}}}}"
    assert (accepted_by_schema(text), accepted_by_loader(text)) == (valid, valid)


def test_only_a_registry_that_includes_others_may_declare_nothing():
    assert accepted_by_schema("version: 1\ninclude: '*/invariants.yaml'")
    assert not accepted_by_schema("version: 1\nsubjects: {}")
