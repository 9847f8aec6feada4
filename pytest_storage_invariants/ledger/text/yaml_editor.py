"""Editing a YAML document by splicing its text, so that its comments and layout stay as they are."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import yaml

_ALIAS = "alias"
_NULL = "tag:yaml.org,2002:null"
_INDENT = 2
_LONGEST_FLOW = 60
"""A list that is longer than this between brackets gets a line for each item."""


class _Composer(yaml.SafeLoader):
    """Keeps an alias as a node of its own, so that an edit lands on the alias and not on its anchor."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event = self.get_event()  # type: ignore[no-untyped-call]
        return yaml.ScalarNode(_ALIAS, event.anchor, event.start_mark, event.end_mark)


class Place(NamedTuple):
    """A value, with the key that it stands under."""

    key: Any
    node: Any
    in_block: bool
    """Whether that key has a line of its own, and is not between braces."""

    def child(self, name: str) -> Place | None:
        pairs = self.node.value if isinstance(self.node, yaml.MappingNode) else ()
        return next((Place(k, v, not self.node.flow_style) for k, v in pairs if k.value == name), None)

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and self.node.tag not in (_ALIAS, _NULL)

    @property
    def is_alias(self) -> bool:
        return bool(self.node.tag == _ALIAS)


class Editor:
    """Collects edits to a document that is a mapping. Make at most one to each value.

    An edit to an anchored value also changes its aliases, so the caller must check what the result means.
    """

    def __init__(self, text: str) -> None:
        self._text = text if text.endswith("\n") else f"{text}\n"
        self.root = Place(None, yaml.compose(self._text, Loader=_Composer), in_block=True)
        self._splices: list[tuple[int, int, int, str]] = []

    def add_keys(self, place: Place, entries: Mapping[str, object], comments: Mapping[str, str]) -> None:
        """Add to the end of a mapping, which may be null or an alias. Between braces, no comment is added."""
        node = place.node
        start, end = node.start_mark.index, node.end_mark.index
        is_mapping = isinstance(node, yaml.MappingNode)
        if is_mapping and not node.flow_style:
            self._add_lines(node, node.value[0][0].start_mark.column, _block(entries, comments))
        elif is_mapping and node.value:
            self._insert(_end(node.value[-1][1]), f", {_flow(entries)[1:-1]}")
        elif place.is_alias:
            self._replace(start, end, f"{{<<: *{node.value}, {_flow(entries)[1:]}")
        elif place.in_block and "#" not in self._text[start:end]:
            self._replace(len(self._text[:start].rstrip(" ")), end, "")
            self._add_lines(node, place.key.start_mark.column + _INDENT, _block(entries, comments))
        else:
            self._replace(start, end, f"{' ' * (start == end)}{_flow(entries)}")

    def add_item(self, place: Place, item: str) -> None:
        """Add to the end of a list. A single value becomes a list of two."""
        node, written = place.node, _flow([item])[1:-1]
        if not isinstance(node, yaml.SequenceNode):
            self.set_list(place, [node.value, item])
        elif node.flow_style:
            self._insert(_end(node.value[-1]), f", {written}")
        else:
            dash = self._text.rindex("-", 0, node.value[-1].start_mark.index)
            self._add_lines(node, dash - self._text.rfind("\n", 0, dash) - 1, f"- {written}\n")

    def set_list(self, place: Place, items: Sequence[str]) -> None:
        self._replace(place.node.start_mark.index, place.node.end_mark.index, _flow(items))

    def set_text(self, node: Any, text: str) -> None:
        self._replace(node.start_mark.index, node.end_mark.index, _flow([text])[1:-1])

    def set_items(self, place: Place, item: Any, values: Sequence[object]) -> None:
        """Put several values in place of one item of a list. A single value becomes a list."""
        start, written = item.start_mark.index, [_flow([value])[1:-1] for value in values]
        if item is place.node:
            text = _flow(values)
        elif place.node.flow_style:
            text = ", ".join(written)
        else:
            text = f"\n{self._text[self._line_start(start) : start]}".join(written)
        self._replace(start, len(self._text[: _end(item)].rstrip()), text)

    def remove(self, place: Place, first: Any, last: Any) -> None:
        """Remove a list's item, or a mapping's key and value. A comment on a line of its own stays."""
        text, start, end = self._text, first.start_mark.index, _end(last)
        line_start, line_end = self._line_start(start), text.index("\n", end - 1) + 1
        has_own_lines = re.fullmatch(r" *\0 *,? *(#.*)?\n", f"{text[line_start:start]}\0{text[end:line_end]}")
        if has_own_lines or not place.node.flow_style:
            comments = re.findall(r"(?m)^ *#.*\n", text[line_start:line_end])
            self._replace(line_start, line_end, "".join(comments))
        elif comma := re.match(r" *, *", text[end:]):
            self._replace(start, end + comma.end(), "")
        else:
            self._replace(len(re.sub(r", *\Z", "", text[:start])), end, "")

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def result(self) -> str:
        parts, done = [], 0
        for start, _, end, text in sorted(self._splices):
            parts += [self._text[done:start], text]
            done = end
        return "".join([*parts, self._text[done:]])

    def _add_lines(self, after: Any, column: int, lines: str) -> None:
        position = self._text.index("\n", max(_end(after) - 1, 0)) + 1
        # A comment that is indented further than the new lines belongs to what comes before them.
        deeper = re.compile(rf"(?: {{{column + 1},}}#.*\n)*").match(self._text, position)
        position = deeper.end() if deeper else position
        text = "".join(f"{' ' * column}{line}\n" for line in lines.split("\n")[:-1])
        # Where several values end on one line, the lines for the innermost come first.
        self._splices.append((position, -column, position, text))

    def _insert(self, position: int, text: str) -> None:
        self._replace(position, position, text)

    def _replace(self, start: int, end: int, text: str) -> None:
        # At one position, too, the edit that was made first comes first.
        self._splices.append((start, len(self._splices), end, text))


def _end(node: Any) -> int:
    """Where a value's own text ends. PyYAML puts the end of a block after the comments that follow it."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])


def _flow(value: object) -> str:
    return _dump(value, flow=True).strip()


def _block(entries: Mapping[str, object], comments: Mapping[str, str]) -> str:
    text = ""
    for key, value in entries.items():
        if key in comments:
            text += f"# {comments[key]}\n"
        if isinstance(value, Mapping) and value:
            inner = _block(value, {}).split("\n")[:-1]
            text += f"{_flow([key])[1:-1]}:\n" + "".join(f"{' ' * _INDENT}{line}\n" for line in inner)
        elif isinstance(value, str | bool):
            text += _dump({key: value}, flow=False)
        elif isinstance(value, list) and len(_flow(value)) > _LONGEST_FLOW:
            items = "".join(f"{' ' * _INDENT}- {_flow([item])[1:-1]}\n" for item in value)
            text += f"{_flow([key])[1:-1]}:\n{items}"
        else:
            text += f"{_flow([key])[1:-1]}: {_flow(value)}\n"
    return text


def _dump(value: object, *, flow: bool) -> str:
    return yaml.safe_dump(
        value, default_flow_style=flow, width=float("inf"), allow_unicode=True, sort_keys=False
    )
