"""What collection found: every claim, selected or not, and what was never looked into."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

import pytest

from ..core.errors import BadInput
from ..ledger.evidence import EVERYTHING, Result
from ..ledger.gate.budgets import reference_patterns
from ..ledger.registry.model import Claim, Registry, RegistryFile
from ..ledger.statuses import NOT_RUN, Status
from ..ledger.text import limits
from ..ledger.text.files import shown
from ..ledger.text.spelling import some_of
from .attempts import summary
from .checks import CheckItem, ChecksFile
from .claims import claims_by_name, junit_name, marked_claims
from .options import Options
from .suite_files import SuiteFiles, is_within, real

WORKER_OUTPUT = "storage_invariants"


@dataclass
class Inventory:
    planned: dict[str, Result] = field(default_factory=dict)
    """By the node id that its reports will carry. A test is `not run` until they say otherwise."""
    uncollected: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Bad input, a line each."""

    def to_json(self) -> str:
        from ..ledger.readers.shard import result_to_plain

        planned = {nodeid: result_to_plain(result) for nodeid, result in self.planned.items()}
        return json.dumps([planned, self.uncollected, self.problems])

    def merge_json(self, text: str, registry: Registry) -> None:
        from ..ledger.readers.shard import result_from_plain

        planned, uncollected, problems = json.loads(text)
        for nodeid, plain in planned.items():
            if nodeid not in self.planned:
                self.planned[nodeid] = result_from_plain(plain, registry)
        self.uncollected = list(dict.fromkeys(self.uncollected + uncollected))
        self.problems = list(dict.fromkeys(self.problems + problems))


