"""Turns what a trial showed into the verdict of a site, with the function and the cause to blame."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from ..core import blame
from ..core.faults import FailingDisk, Fault, Kill, Rival
from ..core.steps import Chain, Statement
from ..core.verdict import Event, SiteStatement, SiteVerdict
from ..core.wording import first_line
from .old.judge_steps import Judgement, Trial
from .source_index import Outline
from .targets import Survey, Target, Way
from .trials import Outcome
from .twins import Story

_MOST_EVENTS = 12
_SETTINGS = {"journal": "a rollback journal", "timeout": "a short busy timeout"}


class Sites:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._place = outline, outline.place

    def of_outcome(self, target: Target, way: Way, outcome: Outcome) -> SiteVerdict:
        judgement, usual, trial = outcome.judgement, outcome.usual, outcome.trial
        chain = usual.address.chain
        site, cause = blame.owner(usual, self._place)
        if story := outcome.story:
            site, cause = blame.parting(
                story.window.later.address.chain, [story.window.earlier.address.chain], self._place
            )
        elif judgement.blame == "catcher" and trial:
            site, cause = blame.catcher(trial.statement, trial.firing, self._place), ""
        elif judgement.blame == "entry point":
            site = blame.entry_point(chain, self._place)
        elif judgement.blame == "begin" and usual.began_at:
            begins = self._place(blame.without_helpers(usual.began_at, self._place)[0]).function
            cause = begins if begins != site else ""
        elif setting := _SETTINGS.get(judgement.blame):
            cause = self._setting_of_the_source(setting, usual)
            if not cause:
                judgement = Judgement(
                    "untried", f"it has {setting}, which the source did not choose", limit="setting"
                )
        verdict = self.of_spot(target, way, judgement)
        others = (self._place(line).function for line in (*usual.began_at, *usual.committed_at))
        verdict = dataclasses.replace(
            verdict, site=site, through=tuple(sorted({site, *verdict.through, *others}))
        )
        if story:
            return dataclasses.replace(
                self._told(story, verdict), engine=usual.connection.engine, cause=cause
            )
        if judgement.status != "failing" or not (trial and outcome.fault):
            return verdict
        circumstance = _circumstance(outcome.fault, trial)
        lead = "while" if isinstance(outcome.fault, Rival) else "after"
        return dataclasses.replace(
            verdict,
            reason=f"{lead} {circumstance}, {judgement.reason}",
            where=self._where(trial.statement.address.chain),
            detail=trial.step.detail if trial.step.outcome == "hung" else "",
            history=_history(trial, circumstance, verdict.entry_points[0]),
            engine=usual.connection.engine,
            cause=cause,
        )

    def _told(self, story: Story, verdict: SiteVerdict) -> SiteVerdict:
        earlier, later = story.window.earlier, story.window.later
        name, where = verdict.entry_points[0].rpartition(":")[2], self._where(later.address.chain)
        did = f"`{name}` ran `{first_line(earlier.text, 60)}` at {self._where(earlier.address.chain)}"
        before = f"before its `{first_line(later.text, 60)}`"
        # The calls ran apart, so their durations are laid end to end.
        stop, resumed, end = (round(later.at - earlier.at + calls * story.seconds, 6) for calls in range(3))
        if story.is_race:
            reason = f"{did}; {before}, a second process made the whole call; {story.difference.reason}"
            between = [Event("twin", f"{name}()", stop, resumed, "ok")]
            last = Event("application", first_line(later.text, 80), resumed, end, "violated", culprit=True)
        else:
            reason = f"{did} and committed; killed {before} and made again, {story.difference.reason}"
            between = [Event("rival", Kill("after that commit").label(""), stop, resumed, "held")]
            last = Event("application", f"{name}() again", resumed, end, "violated", culprit=True)
        history = (Event("application", first_line(earlier.text, 80), 0, stop, "ok"), *between, last)
        return dataclasses.replace(
            verdict, reason=reason, where=where, history=history, comparison=story.difference.rows
        )

    def of_spot(self, target: Target, way: Way, judgement: Judgement) -> SiteVerdict:
        """With no trial to go by, the site is the function that chose the statement."""
        chain = way.spot.chain
        return SiteVerdict(
            self._place(blame.without_helpers(chain, self._place)[0]).function,
            judgement.status,
            judgement.reason,
            self._where(chain),
            (blame.entry_point(chain, self._place),),
            way.test.id,
            statements=(SiteStatement(way.spot.summary, self._place(chain[0]).function),),
            through=tuple(sorted(target.functions)),
            limit=judgement.limit,
        )

    def never_tried(self, survey: Survey, refusal: str) -> Iterator[SiteVerdict]:
        """The writes that no test reached, and those that the project makes outside the source."""
        reached = {function for target in survey.targets for function in target.functions}
        unreached = [
            (line, summary, "", f"no test was seen to run its SQL{f', and {refusal}' if refusal else ''}")
            for line, summary in self._outline.writing_lines()
            if self._place(line).function not in reached
        ]
        outside = [
            (line, *found, "it is outside the source") for line, found in sorted(survey.outside.items())
        ]
        for line, summary, test, reason in (*unreached, *outside):
            site, where = self._place(line)[:2]
            statements = (SiteStatement(summary, site),)
            yield SiteVerdict(
                site,
                "untried",
                reason,
                where,
                (),
                test,
                statements=statements,
                through=(site,),
                limit="reach",
            )

    def _where(self, chain: Chain) -> str:
        return self._place(blame.without_helpers(chain, self._place)[0]).where

    def _setting_of_the_source(self, setting: str, usual: Statement) -> str:
        """The cause, or nothing if it was the test that set the database up."""
        connection = usual.connection
        role = self._outline.files.role(connection.opened_at[0]) if connection.opened_at else "library"
        if role == "source" and connection.opened_at:
            return f"{setting} in what {self._place(connection.opened_at).function} opens"
        return setting if role == "library" and self._outline.names_a_database(usual.address.chain) else ""


def _circumstance(fault: Fault, trial: Trial) -> str:
    if not isinstance(fault, Rival):
        how = f", as on {fault.kind}" if isinstance(fault, FailingDisk) else ""
        return f"`{first_line(trial.statement.text, 60)}` was made to fail{how}"
    return fault.label(trial.usual.connection.engine) + ("" if fault.hurry else " briefly")


def _history(trial: Trial, circumstance: str, entry_point: str) -> tuple[Event, ...]:
    step, start = trial.step, trial.statement.at
    statements = [each for each in trial.run.beside(trial.statement) if each.at >= start][:_MOST_EVENTS]
    times = [
        round(at - start, 6)
        for at in (*(each.at for each in statements), max(step.ended_at, statements[-1].at))
    ]
    outcome = "violated" if step.outcome == "returned" else step.outcome
    error = first_line(step.detail) if step.outcome == "raised" else ""
    return (
        Event("rival", circumstance, 0.0, times[-1], "held"),
        *(
            Event(
                "application",
                first_line(each.text, 80),
                at,
                until,
                "raised" if each.error else "ok",
                first_line(each.error),
            )
            for each, at, until in zip(statements, times, times[1:], strict=False)
        ),
        Event(
            "application", f"{entry_point.rpartition(':')[2]}()", 0.0, times[-1], outcome, error, culprit=True
        ),
    )
