"""The stage of one check: its stores, its holds and faults, and its history."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from .check import Check
from .database import NoDatabase
from .findings import Finding, Inconclusive, Mishap, some_of
from .history import History, Lane
from .processes import Family, Process
from .store import Store
from .subjects import Subjects, Target
from .survey import Survey, take_survey


class Scene:
    def __init__(self, family: Family, target: Target, progress: Callable[[str], object] | None) -> None:
        self.family = family
        self.target = target
        self.settings: Mapping[str, float] = {}
        self.progress = progress or (lambda _line: None)
        self.operations: frozenset[str] = frozenset()
        """What the adapter offers, once the survey has looked."""
        self.exercised: set[str] = set()
        self.history = History()
        self.memory: list[tuple[int, int]] = []
        self.undisturbed = False
        """Set for the control run, in which every hold and fault does nothing."""
        self.disturbances = 0
        self._circumstances: list[str] = []
        self._aftermath = ""
        self._durations: dict[str, float] = {}
        self._stores: list[Store] = []
        self._numbers = itertools.count(1)
        self._keys = itertools.count(1)

    @functools.cached_property
    def subjects(self) -> Subjects:
        return Subjects(self.family, self.target)

    @functools.cached_property
    def survey(self) -> Survey:
        survey = take_survey(self)
        self.clear()
        return survey

    @functools.cached_property
    def sqlite_process(self) -> Process:
        return self.family.keeper.spawn("rival")

    @property
    def timeout(self) -> float:
        return self.subjects.timeout

    def can(self, operation: str) -> bool:
        return operation in self.operations

    def lacks(self, check: Check) -> list[str]:
        return [f"{operation}()" for operation in check.needs if not self.can(operation)]

    def count(self, setting: str) -> int:
        return int(self.settings[setting])

    def new_key(self) -> str:
        return f"key-{next(self._keys):04}"

    def new_directory(self) -> Path:
        directory = self.family.scratch / f"store-{next(self._numbers)}"
        directory.mkdir()
        return directory

    def start(self, directory: Path | None = None) -> Store:
        """A new process that has not opened its store yet."""
        assert self.subjects  # The keeper has made the scratch folder by the time that it answers.
        store = Store(self, directory or self.new_directory())
        self._stores.append(store)
        return store

    def open(self) -> Store:
        """A new store, opened and written to once, so that even a lazy application has connected."""
        store = self.start().open()
        store.write()
        with contextlib.suppress(NoDatabase):
            store.watch()  # Choose the database now, before a backup or the like adds another.
        return store

    def successor(self, store: Store) -> Store:
        """End a store's process, and start the next one on its directory, unopened."""
        store.kill()
        successor = self.start(store.directory)
        successor.acknowledged = store.acknowledged
        return successor

    def reopen(self, store: Store) -> Store:
        store.close()
        return self.successor(store).open()

    def require_stored(self, store: Store) -> Store:
        """Check that every acknowledged key is there: in a fresh process, if the keys outlive one."""
        if self.survey.durable:
            store = self.reopen(store)
        self.require_keys(store.acknowledged, store.keys(), "the store lost")
        return store

    def require_keys(self, expected: Iterable[str], found: set[str], loss: str) -> None:
        lost = [key for key in expected if key not in found]
        if lost:
            raise Mishap(
                self.in_context(f"{loss} {some_of(lost)}, which had been acknowledged"), culprit="keys"
            )

    def require(self, reached: object, otherwise: str) -> None:
        """A precondition: without it the scenario proves nothing. The control run has none."""
        if not reached and not self.undisturbed:
            raise Inconclusive(otherwise)

    @contextlib.contextmanager
    def disturbance(
        self,
        label: str,
        arrange: Callable[[contextlib.ExitStack], object],
        lane: Lane = "rival",
    ) -> Iterator[None]:
        """A hold or a fault. `arrange` brings it about, and puts its undoing on the stack.

        The label is a clause in the past tense, as it will stand in a reason after "while".
        """
        if self.undisturbed:
            yield
            return
        undo = contextlib.ExitStack()
        try:
            arrange(undo)
            entry = self.history.begin(lane, label)
            self.disturbances += 1
            self._circumstances.append(label)
            try:
                yield
            finally:
                self._circumstances.remove(label)
                self._aftermath = label
                self.history.end(entry, "held")
        except Exception:
            with contextlib.suppress(Finding):  # The first trouble is the one to report.
                undo.close()
            raise
        undo.close()

    def disturb(self, label: str, act: Callable[[], object]) -> None:
        """A disturbance that is over at once."""
        with self.disturbance(label, lambda _undo: act()):
            pass

    def circumstances(self) -> str:
        return " and ".join(self._circumstances)

    def in_context(self, what: str, circumstances: str = "") -> str:
        """Say what happened together with what was held, by default now."""
        if circumstances := circumstances or self.circumstances():
            return f"while {circumstances}, {what}"
        return f"after {self._aftermath}, {what}" if self._aftermath else what

    def note_duration(self, operation: str, seconds: float) -> None:
        if not self.disturbances:
            self._durations[operation] = max(seconds, self.usual_duration(operation))

    def usual_duration(self, operation: str) -> float:
        """The longest that this operation took before any disturbance."""
        return self._durations.get(operation, 0.0)

    def clear(self) -> None:
        """End a round that showed nothing wrong, with all of its processes."""
        while self._stores:
            self._stores.pop().kill()
        self.history.restart()
        self._aftermath = ""
