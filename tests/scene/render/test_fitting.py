import base64

import numpy as np
import pytest
from PIL import Image

from spatial_evals import Evaluation
from spatial_evals.records import Asset
from spatial_evals.scene.render.fitting import fitted
from support import scans


def noise(path, width, height):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(pixels).save(path, compress_level=0)
    return Asset(path.name, lambda: path)


def assert_within_anthropics_limits(pictures):
    sizes = [len(base64.b64encode(picture.path().read_bytes())) for picture in pictures]
    assert max(sizes) <= 5_000_000 and sum(sizes) <= 32_000_000
    for picture in pictures:
        with Image.open(picture.path()) as image:
            assert max(image.size) <= (2000 if len(pictures) > 20 else 8000)
            assert Image.registered_extensions()[picture.path().suffix] == image.format


def test_a_picture_that_fits_is_sent_as_it_is(tmp_path):
    picture = noise(tmp_path / "small.png", 64, 48)
    assert fitted([picture])[0].path() == picture.path()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "count"), [((2000, 1500), 1), ((9000, 90), 1), ((2100, 100), 21), ((640, 480), 100)]
)
def test_noise_fits_and_keeps_its_shape(tmp_path, size, count):
    pictures = fitted([noise(tmp_path / "noise.png", *size)] * count)
    assert_within_anthropics_limits(pictures)
    with Image.open(pictures[0].path()) as image:
        assert image.height == pytest.approx(image.width * size[1] / size[0], abs=1)


@pytest.mark.slow
def test_a_users_own_picture_fits_and_is_signed(tmp_path):
    scans.write_scanqa(tmp_path, scans.SCENE_IDS[:1])
    noise(tmp_path / "scene9000_00_bird.png", 1500, 1000)
    evaluation = Evaluation("scanqa", context="bev", data_dir=tmp_path, pictures=tmp_path)
    assert_within_anthropics_limits(evaluation.prompt(evaluation.items[0]).images)
    assert "|fit:v1|" in evaluation.signature
    assert "fit:" not in Evaluation("rooms", context="bev").signature
