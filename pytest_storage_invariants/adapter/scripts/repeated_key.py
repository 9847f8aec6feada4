"""One key that is written twice, in other ways than by two plain writes."""

from __future__ import annotations

from ...checks import write_takes_repeated_key
from ...core.abilities import Ability
from ...core.history import Operation
from ...core.wording import listed
from ..judge import checkers
from ..judge.checkers import Repeat
from ..scene.interleaving import interleave, interleavings, is_kept_out, refusal_of_second_thread
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import ways_to_write
from ..session.store import Store


@script(write_takes_repeated_key.CHECK)
def takes_repeated_key(scene: Scene) -> str:
    repeats = _Repeats(scene)
    if scene.can("create_old"):
        repeats.across_a_migration()
    if scene.can("write_many"):
        repeats.in_a_batch()
    if scene.allows(Ability.PAUSE_THREADS):
        repeats.by_two_threads()
    if scene.target.engine == "sqlite" and scene.target.file and "one_process" not in scene.survey.assume:
        repeats.by_two_processes()
    ways = listed(dict.fromkeys(how for how, _ in repeats.tried))
    scene.require_fit(ways, "the adapter has no write_many() or create_old(), and takes no second caller")
    return f"two plain writes of a key {repeats.plain}, and so it went for one written {ways}"


class _Repeats:
    """Each trial has a key of its own."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.tried: list[tuple[str, list[Operation]]] = []
        store = scene.open()
        (key,) = scene.history.latest("write").keys
        is_refused = store.start("write", key).finish().outcome == "refused"
        self.plain = Repeat(self._listing(store).result.count(key), is_refused)
        scene.require_fit(self.plain.kept, "a second write of a key removes it")

    def across_a_migration(self) -> None:
        scene = self._scene
        scene.clear()
        store = scene.successor(scene.old()).open()
        store.write()  # If a new key fails too, the repeat is not to blame.
        old = scene.history.latest("create_old")
        if old.keys[0] not in store.keys().result:
            scene.unreached.append("a migration, as the store does not list the keys of create_old()")
            return
        self._judge("before and after a migration", old, store.start("write", old.keys[0]).finish())
        self._count(store)

    def in_a_batch(self) -> None:
        store = self._scene.start_over()
        store.start_batch(3).result()
        key, other = next(store.new_keys), next(store.new_keys)
        self._judge("twice in one batch", store.start("write_many", [key, other, key]).finish())
        self._count(store)

    def by_two_threads(self) -> None:
        store = self._scene.start_over()
        if refusal := refusal_of_second_thread(store):
            self._scene.unreached.append(f"two threads, as {refusal}")
        else:
            self._race("two threads", store, None)

    def by_two_processes(self) -> None:
        store = self._scene.start_over()
        other = self._scene.another_process(store)
        if kept_out := not other.is_open and is_kept_out(self._scene, store, other):
            self._scene.unreached.append(f"two processes, as the second {kept_out}")
        else:
            self._race("two processes", store, other)

    def _race(self, who: str, store: Store, other: Store | None) -> None:
        scene, way, how = self._scene, ways_to_write(self._scene)[0], f"by {who} at once"
        for nth, calls in enumerate(interleavings(scene, store, way, other, same_key=True), 1):
            writes = [call.finish() for call in calls]
            if any(checkers.refused_repeat(writes, self.plain, how)):
                with scene.history.aside():
                    apart = [call.finish() for call in interleave(scene, store, way, nth, other) or ()]
                if any(checkers.refused_repeat(apart, self.plain, how)):
                    scene.unreached.append(f"{who}, as they fail each other with different keys too")
                    self.tried = [trial for trial in self.tried if trial[0] != how]
                    return
            self._judge(how, *writes)
        if other:
            other.end()
        self._count(store)

    def _judge(self, how: str, *writes: Operation) -> None:
        self._scene.judge(checkers.refused_repeat(writes, self.plain, how), in_context=False)
        self.tried.append((how, list(writes)))

    def _count(self, store: Store) -> None:
        listing = self._listing(store)
        for how, writes in self.tried:
            if writes[-1].store == listing.store:
                anomalies = checkers.miscounted_repeat(writes, listing, self.plain, how)
                self._scene.judge(anomalies, in_context=False)

    def _listing(self, store: Store) -> Operation:
        return (self._scene.reopen(store) if self._scene.survey.durable else store).keys()
