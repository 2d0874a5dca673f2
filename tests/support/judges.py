"""A loopback judge, reached as a user would reach one: by name, with its address in the environment."""

import json

import pytest

from spatial_evals import failures
from support.servers import ChatServer

JUDGE = "openai-api/referee/stub"


@pytest.fixture
def judge_server(monkeypatch, tmp_path):
    with ChatServer(lambda request: "80") as server:
        monkeypatch.setenv("REFEREE_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("REFEREE_API_KEY", "none")
        monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(failures, "FIRST_PAUSE", 0.0)
        yield server


def case_in(request):
    """The record that a judge's prompt asks about."""
    return json.loads([line for line in request.text.splitlines() if line.startswith("{")][-1])
