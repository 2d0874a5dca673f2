"""Models whose inputs are known get the verdict that is true of them."""

import random
import re
from dataclasses import replace

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, audit, evaluate
from spatial_evals.analysis.audit.findings import audits_in
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from spatial_evals.plugins.baselines.reading import read_scene
from support import twin_models
from support.blocks import coin, from_boxes
from support.frames import camera, film, write_sens
from support.scans import SCENE_IDS, write_data_folder
from support.twin_models import prior, reader, solved

pytestmark = pytest.mark.slow

POINTS = {"context": "points", "geometry": "boxes", "n_points": 600, "pairs": 64}


def statuses(found):
    return [rung.status for rung in found.ladder]


def shown(found):
    return [name for name, skill in found.skills.items() if skill.verdict]


def test_points_and_the_pose_are_geometry(blocks):
    found = audit(blocks(), twin_models.from_points, **POINTS)
    assert statuses(found) == ["not_tested", "passed", "passed", "passed"]
    assert shown(found) == ["direction", "distance", "height", "perspective"]
    assert (found.mirror_lift.value, found.mirror_lift.n, found.gains["turned"].value) == (100, 32, 0)
    assert found.conclusion.startswith("The model shows 4 of 4 spatial skills")
    assert found.reached is None  # there is no floor to beat


def test_pixels_are_geometry(blocks):
    options = {"context": "bev", "size": 128, "labels": False, "arrow": False, "skills": "perspective"}
    found = audit(blocks(scenes=2, headings=[90]), twin_models.from_pixels, pairs=12, **options)
    assert found.uses_geometry and shown(found) == ["perspective"]


def test_a_histogram_of_colours_is_not(blocks):
    found = audit(blocks(), twin_models.from_histogram, **POINTS)
    assert (found.uses_geometry, found.twin_lift.value, found.gains["scrambled"].value) == (False, 0, 0)
    assert found.stable and found.reached is None and "would have found a lift of" in found.conclusion


def test_a_loss_under_scrambling_and_a_mirror_lift_decide_nothing(blocks):
    evaluation = Evaluation(blocks(scenes=24))
    learnt = {evaluation.prompt(item).text: item.references[0] for item in evaluation.items}
    found = audit("blocks", lambda request: learnt.get(request.prompt.text, "left"), pairs=64)
    assert found.gains["scrambled"].p_value < 0.01 and found.mirror_lift.p_value < 0.01
    assert (found.uses_geometry, found.twin_lift.value) == (False, 0)


def copier(request):
    """It repeats the side that a line of viewer=relative gives for the thing asked about."""
    lines = re.findall(r"#\d+ ([a-z ]+): (.*o'clock.*)", request.prompt.text)
    line = next((line for name, line in lines if name in request.question.text), "")
    words = re.findall("[a-z]+", line.replace("behind", "back").replace("ahead", "front"))
    return next((word for word in words if word in twin_models.offered(request)), "left")


def test_twins_are_not_given_the_words_that_the_audited_graph_has(blocks):
    options = {"viewer": "relative", "relations": "all", "skills": "direction", "pairs": 32}
    found = audit(blocks(scenes=2), copier, **options)
    assert (found.uses_geometry, found.twin_lift.value) == (False, 0)
    assert found.reports["twins"].signature_fields["context"] == "graph(relations=no,viewer=pose)"
    assert audit("blocks", reader, **options).uses_geometry


@pytest.mark.parametrize("words", [{"viewer": "relative"}, {"relations": "all"}])
def test_finished_twins_with_words_to_copy_give_a_lift_and_no_verdict(words, blocks):
    model = copier if "viewer" in words else reader
    options = {"source": blocks(scenes=2), "skills": "direction", "pairs": 32}
    true, told = evaluate("blocks", model), evaluate("twins", model, **options, **words)
    for found in (audit("blocks", results=[true, told]), audit("twins", results=told)):
        assert found.twin_lift.p_value < 0.001 and found.skills["direction"].verdict is None
        assert found.ladder[2].status == "withheld" and "copying words" in found.conclusion
    others = {"blind": evaluate("blocks", copier, context="blind", name=true.model), "told": told}
    on_page = audits_in({"true": true, "plain": evaluate("twins", model, **options), **others})
    assert (on_page[0].labels["twins"], on_page[0].uses_geometry) == ("plain", model is reader)


def test_twins_with_a_graph_do_not_speak_for_pictures_alone(blocks):
    pictures = {"context": "bev", "size": 64, "name": "model"}
    twins = evaluate(
        "twins", reader, source=blocks(scenes=1), pairs=8, skills="height", graph=True, **pictures
    )
    found = audit("blocks", results=[evaluate("blocks", prior, **pictures), twins])
    assert found.uses_geometry is None and "differ in their graph" in found.conclusion
    found = audit("blocks", results=[evaluate("blocks", prior, graph=True, **pictures), twins])
    assert found.uses_geometry and "given as bev with the graph" in found.conclusion


