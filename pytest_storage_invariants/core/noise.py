"""The one notion of noise: whatever differs between undisturbed runs is not compared."""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Sequence

Rows = Sequence[tuple[str, ...]]


def is_like(rows: Rows, references: Sequence[Rows], alternatives: Sequence[Rows] = ()) -> bool:
    """Return whether a table's rows are those of the references, apart from noise.

    Rows that every reference has must be there. Of the other rows, only the columns on which the references
    agree are compared. The rows may be like an alternative instead, which makes no more columns into noise.
    """
    common = functools.reduce(operator.and_, map(Counter, references))
    others = [list((Counter(reference) - common).elements()) for reference in references]
    columns = [list(map(Counter, zip(*other, strict=True))) for other in others]
    varying = {
        index
        for index, values in enumerate(zip(*columns, strict=False))
        if values.count(values[0]) < len(values)
    }

    def blurred(some: Iterable[tuple[str, ...]]) -> Counter[tuple[object, ...]]:
        """Of a varying column, keep only whether it is NULL."""
        return Counter(
            tuple(value in ("None", "NULL") if index in varying else value for index, value in enumerate(row))
            for row in some
        )

    def is_as(model: Counter[tuple[str, ...]]) -> bool:
        found, owed = Counter(rows), common & model
        return owed <= found and blurred((found - owed).elements()) == blurred((model - owed).elements())

    return any(is_as(Counter(model)) for model in (references[0], *alternatives))
