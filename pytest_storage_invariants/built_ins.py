"""The built-in checks, as the ledger is given them."""

from __future__ import annotations

from dataclasses import replace

from .checks.catalog import CHECKS, SOURCE_CHECKS

BUILT_INS = {id: replace(check, fits_source=id in SOURCE_CHECKS) for id, check in CHECKS.items()}
