"""The check write.survives_retry."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import BATCH, STATEMENTS

CHECK = Check(
    id="write.survives_retry",
    claim="Killed after any of its commits and then made again, a call ends as one or two whole calls do.",
    reopens=BOTH,
    whole_store=True,
    settings=(BATCH, STATEMENTS),
    scenario="Kills `write` and `write_many` after each commit that another statement follows, and repeats "
    "the call with the same keys in a fresh process. It does the same to the opening of a new store, and of "
    "one from `create_old`. The schema and the tables must be as after one whole call or as after two, and "
    "the repeat may raise only what a second whole call raises. Times and random ids are not compared.",
    limits="A row that records the killed attempt counts as a difference, and so does an id that it used up. "
    "Other files are not compared.",
    fix="Make the changes in one transaction. If the call must commit in steps, make each step safe to "
    "repeat, and commit the record of a step together with its work.",
)
