"""Which test files belong to the suite, so that a run can tell whether it left any out."""

from __future__ import annotations

import argparse
import glob
import os
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

import pytest

from ..ledger.registry.model import Registry


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def is_within(path: Path, places: Collection[Path]) -> bool:
    return path in places or any(parent in places for parent in path.parents)


class SuiteFiles:
    """The suite is what a bare `pytest` would collect: the project's configuration may exclude files from
    it, and neither the command line nor a plugin that selects tests may. Paths that go in and out have their
    links resolved."""

    def __init__(self, config: pytest.Config, registry: Registry) -> None:
        self._config = config
        self._registry = registry
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--ignore", action="append", default=[])
        parser.add_argument("--ignore-glob", action="append", default=[])
        self._configured_ignores: dict[str, list[str]] = vars(
            parser.parse_known_args(config.getini("addopts"))[0]
        )
        self.arguments = {real(config.invocation_params.dir / argument) for argument in config.args}
        self.ignored_by_plugins: list[Path] = []

    def note_ignored(self, path: Path) -> None:
        """Take note of a path that pytest was told not to collect."""
        if (path.is_dir() or self._is_test_file(path)) and not self._is_ignored(path):
            self.ignored_by_plugins += map(real, self.under(path))

    @property
    def ignored_on_command_line(self) -> list[str]:
        return [
            value
            for option, configured in self._configured_ignores.items()
            for value in self._config.getoption(option) or ()
            if value not in configured
        ]

    def left_out(self, visited: Collection[Path]) -> list[Path]:
        """The suite's files that lie neither among the visited paths nor under one."""
        settled = {*visited} if self.ignored_on_command_line else {*visited, *self.arguments}
        with pytest.MonkeyPatch.context() as patch:
            for option, configured in self._configured_ignores.items():
                patch.setattr(self._config.option, option, configured)
            roots = [root for root in self._roots() if not is_within(real(root), settled)]
            unvisited = {real(file) for root in roots for file in self.under(root, settled)}
        return sorted(unvisited.union(self.ignored_by_plugins).difference(visited))

    def _roots(self) -> list[Path]:
        config = self._config
        patterns = [
            os.path.join(glob.escape(str(config.rootpath)), path) for path in config.getini("testpaths")
        ]
        if found := [Path(path) for pattern in patterns for path in glob.glob(pattern, recursive=True)]:
            return found
        # Without a configuration file, the registry is the better sign of where the project begins.
        if config.inipath is None and is_within(config.invocation_params.dir, [self._registry.folder]):
            return [self._registry.folder]
        return [config.rootpath]

    def under(self, root: Path, settled: Collection[Path] = ()) -> Iterator[Path]:
        if not root.is_dir():
            yield root
            return
        seen = {*settled}
        for folder, subfolders, names in os.walk(root, followlinks=True):
            seen.add(real(folder))
            subfolders[:] = [name for name in sorted(subfolders) if self._is_new(Path(folder, name), seen)]
            paths = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
            yield from (path for path in paths if self._is_test_file(path) and self._is_new(path, seen))

    def _is_new(self, path: Path, seen: Collection[Path]) -> bool:
        return real(path) not in seen and not self._is_ignored(path)

    def _is_test_file(self, path: Path) -> bool:
        return path.suffix == ".py" and any(
            fnmatch(path.as_posix(), f"*/{pattern}") if "/" in pattern else fnmatch(path.name, pattern)
            for pattern in self._config.getini("python_files")
        )

    def _is_ignored(self, path: Path) -> bool:
        manager = self._config.pluginmanager
        others = [
            hook.plugin
            for hook in manager.hook.pytest_ignore_collect.get_hookimpls()
            if not self._is_configuration(hook.plugin_name, hook.plugin)
        ]
        ignores = manager.subset_hook_caller("pytest_ignore_collect", remove_plugins=others)
        arguments = {"collection_path": path, "config": self._config}
        if ignores.spec and "path" in ignores.spec.argnames:
            # Older versions of pytest also pass the path in this form, and a conftest may ask for it.
            arguments["path"] = import_module("py").path.local(path)
        if ignores(**arguments):
            return True
        # pytest consults a conftest's lists only for folders that it has entered.
        for name, plugin in self._config.pluginmanager.list_name_plugin():
            if name.endswith("conftest.py"):
                folder = Path(name).parent
                if any(path == folder / entry for entry in getattr(plugin, "collect_ignore", ())):
                    return True
                if any(
                    fnmatch(str(path), str(folder / entry))
                    for entry in getattr(plugin, "collect_ignore_glob", ())
                ):
                    return True
        return False

    def _is_configuration(self, name: str, plugin: object) -> bool:
        """pytest itself, a conftest, or a module that a conftest lists in `pytest_plugins`."""
        if name.endswith("conftest.py") or getattr(plugin, "__name__", "").startswith("_pytest."):
            return True
        plugins = self._config.pluginmanager.list_name_plugin()
        return any(
            name in getattr(each, "pytest_plugins", ())
            for path, each in plugins
            if path.endswith("conftest.py")
        )
