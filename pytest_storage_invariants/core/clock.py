"""The clock that the harness reads, which a test that freezes time does not stop.

A test may replace `time.monotonic`, and freezegun also replaces each module's own reference to it. Neither
looks inside a `partial`.
"""

import functools
import time

monotonic = functools.partial(time.monotonic)
since_epoch = functools.partial(time.time)