def test_heights_alone_are_found_though_the_rest_is_unreadable(blocks):
    def model(request):
        is_height = "high" in request.question.text or "lower" in request.question.text
        return reader(request) if is_height else "That is more than I am able to say."

    found = audit(blocks(), model, pairs=64)
    assert found.uses_geometry and shown(found) == ["height"] and found.skills["direction"].verdict is None


def test_one_perfect_skill_on_too_few_pairs_is_not_called_none():
    def model(request):
        is_height = "high" in request.question.text or "lower" in request.question.text
        return reader(request) if is_height else twin_models.prior(request)

    found = audit("rooms", model, limit=4, pairs=64)
    assert (found.skills["height"].value, found.skills["height"].n) == (100, 8)
    assert found.twin_lift.high < 25 and found.uses_geometry is None


@pytest.mark.parametrize("options", [{"context": "points", "n_points": 50}, {"context": "bev", "size": 64}])
def test_turned_twins_are_drawn_from_their_meshes(options):
    found = audit("rooms", twin_models.prior, limit=4, pairs=3, **options)
    kinds = [found.reports[role].signature_fields for role in ("twins", "twins_turned")]
    assert [fields.get("points") or fields["drawn"] for fields in kinds] == ["mesh", "mesh"]


def test_the_lift_that_would_have_been_found_follows_from_the_sign_test(blocks):
    # Of 8 pairs none may be reversed, as one gives p = 18/256. (1 + 0.95) / 2 to the 8th first reaches 0.8.
    found = audit(blocks(scenes=2), twin_models.prior, pairs=8, skills="height")
    assert "would have found a lift of 95." in found.conclusion


def test_replies_to_exported_twins_fit_an_audit_of_some_items(blocks):
    twins = Evaluation("twins", source=blocks(), pairs=24).items
    replies = {item.id: item.references[0] for item in twins}
    found = audit("blocks", results=[{"q0": "left", "q1": "left"}], subset="q0,q1", twins=replies, pairs=24)
    assert (found.uses_geometry, found.twin_lift.n) == (True, 24)


def test_a_model_that_ignores_the_heading_is_not_stable(blocks):
    def model(request):
        things, pose = read_scene(request.prompt.text)
        return solved(request, things, pose and replace(pose, heading_deg=90))

    found = audit(blocks(scenes=2), model, pairs=120, skills="direction,height")
    assert (shown(found), found.stable) == (["height"], False)


def test_a_left_handed_model_is_told_so(blocks):
    def model(request):
        return {"left": "right", "right": "left"}.get(answer := reader(request), answer)

    found = audit(blocks(), model, pairs=24, skills="perspective")
    assert found.mirror_lift.value == found.twin_lift.value == -100
    assert found.uses_geometry is None and "handedness" in found.conclusion


def test_one_scene_is_enough_and_few_pairs_are_not(blocks):
    assert audit(blocks(scenes=1), reader, pairs=24).uses_geometry
    chance = random.Random(1)
    for model in (reader, lambda request: chance.choice(["left", "right"])):
        assert audit("blocks", model, pairs=5).ladder[2].status == "too_few"


def test_the_same_answer_to_a_dozen_pairs_clears_no_model(blocks):
    found = audit(blocks(scenes=1), prior, pairs=13)
    assert (found.twin_lift.value, found.uses_geometry) == (0, None)


def test_a_model_that_gives_another_kind_of_answer_has_no_verdict(blocks):
    found = audit(blocks(scenes=2), lambda request: "<OBJ013>", pairs=64)
    assert found.uses_geometry is None and "among the answers" in found.conclusion


def failing(is_hit):
    return lambda request: None if is_hit(request) else coin(request.question.text)


def test_failed_calls_are_no_loss_and_many_give_no_verdict(blocks):
    def in_scrambled(every):
        return failing(lambda r: r.question.scene_id.startswith("scrambled") and int(r.id[1:]) % every == 1)

    few = audit(blocks(), in_scrambled(32), opaque_ids=False, pairs=0)
    assert (few.gains["scrambled"].value, few.gains["scrambled"].n) == (0, 31)
    many = audit("blocks", in_scrambled(2), opaque_ids=False, pairs=0)
    assert "scrambled" not in many.gains and "16 of 32 items failed" in many.skipped["scrambled"]
    found = audit("blocks", failing(lambda request: request.id.endswith("0-a")), pairs=400)
    assert found.twin_lift.value == 0 and 360 < found.twin_lift.n < 400
    found = audit(
        "blocks", failing(lambda request: request.id[-3:] in ("0-a", "1-b", "2-a", "3-b")), pairs=64
    )
    assert found.uses_geometry is None and "In the twins run" in found.conclusion


