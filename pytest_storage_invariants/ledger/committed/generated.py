"""The two generated files that a project commits: the status file and the page."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.errors import BadInput
from ..registry.model import Registry
from ..text.files import read_text, shown
from .conflicts import conflict_line, parse_conflicted
from .migration import migrated_entries
from .page import BANNER, render_page
from .status_file import VERSION, Entries, StatusFile, parse_status, reconciled, render_status

STATUS_NAME = "status.yaml"
PAGE_NAME = "README.md"


class Committed(NamedTuple):
    entries: Entries
    texts: Mapping[Path, str | None]
    """Each file as it stands; None where there is none."""
    outdated: bool = False
    """An earlier release wrote them, so their text differs from today's even if nothing has changed."""

    def as_written_today(self, registry: Registry) -> Committed:
        """Return the same record with the text that this release would give each file that exists."""
        if not self.outdated:
            return self
        texts = generated_files(registry, reconciled(registry, self.entries))
        texts[registry.output / STATUS_NAME] = render_status(self.entries)
        return self._replace(texts={path: text and texts[path] for path, text in self.texts.items()})

    def differing(self, files: Mapping[Path, str]) -> dict[Path, str]:
        return {path: text for path, text in files.items() if self.texts.get(path) != text}


def generated_files(registry: Registry, entries: Entries) -> dict[Path, str]:
    return {
        registry.output / STATUS_NAME: render_status(entries),
        registry.output / PAGE_NAME: render_page(registry, entries),
    }


def read_committed(registry: Registry, *, repair: bool = False) -> Committed:
    status_path, page_path = registry.output / STATUS_NAME, registry.output / PAGE_NAME
    status, page = read_text(status_path), read_text(page_path)
    if status is None and page and BANNER not in page:
        raise BadInput(
            f"{shown(page_path)}: this file was not generated, and the page would replace it. "
            f"Move it, or set 'output' in {registry.label} to a folder of its own."
        )
    texts = {status_path: status, page_path: page}
    if status is None:
        return Committed({}, texts)
    stored = read_status(status, shown(status_path), repair=repair)
    return Committed(migrated_entries(stored, registry), texts, outdated=stored.version < VERSION)


# A pytest run reads the file when it starts and again when it ends, and usually finds the same text.
@lru_cache(maxsize=1)
def read_status(text: str, label: str, *, repair: bool = False) -> StatusFile:
    line = conflict_line(text)
    if line and not repair:
        raise BadInput(
            f"{label}:{line}: there is a merge conflict. Repair it with `storage-invariants page`."
        )
    try:
        return parse_conflicted(text, label) if line else parse_status(text, label)
    except BadInput as error:
        raise BadInput(
            f"{error}\n{label}: this file is generated. Restore it from version control."
        ) from None
