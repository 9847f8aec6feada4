"""The check open.safe_when_concurrent."""

from ..core.check import Check
from ..core.engines import SQLITE
from ..core.settings import LINGER, STATEMENTS

CHECK = Check(
    id="open.safe_when_concurrent",
    claim="Two processes can open and write to a new store at the same moment.",
    class_="liveness",
    engines=SQLITE,
    reopens=SQLITE,
    settings=(LINGER, STATEMENTS),
    needs_second_process=True,
    scenario="Stops the opener before each statement in turn, while a second process opens and writes. Both "
    "must succeed, and both keys must be stored. Then a rival holds BEGIN IMMEDIATE, and leaves `linger` "
    "after the opener meets it: on the empty file if a second opener can meet one, or else on a new store.",
    limits="Points at which the first opener holds the write lock are passed over: the second can only wait "
    "there. It does not fit a store that refuses any second process.",
    fix="Retry the switch to WAL, which ignores the busy timeout. Create the schema with IF NOT EXISTS, or "
    "check and create inside one BEGIN IMMEDIATE.",
)
