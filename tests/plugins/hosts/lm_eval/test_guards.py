"""The two places that lean on what lm-eval and Pillow do not promise."""

import pytest
from PIL import Image

from spatial_evals import SpatialEvalsError
from spatial_evals.plugins.hosts.lm_eval import images
from spatial_evals.plugins.hosts.lm_eval.task import SpatialTask


def blind_rooms():
    return SpatialTask({"task": "rooms", "dataset_path": "rooms", "dataset_name": "blind"})


def test_a_small_window_is_seen_behind_a_wrapper():
    from lm_eval.models.dummy import DummyLM

    lm = DummyLM()
    lm.max_length, lm.tok_encode = 20, list
    task = blind_rooms()
    with pytest.raises(SpatialEvalsError, match="window is 20"):
        (lambda: (lambda: task.build_all_requests(limit=2))())()


def test_a_task_that_never_saw_its_model_gives_no_scores():
    task = blind_rooms()
    task.build_all_requests(limit=2)
    with pytest.raises(SpatialEvalsError, match="cannot see the model"):
        task.apply_filters()


def test_pillow_still_allows_lazy_images_and_plain_ones_stand_in(tmp_path, monkeypatch):
    assert images.lazy_images_work()
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "blue.png")
    monkeypatch.setattr(images, "lazy_images_work", lambda: False)
    assert images.open_lazily(tmp_path / "blue.png").getpixel((1, 1)) == (0, 0, 255)
