import json
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.files.writing import atomic, to_json, write_text


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(SpatialEvalsError, match="Cannot write"):
        write_text(tmp_path, "text")


def test_json_is_strict():
    text = to_json({"undefined": float("nan"), "array": np.arange(2), "odd": "\ud800"})
    assert json.loads(text.encode("ascii")) == {"undefined": None, "array": [0, 1], "odd": "\ud800"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device_is_named():
    with pytest.raises(SpatialEvalsError, match="/dev/full: No space left"):
        write_text(Path("/dev/full"), "text")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("export rooms --limit 1 --context points -o out.jsonl", ".npy"),
        ("export rooms --limit 1 --context bev --size 256 -o out.jsonl", "SPATIAL_EVALS_CACHE"),
        ("show rooms", "the output"),
    ],
)
def test_a_write_that_finds_no_room_ends_the_command_with_a_message(tmp_path, monkeypatch, command, named):
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with (tmp_path / "stdout").open("wb") as stdout:
        done = subprocess.run(
            [sys.executable, "-m", "spatial_evals", *command.split()],
            cwd=tmp_path,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert done.returncode == 2 and done.stderr.count("\n") == 1, done.stderr
    assert named in done.stderr and "File too large" in done.stderr
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["stdout"]
