"""The checks on each source: tried once in a run, for all of its selected cells."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Generator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pytest

from ..checks.catalog import CHECKS
from ..core.errors import BadInput
from ..core.verdict import SiteVerdict, Verdict
from ..ledger.committed.generated import read_committed
from ..ledger.committed.status_file import committed_sites
from ..ledger.gate.site_record import gated_verdict, known_faults, record_of
from ..ledger.readers.shard import verdict_from_plain
from ..ledger.registry.model import Cell, CellKey
from ..ledger.text.files import one_at_a_time, write_atomically
from .checks import CheckItem
from .claims import registry_of
from .options import Options
from .progress import show_progress, warn_once

_FOLDER = "storage_invariants_folder"


class SiteTrials:
    """Tries the sites before the first test runs, and keeps the verdicts for the check items.

    The trials run the suite in other processes. Any later, they would meet this run's session fixtures, and
    the tests of other xdist workers, at each fixed path and port. Under xdist the controller makes a folder.
    The first worker to lock it runs the trials and leaves the verdicts there, while the others wait.
    """

    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._options = options
        self._folder: str = getattr(config, "workerinput", {}).get(_FOLDER, "")
        self._verdicts: dict[CellKey, Verdict] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if not self._folder:
            folder = tempfile.TemporaryDirectory(prefix="storage-invariants-")
            self._config.add_cleanup(folder.cleanup)
            self._folder = folder.name
        node.workerinput[_FOLDER] = self._folder

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        will_stop = session.testsfailed and not self._config.option.continue_on_collection_errors
        selected: dict[str, list[Cell]] = {}
        for item in () if self._options.dry_run or will_stop else session.items:
            if type(item) is CheckItem and item.cell.subject.source:
                selected.setdefault(item.cell.subject.name, []).append(item.cell)
        for cells in selected.values():
            # Here an error would end the whole run. Each item tries again, and fails with the traceback.
            with suppress(Exception):
                self._settle(cells)
        return (yield)

    def new_faults(self, cell: Cell) -> list[SiteVerdict]:
        """Return the sites that make a cell's verdict `failing`."""
        sites = self.verdict(cell).sites
        committed = committed_sites(read_committed(registry_of(self._config)).entries, cell.key)
        known = [] if self._options.site else known_faults(record_of(sites, cell.except_at, committed))
        return [site for site in sites if site.status == "failing" and site.site not in known]

    def verdict(self, cell: Cell) -> Verdict:
        if cell.key not in self._verdicts:
            self._settle([cell])
        return self._verdicts[cell.key]

    def _settle(self, cells: list[Cell]) -> None:
        """`cells` are of one subject."""
        folder = Path(self._folder)
        # A worker on another machine does not have the folder.
        if not (self._folder and folder.is_dir()):
            verdicts = _try_sites(self._config, cells, self._options)
        else:
            with one_at_a_time(folder):
                path = folder / f"{cells[0].subject.name}.json"
                stored = json.loads(path.read_bytes()) if path.exists() else {}
                if rest := [cell for cell in cells if cell.invariant.id not in stored]:
                    stored |= {
                        id: asdict(each) for id, each in _try_sites(self._config, rest, self._options).items()
                    }
                    write_atomically({path: json.dumps(stored)})
            verdicts = {id: verdict_from_plain(plain) for id, plain in stored.items()}
        self._verdicts |= {cell.key: verdicts[cell.invariant.id] for cell in cells}


def _try_sites(config: pytest.Config, cells: list[Cell], options: Options) -> dict[str, Verdict]:
    from ..engine.probe import NothingToTry, Source, find_and_try_sites

    def show(line: str) -> None:
        show_progress(config, f"Checking the source of {subject.name}: {line}")

    subject, check_ids = cells[0].subject, [cell.invariant.id for cell in cells]
    source = Source(
        subject.source,
        subject.file.folder,
        _set_up(config),
        config.rootpath,
        subject.timeout,
        writable=subject.writable,
        reachable=subject.reachable,
        unconfined=subject.unconfined,
        upgrades_from=subject.upgrades_from,
        part=options.part or (1, 1),
        cache=True,
    )
    try:
        committed = read_committed(registry_of(config)).entries
        sites = find_and_try_sites(
            source,
            check_ids,
            show,
            [options.site] if options.site else [],
            warn=lambda text: warn_once(config, text),
            known_faults=[
                (it.invariant.id, site) for it in cells for site in it.except_at if not options.site
            ],
        )
    except NothingToTry as nothing:
        return dict.fromkeys(check_ids, Verdict("not_applicable", str(nothing)))
    except BadInput as error:
        reason = f"{subject.file.label}:{subject.line}: {error}"
        return dict.fromkeys(check_ids, Verdict("inconclusive", reason))
    verdicts = {}
    for cell in cells:
        found = sites[cell.invariant.id]
        record = record_of(found, cell.except_at, committed_sites(committed, cell.key))
        verdict = gated_verdict(
            found, () if options.site else known_faults(record), CHECKS[cell.invariant.id].unfit
        )
        verdicts[cell.invariant.id] = replace(verdict, part=options.part)
    return verdicts


def _set_up(config: pytest.Config) -> tuple[str, ...]:
    """The arguments of this run that configure the suite, and none of those that select from it."""
    given = config.option
    return (
        f"--rootdir={config.rootpath}",
        f"--import-mode={given.importmode}",
        *(("-c", str(config.inipath)) if config.inipath else ()),
        *(word for plugin in given.plugins for word in ("-p", plugin)),
        *(word for setting in given.override_ini or () for word in ("-o", setting)),
    )
