"""What the ledger needs to know of the built-in checks."""

from __future__ import annotations

from .checks.catalog import CHECKS, SOURCE_CHECKS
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
        check.claim,
        check.class_,
        tuple(BuiltInSetting(s.name, s.kind, s.meaning, s.minimum) for s in check.settings),
        check_id in SOURCE_CHECKS,
        source_version=1 if check_id in _FOR_SOURCES_IN_VERSION_1 else 2,
        fits_adapter=check.fits_adapter,
    )
    for check_id, check in CHECKS.items()
}
