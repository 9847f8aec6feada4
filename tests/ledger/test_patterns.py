import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_storage_invariants.ledger.registry.patterns import PatternIndex, matches

from .samples import seeded

WORDS = ["a", "b", ".", "[1]", "?", "test_flush", "\n"]
names = st.lists(st.sampled_from(WORDS), max_size=5).map("".join)
patterns = st.lists(st.sampled_from([*WORDS, "*", "*"]), max_size=5).map("".join)


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("*test_a", "m.test_a", True),
        ("test_a", "m.test_a", False),
        ("*test_a", "m.test_ab", False),
        ("*test_a[1]", "m.test_a[1]", True),
        ("*test_[ab]", "m.test_a", False),
        ("*test_?", "m.test_a", False),
        ("ab*ba", "aba", False),
        ("*a" * 50 + "*b*", "a" * 5000, False),
    ],
)
def test_a_pattern_matches_the_whole_name_and_only_the_star_is_special(pattern, name, expected):
    assert matches(pattern, name) == expected


@seeded
@given(st.lists(patterns, min_size=10, max_size=20), names)
def test_the_index_finds_what_a_regular_expression_would(some, name):
    expected = [p for p in some if re.fullmatch(".*".join(map(re.escape, p.split("*"))), name, re.DOTALL)]
    assert PatternIndex((pattern, pattern) for pattern in some).matching(name) == expected