def test_a_model_that_cannot_run_blind_keeps_its_other_rungs(blocks):
    found = audit(blocks(), lambda request: request.scene.id and reader(request), pairs=24)
    assert (found.uses_scene, found.uses_geometry) == (None, True)
    assert "AttributeError" in found.conclusion
    with pytest.raises(ZeroDivisionError):
        audit("blocks", lambda request: 1 / 0, pairs=8)


def test_runs_that_differ_in_more_than_the_scene_give_no_figure_or_verdict(blocks):
    true = evaluate(blocks(), from_boxes)
    other = evaluate("blocks", lambda request: "left", control="scrambled", relations="none", name=true.model)
    found = audit("blocks", results=[true, other])
    assert "scrambled" not in found.gains and "relations=no" in found.skipped["scrambled"]
    assert found.ladder[2].status == "not_tested" and "--twins" in found.conclusion
    twins = {"source": "blocks", "pairs": 24}
    assert audit("blocks", results=[true, evaluate("twins", reader, name=true.model, **twins)]).uses_geometry
    for unlike in (
        evaluate("twins", reader, name="another", **twins),
        evaluate("twins", twin_models.from_points, name=true.model, **POINTS | twins),
    ):
        assert audit("blocks", results=[true, unlike]).ladder[2].status == "withheld"


@pytest.mark.parametrize(
    ("own", "control"),
    [({"cot": True}, {"context": "blind"}), ({"viewer": "relative"}, {"control": "swapped"})],
)
def test_a_gain_from_another_prompt_is_no_use_of_the_scene(own, control, blocks):
    answers = {item.id: item.references[0] for item in Evaluation(blocks()).items}
    true = evaluate("blocks", lambda request: answers[request.id], name="model", **own)
    other = evaluate("blocks", lambda request: "up", name="model", **control)
    found = audit("blocks", results=[true, other])
    assert (found.uses_scene, found.ladder[1].status) == (None, "withheld")
    alike = evaluate("blocks", lambda request: "up", name="model", **own, **control)
    assert audit("blocks", results=[true, alike]).uses_scene


def test_of_finished_inputs_the_ladder_is_about_that_of_the_twins(blocks):
    pictures = {"context": "bev", "size": 64, "name": "model"}
    graph = evaluate(blocks(scenes=1), twin_models.prior, name="model")
    bev = evaluate("blocks", twin_models.prior, **pictures)
    twins = evaluate("twins", twin_models.prior, source="blocks", pairs=2, **pictures)
    found = audit("blocks", results=[graph, bev, twins])
    assert (found.input, found.twin_lift.n) == ("bev", 2)


def test_without_a_viewer_only_skills_that_need_none_are_judged(blocks):
    found = audit(blocks(scenes=2), reader, viewer="none", pairs=64)
    assert "direction" not in found.skills and {"height", "perspective"} <= set(shown(found))


def test_twins_are_made_in_the_scenes_that_are_audited(blocks):
    found = audit(blocks(), from_boxes, subset="q0,q1,q4,q5", pairs=16)
    assert {item.scene_id for item in found.reports["twins"].items} == {"room0", "room2"}
    assert audit("blocks", from_boxes, sample=6).twin_lift.n == 6
    with pytest.raises(SpatialEvalsError, match="leaves room for"):
        audit("blocks", reader, budget=100, pairs=90)


def test_photographs_skip_the_rungs_that_they_cannot_take(tmp_path):
    data = write_data_folder(tmp_path)
    for scene_id in SCENE_IDS:
        write_sens(data / "scannet/scans" / scene_id, [film(camera(-0.5, 0.2, 0))])
    found = audit("scanqa", lambda request: "lamp", context="frames", frames=1, data_dir=data)
    assert list(found.reports) == ["scene", "blind", "swapped"]
    assert statuses(found)[2:] == ["not_tested", "not_tested"] and "photographs" in found.conclusion


def test_twins_can_be_audited_themselves():
    found = audit("twins", reader, pairs=48, skills="direction,height")
    assert statuses(found) == ["passed"] * 4 and found.reached == "stability" and "twins" not in found.reports


def test_on_sqa3d_a_budget_finds_the_geometry_baseline(reference_data):
    baseline, asked = GeometryBaseline(), []

    def model(request):
        asked.append(request.id)
        return baseline(request.prompt.full_text)

    found = audit("sqa3d", model, budget=1500, relations="none", data_dir=reference_data)
    assert shown(found) == ["direction", "distance", "height", "perspective", "count"] and len(asked) <= 1500
    assert found.reports["prior"].model == "spatial/learned, fitted on val"
    assert found.stable and found.uses_scene and found.reached is None  # it does not beat the floor
