"""The flags of the watched run's `wait` and `open` statements."""

SLEEP, NETWORK, PROCESS = "sleep", "network", "process"
UNKNOWN = "unknown"
"""A test's stand-in was called, and what it stands for is not known."""
STAND_IN = "stand-in"
"""The wait itself did not happen, as the test had replaced the code that waits."""
IMPLICIT = "implicit"
"""The driver began the transaction, as the connection's settings told it to."""

AS_A_FILE, BY_SECOND_BUILD = "as a file", "by a second build"
