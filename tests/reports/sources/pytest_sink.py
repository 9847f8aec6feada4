from pathlib import Path

import pytest


def test_Passes(record_property):
    record_property("invariant", "property@kafka")
    print("COVERS printed@kafka")


def test_Fails():
    pytest.fail("two rows were lost")


def test_Skips():
    pytest.skip("no broker")


@pytest.mark.xfail(reason="known")
def test_IsExpectedToFail():
    pytest.fail("two rows were lost")


@pytest.mark.flaky(reruns=1)
def test_Retries():
    seen = Path("seen").exists()
    Path("seen").touch()
    assert seen
