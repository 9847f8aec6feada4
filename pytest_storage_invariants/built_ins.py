"""The joint between the two halves: the harness's catalog, as the plain data that the ledger takes."""

from __future__ import annotations

from .harness.catalog import CATALOG
from .ledger.registry import BuiltIn, BuiltInSetting

BUILT_INS = {
    check.id: BuiltIn(
        check.claim,
        check.class_,
        tuple(BuiltInSetting(s.name, s.kind, s.meaning, s.minimum) for s in check.settings),
    )
    for check in CATALOG.values()
}
