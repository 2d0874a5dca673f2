import pytest

from support.hub import Hub


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def hub(monkeypatch):
    with Hub() as server:
        monkeypatch.delenv("SPATIAL_EVALS_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "hf_invented")
        yield server
