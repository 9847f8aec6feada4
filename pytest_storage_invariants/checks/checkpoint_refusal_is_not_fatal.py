"""The check checkpoint.refusal_is_not_fatal."""

from __future__ import annotations

from collections.abc import Iterator

from ..core import injections
from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB
from ..core.finding import Finding, Rank, fails, holds, untried
from ..core.run import Run
from ..core.settings import BATCH, STALL, Setting
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.wording import first_line
from ..core.write import Write

WRITES = Setting("writes", "count", 20, "the most writes from one checkpoint to the next", 1)

CHECK = Check(
    id="checkpoint.refusal_is_not_fatal",
    claim="Writes neither fail nor stall when DuckDB refuses the checkpoint that goes with them.",
    class_="liveness",
    engines=DUCKDB,
    in_memory=DUCKDB,
    settings=(WRITES, STALL, BATCH),
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Writes until a write checkpoints. Then a sibling connection holds an uncommitted CREATE TABLE, "
    "and writing goes on until DuckDB has refused a checkpoint, with `write` and then with "
    "`write_many`. Every key must be stored.",
    limits="It does not fit an adapter whose `write` never checkpoints.",
    fix="Catch the TransactionException that says `Cannot CHECKPOINT`, count it and go on; the next "
    "checkpoint reclaims. FORCE CHECKPOINT waits for the other transaction, so it is no way out.",
)

EXAMPLE = Example(
    bad="""
        def save(db, text):
            db.execute("INSERT INTO notes VALUES (?)", [text])
            db.execute("CHECKPOINT")
    """,
    good="""
        def save(db, text):
            db.execute("INSERT INTO notes VALUES (?)", [text])
            try:
                db.execute("CHECKPOINT")
            except duckdb.TransactionException as error:
                if "Cannot CHECKPOINT" not in str(error):
                    raise
                logging.warning("a checkpoint was skipped")
    """,
    test='app.save(db, "hello")',
    schema="CREATE TABLE IF NOT EXISTS notes (text TEXT)",
    engine="duckdb",
)

WENT_ON = holds("the call went on after DuckDB refused its checkpoint")
NOT_REFUSED = untried("DuckDB did not refuse the checkpoint")
FATAL = fails("{when}, a refused checkpoint makes {name} raise {error}", "outage", Rank.IN_ORDINARY_USE)

DESCRIPTION = Description(
    summary="A write raises because DuckDB refused the checkpoint that follows it.",
    bug="DuckDB can refuse a `CHECKPOINT` while another connection has uncommitted work. If a write runs "
    "the checkpoint and lets that error through, its caller sees a failure although the rows may be stored.",
    method="The call is run while another connection has uncommitted work. It fails if DuckDB refuses the "
    "checkpoint and the call raises.",
    leaves_alone=["A call that runs a checkpoint and changes no rows may raise."],
    limits=["The site is untried if DuckDB does not refuse the checkpoint."],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a rival",),
    on=("checkpoint",),
    engines=DUCKDB,
)
def refusal_is_not_fatal(write: Write, run: Run) -> Iterator[Finding]:
    if any(statement.point.kind == "rows" for statement in write.beside):
        yield from try_each(write, run, injections.checkpoint_rival(write), judge)


def judge(trial: Trial) -> Finding:
    if not trial.effect.busy_error:
        return NOT_REFUSED()
    return FATAL(error=first_line(trial.call.detail, 160)) if trial.call.outcome == "raised" else WENT_ON()
