"""Gives each candidate to the checks that fit it, in the best test that reaches it."""

from __future__ import annotations

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..checks.catalog import EXPERIMENTS
from ..core import clock
from ..core.finding import REFUSED, Finding, Reason, Unusable, in_doubt, untried
from ..core.inputs import Input, Inputs
from ..core.plan import Plan
from ..core.point import Phase, Point
from ..core.recording import Recording, Test
from ..core.refusal import likeliest
from ..core.run import Postponed, Run
from ..core.statement import Statement
from ..core.verdict import SiteVerdict
from ..core.write import Write
from ..runners.protocol import Runner
from .cache.questions import NotingIndex, Question
from .cache.results import NoCache
from .choose import Candidate, Sighting
from .confirm import Found, confirmed, findings
from .site_verdicts import SiteVerdicts
from .source_index import SourceIndex

NO_TEST_PASSES = untried("no test that reaches it passes")
CANNOT_REPEAT = in_doubt("the test cannot be repeated: {why}")
FAILS_ALONE = untried("run alone with no fault, the test fails")
NOT_REACHED = untried("run alone, the test does not reach it")
RAISES = untried("with no fault, the call raises")
DOES_NOT_END = untried("with no fault, the call does not end")

Verdicts = list[tuple[str, SiteVerdict]]
"""Each after the id of its check."""
Faults = Iterable[tuple[str, str]]
"""Failing sites, each after the id of its check."""


class _Task(NamedTuple):
    candidate: Candidate
    sighting: Sighting
    check_id: str


class _Result(NamedTuple):
    reasons: list[Reason]
    verdicts: list[SiteVerdict]

    @property
    def worth(self) -> int:
        """0 if the test was of no use, 1 if another one may show more, and otherwise 2."""
        if self.reasons and all(it.status == "untried" and it.limit in ("", "doubt") for it in self.reasons):
            return 0
        return 1 if any(reason.another_test for reason in self.reasons) else 2

    def may_be_bettered_by(self, sighting: Sighting) -> bool:
        if any(reason.another_test == "on file" for reason in self.reasons):
            return sighting.statement.connection.is_on_file
        return self.worth < 2


class _Outcome(NamedTuple):
    """What the cache keeps of a task."""

    findings: list[Finding]
    statement: Statement | None = None
    """As the control ran it."""
    postponed_as: Hashable = None
    questions: Sequence[Question] = ()
    may_be_chance: bool = False
    """Something stood in the way of a trial, which may be gone next time. It has not happened twice."""


