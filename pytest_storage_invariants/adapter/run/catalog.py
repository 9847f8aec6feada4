"""Every built-in check, found in the modules of `checks`."""

from __future__ import annotations

import importlib
import pkgutil

from .. import scripts as checks
from ..scene.check import Check, Script


def _discover() -> dict[str, Script]:
    modules = (
        importlib.import_module(f"{checks.__name__}.{module.name}")
        for module in pkgutil.iter_modules(checks.__path__)
    )
    scripts = (each for module in modules for each in vars(module).values() if isinstance(each, Script))
    by_family = sorted(scripts, key=lambda script: script.check.id.partition(".")[0])
    return {script.check.id: script for script in by_family}


SCRIPTS = _discover()
CATALOG: dict[str, Check] = {check_id: script.check for check_id, script in SCRIPTS.items()}
