"""`python -m pytest_storage_invariants.export_catalog` prints the file that ships as built_ins.json."""

import json

from .adapter.run.catalog import CATALOG
from .engine.checks import EVERY_CHECK, SOURCE_CHECKS


def exported() -> str:
    checks = {
        check.id: {
            "claim": check.claim,
            "class": check.class_,
            "fits_source": check.id in SOURCE_CHECKS,
            "fits_adapter": check.id in CATALOG,
            "settings": [
                {"name": s.name, "kind": s.kind, "meaning": s.meaning, "minimum": s.minimum}
                for s in check.settings
            ],
        }
        for check in EVERY_CHECK.values()
    }
    return json.dumps(checks, indent=2)


if __name__ == "__main__":
    print(exported())