class Experiments:
    """Every runner's thread uses the same one."""

    def __init__(
        self, index: SourceIndex, site_verdicts: SiteVerdicts, cache: NoCache, known_faults: Faults = ()
    ) -> None:
        self._cache = cache
        self._index, self._site_verdicts = index, site_verdicts
        self._postponed: list[tuple[Hashable, _Task]] = []
        self._may_postpone, self._seconds_for_a_test = True, math.inf
        self._confirmed: set[tuple[str, str]] = set()
        self._known_faults = set(known_faults)

    def run(
        self, runner: Runner, candidates: Sequence[Candidate], check_ids: Mapping[Candidate, Sequence[str]]
    ) -> dict[Candidate, Verdicts]:
        """The candidates have the same first test. A check that it does not suit goes on to the next test."""
        best: dict[tuple[Candidate, str], _Result] = {}
        for turn in range(max(len(candidate.sightings) for candidate in candidates)):
            by_test: dict[tuple[Test, Phase], list[_Task]] = {}
            for candidate in (it for it in candidates if it.sightings[turn:]):
                sighting = candidate.sightings[turn]
                for check_id in (
                    id
                    for id in check_ids[candidate]
                    if EXPERIMENTS[id].fits(sighting.statement, self._index.place)
                ):
                    if (so_far := best.get((candidate, check_id))) is None or so_far.may_be_bettered_by(
                        sighting
                    ):
                        task = _Task(candidate, sighting, check_id)
                        by_test.setdefault((sighting.test, sighting.statement.point.phase), []).append(task)
            for (test, phase), tasks in by_test.items():
                for task, result in self._with_one_test(runner, test, phase, tasks):
                    key = task.candidate, task.check_id
                    if key not in best or result.worth > best[key].worth:
                        best[key] = result
        found: dict[Candidate, Verdicts] = {candidate: [] for candidate in candidates}
        for (candidate, check_id), result in best.items():
            found[candidate] += [(check_id, verdict) for verdict in result.verdicts]
        return found

    def take_postponed(self) -> dict[Candidate, list[str]]:
        """Postponed trials often test the same code. Return the fastest of each such group."""
        self._may_postpone, fastest = False, dict[Hashable, _Task]()
        for key, task in sorted(self._postponed, key=lambda pair: pair[1].sighting):
            fastest.setdefault((key, task.check_id), task)
        chosen: dict[Candidate, list[str]] = {}
        for task in fastest.values():
            chosen.setdefault(task.candidate, []).append(task.check_id)
        return chosen

    @contextlib.contextmanager
    def hurried(self, seconds: float) -> Iterator[None]:
        """In the block nothing is postponed, and no check begins in a test that has had so many seconds."""
        self._may_postpone, self._seconds_for_a_test = False, seconds
        yield
        self._may_postpone, self._seconds_for_a_test = True, math.inf

    def has_failed_before(self, candidate: Candidate) -> bool:
        return self._cache.has(("failed", self._cache.steady(candidate.statement.chain)))

    def _with_one_test(
        self, runner: Runner, test: Test, phase: Phase, tasks: list[_Task]
    ) -> Iterator[tuple[_Task, _Result]]:
        """Each task is taken to depend on all the runs of its test, as those are shared."""
        inputs: set[Input] = set()
        seen = [task.sighting.statement for task in tasks]
        for_controls = frozenset(condition for statement in seen for condition in statement.conditions)
        migrates = any(statement.is_in_migration for statement in seen)

        def perform(plan: Plan) -> Recording:
            conditions = frozenset() if plan.actions else for_controls
            recording = runner.run(test, replace(plan, conditions=conditions, runs_migrations=migrates))
            inputs.update(recording.inputs)
            return recording

        outcomes = {task: self._reusable(task) for task in tasks}
        if new := [task for task in tasks if not outcomes[task]]:
            for task, outcome in list(self._try(Run(perform, phase), new)):
                outcomes[task] = outcome
                self._keep(task, outcome, frozenset(inputs))
        for task, known in outcomes.items():
            if not known:
                continue
            if known.postponed_as:
                self._postponed.append((known.postponed_as, task))
            verdicts = [self._verdict(task, known.statement, finding) for finding in known.findings]
            yield task, _Result([finding.reason for finding in known.findings], verdicts)

    def _key(self, task: _Task) -> object:
        sighting, point = task.sighting, task.sighting.statement.point
        place = self._cache.steady(point.chain), point.kind, point.phase, sighting.statement.flags
        return (
            task.check_id,
            sighting.test.id,
            place,
            sighting.statement.table,
            sighting.test_passed,
            sighting.has_threads,
            self._may_postpone,
        )

    def _reusable(self, task: _Task) -> _Outcome | None:
        """A failure is reused only at a known fault, or at a site that has been seen to fail again."""
        if not (known := self._cache.get(self._key(task))) or known.may_be_chance:
            return None
        if not all(question.has_same_answer(self._index) for question in known.questions):
            return None
        failing = (it for it in known.findings if it.status == "failing")
        sites = {(task.check_id, self._verdict(task, known.statement, finding).site) for finding in failing}
        return known if sites - self._known_faults <= self._confirmed else None

    def _keep(self, task: _Task, outcome: _Outcome, inputs: Inputs) -> None:
        reasons = [finding.reason for finding in outcome.findings]
        if any(
            it.status == "untried" and it.limit in ("", "doubt") and not it.another_test for it in reasons
        ):
            earlier = self._cache.get(self._key(task))
            is_repeated = earlier and reasons == [finding.reason for finding in earlier.findings]
            outcome = outcome._replace(may_be_chance=not is_repeated)
        self._cache.put(self._key(task), inputs, outcome)
        if any(reason.status == "failing" for reason in reasons):
            self._cache.put(("failed", self._cache.steady(task.candidate.statement.chain)), frozenset(), True)

    def _try(self, run: Run, tasks: list[_Task]) -> Iterator[tuple[_Task, _Outcome]]:
        if tasks[0].sighting.test_passed and not run.control.test_passed:
            run = run.without((), whole=True)  # It may have met the fixtures of another test.
        run.may_postpone = self._may_postpone
        found: list[tuple[_Task, list[Found]]] = []
        indexes = {task: NotingIndex(self._index) for task in tasks}
        deadline = clock.monotonic() + self._seconds_for_a_test
        for task in tasks:
            if found and clock.monotonic() > deadline:
                break
            try:
                found.append((task, findings(functools.partial(_attempt, task, indexes[task]), run)))
            except Postponed as postponed:
                yield task, _Outcome([], postponed_as=postponed.key, questions=indexes[task].questions)
        # A run with its teardown ends the fixtures that the other runs share, so those come last.
        for task, some in sorted(found, key=lambda pair: EXPERIMENTS[pair[0].check_id].needs_teardown):
            certain = [self._certain(task, run, it) for it in some]
            yield task, _Outcome(certain, _tried(task, run), questions=indexes[task].questions)

    def _certain(self, task: _Task, run: Run, found: Found) -> Finding:
        """Confirm a failure, unless its check has been confirmed to fail at the same site."""
        if found.finding.status != "failing":
            return found.finding
        verdict, has_threads = (
            self._verdict(task, _tried(task, run), found.finding),
            task.sighting.has_threads,
        )
        if (key := (task.check_id, verdict.site)) in self._confirmed and not has_threads:
            return found.finding
        earlier = self._cache.get(self._key(task))
        if earlier and found.finding.reason in (finding.reason for finding in earlier.findings):
            self._confirmed.add(key)  # This run has repeated what an earlier one confirmed.
            return found.finding
        attempt = functools.partial(_attempt, task, self._index)
        finding = confirmed(attempt, run, found, EXPERIMENTS[task.check_id].needs_teardown, has_threads)
        if finding.status == "failing":
            self._confirmed.add(key)
        return finding

    def _verdict(self, task: _Task, statement: Statement | None, finding: Finding) -> SiteVerdict:
        return self._site_verdicts.of(task.check_id, task.candidate, task.sighting, finding, statement)


