from tests.adapter.conftest import scratch, verdict_of

__all__ = ["scratch", "verdict_of"]
