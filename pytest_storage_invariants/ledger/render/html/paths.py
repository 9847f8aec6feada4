"""Paths from the folder where the run started, which is how the terminal gives them.

A check gives its paths from the folder of the registry file that declares its subject.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ....core.verdict import SiteVerdict
from ...text.files import shown

_PATH = re.compile(r"[^\s`'\"(\[,:]+\.py(?=:[\w<])")


def rebased(place: str, folder: Path) -> str:
    """Return a `path:line` or a site's name, given from `folder`, from the current folder."""
    return shown(folder / place) if place and not os.path.isabs(place) else place


def rebased_in(text: str, folder: Path, sites: Iterable[SiteVerdict]) -> str:
    """Return a sentence in which the files of these sites are named from the current folder."""
    files = (place.rpartition(":")[0] for site in sites for place in _places(site))
    known = set(files) if _PATH.search(text) else set()
    return _PATH.sub(lambda path: rebased(path[0], folder) if path[0] in known else path[0], text)


def rebased_site(site: SiteVerdict, folder: Path) -> SiteVerdict:
    return replace(
        site,
        site=rebased(site.site, folder),
        where=rebased(site.where, folder),
        entry_points=tuple(rebased(name, folder) for name in site.entry_points),
        excerpts=tuple(replace(excerpt, where=rebased(excerpt.where, folder)) for excerpt in site.excerpts),
        reason=rebased_in(site.reason, folder, [site]),
        detail=rebased_in(site.detail, folder, [site]),
        fix=rebased_in(site.fix, folder, [site]),
        cause=rebased_in(site.cause, folder, [site]),
    )


def _places(site: SiteVerdict) -> tuple[str, ...]:
    excerpts = (excerpt.where for excerpt in site.excerpts)
    return (site.site, site.where, *site.entry_points, *site.through, *excerpts)
