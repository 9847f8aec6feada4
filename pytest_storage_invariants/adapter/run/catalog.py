"""Each check's script for an adapter, found in the modules of `scripts`."""

from __future__ import annotations

import importlib
import pkgutil

from .. import scripts
from ..scene.script import Script

_MODULES = [
    importlib.import_module(f"{scripts.__name__}.{module.name}")
    for module in pkgutil.iter_modules(scripts.__path__)
]

SCRIPTS = {
    found.check.id: found
    for module in _MODULES
    for found in vars(module).values()
    if isinstance(found, Script)
}
