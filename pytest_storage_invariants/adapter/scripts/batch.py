"""A batch that is larger than one statement can hold."""

from __future__ import annotations

from ...checks import write_takes_large_batch
from ...checks.write_takes_large_batch import KEYS
from ...core.abilities import Ability
from ...core.endings import Mishap
from ..judge import checkers
from ..scene.scene import Scene
from ..scene.script import script
from ..session.session import Call
from ..session.store import Store

_LOOK_EVERY = 0.5
_HIGHEST_LIMIT = 250_000
"""Debian's. Another program's build of SQLite cannot be asked."""


@script(write_takes_large_batch.CHECK)
def takes_large_batch(scene: Scene) -> str:
    store = scene.open()
    store.start_batch(3).result()
    can_ask = scene.allows(Ability.SEE_STATEMENTS)
    limit = store.session.control.monitor.variable_limit() if can_ask else _HIGHEST_LIMIT
    size = scene.count(KEYS) or limit + 1
    try:
        _while_it_works(scene, store, store.start_batch(size)).result()
        store = scene.reopen(store) if scene.survey.durable else store
        listing = _while_it_works(scene, store, store.start("keys"))
        listing.result()
        scene.expect_none(checkers.lost_keys(scene.history, listing.operation))
    except Mishap as mishap:  # The small batch was the control.
        raise mishap.as_violation(f"with {size} keys, ") from None
    return f"a batch of {size} keys was stored"


def _while_it_works(scene: Scene, store: Store, call: Call) -> Call:
    """Wait for a call for as long as it runs new statements."""
    store.watch()
    statements = 0
    while True:
        call.wait(_LOOK_EVERY)
        if (activity := call.activity()) is None:
            return call
        if activity.statements > statements:
            call.restart_watchdog()
        statements = activity.statements
