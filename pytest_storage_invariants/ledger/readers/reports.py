"""Evidence from the files that `report` is given. A file's format is known by its content."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain
from pathlib import Path

from ...core.errors import BadInput
from ..evidence import Evidence
from ..registry.model import Registry
from ..text.files import shown
from .go_json import is_go_json, read_go_json
from .junit import read_junit
from .tally import Tally
from .text import chunks


def read_reports(files: Collection[tuple[str, Path]], registry: Registry) -> Evidence:
    """The evidence in these files, each given with its level. A shard's records name their own levels."""
    tally = _read(files, registry, needed=())
    skipped = {result.name for result in tally.results if result.status == "skipped"}
    if tally.unlisted and skipped and len(files) > 1:
        # A pass that was only counted may be the one that cancels a skip in another file.
        del tally
        tally = _read(files, registry, needed=skipped)
    return tally.evidence()


def _read(files: Collection[tuple[str, Path]], registry: Registry, needed: Collection[str]) -> Tally:
    tally = Tally(registry, needed)
    for level, path in files:
        label, text = shown(path), chunks(path)
        start = next(text, "")
        if not start.strip():
            raise BadInput(f"{label}: the file is empty. The job that writes it may not have finished.")
        read = read_go_json if is_go_json(start) else read_junit
        read(chain([start], text), label, level, tally)
    return tally
