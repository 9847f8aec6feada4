from tests.harness.conftest import scratch, verdict_of

__all__ = ["scratch", "verdict_of"]
