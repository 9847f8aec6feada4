"""Programs that pip does not install."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test is skipped, or fails where REQUIRE_TOOLS says that it must be there."""
    if path := shutil.which(name):
        return path
    if os.environ.get("REQUIRE_TOOLS"):
        pytest.fail(f"{name} is not on PATH, and REQUIRE_TOOLS is set")
    pytest.skip(f"{name} is not on PATH")
