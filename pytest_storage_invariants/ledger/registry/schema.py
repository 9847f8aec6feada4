"""The registry's JSON Schema, for editors. The loader has the last word: a schema cannot follow a name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...core.assumptions import ASSUMPTIONS
from ...core.check import Check
from ...core.settings import Setting
from ..text.quantities import QUANTITIES, Kind
from ..text.yaml_reader import NAME_PATTERN
from .invariants_section import CLASSES, SITE_PATTERN
from .loader import ADAPTER_PATTERN, ISSUE_URL_PATTERN, RESERVED_LEVELS, SOURCE_KEYS, VERSION
from .model import STATS

Schema = dict[str, Any]

# The loader reads every scalar as text, so what YAML takes for a number is as good as a string.
_TEXT: Schema = {"type": ["string", "number"], "pattern": r"\S"}
_NAME: Schema = {"type": ["string", "number"], "pattern": f"^{NAME_PATTERN}$"}
_OWN: Schema = {"$ref": "#/definitions/own"}


def registry_schema(built_ins: Mapping[str, Check]) -> Schema:
    own = _invariant(
        {
            "claim": _described("What must hold, in a sentence.", _TEXT),
            "budget": _described("The limit on its pytest-benchmark tests.", _budget()),
        },
        required=["claim"],
    )
    checks = {name: _built_in(built_ins[name]) for name in sorted(built_ins)}
    level = {**_NAME, "not": {"enum": list(RESERVED_LEVELS)}}
    top = {
        "version": _described("The format's version.", {"enum": list(range(1, VERSION + 1))}),
        "levels": _described("The kinds of test run. The default is [unit].", _one_or_more(level)),
        "output": _described("The folder of the generated files. The default is docs/coverage.", _TEXT),
        "issue_url": _described('Links "#221" on the page; {} is the number.', _matching(ISSUE_URL_PATTERN)),
        "include": _described("Paths or globs of more registries to merge in.", _one_or_more(_TEXT)),
        "subjects": _described("The stores and other parts that invariants are about.", _by_name(_subject())),
        "invariants": _described("What must hold, by id.", {**_by_name(_OWN), "properties": checks}),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "invariants.yaml",
        **_record(top, required=["version"]),
        "anyOf": [{"required": ["subjects", "invariants"]}, {"required": ["include"]}],
        "definitions": {**_definitions(), "own": own},
    }


def _subject() -> Schema:
    subject = _record(
        {
            "kind": _described("A group that applies_to can name.", _NAME),
            "adapter": _described("path/file.py:Name or package.module:Name.", _matching(ADAPTER_PATTERN)),
            "source": _described(
                "In place of an adapter: paths or importable names of code that your tests drive.",
                _one_or_more(_TEXT),
            ),
            "writable": _described(
                "With a source: files and folders that its tests may really change when they are run again.",
                _one_or_more(_TEXT),
            ),
            "reachable": _described(
                "With a source: running servers that its tests may really reach when they are run again. "
                "Each is HOST, HOST:PORT or a socket's path.",
                _one_or_more(_TEXT),
            ),
            "unconfined": _described(
                "With a source: where the kernel cannot confine its tests, "
                "let them start child processes and reach any server.",
                {"type": "boolean"},
            ),
            "upgrades_from": _described(
                "With a source: stores that earlier releases filled, or folders of them.", _one_or_more(_TEXT)
            ),
            "assume": _described(
                "What holds where it is deployed. The checks that this rules out do not fit.",
                _one_or_more({"enum": list(ASSUMPTIONS)}),
            ),
            "timeout": _described("The longest that one call may take.", _quantity("duration")),
            "cells": _described("False for a test double: claims on it are ignored.", {"type": "boolean"}),
            "external": _described("Proven through JUnit files only.", {"type": "boolean"}),
        }
    )
    both = {"type": "object", "required": ["adapter", "source"]}
    return {**subject, "not": both, "dependencies": {key: ["source"] for key in SOURCE_KEYS}}


def _definitions() -> dict[str, Schema]:
    exemption = {
        "reason": _described("Why the invariant cannot apply.", _TEXT),
        "proven_by": _described("Tests that must pass for the exemption to stand.", _one_or_more(_TEXT)),
        "until": _described("Its last day, in UTC.", _matching(r"\d{4}-\d\d-\d\d")),
    }
    issues = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
    return {
        "class": _described("Shown on the page.", {"enum": list(CLASSES)}),
        "family": _described("Its group on the page. The default is the id's first word.", _TEXT),
        "applies_to": _described("Kinds and subjects.", _one_or_more(_NAME)),
        "enforced": _described("When false, its cells only report.", {"type": "boolean"}),
        "requires": _described(
            "The levels that must prove it. The default is the first.", _one_or_more(_NAME)
        ),
        "requires_any": _described("The levels of which one must prove it.", _one_or_more(_NAME)),
        "proven_by": _described("Patterns over test names, by subject.", _by_name(_one_or_more(_TEXT))),
        "tracked": _described(
            "A known gap, on every subject or by subject: shown, not enforced.",
            {"anyOf": [_TEXT, _by_name(_TEXT)]},
        ),
        "exempt": _described("Exemptions, by subject.", _by_name(_record(exemption, required=["reason"]))),
        "violated_once": _described("The incidents behind it.", issues),
    }


def _invariant(keys: Mapping[str, Schema], required: list[str] | None = None) -> Schema:
    shared = {key: {"$ref": f"#/definitions/{key}"} for key in _definitions()}
    both = {"type": "object", "required": ["requires", "requires_any"]}
    return {**_record({**shared, **keys}, required), "not": both}


def _built_in(check: Check) -> Schema:
    keys = {"with": _record({setting.name: _setting(setting) for setting in check.settings})}
    if check.fits_source:
        name = _matching(SITE_PATTERN)
        explained = {
            "type": "object",
            "properties": {"site": name, "reason": _TEXT},
            "required": ["site"],
            "additionalProperties": False,
        }
        site = {"anyOf": [name, explained]}
        sites = _by_name({"anyOf": [site, {"type": "array", "items": site}]})
        keys["except_at"] = _described("Sites with known faults, as path:qualified.name, by subject.", sites)
    return _described(check.claim, {"anyOf": [_invariant(keys), _OWN]})


def _setting(setting: Setting) -> Schema:
    schema = _quantity(setting.kind)
    if setting.kind != "duration":
        schema = {**schema, "type": ["integer", "string"], "minimum": setting.minimum}
    return _described(setting.meaning, schema)


def _budget() -> Schema:
    stat = {"enum": list(STATS)}
    absolute = _record({"at_most": _quantity("duration"), "stat": stat}, required=["at_most"])
    ratio = _record({"at_most": _quantity("ratio"), "of": _TEXT, "stat": stat}, required=["at_most", "of"])
    return {"anyOf": [absolute, ratio]}


def _record(properties: Mapping[str, Schema], required: list[str] | None = None) -> Schema:
    shape = {"type": "object", "required": required} if required else {"type": ["object", "null"]}
    return {**shape, "properties": properties, "additionalProperties": False}


def _by_name(value: Schema) -> Schema:
    return {"type": ["object", "null"], "propertyNames": _NAME, "additionalProperties": value}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}


def _quantity(kind: Kind) -> Schema:
    return _matching(QUANTITIES[kind].pattern)


def _matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^{pattern}$"}


def _described(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}
