"""The built-in checks as pytest items, named `invariants.yaml::ID[SUBJECT]`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..core.diagnostics import grouped, lines_of
from ..core.verdict import Verdict
from ..ledger.gate.invocation import Invocation
from ..ledger.registry.model import Cell, RegistryFile
from ..ledger.text.escaping import terminal_line, terminal_text
from ..ledger.text.files import shown
from .claims import invocation_of, registry_of
from .notes import attach_verdict

SITE_TRIALS = "storage_invariants_site_trials"
"""The name of the plugin that has the verdicts on sources. It is registered only if there is a source."""


class ChecksFile(pytest.File):
    """The checks of one file of the registry."""

    def __init__(self, *, file: RegistryFile, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.file = file

    def collect(self) -> Iterator[CheckItem]:
        """One subject's checks follow each other, so that they can share its import."""
        registry = registry_of(self.config)
        order = {name: index for index, name in enumerate(registry.subjects)}
        cells = [cell for cell in registry.cells.values() if cell.has_check and cell.file is self.file]
        for cell in sorted(cells, key=lambda cell: order[cell.key.subject]):
            yield CheckItem.from_parent(self, name=str(cell.key), cell=cell)


class CheckItem(pytest.Item):
    def __init__(self, *, cell: Cell, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.add_marker(
            pytest.mark.invariant(cell.key.invariant, subject=cell.key.subject, level=cell.home_level)
        )

    def runtest(self) -> None:
        verdict: Verdict = self._trials.verdict(self.cell) if self.cell.subject.source else self._on_adapter()
        attach_verdict(self, verdict)
        # One part may have nothing to try. `report` judges the parts together.
        if verdict.status == "covered" or (verdict.part and verdict.status != "failing"):
            return
        reason = terminal_line(verdict.reason)
        if verdict.status == "not_applicable":
            raise pytest.skip.Exception(reason, _use_item_location=True)
        if self.cell.gate != "enforced" and not self.config.getoption("invariants_site"):
            pytest.xfail(f"{self.cell.gate}, and {verdict.status}: {reason}")
        text = f"{verdict.status}: {verdict.describe()}\n\nTo repeat it: {self._command()}"
        if verdict.status == "failing" and verdict.sites:
            text = self._diagnostics()
        pytest.fail(terminal_text(text), pytrace=False)

    def _diagnostics(self) -> str:
        faults = grouped((self.cell.invariant.id, site) for site in self._trials.new_faults(self.cell))
        texts = (lines_of(fault, self._here().pytest_at(self.cell, fault.first.site)) for fault in faults)
        return "\n\n".join("\n".join(line for _, line in lines) for lines in texts)

    @property
    def _trials(self) -> Any:
        return self.config.pluginmanager.get_plugin(SITE_TRIALS)

    def _on_adapter(self) -> Verdict:
        from .adapters import runners_of
        from .progress import show_progress

        def show(progress: str) -> None:
            show_progress(self.config, f"{self.name}: {progress}")

        runner, invariant = runners_of(self.config).of(self.cell.subject), self.cell.invariant
        return runner.run(invariant.id, dict(invariant.settings), show)

    def _command(self) -> str:
        return self._here().pytest(f"{shown(self.path)}::{self.name}")

    def _here(self) -> Invocation:
        return invocation_of(self.config)._replace(root=self.config.invocation_params.dir)

    def reportinfo(self) -> tuple[Path, int, str]:
        # Were this the end of the node id, `pytest -v` would print the id's dots as "::".
        return self.path, self.cell.line - 1, f"[check] {self.name}"
