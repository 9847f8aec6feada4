"""One flagged pytest run, from its first report to its exit status."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from typing import Any

import pytest

from ..core.errors import BadInput
from ..core.wording import counted
from ..ledger.committed.generated import read_committed
from ..ledger.evidence import EVERYTHING, Evidence
from ..ledger.gate.findings import Policy
from ..ledger.gate.matrix import Scope
from ..ledger.gate.run_report import RunReport
from ..ledger.gate.settlement import settle
from ..ledger.registry.model import Registry
from ..ledger.render.report_files import write_reports
from ..ledger.render.terminal import Tone, render_terminal
from ..ledger.statuses import NOT_RUN
from ..ledger.text.escaping import terminal_line
from ..provenance import with_provenance
from .attempts import Attempts
from .checks import SITE_TRIALS
from .claims import invocation_of, registry_of
from .exit_status import UNDECIDED, conclude
from .inventory import WORKER_OUTPUT, Inventory, Stocktaker
from .notes import NoteTaker
from .options import Options, read_options
from .unrun_bodies import UnrunBodies

_BROKEN = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)


def start(config: pytest.Config) -> None:
    """Read everything that can be bad input before a test runs, and register the parts that do the work."""
    in_worker = hasattr(config, "workerinput")
    try:
        registry = registry_of(config)
        options = read_options(config, registry)
        if not options.shard and not in_worker:
            read_committed(registry)
    except BadInput as error:
        raise _usage_error(str(error).split("\n")) from None
    stocktaker = Stocktaker(config, registry, options)
    config.pluginmanager.register(stocktaker)
    config.pluginmanager.register(NoteTaker())
    config.pluginmanager.register(UnrunBodies())
    if any(subject.source for subject in registry.subjects.values()):
        from .site_trials import SiteTrials

        config.pluginmanager.register(SiteTrials(config, options), SITE_TRIALS)
    if not in_worker:
        config.pluginmanager.register(GatedSession(config, registry, options, stocktaker))


def _usage_error(lines: Iterable[str]) -> pytest.UsageError:
    return pytest.UsageError(*map(terminal_line, lines))


class GatedSession:
    """Lives in the process that sees every report: the only one, or xdist's controller.

    It follows each test's attempts as they come. The inventory comes from this process's collection, or from
    the workers as they finish. At the end of the session the two become evidence, which is recorded in the
    JUnit file, if there is one, and then gated unless this is a shard.
    """

    def __init__(
        self, config: pytest.Config, registry: Registry, options: Options, stocktaker: Stocktaker
    ) -> None:
        self._config = config
        self._registry = registry
        self._options = options
        self._stocktaker = stocktaker
        self._from_workers: Inventory | None = None
        self._attempts = Attempts()
        config.pluginmanager.register(self._attempts)
        self._interrupted = self._worker_lost = False
        self._lines: list[tuple[Tone, str]] = []

    @property
    def _inventory(self) -> Inventory:
        return self._from_workers or self._stocktaker.inventory or Inventory(uncollected=[EVERYTHING])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        self._refuse_bad_input()
        outcome = yield
        self._refuse_bad_input()
        return outcome

    def _refuse_bad_input(self) -> None:
        if self._inventory.problems:
            raise _usage_error(self._inventory.problems)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if text := getattr(node, "workeroutput", {}).get(WORKER_OUTPUT):
            self._from_workers = self._from_workers or Inventory()
            self._from_workers.merge_json(text, self._registry)

    def pytest_keyboard_interrupt(self) -> None:
        self._interrupted = True

    def pytest_internalerror(self) -> None:
        # When this happens in an xdist worker, its tests get no reports and pytest may still exit 0.
        self._interrupted = self._worker_lost = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus in _BROKEN or self._inventory.problems:
            self._record(Evidence(uncollected=(EVERYTHING,)))
            conclude(
                session, session.exitstatus if session.exitstatus in _BROKEN else pytest.ExitCode.USAGE_ERROR
            )
            return
        results = self._attempts.results(self._inventory.planned, is_worker_lost=self._worker_lost)
        evidence = Evidence(tuple(results), tuple(self._inventory.uncollected))
        self._record(evidence)
        if self._options.shard:
            ran = sum(result.status != NOT_RUN for result in results)
            self._lines = [
                ("plain", f"This shard records {counted(len(results), 'claiming test')} and ran {ran}.")
            ]
        elif not self._options.site:
            self._gate(session, evidence)
        if self._worker_lost and session.exitstatus in UNDECIDED:
            self._lines.append(("red", "A worker ended in an internal error, so this run cannot pass."))
            conclude(session, pytest.ExitCode.INTERNAL_ERROR)

    def _record(self, evidence: Evidence) -> None:
        # The public way, the record_testsuite_property fixture, does nothing under xdist.
        for plugin in self._config.pluginmanager.get_plugins():
            if type(plugin).__name__ == "LogXML":
                from ..ledger.readers.shard import shard_properties

                for name, value in shard_properties(evidence):
                    plugin.add_global_property(name, value)

    def _gate(self, session: pytest.Session, evidence: Evidence) -> None:
        options = self._options
        may_write = not (self._interrupted or options.dry_run)
        policy = Policy(
            "pytest",
            check=options.check,
            accept=options.accept,
            may_write=may_write,
            invocation=invocation_of(self._config),
        )
        try:
            report = settle(self._registry, evidence, Scope(options.levels, external=False), policy)
            self._lines = render_terminal(self._without_repeats(report))
            write_reports(with_provenance(report, options.reports), options.reports)
        except BadInput as error:
            self._lines += [("red", terminal_line(f"error: {line}")) for line in str(error).split("\n")]
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            conclude(session, pytest.ExitCode.USAGE_ERROR)
        else:
            conclude(session, pytest.ExitCode.OK if report.passed else pytest.ExitCode.TESTS_FAILED)

    def _without_repeats(self, report: RunReport) -> RunReport:
        terminal, given = self._config.pluginmanager.get_plugin("terminalreporter"), self._config.option
        # With --runxfail a tracked cell fails too, and only its own failure has its evidence.
        if getattr(given, "runxfail", False) or not (
            failures := getattr(terminal, "stats", {}).get("failed")
        ):
            return report
        from .said_once import pointing_above, shorten_summaries

        reasons = shorten_summaries(failures)
        prints_failures = given.tbstyle not in ("no", "line") and not given.no_summary
        return pointing_above(report, reasons) if prints_failures else report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Generator[None]:
        # After pytest's own list of failures, because its last line says "passed" even when the gate is red.
        yield
        self._print()

    def pytest_unconfigure(self) -> None:
        # With --no-summary, this is the last chance to say why the run is red.
        self._print()

    def _print(self) -> None:
        lines, self._lines = self._lines, []
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if not lines or terminal is None:
            return
        terminal.write_sep("=", "storage invariants", **_markup(lines[-1][0]))
        for tone, line in lines:
            terminal.write_line(line, **_markup(tone))


def _markup(tone: Tone) -> dict[str, bool]:
    return {} if tone == "plain" else {tone: True}
