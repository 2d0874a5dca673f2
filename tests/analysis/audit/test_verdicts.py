"""Models whose inputs are known get the verdict that is true of them."""

import json
import random

import pytest

from spatial_evals import Evaluation, audit, evaluate
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from support import blocks as models
from support.blocks import coin, from_boxes, red_block, side
from support.frames import camera, film, write_sens
from support.lines import write_lines
from support.scans import SCENE_IDS, write_data_folder

pytestmark = pytest.mark.slow


def statuses(found):
    return [rung.status for rung in found.ladder]


def test_points_and_the_pose_are_geometry(blocks):
    found = audit(blocks(), models.from_points, context="points", geometry="boxes", n_points=256)
    assert statuses(found) == ["not_tested", "passed", "passed", "passed"]
    assert (found.mirror_lift.value, found.mirror_lift.n, found.gains["turned"].value) == (100, 32, 0)
    assert found.reached == "stability" and "rung 4 of 4" in found.conclusion


def test_pixels_are_geometry(blocks):
    found = audit(blocks(scenes=8, headings=[90]), models.from_pixels, context="bev", size=192)
    assert (found.uses_geometry, found.mirror_lift.value) == (True, 100)


def test_a_histogram_of_colours_is_not(blocks):
    found = audit(blocks(), models.from_histogram, context="points", geometry="boxes", n_points=256)
    assert (found.uses_geometry, found.mirror_lift.value, found.gains["scrambled"].value) == (False, 0, 0)
    assert found.stable and found.reached is None


@pytest.mark.parametrize(
    "model",
    [
        lambda request: coin([thing.label for thing in request.scene.objects] if request.scene else 0),
        lambda request: coin(len(request.prompt.text)),
        lambda request: coin(request.prompt.text),
        lambda request: coin(request.question.scene_id),
    ],
    ids=["list order", "prompt length", "hash of the prompt", "hash of the scene's id"],
)
def test_what_only_changes_with_the_geometry_is_no_use_of_it(blocks, model):
    assert audit(blocks(scenes=40), model).uses_geometry is False


def test_knowing_every_answer_without_the_scene_has_no_lift(blocks):
    answers = {item.id: item.references[0] for item in Evaluation(blocks()).items}
    found = audit("blocks", lambda request: answers[request.id], opaque_ids=False)
    assert (found.scores["scene"].value, found.scores["mirrored"].value) == (100, 0)
    assert (found.mirror_lift.value, found.uses_scene, found.uses_geometry) == (0, False, False)


@pytest.mark.parametrize("guess", [lambda text: coin(text), lambda text: "left"])
def test_knowing_the_true_scenes_by_heart_is_not_geometry(blocks, guess):
    evaluation = Evaluation(blocks(scenes=24))
    learnt = {evaluation.prompt(item).text: item.references[0] for item in evaluation.items}
    found = audit("blocks", lambda request: learnt.get(request.prompt.text, guess(request.prompt.text)))
    assert found.gains["scrambled"].p_value < 0.01 and found.mirror_lift.p_value < 0.01
    assert found.uses_geometry is None and "recognise" in found.conclusion


def test_leaning_on_the_axes_is_geometry_but_not_stable(blocks):
    def model(request):
        return side(*red_block(request).center[:2], 90) if request.scene else "left"

    found = audit(blocks(scenes=32, headings=[90]), model)
    assert (found.uses_geometry, found.stable, found.reached) == (True, False, "geometry")


def test_the_pose_alone_is_not_the_objects_geometry(tmp_path, blocks):
    name = blocks(scenes=14, headings=[90])
    # Each viewer stands across the room's middle from the red block, so their place gives its side away.
    rows = map(json.loads, (path := tmp_path / "blocks/questions.jsonl").read_text().splitlines())
    write_lines(path, [row | {"pose": [0.5 if row["answer"] == "left" else -0.5, 0, 90]} for row in rows])
    for scene in (tmp_path / "blocks/scenes").iterdir():
        floor = {"label": "floor", "center": [0, 0, 0], "size": [6, 6, 0.01]}
        scene.write_text(json.dumps([*json.loads(scene.read_text()), floor]))

    def model(request):
        pose = request.question.pose
        return side(-pose.x, -pose.y, pose.heading_deg) if pose else "left"

    found = audit(name, model)
    assert (found.mirror_lift.value, found.uses_geometry) == (100, None) and "pose" in found.conclusion


def test_a_left_handed_model_is_told_so(blocks):
    found = audit(blocks(), lambda request: {"left": "right", "right": "left"}[from_boxes(request)])
    assert found.mirror_lift.value == -100
    assert found.uses_geometry is None and "handedness" in found.conclusion