def _attempt(task: _Task, index: SourceIndex | NotingIndex, run: Run) -> Iterable[Finding]:
    statement = _in_the_control(task.sighting, run)
    return EXPERIMENTS[task.check_id].logic(Write(statement, run.control, index), run)


def _tried(task: _Task, run: Run) -> Statement | None:
    try:
        return _in_the_control(task.sighting, run)
    except Unusable:
        return None


def _in_the_control(sighting: Sighting, run: Run) -> Statement:
    """Return the control's statement for a sighting. Raises Unusable if it has none that can be tried."""
    if not sighting.test_passed:
        raise Unusable(REFUSED(refusal=sighting.refusal) if sighting.refusal else NO_TEST_PASSES())
    seen = sighting.statement
    found = _best_statement(run.control, seen.point, seen.flags, seen.table)
    if isinstance(found, Statement):
        return found
    refusal = likeliest(run.control.refusals)
    raise Unusable(REFUSED(refusal=refusal) if refusal else found)


@functools.lru_cache(maxsize=8)
def _best_statement(
    control: Recording, point: Point, flags: tuple[str, ...], table: str
) -> Statement | Finding:
    """Of the statements from one chain, prefer one that changes rows, in a call with few that do not."""
    if control.skip_reason:
        return CANNOT_REPEAT(why=control.skip_reason)
    if not control.test_passed:
        return FAILS_ALONE()
    calls = control.calls
    found = [statement for statement in control.statements if statement.point[:3] == point[:3]]
    found = [statement for statement in found if statement.flags == flags] or found
    changing = [it for it in found if it.table == table and it.changed_rows and not it.error]
    found = [it for it in changing if calls[it.call].outcome == "returned"] or found
    if clean := [it for it in found if calls[it.call].outcome == "returned" and not it.error]:
        idle = Counter(statement.call for statement in control.statements if not statement.changed_rows)
        return min(
            clean, key=lambda it: (not it.changed_rows, idle[it.call], not calls[it.call].keeps_connection)
        )
    if not found:
        return NOT_REACHED()
    return RAISES() if calls[found[0].call].outcome else DOES_NOT_END()
