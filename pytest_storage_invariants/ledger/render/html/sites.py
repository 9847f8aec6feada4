"""What a check found at each function of a source."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ....verdict import SiteVerdict
from .markup import Markup, element, folded, joined, table

_SITES_SHOWN = 20
_ORDER = ("failing", "known fault", "untried", "covered")


def site_listing(sites: Sequence[SiteVerdict], except_at: Collection[str]) -> Markup:
    def status(site: SiteVerdict) -> str:
        return "known fault" if site.status == "failing" and site.site in except_at else site.status

    def row(site: SiteVerdict) -> list[str]:
        origin = element("small", f"At {site.where}, reached by {site.test}", class_="quiet")
        about = joined(element("code", site.site), element("p", site.reason), origin)
        return [element("b", status(site)) if status(site) == "failing" else status(site), about]

    if not sites:
        return Markup()
    rows = [row(site) for site in sorted(sites, key=lambda site: _ORDER.index(status(site)))]
    return folded(rows, _SITES_SHOWN, lambda some: table(["Status", "Site"], some, "sites"))
