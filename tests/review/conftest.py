import shutil

import pytest

from .origin import create


@pytest.fixture(scope="session")
def first_origin(tmp_path_factory):
    return create(tmp_path_factory.mktemp("origin"))


@pytest.fixture
def origin(first_origin, tmp_path):
    return shutil.copytree(first_origin, tmp_path / "origin", ignore=shutil.ignore_patterns("__pycache__"))
