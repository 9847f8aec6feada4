"""What the ledger needs to know of the built-in checks, without importing the harness.

`make generated` derives built_ins.json from the harness's catalog, by running `export_catalog`.
"""

from __future__ import annotations

import json
from pathlib import Path

from .ledger.registry.model import BuiltIn, BuiltInSetting

BUILT_INS = {
    check_id: BuiltIn(
        check["claim"],
        check["class"],
        tuple(BuiltInSetting(**s) for s in check["settings"]),
        check["fits_source"],
    )
    for check_id, check in json.loads(Path(__file__).with_name("built_ins.json").read_bytes()).items()
}
