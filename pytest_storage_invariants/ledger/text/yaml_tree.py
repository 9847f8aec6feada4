"""YAML as a tree of uncoerced text with line numbers.

The tree is built from PyYAML's events, without recursion, so that depth and alias expansion are refused
before they cost anything. `yaml.load` would also keep the last of two equal keys and turn `no` into False.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from ...core.errors import BadInput
from . import limits

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_ISSUE_AS_COMMENT = re.compile(r"[ \t]+#\d")
_HINTS = (
    (re.compile(r"^ *\t"), "YAML does not allow a tab here. Indent with spaces."),
    (re.compile(r"^(<{7}|={7}|>{7})"), "Resolve the merge conflict."),
    (re.compile(r"^```"), "Remove the Markdown fence."),
    (re.compile(r"[\s\[,]#\d"), 'An unquoted # starts a comment. Quote it, as in "#183".'),
    (re.compile(r"[\s\[,]\*"), 'An unquoted * starts an alias. Quote the pattern, as in "*test_flush".'),
    (re.compile(r"\t"), "Replace the tab with spaces."),
    (re.compile(r":\s+[^\s\"'{\[].*:\s"), "Quote text that contains a colon."),
)


@dataclass(slots=True)
class Node:
    """One value. The children of a mapping alternate between keys and values."""

    kind: Literal["text", "null", "list", "mapping"]
    line: int
    text: str = ""
    children: list[Node] | tuple[()] = ()
    cut_at_comment: bool = False
    """The text is unquoted, and what follows it looks like an issue number."""


@dataclass
class _Builder:
    label: str
    lines: list[str]
    documents: list[Node] = field(default_factory=list)
    open: list[tuple[Node, str | None, int, int]] = field(default_factory=list)
    """Unfinished collections, each with its anchor and the two totals at its start."""
    anchors: dict[str, tuple[Node, int, int]] = field(default_factory=dict)
    values: int = 0
    characters: int = 0

    def take(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            self._add(self._scalar(event, line), 1, len(event.value), event.anchor, line)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._begin(event, line)
        elif isinstance(event, yaml.CollectionEndEvent):
            node, anchor, values, characters = self.open.pop()
            if anchor:
                self.anchors[anchor] = (node, self.values - values, self.characters - characters)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._refusal(
                    line, f"*{event.anchor} names no finished anchor. If it is a pattern, put it in quotes."
                )
            self._add(*self.anchors[event.anchor], None, line)

    def _scalar(self, event: Any, line: int) -> Node:
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refusal(line, f"the tag {event.tag!r} means nothing here. Remove it.")
        if event.style or event.tag:
            return Node("text", line, event.value)
        if event.value in _NULLS:
            return Node("null", line, event.value)
        end = event.end_mark
        cut = end.line < len(self.lines) and _ISSUE_AS_COMMENT.match(self.lines[end.line], end.column)
        return Node("text", line, event.value, cut_at_comment=bool(cut))

    def _begin(self, event: Any, line: int) -> None:
        if len(self.open) >= limits.YAML_DEPTH:
            raise self._refusal(line, f"nesting is over the limit of {limits.YAML_DEPTH} levels.")
        node = Node("mapping" if isinstance(event, yaml.MappingStartEvent) else "list", line, children=[])
        start = (self.values, self.characters)
        self._add(node, 1, 0, None, line)
        self.open.append((node, event.anchor, *start))

    def _add(self, node: Node, values: int, characters: int, anchor: str | None, line: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > limits.YAML_VALUES or self.characters > limits.YAML_BYTES:
            raise self._refusal(
                line,
                f"with its aliases expanded, the file is over the limit of {limits.YAML_VALUES:,} values "
                f"or {limits.YAML_BYTES // limits.MIB} MiB of text.",
            )
        if anchor:
            self.anchors[anchor] = (node, values, characters)
        siblings = self.open[-1][0].children if self.open else self.documents
        assert isinstance(siblings, list)
        siblings.append(node)

    def _refusal(self, line: int, message: str) -> BadInput:
        return BadInput(f"{self.label}:{line}: {message}")


def parse(text: str, label: str) -> Node:
    """The file's one document; an empty file gives a null."""
    builder = _Builder(label, text.split("\n"))
    try:
        for event in yaml.parse(text, Loader=_LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, label, builder.lines) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        unprintable = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, unprintable.start() if unprintable else 0) + 1
        raise BadInput(f"{label}:{line}: YAML does not allow a character here. Remove it.") from None
    documents = [document for document in builder.documents if document.kind != "null"]
    if len(documents) > 1:
        raise BadInput(f"{label}:{documents[1].line}: a second YAML document begins. Join the two.")
    return documents[0] if documents else Node("null", 1)


def _syntax_error(error: yaml.MarkedYAMLError, label: str, lines: list[str]) -> BadInput:
    # PyYAML often notices a mistake some lines after the construct that it spoils.
    numbers = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    spoilt = next((n for n, line in enumerate(lines) if ":\u00a0" in line), None)
    if spoilt is not None:
        return BadInput(
            f"{label}:{spoilt + 1}: not valid YAML: a no-break space follows the colon. Use a plain one."
        )
    for pattern, hint in _HINTS:
        for number in numbers:
            if pattern.search(lines[number][:500]):
                return BadInput(f"{label}:{number + 1}: not valid YAML: {error.problem}. {hint}")
    line = numbers[0] + 1 if numbers else 1
    context = f", {error.context} from line {numbers[-1] + 1}" if error.context and numbers else ""
    return BadInput(f"{label}:{line}: not valid YAML: {error.problem}{context}.")
