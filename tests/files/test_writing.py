import json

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
