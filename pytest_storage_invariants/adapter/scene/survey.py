"""The first, undisturbed look at a subject: can it open, write and list, and which databases it changes."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.abilities import Ability
from ...core.assumptions import Assumption
from ...core.endings import Gone, Inconclusive, Refused, TracingRefused
from ...core.history import History, Operation
from ...core.wording import some_of
from ...system.engines.database import Database
from ..session.child.spawning import OTHER_PROGRAMS
from ..session.store import Store, numbered_keys
from ..session.workload import Tracing, Workload
from .discovery import Target, find_targets, kept_from_elsewhere

REQUIRED_OPERATIONS = ("write", "keys", "close")


@dataclass(frozen=True)
class Survey:
    targets: tuple[Target, ...]
    operations: frozenset[str]
    """The adapter's methods."""
    durable: bool
    """Whether a fresh process lists the keys after a clean close."""
    can_verify: bool
    calls: tuple[Operation, ...]
    """What the survey called, for how long each method usually takes."""
    tracing: Tracing = "none"
    late_imports: tuple[str, ...] = ()
    """The large packages that the openings would be spared if the adapter's module imported them."""
    assume: tuple[Assumption, ...] = ()
    """What the team has stated about the store, which no survey can see."""


def take_survey(workload: Workload, history: History, stores: list[Store]) -> Survey:
    """The calls go into `history` and the stores into `stores`, so that a failure can be shown.

    The first try is not traced, and ends if the adapter is about to start a program. The second is traced.
    """
    store = _start(workload, history, stores, None)
    try:
        store.session.control.exit_before_other_programs()
        return _survey(workload, stores, "")
    except Gone:
        if not store.session.process.noted(OTHER_PROGRAMS):
            raise
    history.entries.clear()
    stores.pop().kill()
    store, untraceable = _start(workload, history, stores, None), ""
    try:
        store.session.trace()
    except TracingRefused as refusal:
        untraceable = refusal.reason
    try:
        return _survey(workload, stores, untraceable)
    except Refused as refusal:
        raise kept_from_elsewhere(store) or refusal from None


def _survey(workload: Workload, stores: list[Store], untraceable: str) -> Survey:
    store = stores[-1].open()
    session, history = store.session, store.session.history
    operations = session.control.application.operations()
    if lacking := [name for name in REQUIRED_OPERATIONS if name not in operations]:
        raise Inconclusive(
            f"{workload.importer.adapter.name} is not an adapter: it lacks {', '.join(lacking)}"
        )
    if "open" in operations:
        store.has_open = True
        store.call("open")
    can_verify = "verify" in operations and session.control.application.can_verify()
    denied: list[Database] = []
    session.after_kill.append(lambda: denied.extend(session.trace().databases()))
    targets, first_listing = find_targets(store, untraceable)
    written = [key for write in history.operations for key in write.keys]
    durable, late_imports = False, tuple[str, ...]()
    if any(target.file for target in targets):
        reopened = _start(workload, history, stores, store)
        if session.tracer:
            reopened.session.trace()
        durable = set(reopened.open().keys().result).issuperset(written)
        late_imports = reopened.session.control.late_imports()
        reopened.kill()
        for target in targets:
            if target.file:
                (store.directory / target.file).stat()  # Raises if the application has taken its file away.
    if not durable and (missing := [key for key in written if key not in first_listing.result]):
        raise Inconclusive(f"with no rival, keys() does not list {some_of(missing)}, which write() accepted")
    calls = tuple(history.operations)
    tracing: Tracing = "guard" if denied else "none"
    if not (targets[0].allows(Ability.SEE_STATEMENTS) or untraceable):
        tracing = "observer"
    return Survey(targets, operations, durable, can_verify, calls, tracing, late_imports)


def _start(workload: Workload, history: History, stores: list[Store], earlier: Store | None) -> Store:
    directory = earlier.directory if earlier else workload.family.new_directory()
    has_open = earlier is not None and earlier.has_open
    stores.append(Store(workload.start(history, "store"), directory, numbered_keys(), has_open, _no_database))
    return stores[-1]


def _no_database(_store: Store) -> Database:
    raise LookupError("the survey contends for no database")
