import pytest

from support.predictions import use_small_data


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    return use_small_data(tmp_path, monkeypatch)
