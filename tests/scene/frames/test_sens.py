import random
import struct
import zlib

import numpy as np
import pytest

from spatial_evals import SpatialEvalsError
from spatial_evals.scene.frames.folders import FrameFolder
from spatial_evals.scene.frames.sens import SensFile
from support.frames import HEIGHT, LOST, WIDTH, camera, film, numbered, sens_bytes

CODECS, COUNT, FIRST_FRAME = 272, 300, 308  # offsets, with a sensor's name of four bytes


@pytest.fixture(scope="module")
def shots():
    return [film(camera(0, 0, heading)) for heading in (0, 90, 180)]


def read_whole(path, content):
    path.write_bytes(content)
    sens = SensFile(path)
    sens.check()
    for position in sens.numbers:
        sens.photo(position, 32)
        sens.pose(position)
        if sens.has_depth:
            sens.depth(position)
    sens.lens()
    return sens


@pytest.mark.slow
@pytest.mark.parametrize(("color_codec", "depth_codec"), [(0, 0), (1, 1), (2, 1)])
def test_each_codec_gives_back_what_was_stored(color_codec, depth_codec, shots, tmp_path):
    sens = read_whole(tmp_path / "a.sens", sens_bytes(shots, color_codec, depth_codec))
    assert np.abs(np.asarray(sens.photo(1, 999), int) - np.asarray(shots[1].color)).mean() < 2
    assert sens.depth(2) == pytest.approx(shots[2].depth / 1000)
    assert sens.pose(1) == pytest.approx(shots[1].pose, abs=1e-6)
    assert sens.lens() == pytest.approx((90 / WIDTH, 90 / HEIGHT, 0.5, 0.5))


def test_lost_tracking_is_no_pose(tmp_path):
    shots = numbered(3)
    shots[0].pose, shots[1].pose = LOST, np.zeros((4, 4))
    sens = read_whole(tmp_path / "a.sens", sens_bytes(shots))
    assert [sens.pose(position) is None for position in range(3)] == [True, True, False]


def test_the_sensor_makers_depth_is_left_unread(shots, tmp_path):
    assert not read_whole(tmp_path / "a.sens", sens_bytes(shots, depth_codec=2)).has_depth


@pytest.mark.parametrize(
    ("offset", "patch", "message"),
    [
        (0, b"<htm", "not a .sens file"),
        (4, struct.pack("<Q", 1 << 62), "impossible length"),
        (CODECS, struct.pack("<i", -1), "unknown colour codec -1"),
        (CODECS + 4, struct.pack("<i", 7), "unknown depth codec 7"),
        (CODECS + 8, struct.pack("<I", 1 << 30), "impossible picture size"),
        (COUNT, struct.pack("<Q", 1 << 63), "impossible length"),
        (COUNT, struct.pack("<Q", 0), "impossible length"),
        (COUNT, struct.pack("<Q", 4), "truncated: it ends within frame 3 of 4"),
        (FIRST_FRAME + 80, struct.pack("<Q", (1 << 64) - 1), "frame 0 an impossible length"),
        (FIRST_FRAME + 96, b"junk", "frame 0 of .* is not a JPEG"),
    ],
)
def test_damage_is_named(offset, patch, message, shots, tmp_path):
    content = bytearray(sens_bytes(shots))
    content[offset : offset + len(patch)] = patch
    with pytest.raises(SpatialEvalsError, match=message) as error:
        read_whole(tmp_path / "a.sens", content)
    assert "a.sens" in str(error.value)


def test_a_cut_anywhere_in_the_frames_is_found_without_decoding(shots, tmp_path):
    content = sens_bytes(shots)
    for length in (0, 11, 100, FIRST_FRAME, FIRST_FRAME + 50, len(content) // 2, len(content) - 9):
        (tmp_path / "a.sens").write_bytes(content[:length])
        with pytest.raises(SpatialEvalsError, match="truncated"):
            SensFile(tmp_path / "a.sens").check()


def test_a_count_that_hides_frames_is_warned_of(shots, tmp_path, caplog):
    content = bytearray(sens_bytes(shots))
    content[COUNT] = 2
    read_whole(tmp_path / "a.sens", content)
    assert "does not end as a .sens file should" in caplog.text


def test_depth_that_unpacks_to_too_much_is_refused(tmp_path):
    (shot,) = numbered(1)
    shot.depth = np.zeros(1 << 22, "<u2")
    assert len(zlib.compress(shot.depth.tobytes())) < 10_000
    with pytest.raises(SpatialEvalsError, match="damaged depth in frame 0"):
        read_whole(tmp_path / "a.sens", sens_bytes([shot]))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_fuzzed_files_are_read_or_refused_and_nothing_else(shots, tmp_path):
    dice, outcomes = random.Random(0), set()
    originals = [sens_bytes(shots[:2], *codecs) for codecs in ((2, 1), (1, 1), (0, 0))]
    for _ in range(400):
        content = bytearray(dice.choice(originals))
        for _ in range(dice.randint(1, 4)):
            # Mostly in the header, the first frame's lengths and its picture's own header.
            at = dice.randrange(dice.choice([80, FIRST_FRAME + 96, FIRST_FRAME + 800, len(content)]))
            patch = dice.choice([dice.randbytes(1), dice.randbytes(8), b"\xff" * 4, b"\0" * 4, b""])
            content[at : at + (len(patch) or dice.randint(1, 99))] = patch
        try:
            read_whole(tmp_path / "a.sens", content[: dice.choice([None] * 9 + [dice.randrange(2000)])])
            outcomes.add("read")
        except SpatialEvalsError as error:
            assert "a.sens" in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_real_frames_are_the_same_from_the_stream_and_from_its_extraction(reference_data):
    sens = SensFile(reference_data / "frames/sens/scene0707_00.assembled.sens")
    folder = FrameFolder.find(reference_data / "frames/sensreader/scene0707_00")
    assert list(sens.numbers) == list(folder.numbers) == [0, 1, 2]
    assert sens.photo(0, 2048).size == (1296, 968)
    assert sens.lens() == pytest.approx(folder.lens())
    assert sens.lens().fx * 1296 == pytest.approx(1165.72, abs=0.01)  # not the scan's text file's 1170.19
    for position in range(3):
        assert sens.photo(position, 200).tobytes() == folder.photo(position, 200).tobytes()
        assert np.array_equal(sens.depth(position), folder.depth(position))
        assert sens.pose(position) == pytest.approx(folder.pose(position), abs=1e-6)
