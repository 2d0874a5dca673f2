"""Pictures for questions about coordinates."""

import numpy as np
import pytest
from PIL import ImageDraw

from spatial_evals import Evaluation, SpatialEvalsError
from spatial_evals.records import Scene, SceneObject
from spatial_evals.scene.render.stage import Stage
from spatial_evals.scene.render.style import Style
from support import scans
from support.predictions import save

OPTIONS = "".join(f"\n{letter}. ({number}.00, 0.00, 0.50)" for number, letter in enumerate("ABCD"))


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(root := scans.write_data_folder(tmp_path / "data")))
    row = {
        "question_id": "1",
        "scene_id": scans.SCENE_IDS[0],
        "question": f"Where?{OPTIONS}",
        "answers": ["B"],
    }
    save(root / "scanreqa/Abs_SpatialQA.json", [row])
    return root


def drawn(view, objects, monkeypatch, **style):
    """The view, and where each number is written in it."""
    written, text = {}, ImageDraw.ImageDraw.text

    def noted(pen, place, words, *rest, **named):
        written[words] = np.array(place)
        text(pen, place, words, *rest, **named)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", noted)
    return Stage(Scene("room", objects), None, Style(axes=True, **style)).overview(view, (400, 400)), written


@pytest.mark.parametrize("seed", range(4))
def test_from_above_the_numbers_give_a_high_things_place(seed, monkeypatch):
    dice = np.random.RandomState(seed)
    middle, size = dice.uniform(-30, 30, 2), dice.uniform(1.5, 12, 2)
    place = middle + 0.4 * size * dice.choice([-1, 1], 2)
    floor = SceneObject(0, "floor", (*middle, 0), (*size, 0.02))
    _, written = drawn("bird", (floor, SceneObject(1, "lamp", (*place, 2), (1, 1, 0.1))), monkeypatch)
    for axis, name in enumerate("xy"):
        ticks = [(at[axis], float(text[2:])) for text, at in written.items() if text.startswith(f"{name}=")]
        assert len(ticks) >= 2
        read = np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), written["lamp"][axis])
        assert read == pytest.approx(place[axis], abs=0.2)


@pytest.mark.parametrize("preset", ["fitted", "paper"])
@pytest.mark.parametrize("view", ["00", "01", "10", "11"])
def test_from_a_side_each_number_stands_on_its_line(view, preset, monkeypatch):
    room = (
        SceneObject(0, "floor", (4, -3, 0), (7, 6, 0.02)),
        SceneObject(1, "shelf", (4, -3, 1.2), (1, 1, 2.4)),
    )
    overview, written = drawn(view, room, monkeypatch, preset=preset)
    assert "z=2" in written
    for axis, (text, ends) in enumerate(
        {"x=3": [(3, 0, 0), (3, -6, 0)], "y=-1": [(1, -1, 0), (7, -1, 0)]}.items()
    ):
        (a, b), (c, d) = (
            np.diff(pixels := overview.camera.project(ends), axis=0)[0],
            written[text] - pixels[0],
        )
        assert abs(a * d - b * c) / np.hypot(a, b) < 2, axis


@pytest.mark.parametrize("context", ["bev", "multiview", "his"])
def test_only_questions_about_coordinates_get_axes(context):
    asked, plain = (Evaluation(name, context=context) for name in ("scanreqa_abs", "scanqa"))
    with_axes, without = (one.prompt(one.items[0]) for one in (asked, plain))
    assert "blue line" in with_axes.text and "axes=yes" in asked.signature
    assert "blue line" not in without.text and "axes" not in plain.signature
    assert with_axes.images != without.images


def test_a_users_own_questions_get_axes_by_their_words(tmp_path, monkeypatch):
    texts = ["What is at (1.5, -1.0)?", "What is to the north?", "Facing the positive y-axis, what is ahead?"]
    rows = [
        {"id": n, "scene_id": scans.SCENE_IDS[0], "question": q, "answer": "desk"}
        for n, q in enumerate(texts)
    ]
    entry = {"splits": {"test": {"files": [str(save(tmp_path / "own.json", rows))]}}, "contexts": ["bev"]}
    catalogue = {"benchmarks": {"own": entry | {"scene_sources": ["table"]}}}
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(save(tmp_path / "own.yaml", catalogue)))
    own = Evaluation("own")
    assert ["blue line" in own.prompt(item).text for item in own.items] == [True, False, False]


def test_ego_states_where_the_camera_is():
    evaluation = Evaluation("sqa3d", context="ego", axes=True)
    text = evaluation.prompt(evaluation.items[1]).text
    assert "x=0.2, y=0.1" in text and "face 90 degrees" in text


def test_pictures_without_a_frame_are_refused(tmp_path):
    hidden = [{"context": "frames", "bev": False}, {"axes": False}, {"pictures": tmp_path}]
    for options in hidden:
        with pytest.raises(SpatialEvalsError, match="neither an origin nor axes"):
            Evaluation("scanreqa_abs", **{"context": "bev"} | options).check()
    Evaluation("scanreqa_abs", context="bev", axes=False, graph=True).check()
