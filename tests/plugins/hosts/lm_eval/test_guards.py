"""What lm-eval and Pillow do not promise is checked before any model call."""

from pathlib import Path

import pytest
from PIL import Image

from spatial_evals import SpatialEvalsError
from spatial_evals.plugins.hosts.lm_eval import backend, images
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


def test_a_task_that_cannot_see_its_model_asks_nothing():
    with pytest.raises(SpatialEvalsError, match="cannot see the model"):
        blind_rooms().build_all_requests(limit=2)


def test_only_the_tested_release_runs(monkeypatch):
    assert (
        f"lm-eval[api]=={backend.TESTED_RELEASE}"
        in (Path(__file__).parents[4] / "pyproject.toml").read_text()
    )
    monkeypatch.setattr(backend, "version", lambda name: "0.4.14")
    with pytest.raises(SpatialEvalsError, match="Install lm-eval=="):
        blind_rooms()


def test_a_service_whose_responses_cannot_be_read_is_refused(chat_server):
    from lm_eval.models.openai_completions import LocalChatCompletion

    class Own(LocalChatCompletion):
        def generate_until(self, requests):
            return super().generate_until(requests)

    model = Own(model="stub", base_url=chat_server.url)
    with pytest.raises(SpatialEvalsError, match="its own generate_until"):
        blind_rooms().build_all_requests(
            limit=2, apply_chat_template=True, chat_template=model.apply_chat_template
        )
    assert not chat_server.requests


def test_pillow_still_allows_lazy_images_and_plain_ones_stand_in(tmp_path, monkeypatch):
    assert images.lazy_images_work()
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "blue.png")
    monkeypatch.setattr(images, "lazy_images_work", lambda: False)
    assert images.open_lazily(tmp_path / "blue.png").getpixel((1, 1)) == (0, 0, 255)
