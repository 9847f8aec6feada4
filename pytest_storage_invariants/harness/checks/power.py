"""A power cut at any point, which loses whatever was not synced."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from .. import checkers, tearing
from ..check import BOTH, Check
from ..endings import Mishap, Violation
from ..faults.power import PowerCut
from ..history import Operation
from ..power import account
from ..power.model import Image, State
from ..power.recording import Recording
from ..scene import Scene
from ..settings import BATCH, DISK_STATES
from ..stepping import in_turn, spread
from ..store import Step, Store

_KEY_LENGTH = 1500
"""Short keys share one page, which no cut can tear."""
_SCENARIO = (
    "Traces an existing store while it opens, writes long keys, writes any batch, checkpoints, writes and "
    "closes. Works out each state that the disk may be in just before a sync and at each acknowledgement, "
    "by the [crash model](tracing.md#the-crash-model), and opens each in a fresh process."
)
_LIMITS = (
    "It needs [tracing](tracing.md). The first creation of the store is not cut. The disk is assumed to "
    "honour a sync and never to tear one write."
)


class _Returned(NamedTuple):
    operation: Operation
    end: int
    """The record's length when it returned."""


@Check(
    id="power.never_corrupts",
    claim="After a power cut at any point the store opens, is sound, and holds no half batch.",
    class_="safety",
    reopens=BOTH,
    whole_store=True,
    needs_syncs=True,
    settings=(BATCH, DISK_STATES),
    scenario=f"{_SCENARIO} It must be sound, list the keys of the existing store, and hold a batch whole or "
    "not at all.",
    limits=f"{_LIMITS} The latest writes may be lost.",
    fix="On SQLite, keep the journal on disk and `synchronous` at NORMAL or above. Sync a file of your own "
    "before you rename it into place.",
)
def never_corrupts(scene: Scene) -> str:
    return f"the store was sound in each of {_cut_everywhere(scene, keeps_writes=False)} states"


@Check(
    id="power.keeps_acknowledged_writes",
    claim="After a power cut at any point the store is sound and holds every acknowledged key.",
    class_="safety",
    reopens=BOTH,
    whole_store=True,
    needs_syncs=True,
    optional=True,
    settings=(BATCH, DISK_STATES),
    scenario=f"{_SCENARIO} It must be sound, and list every key that was acknowledged before the cut.",
    limits=f"{_LIMITS} It is optional: SQLite's default settings trade the last commit for speed.",
    fix="On SQLite, set `PRAGMA synchronous = FULL` on every connection, or EXTRA with "
    "`journal_mode=DELETE`. Sync a file of your own, and its directory after a rename.",
)
def keeps_acknowledged_writes(scene: Scene) -> str:
    return f"the store held every key in each of {_cut_everywhere(scene, keeps_writes=True)} states"


def _cut_everywhere(scene: Scene, keeps_writes: bool) -> int:
    store, key_length = tearing.store_for_long_keys(scene, scene.place, _KEY_LENGTH)
    store.close()
    store = scene.successor(store)
    recording = Recording(store)
    steps = [_Returned(operation, recording.position()) for operation in _work(scene, store, key_length)]
    store.kill()
    recording.require_faithful()
    record = recording.record
    scene.require(record.entries, "the writes changed no file under the directory")
    _examine(scene, store, steps, len(record.entries))  # With no cut, as a control.

    # A state that several cuts may leave is judged at the last, which has acknowledged the most.
    states: dict[Image, State] = {}
    for cut in record.cuts([step.end for step in steps]):
        states.update((record.image(state), state) for state in record.states_at(cut))
    sample = set(spread(scene, list(states.values()), "states of the disk"))
    # A lost write shows best when nothing unsynced survives its acknowledgement, so no sample omits those.
    sample.update(states[record.image(record.synced(step.end))] for step in steps)
    chosen = [state for state in states.values() if state in sample]
    for state in in_turn(scene, chosen):
        scene.strike(PowerCut(recording, state, _moment(steps, state)), store)
        try:
            _examine(scene, store, steps, state.position if keeps_writes else -1)
        except Mishap as mishap:
            reason = "; ".join(filter(None, [mishap.reason, *_account(scene, recording, state)]))
            write = next(step.operation for step in steps if step.operation.keys)
            raise Violation(reason, mishap.detail, culprit=mishap.culprit, where=write.where) from None
    return len(chosen)


def _work(scene: Scene, store: Store, key_length: int) -> Iterator[Operation]:
    def batch() -> list[str]:
        return [next(store.new_keys).ljust(key_length, "x") for _ in range(scene.count(BATCH))]

    write = functools.partial(store.start_write, key_length)
    steps: list[Step] = [*store.opening(), write]
    steps += [lambda: store.start("write_many", batch())] if scene.can("write_many") else [write]
    steps += [lambda: store.start("checkpoint")] if scene.can("checkpoint") else []
    steps += [write, lambda: store.start("close")]
    for step in steps:
        call = step()
        call.result()
        yield call.operation


def _examine(scene: Scene, ended: Store, steps: list[_Returned], acknowledged_by: int) -> None:
    """Open the directory as it is. Keys that were acknowledged later in the record need not be there."""
    store = scene.start(of=ended).open()
    listing = store.keys()
    later = {key for step in steps if step.end > acknowledged_by for key in step.operation.keys}
    scene.expect_sound(store)
    scene.expect_none(checkers.lost_keys(scene.history, listing, excused=later))
    scene.expect_none(anomaly for step in steps for anomaly in checkers.half_batch(step.operation, listing))
    scene.expect_consistent(store)
    store.kill()


def _moment(steps: list[_Returned], state: State) -> str:
    returned = [step for step in steps if step.end == state.position]
    if returned:
        return f"just after {returned[0].operation.label} returned"
    return f"during {next((step for step in steps if step.end > state.position), steps[-1]).operation.label}"


def _account(scene: Scene, recording: Recording, state: State) -> Iterator[str]:
    yield account.describe(recording.record, state)
    for place in scene.survey.places:
        if place.engine == "sqlite" and place.file:
            yield account.remedy(recording.record, state, str(place.file), place.wal)
