"""Sentences that the descriptions of several checks share, because the checks share the logic."""

REPORTS = (
    "A call holds if it reports the trouble: it raises, gives another result such as an HTTP status, hands "
    "the error to a callback, or logs or prints a warning or an error."
)
IDS = (
    "Times and random values are not compared. The ids that the engine hands out may come in either order, "
    "and so may references to them."
)
LOSER = (
    "The loser of the race may get an exception class of your own or a 4xx status, if the tables are those "
    "of one call."
)
ANSWERS = (
    "Results include what the call prints. If only the results differ, and they hold nothing that the call "
    "read, the finding is advice."
)
IN_MEMORY = "A database that the source itself opens as `:memory:` is not tested."
LARGE_DATABASE = "A site is untried on a database of over 32 MB."
MANY_COMMITS = (
    "A statement that is committed more than 12 times in one call is untried, unless its first or last "
    "turns fail."
)
