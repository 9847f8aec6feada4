"""Rows and pages over a long run of work that should store nothing more."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from ...checks import storage_flat_under_soak
from ...checks.storage_flat_under_soak import CYCLES, DOUBLINGS
from ...core.endings import Inconclusive, Violation
from ...core.wording import listed
from ...system.engines.database import databases_under
from ..judge import growth
from ..judge.growth import Measure
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Engine, Store

_SAMPLES = 16


@script(storage_flat_under_soak.CHECK)
def flat_under_soak(scene: Scene) -> str:
    store, step = scene.open(), scene.count(CYCLES) // _SAMPLES
    series: dict[Measure, list[int]] = collections.defaultdict(list)
    samples = 0
    for doubling in range(DOUBLINGS + 1):
        while samples < _SAMPLES * 2**doubling:
            for _ in range(step):
                store.call("cycle")
            for measure, value in _measure(scene, store):
                series[measure] += [0] * (samples - len(series[measure])) + [value]
            samples += 1
        grown = growth.still_growing(series, samples)
        if not grown:
            if not store.activity().changes:
                scene.unreached.append("a change, as cycle() made none")
            return f"no table and no database grew in the second half of {samples * step} cycles"
        scene.progress(f"{samples * step} cycles, and {grown[0].of} is still growing")
    if not (rises := growth.steady_rises(series, grown)):
        raise Inconclusive(f"{grown[0].of} grew unevenly over {samples * step} cycles; raise `cycles`")
    reason = f"over {samples * step} cycles the store grew: {listed(rises[:5])}{_orphans(scene, store)}"
    raise Violation(reason, where=scene.history.latest("cycle").where)


def _engines(scene: Scene, store: Store) -> dict[str, Engine]:
    """Every database of the store, whether or not `write` changes it."""
    in_memory = [target for target in scene.survey.targets if not target.file and target.engine == "duckdb"]
    databases = {target.name: target.locate(store) for target in in_memory}
    databases.update(
        {str(each.file.relative_to(store.directory)): each for each in databases_under(store.directory)}
    )
    return {name: store.on(database).engine for name, database in databases.items()}


def _measure(scene: Scene, store: Store) -> Iterator[tuple[Measure, int]]:
    for name, engine in _engines(scene, store).items():
        usage = engine.usage()
        for table, rows in usage.rows.items():
            label = f"table {table}" if name == scene.target.name else f"table {table} of {name}"
            yield Measure("rows", label), rows
            yield Measure("bytes", label), usage.bytes[table]
        yield Measure("pages", name), usage.pages


def _orphans(scene: Scene, store: Store) -> str:
    found = [item for engine in _engines(scene, store).values() for item in engine.orphans().items()]
    return "".join(
        f"; {count} rows of {child} are orphans, with no row in {parent}" for (child, parent), count in found
    )
