"""Shards lose nothing: their records decode whole, and their merged sites merge to what one run finds."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.core.merge import one_for_each_site
from pytest_storage_invariants.core.verdict import SiteStatement, SiteVerdict, Verdict
from pytest_storage_invariants.ledger.evidence import Result
from pytest_storage_invariants.ledger.readers.shard import read_record, result_to_plain

from .samples import FULL, load, seeded

REGISTRY = load(FULL)
LIMITS = ["", "doubt", "advice", "design", "steps", "reach", "time"]
OUTCOMES = [("covered", ""), ("failing", ""), *(("untried", limit) for limit in LIMITS)]
SITE = SiteVerdict("a.py:put", "untried", "why", "a.py:1", (), "test", limit="steps", cause="a helper")


def statement(number, status, limit):
    name = str(number)
    own = {"entry_points": (name,), "through": (name,), "statements": (SiteStatement(name, name),)}
    return replace(SITE, status=status, limit=limit, reason=name, where=name, **own)


@settings(seeded, max_examples=500)
@given(st.lists(st.lists(st.sampled_from(OUTCOMES), max_size=3), max_size=3))
def test_merging_the_merged_sites_of_shards_equals_one_merge(shards):
    numbers = iter(range(9))
    found = [[statement(next(numbers), *outcome) for outcome in shard] for shard in shards]
    at_once = one_for_each_site(site for shard in found for site in shard)
    assert one_for_each_site(site for shard in found for site in one_for_each_site(shard)) == at_once


def record(**fields):
    verdict = Verdict("covered", "why", sites=(SITE,), part=(1, 2), memory=((1, 2),))
    return Result("id", "name", (), "covered", verdicts=(verdict,))._replace(**fields)


def test_a_record_decodes_whole():
    result = record(reason="a lone \ud800", is_xfail=True, stats={"min": 0.5}, seconds=2.0, kind="check")
    assert read_record(json.dumps(result_to_plain(result)), REGISTRY, "") == result


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"steps"', '"stpes"'),
        ('"a helper"', "7"),
        ('"site": "a.py:put", ', ""),
        ('"part": [1, 2]', '"part": [3, 2]'),
        ("[[1, 2]]", f"[[1, {'9' * 400}]]"),
        ("2.5", "NaN"),
        ("2.5", "1e999"),
    ],
    ids=["limit", "cause", "no site", "part", "huge", "nan", "infinite"],
)
def test_a_damaged_record_is_bad_input(old, new):
    text = json.dumps(result_to_plain(record(seconds=2.5)))
    with pytest.raises(BadInput, match="damaged"):
        read_record(text.replace(old, new), REGISTRY, "")


def test_a_record_of_an_earlier_release_gains_what_it_said_in_other_ways():
    event = {"lane": "application", "label": "write", "start": 0, "end": 1, "outcome": "violated"}
    verdict = {"status": "not_applicable", "reason": "it is not a check for DuckDB", "history": [event]}
    plain = {"id": "a", "name": "a", "claims": [], "status": "failing", "reason": "failed as expected"}
    result = read_record(json.dumps({**plain, "verdicts": [verdict]}), REGISTRY, "")
    assert result.is_xfail
    assert result.verdicts[0].cause == "other_engine"
    assert result.verdicts[0].history[0].culprit
