"""How a site is spelled: `path:qualified.name`, with forward slashes."""

from __future__ import annotations

import posixpath
from collections.abc import Collection

from ..text.spelling import nearest


def canonical(spelling: str) -> str:
    """Takes `./a.py:f`, `a\\b.py:f` and pytest's `a.py::Class::f` too."""
    path, separator, name = spelling.partition("::") if "::" in spelling else spelling.rpartition(":")
    if not (path and separator):
        return spelling
    path = posixpath.normpath(path.replace("\\", "/"))
    return f"{path}:{name.replace('::', '.').replace('<locals>.', '').removesuffix('()')}"


def path_and_name(site: str) -> tuple[str, str]:
    path, _, name = site.rpartition(":")
    return path, name


def probably_meant(spelling: str, sites: Collection[str]) -> str | None:
    """The site with the same function under another path or class, or else with a typing mistake."""
    path, name = path_and_name(spelling)
    function = name.rpartition(".")[2]
    if alike := [site for site in sites if path_and_name(site)[1].rpartition(".")[2] == function]:
        return nearest(spelling, alike) or alike[0]
    in_file = {path_and_name(site)[1]: site for site in sites if path_and_name(site)[0] == path}
    return in_file.get(nearest(name, in_file) or "")
