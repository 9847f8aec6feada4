"""The ledger: registry and evidence in; matrix, gate and rendered files out.

It knows nothing of pytest, engines or processes. `gate.settlement.settle` is the path through it.
"""
