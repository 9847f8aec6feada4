"""`python -m pytest_storage_invariants.schema` prints the registry's JSON Schema."""

import json

from .built_ins import BUILT_INS
from .ledger.registry.schema import registry_schema

if __name__ == "__main__":
    print(json.dumps(registry_schema(BUILT_INS), indent=2))
