"""What the ledger needs to know of the built-in checks, without importing the harness.

`make generated` derives built_ins.json from the harness's catalog, by running `export_catalog`.
"""

from __future__ import annotations

import json
from pathlib import Path

from .ledger.registry.model import BuiltIn, BuiltInSetting

_FOR_SOURCES_IN_VERSION_1 = {
    "write.errors_surface",
    "write.is_atomic",
    "failure.leaves_nothing_behind",
    "writer.waits_for_writer",
    "writer.survives_readers",
    "checkpoint.never_silently_noops",
    "checkpoint.refusal_is_not_fatal",
}

BUILT_INS = {
    check_id: BuiltIn(
        check["claim"],
        check["class"],
        tuple(BuiltInSetting(**s) for s in check["settings"]),
        check["fits_source"],
        source_version=1 if check_id in _FOR_SOURCES_IN_VERSION_1 else 2,
        fits_adapter=check["fits_adapter"],
    )
    for check_id, check in json.loads(Path(__file__).with_name("built_ins.json").read_bytes()).items()
}
