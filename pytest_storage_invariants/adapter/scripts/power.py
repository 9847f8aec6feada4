"""A power cut at any point, which loses whatever was not synced."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from ...checks import power_keeps_acknowledged_writes, power_never_corrupts
from ...core.endings import Mishap
from ...core.faults import Cut
from ...core.history import Operation
from ...core.settings import BATCH
from ..judge import checkers
from ..power import account
from ..power.model import Snapshot, State
from ..scene import tearing
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import in_turn, spread
from ..session.recording import Recording
from ..session.store import Start, Store

_KEY_LENGTH = 1500
"""Short keys share one page, which no cut can tear."""
_FOR_A_KILL = (
    "Commit before `write` returns, and replace a file of your own by renaming a whole new one over it."
)
_FOR_OWN_FILES = (
    "Sync a file of your own before you rename it into place or return, and its directory after a rename."
)


class _Returned(NamedTuple):
    operation: Operation
    end: int
    """The record's length when it returned."""


@script(power_never_corrupts.CHECK)
def never_corrupts(scene: Scene) -> str:
    return f"the store was sound in each of {_cut_everywhere(scene, keeps_writes=False)} states"


@script(power_keeps_acknowledged_writes.CHECK)
def keeps_acknowledged_writes(scene: Scene) -> str:
    return f"the store held every key in each of {_cut_everywhere(scene, keeps_writes=True)} states"


def _cut_everywhere(scene: Scene, keeps_writes: bool) -> int:
    store, key_length = tearing.store_for_long_keys(scene, scene.target, _KEY_LENGTH)
    store.close()
    store = scene.successor(store)
    recording = store.start_recording()
    calls = [_Returned(operation, recording.position()) for operation in _work(scene, store, key_length)]
    store.kill()
    recording.require_faithful()
    record = recording.record
    scene.require(record.entries, "the writes changed no file under the directory")
    _examine(scene, store, calls, len(record.entries))  # With no cut, as a control.

    # A state that several cuts may leave is judged at the last, which has acknowledged the most.
    states: dict[Snapshot, State] = {}
    for cut in record.cuts([call.end for call in calls]):
        states.update((record.image(state), state) for state in record.states_at(cut))
    sample = set(spread(scene, list(states.values()), "states of the disk"))
    # A lost write shows best when nothing unsynced survives its acknowledgement, so no sample omits those.
    sample.update(states[record.image(record.synced(call.end))] for call in calls)
    chosen = [state for state in states.values() if state in sample]
    for state in in_turn(scene, chosen):
        scene.strike(Cut(_moment(calls, state), *state), store)
        try:
            _examine(scene, store, calls, state.position if keeps_writes else -1)
        except Mishap as mishap:
            by_kill = _is_so_after_a_kill(scene, store, calls, state, mishap)
            settings = _remedies(scene, recording, State(state.position) if by_kill else state)
            reason = "; ".join([mishap.reason, account.describe(record, state), *settings])
            if settings:
                fix = f"{settings[0][0].upper()}{settings[0][1:]}, on every connection."
            elif by_kill:
                reason += "; a kill, which drops nothing, does the same"
                fix = "" if mishap.cause == "partial_write" else _FOR_A_KILL
            else:
                fix = _FOR_OWN_FILES
            violation = mishap.as_violation()
            violation.reason, violation.fix, violation.cause = reason, fix, "" if fix else mishap.cause
            violation.where = next(call.operation for call in calls if call.operation.keys).where
            raise violation from None
    return len(chosen)


def _work(scene: Scene, store: Store, key_length: int) -> Iterator[Operation]:
    def batch() -> list[str]:
        return [next(store.new_keys).ljust(key_length, "x") for _ in range(scene.count(BATCH))]

    write = functools.partial(store.start_write, key_length)
    starts: list[Start] = [*store.opening(), write]
    starts += [lambda: store.start("write_many", batch())] if scene.can("write_many") else [write]
    starts += [lambda: store.start("checkpoint")] if scene.can("checkpoint") else []
    starts += [write, lambda: store.start("close")]
    for start in starts:
        call = start()
        call.result()
        yield call.operation


def _examine(scene: Scene, ended: Store, calls: list[_Returned], acknowledged_by: int) -> None:
    """Open the directory as it is. Keys that were acknowledged later in the record need not be there."""
    store = scene.start(of=ended).open()
    listing = store.keys()
    later = {key for call in calls if call.end > acknowledged_by for key in call.operation.keys}
    scene.expect_sound(store)
    scene.expect_none(checkers.lost_keys(scene.history, listing, excused=later))
    scene.expect_none(anomaly for call in calls for anomaly in checkers.half_batch(call.operation, listing))
    scene.expect_consistent(store)
    store.kill()


def _moment(calls: list[_Returned], state: State) -> str:
    returned = [call for call in calls if call.end == state.position]
    if returned:
        return f"just after {returned[0].operation.label} returned"
    return f"during {next((call for call in calls if call.end > state.position), calls[-1]).operation.label}"


def _is_so_after_a_kill(
    scene: Scene, ended: Store, calls: list[_Returned], state: State, mishap: Mishap
) -> bool:
    """Whether the store fails with nothing dropped, too. No sync can mend that."""
    for store in scene.stores:
        store.kill()
    is_partial = mishap.cause == "partial_write"
    position = min(state.dropped, default=state.position) if is_partial else state.position
    ended.recording.restore(State(position))
    with scene.history.aside():
        try:
            _examine(scene, ended, calls, -1 if is_partial else position)
        except Mishap:
            return True
    return False


def _remedies(scene: Scene, recording: Recording, state: State) -> list[str]:
    targets = [each for each in scene.survey.targets if each.engine == "sqlite" and each.file]
    remedies = (account.remedy(recording.record, state, str(each.file), each.wal) for each in targets)
    return list(filter(None, remedies))