class Stocktaker:
    """Runs wherever pytest collects: in the one process, or in each xdist worker.

    It sees every item before any is deselected, adds the built-in checks when the arguments span the suite,
    and draws up the inventory once other plugins have had their say on markers and node ids.
    """

    def __init__(self, config: pytest.Config, registry: Registry, options: Options) -> None:
        self.inventory: Inventory | None = None
        self._config = config
        self._registry = registry
        self._options = options
        self._files = SuiteFiles(config, registry)
        # Lists, because an item hashes by its node id, which plugins rewrite.
        self._items: list[pytest.Item] = []
        self._original_nodeids: list[str] = []
        self._references = reference_patterns(registry)
        self._claim_sets: dict[tuple[Claim, ...], tuple[Claim, ...]] = {}
        self._has_patterns = bool(registry.cells_by_pattern)
        self._reports: dict[pytest.Collector, pytest.CollectReport] = {}
        self._files_left_out: list[Path] | None = None
        self._registry_files = {real(file.path): file for file in registry.files}
        self._registry_names = {file.path.name for file in registry.files}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> ChecksFile | None:
        if file_path.name in self._registry_names and (file := self._registry_files.get(real(file_path))):
            return ChecksFile.from_parent(parent, path=file_path, file=file)
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, bool | None, bool | None]:
        if ignored := (yield):
            self._files.note_ignored(collection_path)
        return ignored

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        self._reports[collector] = report = yield
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)
        self._original_nodeids.append(item.nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        left_out = self._files.left_out(self._visited())
        spans_suite = all(is_within(path, self._files.arguments) for path in left_out)
        # pytest's nodes are abstract classes, which makes isinstance slow.
        unwanted: set[pytest.Item] = set()
        if (spans_suite and not self._names_tests()) or real(self._registry.path) in self._files.arguments:
            items += self._uncollected_checks(session)
        elif self._options.part:
            items += (added := list(self._uncollected_checks(session)))
            unwanted = {item for item in added if not _is_on_source(item)}
        unwanted |= {
            i for i in items if type(i) is CheckItem and i.cell.home_level not in self._options.levels
        }
        if unwanted:
            self._config.hook.pytest_deselected(items=[item for item in items if item in unwanted])
            items[:] = [item for item in items if item not in unwanted]
        # Every part has a share of each check on a source, so those are kept from whatever selects tests.
        shared = list(filter(_is_on_source, items)) if self._options.part else []
        if shared:
            items[:] = [item for item in items if not _is_on_source(item)]
        yield
        items += shared
        self._files_left_out = left_out

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._files_left_out is None:
            return
        self.inventory = inventory = Inventory(uncollected=self._left_out(self._files_left_out))
        if self._options.check and inventory.uncollected:
            inventory.problems.append(self._refusal(inventory.uncollected))
        self._list_items(inventory, session)
        self._list_unlisted(inventory)
        inventory.problems = list(dict.fromkeys(inventory.problems))
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput[WORKER_OUTPUT] = inventory.to_json()
        if inventory.problems:
            # Older xdist turns a worker's usage error into a crash, so the session raises it instead.
            session.items.clear()

    def _visited(self) -> set[Path]:
        """Files that were collected, and folders that were skipped or failed as a whole."""
        return {
            real(collector.path)
            for collector, report in self._reports.items()
            if isinstance(collector, pytest.File) or not report.passed
        }

    def _files_with_uncollected_checks(self) -> list[RegistryFile]:
        collected = {collector.file for collector in self._reports if isinstance(collector, ChecksFile)}
        with_checks = dict.fromkeys(cell.file for cell in self._registry.cells.values() if cell.has_check)
        return [file for file in with_checks if file not in collected]

    def _names_tests(self) -> bool:
        return any("::" in argument for argument in self._config.args)

    def _uncollected_checks(self, session: pytest.Session) -> Iterator[pytest.Item]:
        ignored = set(map(real, self._files.ignored_on_command_line))
        if real(self._registry.path) in ignored:
            return
        for file in self._files_with_uncollected_checks():
            path = file.path
            if path == self._registry.path or not is_within(real(path), ignored):
                nodeid = self._nodeid(path) if is_within(path, [self._config.rootpath]) else path.name
                yield from session.genitems(
                    ChecksFile.from_parent(session, path=path, nodeid=nodeid, file=file)
                )

    def _left_out(self, files: list[Path]) -> list[str]:
        names = [self._nodeid(path) for path in files]
        if self._names_tests():
            listed = {node.nodeid for node in self._reports} | {*self._original_nodeids}
            inside = [
                r for c, r in self._reports.items() if not isinstance(c, pytest.Directory | pytest.Session)
            ]
            names += [
                child.nodeid for report in inside for child in report.result if child.nodeid not in listed
            ]
        names += [self._nodeid(file.path) for file in self._files_with_uncollected_checks()]
        if self._config.getoption("lf", False):
            names.append(EVERYTHING)
        # A shard says exactly what it ignored, because another shard may have it.
        if self._files.ignored_on_command_line and not self._options.shard:
            names += self._files.ignored_on_command_line
        return list(dict.fromkeys(names))

    def _refusal(self, uncollected: list[str]) -> str:
        cause = (
            "--lf narrows it" if EVERYTHING in uncollected else f"this run leaves out {some_of(uncollected)}"
        )
        fix = "Run it with no paths, --lf or --ignore, or split the suite with --invariants-shard."
        if self._files.ignored_by_plugins:
            fix = (
                "Turn off the plugin that selects files, such as testmon. To take a file out of the suite "
                "for good, list it in a conftest.py's collect_ignore."
            )
        return f"--invariants-check has to collect the whole suite, and {cause}. {fix}"

    def _list_items(self, inventory: Inventory, session: pytest.Session) -> None:
        collected = set(map(id, self._items))
        added = [(item, item.nodeid) for item in session.items if id(item) not in collected]
        problems: dict[str, None] = {}
        for item, original in chain(zip(self._items, self._original_nodeids, strict=True), added):
            nodeid = item.nodeid
            # xdist's loadgroup may append "@group", which is no part of the test's name.
            test = original if nodeid == original or nodeid.startswith(f"{original}@") else nodeid
            try:
                if planned := self._planned(item, test):
                    inventory.planned[nodeid] = planned
            except BadInput as error:
                problems[str(error)] = None
                if len(problems) == limits.PROBLEMS_SHOWN:
                    break
        inventory.problems += problems

    def _planned(self, item: pytest.Item, test: str) -> Result | None:
        name, claims = junit_name(test), marked_claims(item, self._registry)
        if self._has_patterns:
            claims += claims_by_name(name, claims, self._registry)
        if not claims and not self._references.matching(name):
            return None
        kind: Literal["check", "test"] = "check" if type(item) is CheckItem else "test"
        distinct = tuple(dict.fromkeys(claims) if len(claims) > 1 else claims)
        # Tests with the same claims share one tuple, which spares the garbage collector.
        return Result(test, name, self._claim_sets.setdefault(distinct, distinct), NOT_RUN, "", 0.0, kind)

    def _list_unlisted(self, inventory: Inventory) -> None:
        unlisted = {collector: report for collector, report in self._reports.items() if not report.passed}
        if not unlisted:
            return
        # Most runs skip no module, and are spared these imports.
        from .sources import Sources
        from .unlisted import unlisted_results

        sources = Sources(self._config.rootpath)
        for collector, report in unlisted.items():
            status: Status = "skipped" if report.skipped else "failing"
            reason = f"{'was skipped' if report.skipped else 'could not be collected'}: {summary(report)}"
            for path in self._files.under(collector.path):
                nodeid = self._nodeid(path)
                if report.failed:
                    inventory.uncollected.append(nodeid)
                try:
                    results = unlisted_results(path, nodeid, status, reason, self._registry, sources)
                except BadInput as error:
                    inventory.problems.append(str(error))
                else:
                    inventory.planned.update({r.id: r for r in results if r.id not in inventory.planned})

    def _nodeid(self, path: Path) -> str:
        return shown(real(path), real(self._config.rootpath))


def _is_on_source(item: pytest.Item) -> bool:
    return type(item) is CheckItem and bool(item.cell.subject.source)
