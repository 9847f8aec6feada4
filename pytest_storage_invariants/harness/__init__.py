"""Drives an application's real code beside a rival, and judges what happened. Knows nothing of the ledger."""
