"""The check checkpoint.errors_surface."""

from ..core.abilities import Ability
from ..core.check import Check

CHECK = Check(
    id="checkpoint.errors_surface",
    claim="A disk error in a checkpoint raises, or is logged with the engine's text.",
    needs=("checkpoint",),
    needs_wal=True,
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Leaves work in the log, makes every write to a file fail, and checkpoints: once with an I/O "
    "error and once with a full disk. The call must raise, or give a warning that holds the engine's "
    "message.",
    limits="Returning False or counting a skip is not enough here: that is what a harmless refusal does.",
    fix="Catch only the refusal that you expect, and let any other error through, or log it with its text.",
)
