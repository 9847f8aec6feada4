"""One fault injected into a test's call, beside undisturbed runs of the same test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from . import blame
from .effects import Effect
from .faults import CommitInLog, FailingDisk, FailingStatement, Rival, Writer
from .finding import SKIPPED, Finding, Mark, by_design, holds, in_doubt, untried
from .injections import Injections
from .plan import CallAgain, Inject
from .recording import Call, Recording
from .refusal import likeliest
from .run import Run
from .statement import Statement
from .write import Write

NOT_REACHED = untried("the call was not reached, or did not end, a second time")
NEEDS_NO_LOCK = untried("the statement needs no lock there")
NO_LOG = by_design("the database is not in WAL mode, so it has no log")
REFUSED = in_doubt("under the fault, {refusal}")
STILL_WAITING = in_doubt("after the fault, the call was in a long wait that could not be shortened")
FILE_LEFT_ALONE = holds("the call left the file alone")


@dataclass(frozen=True)
class Trial:
    write: Write
    injection: Inject
    recording: Recording
    effect: Effect
    controls: tuple[Recording, ...]

    @property
    def statement(self) -> Statement:
        """The statement at which the fault was injected."""
        return self.recording.statements[self.effect.statement]

    @property
    def call(self) -> Call:
        return self.recording.calls[self.statement.call]

    def blaming_the_catcher(self, finding: Finding) -> Finding:
        statement = self.statement if self.statement.chain else self.write.statement
        place, seen_at = self.write.source.place, self.effect.seen_at
        marks: tuple[Mark, ...] = ()
        if seen_at and (handler := place(seen_at).handler):
            marks = (Mark(((seen_at[0], handler),), "the error ends here"),)
        return replace(finding, site=blame.catcher(statement, self.effect, place), marks=marks)


Judge = Callable[[Trial], Finding]


def disturbed(write: Write, run: Run, injection: Inject) -> Recording:
    """Run an injection. A call that raises for a failed statement is made again in the same, shared run."""
    if isinstance(injection.fault, FailingStatement) and not write.statement.is_in_background:
        return run(injection, CallAgain(write.statement.call, only_if_raised=True))
    return run(injection)


def try_each(write: Write, run: Run, injections: Injections, judge: Judge) -> Iterator[Finding]:
    """Make a trial for each injection. Judge it if the fault took effect."""
    for injection in injections:
        yield _try(write, run, injection, judge) if isinstance(injection, Inject) else injection


def _try(write: Write, run: Run, injection: Inject, judge: Judge) -> Finding:
    recording, fault = disturbed(write, run, injection), injection.fault
    effect, statement = recording.effect, recording.at(injection.at)
    if effect and isinstance(fault, CommitInLog):
        if effect.has_rollback_journal:
            return NO_LOG()
        if statement is None and not effect.skip_reason:
            return FILE_LEFT_ALONE()
    if not (effect and statement and recording.calls[statement.call].outcome) or effect.skip_reason:
        why = recording.skip_reason or (effect and effect.skip_reason)
        return SKIPPED(why=why) if why else NOT_REACHED()
    is_met = effect.busy_error or effect.outlasted or effect.waited
    if isinstance(fault, Writer) and write.engine == "sqlite" and not is_met:
        return NEEDS_NO_LOCK()
    trial = Trial(write, injection, recording, effect, (write.control,))
    if trial.call.is_waiting:
        return trial.blaming_the_catcher(STILL_WAITING())
    finding = judge(trial)
    # This control comes after the trial, so a clock differs between the two. It may also run another
    # thread's statement during the same call as the trial did.
    if finding.may_be_noise or statement.call != write.statement.call:
        finding = judge(replace(trial, controls=(write.control, run.reference(turn=injection))))
    return _unless_refused(trial, _with_evidence(trial, finding) if finding.status == "failing" else finding)


def _unless_refused(trial: Trial, finding: Finding) -> Finding:
    """A verdict must not rest on something that confinement refused only in the trial."""
    usual, found = (
        [refusal for refusal in recording.refusals if refusal.kind != "copy"]
        for recording in (trial.write.control, trial.recording)
    )
    raises_another = trial.call.outcome == "raised" and not trial.call.raises_the_fault
    if len(found) > len(usual) and (finding.status == "failing" or raises_another):
        return REFUSED(refusal=likeliest([refusal for refusal in found if refusal not in usual]))
    return finding


def _with_evidence(trial: Trial, finding: Finding) -> Finding:
    usual = trial.write.statement
    when, label = _circumstance(trial)
    chain = trial.statement.chain or usual.chain
    return replace(
        finding,
        facts={"when": when, "table": usual.table or "the database", **finding.facts},
        at=chain,
        marks=(*finding.marks, Mark(chain, label)),
        detail=trial.call.detail if trial.call.outcome == "hung" else "",
    )


def _circumstance(trial: Trial) -> tuple[str, str]:
    """Return the fault as a clause for the finding's sentence, and as a label for the statement's line."""
    fault, verb = trial.injection.fault, trial.statement.text.split(maxsplit=1)[0].upper()
    if isinstance(fault, CommitInLog):
        return "while a commit is still in the log", "another process's commit is in the log here"
    if isinstance(fault, Writer) and trial.write.engine == "sqlite":
        how = "holds the write lock" if fault.hurry else "writes briefly"
        return f"while another connection {how}", f"this {verb} meets the lock"
    if isinstance(fault, Rival):
        who = "has uncommitted work" if isinstance(fault, Writer) else "is reading"
        return f"while another connection {who}", f"this {verb} meets the other connection"
    when = f"on {fault.kind}" if isinstance(fault, FailingDisk) else f"when its {verb} fails"
    return when, f"this {verb} was made to fail"
