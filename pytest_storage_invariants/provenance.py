"""The commit and time that an HTML report names. It is outside the ledger, which starts no process."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from .ledger.gate.run_report import Provenance, RunReport

_STATUS = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
_HEAD = "# branch.oid "
_WATCHDOG = 30


def with_provenance(report: RunReport, paths: Iterable[Path]) -> RunReport:
    """The report with its commit and time, if one of these paths is of the format that shows them."""
    if not any(path.suffix.lower() == ".html" for path in paths):
        return report
    lines = _git_status(report.registry.folder)
    # A CI container often has no git, or one that refuses a checkout that another user owns.
    from_ci = os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA", "")
    commit = next((line.removeprefix(_HEAD) for line in lines if line.startswith(_HEAD)), from_ci)
    modified = any(not line.startswith("#") for line in lines)
    now = datetime.now(timezone.utc)
    return replace(report, provenance=Provenance(now, "" if commit == "(initial)" else commit, modified))


def _git_status(folder: Path) -> list[str]:
    try:
        done = subprocess.run(_STATUS, cwd=folder, capture_output=True, check=True, timeout=_WATCHDOG)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.decode(errors="replace").splitlines()
