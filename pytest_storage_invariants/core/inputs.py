"""What a run depended on. Its result can be reused for as long as none of these has changed."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple


class Input(NamedTuple):
    kind: Literal["code", "file", "folder", "variable", "module", "unknown"]
    """`code` ran. A `file` was read or looked for, a `folder` was listed, and a `module` was looked for."""
    name: str
    """A module's is its path with no suffix."""
    line: int = 0
    """Of code: the first line of its function."""


Inputs = frozenset[Input]
EVERY_VARIABLE = Input("variable", "*")
"""The run went through the whole environment."""
UNKNOWN: Inputs = frozenset([Input("unknown", "")])
OF_ONE_JOB = re.compile(
    r"(?:GITHUB|RUNNER|ACTIONS|CI|PYTEST_XDIST)_"
    r"|(?:_|OLDPWD|SHLVL|INVOCATION_ID|JOURNAL_STREAM|PYTEST_CURRENT_TEST|PYTEST_VERSION)$"
)
"""Variables that differ in every run of a CI job. They count only where code asks for them by name."""
