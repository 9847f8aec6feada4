"""One run of a script: its stores, its faults and its history."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ...core import clock
from ...core.abilities import Ability
from ...core.endings import ChildDied, Ending, Inconclusive, Mishap, NotApplicable, Unused, Violation
from ...core.faults import Fault, ParkedJob, Rival, SecondCaller
from ...core.history import Actor, Disturbance, History, Operation
from ...core.settings import Setting
from ...core.verdict import Allowance, Harm
from ...core.wording import first_line
from ...system.progress import Progress, now_and_then, silence
from ..judge import checkers
from ..judge.checkers import Anomaly
from ..session.store import Store, numbered_keys
from ..session.workload import Workload
from . import injecting
from .discovery import Target
from .survey import Survey

_FORK = SecondCaller("a forked child", "inherited the open store")


class Injection:
    """One use of a fault."""

    def __init__(self, fault: Fault, has_fired: injecting.HasFired) -> None:
        self.fault = fault
        self._has_fired = has_fired

    @property
    def fired(self) -> bool:
        """Whether the application has met the fault. The answer is final once it is true, or undone."""
        if self._has_fired():
            self._has_fired = lambda: True
            return True
        return False

    def settle(self) -> None:
        fired = False
        try:
            fired = self.fired
        except Mishap:  # The process ended under the fault, which the call that it was in will report.
            fired = True
        finally:
            self._has_fired = lambda: fired


class Scene:
    def __init__(
        self,
        workload: Workload,
        survey: Survey,
        target: Target,
        settings: Mapping[str, float],
        progress: Progress = silence,
    ) -> None:
        self.workload = workload
        self.survey = survey
        self.target = target
        """The database that this run contends for."""
        self.settings = settings
        self.progress = now_and_then(progress)
        self.history = History()
        self.stores: list[Store] = []
        """Those of the current round."""
        self.injections: list[Injection] = []
        self.unreached: list[str] = []
        """What the script meant to try and could not, each with its cause."""
        self.memory: list[tuple[int, int]] = []
        self.allowance: Allowance | None = None
        self._keys = numbered_keys(1 + sum(len(call.keys) for call in survey.calls))

    def allows(self, ability: Ability) -> bool:
        return self.target.allows(ability)

    def can(self, operation: str) -> bool:
        return operation in self.survey.operations

    @property
    def has_other_databases(self) -> bool:
        return len(self.survey.targets) > 1

    def value(self, setting: Setting) -> float:
        on_duckdb = self.target.engine == "duckdb" and setting.duckdb_default
        return self.settings.get(setting.name, on_duckdb or setting.default)

    def count(self, setting: Setting) -> int:
        return int(self.value(setting))

    def usual_duration(self, operation: Operation) -> float:
        """The longest that its method took undisturbed. A first call's set-up excuses only a first call."""
        earlier = [call for call in self.survey.calls if call.name == operation.name]
        earlier += self.history.undisturbed(operation.name)
        later = [call for call in earlier if not call.first_of_its_name]
        alike = earlier if operation.first_of_its_name else later or earlier
        return max(((call.end or call.start) - call.start for call in alike), default=0.0)

    # Stores.

    def new_directory(self) -> Path:
        return self.workload.family.new_directory()

    def start(self, directory: Path | None = None, *, of: Store | None = None) -> Store:
        """A new process that has not opened its store yet. With `of`, it owes that store's keys."""
        directory = directory or (of.directory if of else self.new_directory())
        session = self.workload.start(self.history, of.session.store if of else directory.name)
        store = Store(session, directory, self._keys, self.can("open"), self.target.locate)
        self.stores.append(store)
        return store

    def another_process(self, store: Store) -> Store:
        """A second process on a store that is open, itself unopened."""
        return self.start(of=store)

    def fork(self, store: Store) -> Store:
        """The open store as a fork of its process has it."""
        self.strike(_FORK, store)
        self.stores.append(dataclasses.replace(store, session=store.session.fork()))
        return self.stores[-1]

    def open(self) -> Store:
        """A new store, opened and written to once, so that even a lazy application has connected."""
        store = self.start().open()
        store.write()
        store.watch()
        return store

    def start_over(self) -> Store:
        """End the round, and begin the next with a new store as from `open`."""
        self.clear()
        return self.open()

    def closed(self, writes: int = 3) -> Store:
        """A new store that has had this many more writes, and has been closed."""
        store = self.open()
        store.write(writes)
        store.end()
        return store

    def old(self) -> Store:
        """A store of three keys from `create_old`, whose process has ended."""
        maker = self.start()
        maker.call("create_old", maker.directory, [next(maker.new_keys) for _ in range(3)])
        maker.session.control.chores.collect_garbage()
        maker.kill()
        return maker

    def successor(self, store: Store) -> Store:
        """End a store's process, and start the next one on its directory, unopened."""
        store.kill()
        return self.start(of=store)

    def reopen(self, store: Store) -> Store:
        store.close()
        return self.successor(store).open()

    def clear(self) -> None:
        """End a round that showed nothing wrong, with all of its processes."""
        while self.stores:
            self.stores.pop().kill()
        self.history.start_round()

    # Faults.

    @contextlib.contextmanager
    def inject(self, fault: Fault, store: Store) -> Iterator[Injection]:
        """Keep a fault in force for the length of the block."""
        undo, stop = contextlib.ExitStack(), store.session.view.stop
        try:
            injection = Injection(fault, injecting.apply(fault, store, undo))
            self.injections.append(injection)
            actor: Actor = "background" if isinstance(fault, ParkedJob) else "rival"
            engine = store.database.engine if isinstance(fault, Rival) else self.target.engine
            entry = Disturbance(fault.label(engine), actor, clock.monotonic())
            entry.where = stop.where if stop else ""
            entry.is_timed = isinstance(fault, Rival) and not fault.hurry
            if entry.label:
                self.history.entries.append(entry)
            try:
                yield injection
            finally:
                injection.settle()
                entry.end = clock.monotonic()
        except KeyboardInterrupt:
            with contextlib.suppress(Ending):
                undo.close()
            raise
        except Exception:
            try:
                undo.close()
            except ChildDied:
                # The fault may not have been in force, so what happened under it is no evidence.
                raise
            except Ending:  # The first trouble is the one to report.
                pass
            raise
        undo.close()

    def strike(self, fault: Fault, store: Store) -> Injection:
        """Apply a fault that is over at once."""
        with self.inject(fault, store) as injection:
            return injection

    # Judgement.

    def require(self, reached: object, otherwise: str) -> None:
        """A precondition: without it the script proves nothing."""
        if not reached:
            self._end(Inconclusive(otherwise))

    def require_use(self, used: object, otherwise: str) -> None:
        """A precondition that another of the store's databases may meet instead."""
        if not used:
            self._end(Unused(otherwise))

    def require_fit(self, fits: object, otherwise: str) -> None:
        """A precondition that a sound store need not meet."""
        if not fits:
            self._end(NotApplicable(otherwise))

    def judge(self, anomalies: Iterable[Anomaly], *, in_context: bool = True) -> None:
        """Raise for an anomaly that makes the claim false by itself. `in_context` names the latest fault."""
        for anomaly in anomalies:
            reason = self.history.in_context(anomaly.text) if in_context else anomaly.text
            self._end(anomaly.as_ending(Violation, reason))

    def fail(
        self, reason: str, culprit: Operation | None = None, detail: str = "", harm: Harm = "outage"
    ) -> None:
        """The claim is false."""
        self._end(Violation(reason, detail, culprit=culprit, harm=harm))

    def _end(self, ending: Ending) -> None:
        raise ending

    def expect_none(self, anomalies: Iterable[Anomaly]) -> None:
        """Raise for an anomaly that the fault is blamed for only if the control run is free of it."""
        for anomaly in anomalies:
            detail = anomaly.culprit.traceback if anomaly.culprit else ""
            raise anomaly.as_ending(Mishap, self.history.in_context(anomaly.text), detail)

    def expect_stored(self, store: Store, excused: Collection[str] = ()) -> Store:
        """Every acknowledged key must be listed: by a fresh process, if the keys outlive one."""
        if self.survey.durable:
            store = self.reopen(store)
        self.expect_none(checkers.lost_keys(self.history, store.keys(), excused=excused))
        self.expect_consistent(store)
        return store

    def expect_sound(self, store: Store) -> None:
        """The engine must find no damage in any file that the harness can connect to."""
        for target in self.survey.targets:
            is_in_reach = target.file and target.allows(Ability.CONNECT)
            if is_in_reach and (damage := store.seen_at(target.locate).engine.damage()):
                self.expect_none([Anomaly(f"the database is damaged: {first_line(damage)}", harm="data")])

    def inconsistency(self, store: Store) -> Iterator[Anomaly]:
        """What the adapter's `verify`, if it has one, finds wrong with an open store."""
        if self.survey.can_verify:
            yield from checkers.failed_verification(store.start("verify").finish())

    def expect_consistent(self, store: Store) -> None:
        self.expect_none(self.inconsistency(store))


