"""One run of a script: its stores, its faults and its history."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ..verdict import Allowance
from . import checkers
from .checkers import Anomaly
from .discovery import Place
from .endings import ChildDied, Ending, Inconclusive, Mishap, NotApplicable, Unused, Violation
from .faults.callers import Fork
from .faults.protocol import Fault
from .history import Disturbance, History, Operation
from .progress import Progress, now_and_then, silence
from .settings import Setting
from .store import Store
from .subjects.protocol import Subject
from .survey import Survey, numbered_keys
from .wording import first_line


class Injection:
    """One use of a fault."""

    def __init__(self, fault: Fault, has_fired: Callable[[], bool]) -> None:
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
        subject: Subject,
        survey: Survey,
        place: Place,
        settings: Mapping[str, float],
        progress: Progress = silence,
    ) -> None:
        self.subject = subject
        self.survey = survey
        self.place = place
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

    def can(self, operation: str) -> bool:
        return operation in self.survey.operations

    @property
    def has_other_databases(self) -> bool:
        return len(self.survey.places) > 1

    def value(self, setting: Setting) -> float:
        on_duckdb = self.place.engine == "duckdb" and setting.duckdb_default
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
        return self.subject.family.new_directory()

    def start(self, directory: Path | None = None, *, of: Store | None = None) -> Store:
        """A new process that has not opened its store yet. With `of`, it owes that store's keys."""
        directory = directory or (of.directory if of else self.new_directory())
        session = self.subject.start(self.history, of.session.store if of else directory.name)
        store = Store(session, directory, self._keys, self.can("open"), self.place.locate)
        self.stores.append(store)
        return store

    def another_process(self, store: Store) -> Store:
        """A second process on a store that is open, itself unopened."""
        return self.start(of=store)

    def fork(self, store: Store) -> Store:
        """The open store as a fork of its process has it."""
        self.strike(Fork(), store)
        self.stores.append(dataclasses.replace(store, session=store.session.fork()))
        return self.stores[-1]

    def open(self) -> Store:
        """A new store, opened and written to once, so that even a lazy application has connected."""
        store = self.start().open()
        store.write()
        store.watch()
        return store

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
        undo, injection = contextlib.ExitStack(), Injection(fault, lambda: fault.fired(store))
        stop = store.session.view.stop
        try:
            fault.apply(store, undo)
            self.injections.append(injection)
            entry = Disturbance(fault.label(store), fault.actor, time.monotonic())
            entry.where = stop.where if stop else ""
            if entry.label:
                self.history.entries.append(entry)
            try:
                yield injection
            finally:
                injection.settle()
                entry.end = time.monotonic()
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
            raise Inconclusive(otherwise)

    def require_use(self, used: object, otherwise: str) -> None:
        """A precondition that another of the store's databases may meet instead."""
        if not used:
            raise Unused(otherwise)

    def require_fit(self, fits: object, otherwise: str) -> None:
        """A precondition that a sound store need not meet."""
        if not fits:
            raise NotApplicable(otherwise)

    def judge(self, anomalies: Iterable[Anomaly], detail: str = "", *, in_context: bool = True) -> None:
        """Raise for an anomaly that makes the claim false by itself. `in_context` names the latest fault."""
        for text, culprit in anomalies:
            raise Violation(self.history.in_context(text) if in_context else text, detail, culprit=culprit)

    def expect_none(self, anomalies: Iterable[Anomaly]) -> None:
        """Raise for an anomaly that the fault is blamed for only if the control run is free of it."""
        for anomaly in anomalies:
            detail = anomaly.culprit.traceback if anomaly.culprit else ""
            raise Mishap(self.history.in_context(anomaly.text), detail, culprit=anomaly.culprit)

    def expect_stored(self, store: Store, excused: Collection[str] = ()) -> Store:
        """Every acknowledged key must be listed: by a fresh process, if the keys outlive one."""
        if self.survey.durable:
            store = self.reopen(store)
        self.expect_none(checkers.lost_keys(self.history, store.keys(), excused=excused))
        self.expect_consistent(store)
        return store

    def expect_sound(self, store: Store) -> None:
        """The engine must find no damage in any file. Only its own process can look into DuckDB."""
        for place in self.survey.places:
            is_in_reach = place.file and not (place.engine == "duckdb" and place.in_program)
            if is_in_reach and (damage := store.seen_at(place.locate).engine.damage()):
                self.expect_none([Anomaly(f"the database is damaged: {first_line(damage)}")])

    def inconsistency(self, store: Store) -> Iterator[Anomaly]:
        """What the adapter's `verify`, if it has one, finds wrong with an open store."""
        if self.survey.can_verify:
            yield from checkers.failed_verification(store.start("verify").finish())

    def expect_consistent(self, store: Store) -> None:
        self.expect_none(self.inconsistency(store))


class ControlScene(Scene):
    """The same script again, with faults that do nothing.

    Each fault claims to have fired if it did in the disturbed run, so that the script takes the same turns.
    Preconditions and judgements speak of faults, so they are passed over.
    """

    def __init__(self, disturbed: Scene) -> None:
        super().__init__(disturbed.subject, disturbed.survey, disturbed.place, disturbed.settings)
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
        fault.stand_in(store)
        yield self.injections[-1]

    def another_process(self, store: Store) -> Store:
        """The first process makes the second's calls too."""
        return store

    def fork(self, store: Store) -> Store:
        """A new process opens the store for itself."""
        self.strike(Fork(), store)
        other = self.start(of=store)
        for step in other.opening():
            step().finish()
        return other

    def require(self, reached: object, otherwise: str) -> None:
        pass

    def require_use(self, used: object, otherwise: str) -> None:
        pass

    def require_fit(self, fits: object, otherwise: str) -> None:
        pass

    def judge(self, anomalies: Iterable[Anomaly], detail: str = "", *, in_context: bool = True) -> None:
        pass
