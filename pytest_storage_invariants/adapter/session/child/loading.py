"""Imports an adapter from `path/to/file.py:Name` or `package.module:Name`."""

from __future__ import annotations

import importlib
import importlib.util
import operator
import os
import sys
from pathlib import Path
from types import ModuleType

from ....system.observe import frames


def load(adapter: str, root: str, search_path: list[str]) -> type:
    source, _, name = adapter.rpartition(":")
    os.chdir(root)
    sys.path[:] = dict.fromkeys([root, *search_path, *sys.path, os.path.join(root, "src")])
    module = _import_file(Path(root, source)) if source.endswith(".py") else importlib.import_module(source)
    found: type = operator.attrgetter(name)(module)
    package = sys.modules[module.__name__.partition(".")[0]]
    frames.count_as_application(getattr(package, "__path__", None) or [str(package.__file__)])
    return found


def _import_file(file: Path) -> ModuleType:
    """Import a file as pytest would: within its package if it has one, with its neighbours importable."""
    if not file.is_file():
        raise FileNotFoundError(f"there is no file {file}")
    base, parts = file.parent, [file.stem]
    while (base / "__init__.py").is_file() and base.name.isidentifier():
        base, parts = base.parent, [base.name, *parts]
    sys.path.insert(0, str(base))
    if len(parts) > 1:
        return importlib.import_module(".".join(parts))
    name = file.stem if file.stem not in sys.modules else f"_adapter_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
