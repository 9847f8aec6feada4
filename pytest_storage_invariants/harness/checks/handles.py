"""File descriptors on the database."""

from __future__ import annotations

from .. import growth
from ..check import Check
from ..checkers import Anomaly
from ..process import outside
from ..scene import Scene
from ..settings import Setting
from ..store import Store

_CALLS = Setting("calls", "count", 20, "the rounds from one count to the next", 1)
_MOST_COUNTS = 16
_MOST_DESCRIPTORS = 400
"""A store with more is not let run into the process's limit."""


@Check(
    id="handles.released",
    claim="The store's descriptors do not pile up with use, and none outlives closing it.",
    class_="safety",
    whole_store=True,
    settings=(_CALLS,),
    scenario="With garbage collection off, counts the descriptors on the databases and their sidecars after "
    "every `calls` rounds of `write`, `keys` and any `write_many` and `checkpoint`. It passes once the "
    "second half of the counts is no higher than the first, and fails if that is not so after "
    f"{_MOST_COUNTS} counts. After `close` and one collection the count must be zero.",
    limits=f"A pool that takes more than {_MOST_COUNTS // 2} times `calls` rounds to fill, or a leak that is "
    "slower than one descriptor in twice `calls` rounds, needs a higher setting. A connection that Python "
    "frees as soon as it is dropped does not leak; sqlite3's is only freed so up to Python 3.10.",
    fix="Close every connection that you open. `with sqlite3.connect(...)` only ends the transaction: "
    "wrap it in `contextlib.closing`.",
)
def released(scene: Scene) -> str:
    calls = scene.count(_CALLS)
    store = scene.start()
    store.session.chore("stop collecting garbage")
    store.open()
    counts: list[int] = []
    while not growth.has_levelled_off(counts):
        if len(counts) == _MOST_COUNTS or (len(counts) > 1 and counts[-1] > _MOST_DESCRIPTORS):
            piled_up = (
                f"the store had {counts[0]} descriptors after {calls} rounds, {counts[1]} after {2 * calls} "
                f"and {counts[-1]} after {len(counts) * calls}"
            )
            scene.judge([Anomaly(piled_up)])
            break
        for _ in range(calls):
            _use(scene, store)
        counts.append(_descriptors(scene, store))
    close = store.start("close")
    close.result()
    store.session.chore("collect garbage")
    if remaining := _descriptors(scene, store):
        left_open = f"{remaining} descriptors stayed open after close() and a garbage collection"
        scene.judge([Anomaly(left_open, close.operation)])
    return f"descriptors stayed at {counts[-1]}, and none outlived close()"


def _use(scene: Scene, store: Store) -> None:
    store.write()
    if scene.can("write_many"):
        store.start_batch(2).result()
    store.keys()
    if scene.can("checkpoint"):
        store.start("checkpoint").finish()


def _descriptors(scene: Scene, store: Store) -> int:
    databases = [place.locate(store) for place in scene.survey.places if place.file]
    files = {file for database in databases for file in (database.file, *database.sidecars())}
    return sum(path in files for pid in store.session.pids() for path in outside.open_files(pid))
