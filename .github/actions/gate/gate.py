"""Run the gate and publish its report. Green takes both a clean exit and a report that says it held."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from step import (
    STORAGE_INVARIANTS,
    annotate,
    ask_git,
    commands_ignored,
    fail,
    given,
    set_output,
    summarize,
    switched_on,
    trust_the_checkout,
)

_REPORT_VERSION = 1
_ANNOTATIONS_SHOWN = 10
_REASONS_SHOWN = 5


def main() -> None:
    trust_the_checkout()
    upload, sarif = switched_on("upload"), switched_on("sarif")
    # A new folder, so that an earlier report can never answer for this run.
    folder = Path(tempfile.mkdtemp(prefix="storage-invariants-", dir=os.environ["RUNNER_TEMP"]))
    reports = [folder / f"report.{ending}" for ending in ("html", "json", "md")]
    reports += [folder / "report.sarif"] if sarif else []
    command = _report_command(reports) if given("junit") else _pytest_command(reports)
    with commands_ignored():
        status = subprocess.run(command).returncode
    if not all(path.is_file() for path in reports):
        fail(f"The gate left no report, so nothing is proven. It exited with {status}: see the log.")
    set_output("reports", str(folder))
    set_output("upload", "true" if upload else "")
    report = json.loads((folder / "report.json").read_bytes())
    if report["version"] != _REPORT_VERSION:
        fail("This action cannot read the report. Take the action and the plugin from one release.")
    set_output("registry", report["registry"]["file"])
    # Code scanning would close the alerts of whatever a partial run did not reach.
    set_output("sarif", str(folder / "report.sarif") if sarif and report["whole"] else "")
    if status and report["passed"]:
        summarize(f"**The job fails although the gate holds: the run exited with {status}. See the log.**\n")
    summarize((folder / "report.md").read_text(encoding="utf-8"))
    _annotate_findings(report)
    sys.exit(0 if status == 0 and report["passed"] else 1)


def _pytest_command(reports: list[Path]) -> list[str]:
    try:
        arguments = shlex.split(given("pytest-args"))
    except ValueError:
        fail("The input pytest-args has an unclosed quote, or ends in a backslash.")
    return [sys.executable, "-m", "pytest", *_options("--invariants-", reports), *arguments]


def _report_command(reports: list[Path]) -> list[str]:
    if given("pytest-args"):
        fail("With the input junit, pytest is not run. Leave out pytest-args.")
    files = [line.strip() for line in given("junit").splitlines() if line.strip()]
    return [*STORAGE_INVARIANTS, "report", *_options("--", reports), "--", *files]


def _options(prefix: str, reports: list[Path]) -> list[str]:
    """pytest and `storage-invariants report` spell these alike, after a prefix."""
    options = ["check", *(f"report={path}" for path in reports)]
    options += [f"level={level}" for level in given("levels").split()]
    options += [f"file={given('file')}"] if given("file") else []
    return [prefix + option for option in options]


def _annotate_findings(report: dict[str, Any]) -> None:
    """Each finding at its line of the registry, then again at the lines of the application that it blames."""
    findings = report["findings"]
    in_registry = [
        (f, f.get("repository_path") or report["registry"]["repository_path"], f["line"] or 1)
        for f in findings
    ]
    in_application = [
        (f, *place) for f in findings for where in f.get("where", ()) if (place := _in_checkout(where))
    ]
    for finding, file, line in in_registry + in_application:
        lines = [finding["message"], *(f"Why: {reason}" for reason in finding["reasons"][:_REASONS_SHOWN])]
        lines += [f"At: {where}" for where in finding.get("where", ())[:_REASONS_SHOWN]]
        lines += [f"Next: {finding['fix']}"] if finding["fix"] else []
        annotate(finding["severity"], "\n".join(lines), file=file, line=line)
    if len(in_registry + in_application) > _ANNOTATIONS_SHOWN:
        limit = f"GitHub shows {_ANNOTATIONS_SHOWN} errors and {_ANNOTATIONS_SHOWN} warnings for a step"
        annotate("notice", f"There are {len(findings)} findings, and {limit}. The report has them all.")


def _in_checkout(where: str) -> tuple[str, int] | None:
    """`path:line` as an annotation names it. A file outside the checkout cannot be annotated."""
    name, _, line = where.rpartition(":")
    if not (line.isdecimal() and os.path.isfile(name) and (root := ask_git("rev-parse", "--show-toplevel"))):
        return None
    path, folder = Path(name).resolve(), Path(root).resolve()
    return (path.relative_to(folder).as_posix(), int(line)) if path.is_relative_to(folder) else None


if __name__ == "__main__":
    main()
