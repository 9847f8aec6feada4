"""Why cells were not covered in a run, read back from its JSON report."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import BadInput
from ..registry.model import CellKey, Claim
from ..text.files import shown

Causes = Mapping[Claim, Sequence[str]]


def read_causes(path: Path) -> Causes:
    try:
        return {
            Claim(CellKey(cell["invariant"], cell["subject"]), name): list(map(str, level["reasons"]))
            for cell in json.loads(path.read_bytes())["cells"]
            for name, level in cell["levels"].items()
        }
    except OSError as error:
        raise BadInput(f"{shown(path)}: cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise BadInput(
            f"{shown(path)}: this is not a JSON run report. Write one with --invariants-report=run.json."
        ) from None
