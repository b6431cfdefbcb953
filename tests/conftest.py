"""Fixtures for the tests that drive the command. FERRY_BUILD names the build folder."""

import os
from pathlib import Path

import pytest
from support.command import SOURCE, Ferry


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("FERRY_BUILD", SOURCE / "build")).resolve()


@pytest.fixture
def ferry(build, tmp_path):
    """The command, working in the test's folder, with an empty cache."""
    return Ferry(build, folder=tmp_path, cache=tmp_path / "cache")


@pytest.fixture
def warm_ferry(build, tmp_path, tmp_path_factory):
    """The same with a cache that tests share, so that a named model is quantised once."""
    return Ferry(build, folder=tmp_path, cache=tmp_path_factory.getbasetemp() / "cache")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FERRY_TEST_DATA", SOURCE.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the test data set: set FERRY_TEST_DATA")
    return folder.resolve()
