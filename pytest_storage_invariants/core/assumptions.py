"""What a team may state about its deployment, so that checks for other deployments do not fit."""

from __future__ import annotations

from typing import Literal

Assumption = Literal["one_process"]

ASSUMPTIONS: dict[Assumption, str] = {"one_process": "no other process opens the database"}
"""What each assumption says."""
