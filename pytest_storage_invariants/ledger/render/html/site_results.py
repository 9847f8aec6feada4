"""What each check found at each site, with the status, address and command that the report gives it."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import quote

from ....core.diagnostics import severity
from ....core.verdict import SiteVerdict
from ...gate.matrix import CellResult
from ...gate.run_report import RunReport
from .labels import anchor
from .markup import Markup, element
from .paths import rebased_site

_STATUSES = ("failing", "known fault", "untried", "covered")


class SiteResult(NamedTuple):
    result: CellResult
    name: str
    """The site as `except_at` spells it."""
    verdict: SiteVerdict
    """With its paths from the current folder."""
    status: str

    @property
    def check_id(self) -> str:
        return self.result.cell.invariant.id

    @property
    def harm(self) -> str:
        """A failure that an earlier release recorded names no harm, and counts as an outage."""
        return self.verdict.harm or ("outage" if self.verdict.status == "failing" else "")

    @property
    def urgency(self) -> tuple[int, bool, tuple[int, int]]:
        return _STATUSES.index(self.status), not self.harm, severity(self.verdict)

    @property
    def anchor(self) -> str:
        """The id of its evidence, which stays the same from run to run."""
        return f"{anchor(self.result.cell.key)}/{quote(self.name, safe='/:@', errors='backslashreplace')}"

    @property
    def excuse(self) -> str:
        """Why the registry accepts this known fault, which it may list under an earlier name."""
        if self.status != "known fault":
            return ""
        reasons = self.result.cell.fault_reasons
        names = (self.name, *self.result.sites[self.name].aliases)
        return next((reasons[name] for name in names if name in reasons), "")

    def link(self, *children: str, **attributes: str | None) -> Markup:
        return element("a", *children, href=f"#{self.anchor}", **attributes)


def site_results(report: RunReport) -> list[SiteResult]:
    """Return the most urgent first."""
    sites = [
        SiteResult(
            result,
            site.site,
            rebased_site(site, result.cell.file.folder),
            result.sites[site.site].status if site.site in result.sites else site.status,
        )
        for result in report.cells
        for site in result.site_verdicts
    ]
    return sorted(sites, key=lambda site: (site.urgency, site.verdict.site, site.check_id))
