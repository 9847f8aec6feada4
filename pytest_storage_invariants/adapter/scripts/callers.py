"""Two callers of the application's own write, interleaved at each step."""

from __future__ import annotations

from ...core.abilities import Ability
from ...core.endings import NotApplicable
from ..judge import checkers
from ..scene.check import BOTH, SQLITE, Check
from ..scene.interleaving import interleavings, is_kept_out, refusal_of_second_thread
from ..scene.scene import Scene
from ..scene.settings import BATCH, LINGER, STATEMENTS
from ..scene.stepping import each_way_on_a_new_store


@Check(
    id="callers.safe_across_threads",
    claim="Two threads or tasks can write through one store without failing each other or losing a key.",
    in_memory=BOTH,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    requires=(Ability.PAUSE_THREADS, Ability.SEE_USE),
    scenario="Stops `write`, and any `write_many`, before each call of the driver in turn, while a second "
    "thread writes; a second task, if `write` is async. The first goes on once the second has ended or is "
    "waiting for it. Both must succeed, and every key must be stored.",
    limits="It does not fit a store that refuses any second thread. The first caller is not stopped inside "
    "one apsw script, nor between two lines that run no SQL.",
    fix="Give each thread its own connection, or hold one lock around the whole of each write. On DuckDB, a "
    "cursor for each thread is enough. On SQLite, begin a transaction that reads before it writes with BEGIN "
    "IMMEDIATE.",
)
def safe_across_threads(scene: Scene) -> str:
    steps = 0
    for way, store in each_way_on_a_new_store(scene):
        if refusal := refusal_of_second_thread(store):
            raise NotApplicable(refusal)
        for first, second in interleavings(scene, store, way, None):
            first.result()
            second.result()
            steps += 1
        scene.expect_stored(store)
    return f"a second caller wrote at each of {steps} steps, and every key was stored"


@Check(
    id="callers.safe_across_processes",
    claim="Two processes can write to one store without losing a key that either acknowledged.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    scenario="Opens the store in two processes. Stops the first's `write`, and any `write_many`, before each "
    "statement in turn while the second writes. Either may be refused by a lock, and by nothing else. After "
    "both have closed, every acknowledged key must be stored.",
    limits="A store that a second process cannot open passes.",
    fix="Read, change and write back inside one BEGIN IMMEDIATE, or let one statement make the change. Never "
    "save a copy over the file while another process may have it open.",
)
def safe_across_processes(scene: Scene) -> str:
    steps = 0
    for way, store in each_way_on_a_new_store(scene):
        other = scene.another_process(store)
        if kept_out := not other.is_open and is_kept_out(scene, store, other):
            scene.expect_stored(store)
            return f"a second process {kept_out}, and every key was stored"
        for calls in interleavings(scene, store, way, other):
            for call in calls:
                if not checkers.is_refusal_by_lock(call.finish()):
                    call.result()
            steps += 1
        other.end()
        scene.expect_stored(store)
    return f"a second process wrote at each of {steps} statements, and every key was stored"


@Check(
    id="callers.safe_across_fork",
    claim="A forked child's acknowledged writes are stored, even after its parent has closed.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    optional=True,
    requires=(Ability.FORK, Ability.SEE_USE),
    scenario="Forks the process that has the store open. The child writes, the parent writes and closes, and "
    "the child writes again and ends without closing. Any of the child's writes may raise. Every "
    "acknowledged key must be stored, and the database must be sound.",
    limits="It is optional: a store that is never used across a fork need not promise this.",
    fix="Never carry a connection across a fork: open it after forking, or notice that the process id has "
    "changed and refuse. The child inherits no locks, so the parent's close deletes the log under it.",
)
def safe_across_fork(scene: Scene) -> str:
    parent = scene.open()
    child = scene.fork(parent)
    writes = child.offer_writes(1)
    parent.write()
    parent.close()
    writes += child.offer_writes(2)
    child.start("keys").finish()  # A store that buffers flushes here.
    parent.kill()
    child.kill()
    scene.expect_sound(scene.expect_stored(parent))
    refused = sum(write.outcome == "refused" for write in writes)
    return f"the child's writes were stored{f', but for {refused} that it refused' if refused else ''}"
