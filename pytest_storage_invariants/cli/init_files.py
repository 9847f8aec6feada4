"""The files that `init` writes: a new registry or a longer one, and the committed files that go with it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..built_ins import BUILT_INS
from ..core.errors import BadInput
from ..core.verdict import SiteVerdict, Verdict
from ..ledger.committed.generated import STATUS_NAME, generated_files, read_committed
from ..ledger.committed.status_file import entries_for
from ..ledger.committed.weakening import weakened
from ..ledger.gate.site_record import record_of
from ..ledger.registry.enrolling import Enrolment, enrol
from ..ledger.registry.loader import VERSION, parse_registry
from ..ledger.registry.model import CellKey, Invariant, Registry
from ..ledger.text.escaping import terminal_line
from ..ledger.text.files import as_it_was_saved, read_text, shown
from ..ledger.text.spelling import some_of

_HEAD = f"# What must hold of this project's storage. `pytest --invariants` proves it.\nversion: {VERSION}\n"
_EMPTY = f"{_HEAD}\nsubjects:\n\ninvariants:\n"
_TEMPLATE = f"""{_HEAD}
subjects:
  store: {{}}
  # The built-in checks drive a subject through an adapter:
  # store: {{adapter: tests/adapters.py:Store}}
  # Some can judge your code with no adapter, through the tests that you have:
  # shop: {{source: src/shop}}

invariants:
  # A built-in check needs only its id. `storage-invariants explain` lists them.
  # writer.survives_readers:

  # Any other id is your own, and is proven by tests marked @pytest.mark.invariant("ID").
  store.keeps_what_it_acknowledged:
    claim: Every acknowledged write can be read back.
    tracked: {{store: Nothing proves this yet.}}  # Remove this line to enforce it.
"""


def template_files(path: Path) -> dict[Path, str]:
    registry = parse_registry(_TEMPLATE, path, BUILT_INS)
    files = {path: _TEMPLATE, **generated_files(registry, entries_for(registry, {}))}
    refuse_to_overwrite([*files, path.with_suffix(".yml")])
    return files


class Destination:
    """The registry that a subject is to join, as it stands. There may be none yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path)
        self.exists = text is not None
        self._text = _EMPTY if text is None else text
        self.registry = parse_registry(self._text, self.path, BUILT_INS)

    def files_with(
        self, subject: str, declaration: Mapping[str, object], verdicts: Mapping[str, Verdict]
    ) -> tuple[dict[Path, str], Registry]:
        """What to write so that the subject has a cell for each verdict, and the registry that results."""
        own = {c.invariant.id: c.invariant for c in self.registry.cells.values() if c.file.path == self.path}
        gaps = {check_id: _gap(verdict, own.get(check_id)) for check_id, verdict in verdicts.items()}
        faults = {check_id: known_faults(verdict.sites) for check_id, verdict in verdicts.items()}
        new = Enrolment(subject, declaration, gaps, faults)
        text, registry = enrol(self._text, self.path, BUILT_INS, new)
        by_cell = {CellKey(check_id, subject): verdict for check_id, verdict in verdicts.items()}
        if not self.exists:
            files = {self.path: text, **self._committed_files(registry, by_cell)}
            refuse_to_overwrite([*files, self.path.with_suffix(".yml")])
            return files, registry
        files = {self.path: as_it_was_saved(self.path, text)}
        # A registry that another one includes has no committed files of its own.
        if (registry.output / STATUS_NAME).exists():
            files |= self._committed_files(registry, by_cell)
        return files, registry

    def _committed_files(self, registry: Registry, verdicts: Mapping[CellKey, Verdict]) -> dict[Path, str]:
        before = read_committed(self.registry).entries if self.exists else {}
        statuses, operations, sites = {}, {}, {}
        for key, verdict in verdicts.items():
            cell = registry.cells[key]
            # The checks ran with their default settings, which says nothing of other settings.
            if verdict.status != "not_applicable" and (verdict.sites or not cell.invariant.settings):
                statuses[key] = {cell.home_level: verdict.status}
                operations[key] = verdict.tried.optional_operations if verdict.status == "covered" else ()
                sites[key] = record_of(verdict.sites, cell.except_at, {})
        entries = entries_for(registry, statuses, operations, sites, before)
        if lost := weakened(before, entries, registry.cells):
            raise BadInput(
                f"{registry.label} weakens {some_of([str(key) for key in lost])}, and init would hide that. "
                "Undo it, or accept it with `storage-invariants page --accept`. Nothing was written."
            )
        return generated_files(registry, entries)


def known_faults(sites: Iterable[SiteVerdict]) -> list[str]:
    return [each.site for each in sites if each.status == "failing"]


def _gap(verdict: Verdict, declared: Invariant | None) -> str:
    """Why the cell cannot be enforced yet, if there is a reason."""
    if verdict.status != "covered":
        return terminal_line(verdict.reason)
    if declared and declared.requires[1:]:
        return f"Its check holds, and nothing proves it at {' and '.join(declared.requires[1:])} yet."
    if declared and declared.settings and not verdict.sites:
        return "Its check holds with the default settings, and has not been run with these."
    return ""


def refuse_to_overwrite(paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise BadInput(f"{shown(path)}: it exists, and init never overwrites. Edit it, or move it away.")