def test_too_few_scenes_are_not_no_evidence(blocks):
    for model in (from_boxes, lambda request: "left"):
        found = audit(blocks(scenes=4) if model is from_boxes else "blocks", model)
        assert (found.ladder[2].status, found.uses_geometry) == ("too_few", None)


AROUND = [60, 75, 90, 105, 240, 255, 270, 285]  # four headings for each side


@pytest.mark.parametrize(
    ("scenes", "headings", "p_value"),
    [(6, [90], 2 / 2**6), (3, AROUND[2:6], 1 / 6**3), (1, AROUND, 1 / 70)],
    ids=["all of the level", "within scenes", "within one scene"],
)
def test_few_scenes_give_a_verdict_where_their_items_can(blocks, scenes, headings, p_value):
    found = audit(blocks(scenes=scenes, headings=headings), from_boxes)
    assert found.uses_geometry and found.mirror_lift.p_value == pytest.approx(p_value)
    assert found.uses_scene is not False
    assert audit("blocks", lambda request: coin(request.id), opaque_ids=False).uses_geometry is False


def test_within_scenes_one_world_is_not_enough(blocks):
    evaluation = Evaluation(blocks(scenes=3, headings=AROUND))
    learnt = {evaluation.prompt(item).text: item.references[0] for item in evaluation.items}
    found = audit("blocks", lambda request: learnt.get(request.prompt.text, "left"))
    assert (found.mirror_lift.value, found.mirror_lift.p_value, found.uses_geometry) == (50, 1, None)


def test_a_noisy_model_on_few_items_is_not_cleared(blocks):
    chance = random.Random(1)
    found = audit(blocks(scenes=8, headings=[90]), lambda request: chance.choice(["left", "right"]))
    assert found.ladder[2].status == "too_few"


def failing(control, every):
    def model(request):
        is_hit = request.question.scene_id.startswith(control) and int(request.id[1:]) % every == every - 1
        return None if is_hit else coin(request.id)

    return model


def test_failed_calls_are_no_loss_and_many_give_no_verdict(blocks):
    few = audit(blocks(), failing("scrambled", 32), opaque_ids=False)
    assert (few.uses_geometry, few.gains["scrambled"].value, few.gains["scrambled"].n) == (False, 0, 31)
    many = audit("blocks", failing("scrambled", 2), opaque_ids=False)
    assert (many.uses_scene, many.uses_geometry) == (False, None)
    assert "16 of 32 items failed" in many.conclusion
    true = audit("blocks", failing("room", 4), opaque_ids=False)
    assert (true.uses_scene, true.uses_geometry, true.stable) == (None, None, None)
    assert true.conclusion.startswith("There is no verdict.")


def test_a_model_that_cannot_run_blind_keeps_its_other_rungs(blocks):
    found = audit(blocks(), lambda request: request.scene.id and from_boxes(request))
    assert (found.uses_scene, found.uses_geometry) == (None, True)
    assert "AttributeError" in found.conclusion
    with pytest.raises(ZeroDivisionError):
        audit("blocks", lambda request: 1 / 0)


def test_a_control_that_was_shown_another_way_gives_no_verdict(blocks):
    true = evaluate(blocks(), from_boxes)
    other = evaluate("blocks", lambda request: "left", control="scrambled", relations="none", name=true.model)
    found = audit("blocks", results=[true, other])
    assert found.uses_geometry is None and "relations=no" in found.conclusion


def test_photographs_skip_the_rungs_that_they_cannot_take(tmp_path):
    data = write_data_folder(tmp_path)
    for scene_id in SCENE_IDS:
        write_sens(data / "scannet/scans" / scene_id, [film(camera(-0.5, 0.2, 0))])
    found = audit("scanqa", lambda request: "lamp", context="frames", frames=1, data_dir=data)
    assert list(found.reports) == ["scene", "blind", "swapped"]
    assert statuses(found)[2:] == ["not_tested", "not_tested"]
    assert "photographs" in found.conclusion and "left or right" in found.conclusion


def test_on_sqa3d_a_budget_finds_the_geometry_baseline(reference_data):
    baseline, asked = GeometryBaseline(), []

    def model(request):
        asked.append(request.id)
        return baseline(request.prompt.full_text)

    found = audit("sqa3d", model, budget=1500, relations="none", data_dir=reference_data)
    assert found.uses_geometry is True and len(asked) <= 1500
    assert found.reports["prior"].model == "spatial/learned, fitted on val"
