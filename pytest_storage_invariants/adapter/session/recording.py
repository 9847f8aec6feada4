"""Records one store's directory through the tracers of its sessions, and puts any state of it on the disk."""

from __future__ import annotations

import filecmp
import itertools
import os
import shutil
from pathlib import Path

from ...core.endings import Inconclusive
from ..power.model import ROOT, Entry, Record, Snapshot, State
from .session import Session


class Unreplayable(Inconclusive):
    """The application changed a file in a way that the record does not hold."""


class Recording:
    """Begins with the directory as it is, which counts as synced. No call may be running."""

    def __init__(self, session: Session, directory: Path) -> None:
        self.record = Record()
        self._directory = directory
        self._family = session.family
        self._originals = session.family.new_directory()
        """A copy of each file as it was at the start, named by its number."""
        self._numbers = itertools.count(ROOT + 1)
        files = self._listen(session)
        known = {".": ROOT}
        self._inodes = {files["."][0]: ROOT}
        for path, (inode, is_folder) in sorted(files.items()):
            if path != ".":
                file = known[path] = self._file(inode)
                self.record.names[known[os.path.dirname(path) or "."], os.path.basename(path)] = file
                if is_folder:
                    self.record.folders.add(file)
                else:
                    shutil.copyfile(self._directory / path, self._originals / str(file))

    def follow(self, session: Session) -> None:
        """Go on recording in a later session, before it opens the store."""
        known = self.record.paths(State(len(self.record.entries)))
        self._inodes = {
            inode: known[path] for path, (inode, _) in self._listen(session).items() if path in known
        }

    def position(self) -> int:
        """How many entries there are by now."""
        if self._view.process.connected:
            self.record.entries += map(self._renumbered, self._view.monitor.take_record())
        return len(self.record.entries)

    def require_faithful(self) -> None:
        """After the last session has ended: replaying the whole record must give the real directory."""
        replay = self._family.new_directory()
        self._build(self.record.image(State(len(self.record.entries))), replay)
        for name in sorted(_listing(replay) | _listing(self._directory)):
            ours, real = replay / name, self._directory / name
            if not (ours.is_file() and real.is_file() and filecmp.cmp(ours, real, shallow=False)):
                raise Unreplayable(
                    f"replaying the system calls does not give the real {name}, so the model cannot say what "
                    "is synced; a file that is written through mmap, or a symbolic link, does this"
                )
        shutil.rmtree(replay)

    def restore(self, state: State) -> None:
        """Make the store's own directory hold a state, since an application may have recorded its path."""
        shutil.rmtree(self._directory)
        self._build(self.record.image(state), self._directory)

    def _listen(self, session: Session) -> dict[str, tuple[int, bool]]:
        self._view = session.trace()
        session.after_kill.append(self.position)
        return self._view.monitor.record(str(self._directory))

    def _file(self, inode: int) -> int:
        if inode not in self._inodes:
            self._inodes[inode] = next(self._numbers)
        return self._inodes[inode]

    def _renumbered(self, entry: Entry) -> Entry:
        """With numbers of our own, as inodes are unique only while one tracer keeps them open."""
        positions = {"create": (1, 3), "rename": (1, 3), "sync all": ()}.get(entry[0], (1,))
        entry = tuple(self._file(each) if index in positions else each for index, each in enumerate(entry))
        if entry[0] == "create" and entry[4]:
            self.record.folders.add(entry[3])
        return entry

    def _build(self, image: Snapshot, directory: Path) -> None:
        for folder in image.folders:
            (directory / folder).mkdir(exist_ok=True)
        built: dict[int, Path] = {}
        for name, file, changes in image.files:
            path, original = directory / name, self._originals / str(file)
            if file in built:
                os.link(built[file], path)
                continue
            built[file] = shutil.copyfile(original, path) if original.exists() else path
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
            try:
                for kind, _, offset, *data in map(self.record.entries.__getitem__, changes):
                    if kind == "write":
                        os.pwrite(descriptor, data[0], offset)
                    else:
                        os.ftruncate(descriptor, offset)
            finally:
                os.close(descriptor)


def _listing(directory: Path) -> set[str]:
    """Sockets, pipes and SQLite's `-shm` files hold nothing that outlives a power cut."""
    paths = (path for path in directory.rglob("*") if path.is_file() or path.is_symlink())
    return {str(path.relative_to(directory)) for path in paths if not path.name.endswith("-shm")}
