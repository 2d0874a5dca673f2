import numpy as np
import pytest

from spatial_evals import SpatialEvalsError
from spatial_evals.tasks.grounding.box_layouts import read_box_archive

BOX = np.array([[0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize("box", [BOX, np.float32(BOX), BOX.astype(">f8"), np.asfortranarray(np.float16(BOX))])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_reads_what_numpy_saves(box, save, tmp_path):
    save(tmp_path / "boxes.npz", scene0001_00_12=box, other_0=box)
    found = read_box_archive(tmp_path / "boxes.npz", {"scene0001_00"})
    assert found == {"scene0001_00": {12: ((0, 1, 2), (3, 4, 5))}}


@pytest.mark.parametrize("box", [BOX.astype(object), BOX.T, BOX[::-1], BOX * np.nan, np.zeros((1000, 1000))])
def test_refuses_pickles_and_what_is_no_box(box, tmp_path):
    np.savez_compressed(tmp_path / "boxes.npz", room_3=box)
    with pytest.raises(SpatialEvalsError, match="key room_3"):
        read_box_archive(tmp_path / "boxes.npz", {"room"})


def test_refuses_a_truncated_archive(tmp_path):
    np.savez(path := tmp_path / "boxes.npz", room_3=BOX)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(SpatialEvalsError, match="not a readable NPZ"):
        read_box_archive(path, {"room"})
