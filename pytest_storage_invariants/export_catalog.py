"""`python -m pytest_storage_invariants.export_catalog` prints the file that ships as built_ins.json."""

import json

from .harness.catalog import CATALOG
from .harness.suite.checks import SOURCE_CHECKS


def exported() -> str:
    checks = {
        check.id: {
            "claim": check.claim,
            "class": check.class_,
            "fits_source": check.id in SOURCE_CHECKS,
            "settings": [
                {"name": s.name, "kind": s.kind, "meaning": s.meaning, "minimum": s.minimum}
                for s in check.settings
            ],
        }
        for check in CATALOG.values()
    }
    return json.dumps(checks, indent=2)


if __name__ == "__main__":
    print(exported())