class ControlScene(Scene):
    """The same script again, with faults that do nothing.

    Each fault claims to have fired if it did in the disturbed run, so that the script takes the same turns.
    """

    def __init__(self, disturbed: Scene) -> None:
        super().__init__(disturbed.workload, disturbed.survey, disturbed.target, disturbed.settings)
        self.progress = lambda line: disturbed.progress(f"{line}, again with no fault")
        self._faults_to_pass = len(disturbed.injections)
        self._fired: dict[Fault, collections.deque[bool]] = collections.defaultdict(collections.deque)
        for injection in disturbed.injections:
            self._fired[injection.fault].append(injection.fired)

    @property
    def has_passed_the_mishap(self) -> bool:
        return len(self.injections) > self._faults_to_pass

    @contextlib.contextmanager
    def inject(self, fault: Fault, store: Store) -> Iterator[Injection]:
        fired = bool(self._fired[fault]) and self._fired[fault].popleft()
        self.injections.append(Injection(fault, lambda: fired))
        injecting.stand_in(fault, store)
        yield self.injections[-1]

    def another_process(self, store: Store) -> Store:
        """The first process makes the second's calls too."""
        return store

    def fork(self, store: Store) -> Store:
        """A new process opens the store for itself."""
        self.strike(_FORK, store)
        other = self.start(of=store)
        for start in other.opening():
            start().finish()
        return other

    def _end(self, ending: Ending) -> None:
        """Preconditions and judgements speak of faults, so they are passed over."""
