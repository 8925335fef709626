import pytest

from tests.support.sample_files import write_cup, write_series


@pytest.fixture(scope="session")
def cup(tmp_path_factory):
    return write_cup(tmp_path_factory.mktemp("logs") / "cup.db")


@pytest.fixture(scope="session")
def series(tmp_path_factory):
    return write_series(tmp_path_factory.mktemp("logs") / "series.db")
