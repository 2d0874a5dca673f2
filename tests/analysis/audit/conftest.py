import pytest

from support.blocks import write_blocks


@pytest.fixture
def blocks(tmp_path, monkeypatch):
    """Makes the benchmark ``blocks``."""

    def make(**shape):
        monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(write_blocks(tmp_path / "blocks", **shape)))
        return "blocks"

    return make
