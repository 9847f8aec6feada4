"""The first, undisturbed look at a subject: can it open, write and list, and which databases it changes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from .discovery import Place, find_places, kept_from_elsewhere
from .endings import Gone, Inconclusive, Refused, TracingRefused
from .engines.database import Database
from .history import History, Operation
from .store import Store
from .subjects.protocol import Subject
from .wording import some_of

REQUIRED_OPERATIONS = ("write", "keys", "close")


@dataclass(frozen=True)
class Survey:
    places: tuple[Place, ...]
    operations: frozenset[str]
    """The adapter's methods."""
    durable: bool
    """Whether a fresh process lists the keys after a clean close."""
    can_verify: bool
    calls: tuple[Operation, ...]
    """What the survey called, for how long each method usually takes."""
    needs_guard: bool = False
    """Whether the tracer kept a program of the adapter's from changing a database outside the directory."""
    late_imports: tuple[str, ...] = ()
    """The large packages that the openings would be spared if the adapter's module imported them."""


def numbered_keys(first: int = 1) -> Iterator[str]:
    return (f"key-{number:04}" for number in itertools.count(first))


def take_survey(subject: Subject, history: History, stores: list[Store]) -> Survey:
    """The calls go into `history` and the stores into `stores`, so that a failure can be shown.

    The first try is not traced, and ends if the adapter is about to start a program. The second is traced.
    """
    store = _start(subject, history, stores, None)
    store.session.control("exit_before_other_programs")
    try:
        return _survey(subject, stores, "")
    except Gone:
        if not store.session.process.notes["other programs"]:
            raise
    history.entries.clear()
    stores.pop().kill()
    store, untraceable = _start(subject, history, stores, None), ""
    try:
        store.session.trace()
    except TracingRefused as refusal:
        untraceable = refusal.reason
    try:
        return _survey(subject, stores, untraceable)
    except Refused as refusal:
        raise kept_from_elsewhere(store) or refusal from None


def _survey(subject: Subject, stores: list[Store], untraceable: str) -> Survey:
    store = stores[-1].open()
    session, history = store.session, store.session.history
    operations: frozenset[str] = session.control("application.operations")
    if lacking := [name for name in REQUIRED_OPERATIONS if name not in operations]:
        raise Inconclusive(f"{subject.name} is not an adapter: it lacks {', '.join(lacking)}")
    if "open" in operations:
        store.has_open = True
        store.call("open")
    can_verify = "verify" in operations and session.control("application.can_verify")
    denied: list[Database] = []
    session.after_kill.append(lambda: denied.extend(session.trace().databases()))
    places, first_listing = find_places(store, untraceable)
    written = [key for write in history.operations for key in write.keys]
    durable, late_imports = False, tuple[str, ...]()
    if any(place.file for place in places):
        reopened = _start(subject, history, stores, store)
        if session.is_traced:
            reopened.session.trace()
        durable = set(reopened.open().keys().result).issuperset(written)
        late_imports = reopened.session.control("late_imports")
        reopened.kill()
        for place in places:
            if place.file:
                (store.directory / place.file).stat()  # Raises if the application has taken its file away.
    if not durable and (missing := [key for key in written if key not in first_listing.result]):
        raise Inconclusive(f"with no rival, keys() does not list {some_of(missing)}, which write() accepted")
    calls = tuple(history.operations)
    return Survey(places, operations, durable, can_verify, calls, bool(denied), late_imports)


def _start(subject: Subject, history: History, stores: list[Store], earlier: Store | None) -> Store:
    directory = earlier.directory if earlier else subject.family.new_directory()
    has_open = earlier is not None and earlier.has_open
    stores.append(Store(subject.start(history, "store"), directory, numbered_keys(), has_open, _no_database))
    return stores[-1]


def _no_database(_store: Store) -> Database:
    raise LookupError("the survey contends for no database")
