"""Two callers of the application's own write, interleaved at each step."""

from __future__ import annotations

from ...checks import callers_safe_across_fork, callers_safe_across_processes, callers_safe_across_threads
from ...core.endings import NotApplicable
from ..judge import checkers
from ..scene.interleaving import interleavings, is_kept_out, refusal_of_second_thread
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import each_way_on_a_new_store


@script(callers_safe_across_threads.CHECK)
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


@script(callers_safe_across_processes.CHECK)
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


@script(callers_safe_across_fork.CHECK)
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
