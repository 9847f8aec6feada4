"""`python -m pytest_storage_invariants` is the `storage-invariants` command."""

import sys

from .cli import main

sys.exit(main())
