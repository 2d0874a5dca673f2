import gc
import importlib.metadata
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from spatial_evals.cli.main import cli
from support.judges import judge_server  # noqa: F401
from support.servers import ChatServer, FileServer

# Or the hub's client would ask the real hub about its caller. It reads this when first imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Inspect would read every installed package's list of files for each task that it runs.
importlib.metadata.packages_distributions = cache(importlib.metadata.packages_distributions)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

REFERENCE_DATA = Path(
    os.environ.get("SPATIAL_EVALS_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data"
)


def pytest_collection_finish():
    """Searching the hosts' and torch's objects for garbage took a sixth of the tests' time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test sees the user's data or cache, or downloads a data set."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SPATIAL_EVALS_")]:
            patch.delenv(name)
        patch.setenv("SPATIAL_EVALS_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SPATIAL_EVALS_OFFLINE", "1")
        patch.setenv("INSPECT_LOG_DIR", str(tmp_path_factory.mktemp("logs")))
        patch.setenv("INSPECT_DISPLAY", "none")
        yield


@pytest.fixture(scope="session")
def reference_data():
    """Real annotations, model outputs and upstream scores, which may not be redistributed."""
    if not (REFERENCE_DATA / "golden").is_dir():
        reason = "needs the reference data; set SPATIAL_EVALS_TEST_DATA"
        pytest.fail(reason) if os.environ.get("REQUIRE_REFERENCE_DATA") else pytest.skip(reason)
    return REFERENCE_DATA


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def run():
    """Runs `spatial-evals` in this process."""

    def invoke(*arguments):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return invoke


@pytest.fixture
def chat_server():
    with ChatServer() as server:
        yield server


@pytest.fixture
def no_pauses(monkeypatch):
    """Between the retries of a call, in either host."""
    from inspect_ai.model import ModelAPI
    from tenacity import wait_none

    monkeypatch.setattr("spatial_evals.failures.FIRST_PAUSE", 0)
    monkeypatch.setattr(ModelAPI, "retry_wait", lambda self: wait_none())


@pytest.fixture
def mirror(monkeypatch):
    """A loopback server that stands in for every download host."""
    with FileServer() as server:
        monkeypatch.delenv("SPATIAL_EVALS_OFFLINE")
        monkeypatch.delenv("HF_ENDPOINT", raising=False)
        monkeypatch.setenv("SPATIAL_EVALS_MIRROR", server.url)
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The waits between a download's requests, in seconds, which are skipped."""
    monkeypatch.setattr("spatial_evals.data.retrying.sleep", (seconds := []).append)
    return seconds
