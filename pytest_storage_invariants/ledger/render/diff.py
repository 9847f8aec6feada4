"""A branch's changes to the cells, as Markdown for its reviewer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..committed.changes import KINDS, Change
from ..readers.causes import Causes
from ..registry.model import Claim
from ..text.escaping import markdown, markdown_table

_CAUSES_SHOWN = 3


def render_diff(
    changes: Sequence[Change], ref: str, *, accepted: bool, notes: Sequence[str], causes: Causes
) -> str:
    blocks = [f"## Storage invariants: changes since {markdown(ref)}", *map(markdown, notes)]
    cells = Counter(kind for kind, _ in {(change.kind, change.cell) for change in changes})
    totals = ", ".join(f"{cells[kind]} {kind}" for kind in KINDS if cells[kind])
    blocks.append(f"Cells: {totals}." if changes else "No cell changed.")
    for kind in KINDS:
        if members := [change for change in changes if change.kind == kind]:
            blocks += [f"### {kind.capitalize()}", _table(members, causes)]
    if any(change.needs_accepting for change in changes):
        blocks.append("This is accepted." if accepted else "If this is meant, run `diff` with `--accept`.")
    return "\n\n".join(blocks) + "\n"


def _table(changes: Sequence[Change], causes: Causes) -> str:
    columns = {
        "Invariant": [f"`{change.cell.invariant}`" for change in changes],
        "Subject": [f"`{change.cell.subject}`" for change in changes],
        "Change": [markdown(change.what) for change in changes],
        "Cause": [_cause(change, causes) for change in changes],
        "Claim": [markdown(change.claim) for change in changes],
    }
    filled = {title: entries for title, entries in columns.items() if any(entries)}
    return markdown_table(list(filled), zip(*filled.values(), strict=True))


def _cause(change: Change, causes: Causes) -> str:
    reasons = causes.get(Claim(change.cell, change.level), ()) if change.kind != "gained" else ()
    lines = [markdown(line) for line in (change.note, *reasons[:_CAUSES_SHOWN]) if line]
    if len(reasons) > _CAUSES_SHOWN:
        lines.append(f"and {len(reasons) - _CAUSES_SHOWN} more")
    return "<br>".join(lines)
