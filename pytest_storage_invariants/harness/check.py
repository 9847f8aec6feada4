"""What a built-in check declares about itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Setting:
    """A key under `with:`. A count is a whole number, a duration is in seconds, and a size is in bytes."""

    name: str
    kind: Literal["count", "duration", "size"]
    default: float
    meaning: str
    minimum: float = 0


@dataclass(frozen=True)
class Check:
    id: str
    claim: str
    class_: Literal["safety", "liveness"]
    settings: tuple[Setting, ...] = ()
