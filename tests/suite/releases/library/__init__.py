"""Several stores in one project. RELEASE is `first`, or `sound` or `careless` for two forms of the next."""

import os

RELEASE = os.environ["RELEASE"]
IS_FIRST, IS_CARELESS = RELEASE == "first", RELEASE == "careless"
