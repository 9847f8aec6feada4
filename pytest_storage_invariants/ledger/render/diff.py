"""A branch's changes to the cells, as Markdown for its reviewer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..changes import KINDS, Change
from .escaping import markdown, markdown_table


def render_diff(changes: Sequence[Change], ref: str, *, accepted: bool) -> str:
    blocks = [f"## Storage invariants: changes since {markdown(ref)}"]
    cells = Counter(kind for kind, _ in {(change.kind, change.cell) for change in changes})
    totals = ", ".join(f"{cells[kind]} {kind}" for kind in KINDS if cells[kind])
    blocks.append(f"Cells: {totals}." if changes else "No cell changed.")
    for kind in KINDS:
        rows = [[*(f"`{name}`" for name in c.cell), markdown(c.what)] for c in changes if c.kind == kind]
        if rows:
            blocks += [f"### {kind.capitalize()}", markdown_table(["Invariant", "Subject", "Change"], rows)]
    if any(change.needs_accepting for change in changes):
        blocks.append("This is accepted." if accepted else "If this is meant, run `diff` with `--accept`.")
    return "\n\n".join(blocks) + "\n"
