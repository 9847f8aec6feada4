"""Keeps the application away from databases outside the scratch folder, by giving it private copies."""

from __future__ import annotations

import os
import zlib

from ....system.engines.files import LOGS


class Quarantine:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch + os.sep
        self.originals: dict[str, str] = {}
        """For each private copy, the path that the application asked for."""

    def is_read_in_place(self, path: str) -> bool:
        """Of a file that was opened: whether it is one outside the scratch folder, opened read-only."""
        return not path.startswith(self._scratch)

    def path_to_open(self, path: str, read_only: bool) -> str:
        is_special = os.path.exists(path) and not os.path.isfile(path)
        if path.startswith(self._scratch) or is_special or not os.path.isdir(os.path.dirname(path)):
            return path
        folder = os.path.join(self._scratch, "elsewhere", f"{zlib.crc32(os.fsencode(path)):08x}")
        copy = os.path.join(folder, os.path.basename(path))
        if not os.path.isdir(folder):
            if read_only:
                return path
            _copy_database(path, copy)
        self.originals[copy] = path
        return copy


def _copy_database(path: str, copy: str) -> None:
    import shutil

    os.makedirs(os.path.dirname(copy), exist_ok=True)
    for suffix in ("", *LOGS):
        if os.path.isfile(path + suffix):
            shutil.copyfile(path + suffix, copy + suffix)
