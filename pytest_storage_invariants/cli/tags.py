"""Reads a project's tags, and the schema's text at each of them. Nothing here writes to the repository."""

from __future__ import annotations

import io
import os
from pathlib import Path

from ..engine.upgrades.schema_text import may_define_schema, schema_text
from .commit_tree import NO_FETCH, GitFailed, git


class Tags:
    def __init__(self, root: Path, may_fetch: bool) -> None:
        self._variables = {} if may_fetch else NO_FETCH
        self._root = root
        self._texts: dict[str, str] = {}
        """By git's name for the content."""

    def newest_first(self, after: str = "") -> list[str]:
        """Return a tag for each tagged ancestor of HEAD, without the commit `after` and its ancestors."""
        listing = self._git(
            *("log", "--topo-order", "--simplify-by-decoration", "--no-show-signature", "--format=%D"),
            *("--decorate=short", "--decorate-refs=refs/tags/", f"{after}..HEAD" if after else "HEAD", "--"),
        )
        names = (name for line in listing.splitlines() for name in line.split(", ")[:1])
        return [name.removeprefix("tag: ") for name in names if name.startswith("tag: ")]

    def schema_today(self) -> frozenset[str]:
        listing = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = filter(may_define_schema, listing.split("\0"))
        files = {path: self._root / path for path in paths if not os.path.islink(self._root / path)}
        return schema_text(
            {path: _text(file.read_bytes()) for path, file in files.items() if os.access(file, os.R_OK)}
        )

    def schema_at(self, ref: str) -> frozenset[str]:
        listing = self._git("ls-tree", "-r", "-z", "--end-of-options", ref)
        entries = (line.partition("\t") for line in listing.split("\0"))
        objects = {
            path: description.split()[2]
            for description, _, path in entries
            if description.startswith("100") and may_define_schema(path)
        }
        self._read(sorted(set(objects.values()) - self._texts.keys()), ref)
        return schema_text({path: self._texts[name] for path, name in objects.items()})

    def _read(self, objects: list[str], ref: str) -> None:
        failure = f"git cannot read the files of {ref}."
        asked = "".join(f"{name}\n" for name in objects).encode()
        answers = io.BytesIO(
            git(self._root, "cat-file", "--batch", failure=failure, variables=self._variables, stdin=asked)
        )
        for name in objects:
            if not (size := answers.readline().split()[-1]).isdigit():
                raise GitFailed(failure)
            self._texts[name] = _text(answers.read(int(size) + 1)[:-1])

    def _git(self, *arguments: str) -> str:
        return os.fsdecode(
            git(self._root, *arguments, failure="the tags cannot be read.", variables=self._variables)
        )


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
