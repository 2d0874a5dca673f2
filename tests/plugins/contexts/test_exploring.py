"""The contexts explore and tour, for Python models."""

import contextlib
import re

import numpy as np
import pytest
from PIL import Image

from spatial_evals import Evaluation, SpatialEvalsError, audit, evaluate, load_result
from spatial_evals.runs.cost import Meter
from spatial_evals.scene.render.pictures import MAGENTA
from support.explorers import NAMED, answer_for, as_model, bearings, findable, finder
from support.grounding import write_grounding
from support.pages import CHROMIUM, chromium, data_of, page_of
from support.scan2cap import write_scan2cap
from support.scans import write_data_folder, write_scan

pytestmark = pytest.mark.slow
SMALL = {"context": "explore", "size": 32, "progress": False}


def test_an_agent_that_sees_only_pixels_settles_what_ego_cannot():
    def from_one_view(request):
        picture, text = Image.open(request.prompt.images[0].path()), request.prompt.text
        return answer_for(text, bearings(picture, NAMED.search(text)[1], 100, 18).sum() or -1)

    options = findable(44) | {"size": 160, "progress": False}
    explored = evaluate("twins", as_model(finder), context="explore", **options)
    assert len(explored.items) >= 20
    assert explored["accuracy"] >= 90
    assert any(item.prediction.answer == "back" and item.statistics["accuracy"] for item in explored.items)
    assert evaluate("twins", from_one_view, context="ego", **options)["accuracy"] <= 70


def test_a_request_gives_away_neither_scene_nor_pose():
    requests = []
    report = evaluate("rooms", lambda request: requests.append(request) or "left", limit=1, **SMALL)
    (request,) = requests
    assert (request.scene, request.question.pose, request.points) == (None, None, None)
    for words in ("positive is to the left", "up to 8 steps", "always mean this starting place"):
        assert words in request.prompt.text
    assert report.exploring == {"steps": 0, "pictures": 1, "bad_calls": 0, "out_of_steps": 0}
    assert any("made no move" in warning for warning in report.warnings)


def _loops(request):
    while True:
        request.camera.turn(10)


def _loops_and_catches(request):
    while True:
        with contextlib.suppress(Exception):
            request.camera.walk("far")


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize(("model", "pictures"), [(_loops, 4), (_loops_and_catches, 1)])
def test_a_model_that_loops_ends_with_a_counted_result(model, pictures, batch_size):
    function = (lambda requests: map(model, requests)) if batch_size else model
    report = evaluate("rooms", function, limit=2, steps=3, batch_size=batch_size, **SMALL)
    assert (report["accuracy"], report.counts["unparsed"], report.counts["missing"]) == (0, 2, 0)
    assert report["exploring"] == {
        "steps": 3,
        "pictures": pictures,
        "bad_calls": 4 - pictures,
        "out_of_steps": 1,
    }


def test_a_model_that_runs_out_is_asked_once_with_all_that_it_saw(tmp_path, run):
    last = []

    def model(request):
        if not request.camera.steps_left:
            last.append(request.prompt)
            return "back"
        return _loops(request)

    report = evaluate("rooms", model, limit=1, steps=2, log_dir=tmp_path, **SMALL)
    (prompt,) = last
    assert len({image.path().read_bytes() for image in prompt.images}) == 3
    assert "Step 2: You turned 10 degrees to the left.\nYou have no steps left" in prompt.text
    assert report["accuracy"] == 100
    report.save(tmp_path / "result.json")
    (log,) = tmp_path.glob("*.jsonl")
    assert run("score", "rooms", log, "--json").json["exploring"] == report.exploring
    assert "100.0% of the items ran out of steps" in run("score", "rooms", log).stdout
    assert (
        load_result(tmp_path / "result.json").items[0].prediction.call.walk
        == report.items[0].prediction.call.walk
    )


def test_a_failed_walk_is_no_score_and_is_walked_again_from_its_start(tmp_path):
    failing, steps = {"room-0-5-b"}, []

    def model(request):
        steps.append(request.camera.steps_left)
        request.camera.turn(5)
        if request.id in failing:
            raise OSError("down")
        return "left"

    with pytest.raises(SpatialEvalsError, match="no score"):
        evaluate("rooms", model, limit=3, log_dir=tmp_path, **SMALL)
    failing.clear()
    assert evaluate("rooms", model, limit=3, log_dir=tmp_path, **SMALL).counts["steps"] == 3
    assert set(steps) == {8}


@pytest.mark.parametrize("control", ["none", "turned", "scrambled"])
def test_twins_get_the_same_words_on_a_tour(control):
    evaluation = Evaluation("twins", context="tour", pairs=3, skills="sight", control=control)
    texts = {}
    for item in evaluation.items:
        texts.setdefault(item.group, set()).add(evaluation.prompt(item).text)
    assert {len(own) for own in texts.values()} == {1}
    assert any("You walked" in text for own in texts.values() for text in own)


def test_a_tours_words_lead_a_camera_to_its_pictures():
    toured = Evaluation("rooms", context="tour", size=48, steps=11)
    prompt, seen = toured.prompt(toured.items[0]), []
    moves = re.findall(r"You (turn|walk)ed ([\d.]+) .*?(right)?\.$", prompt.text, re.M)

    def follower(request):
        seen.extend(getattr(request.camera, m)(float(far) * (-1 if right else 1)) for m, far, right in moves)
        return "left"

    evaluate("rooms", follower, limit=1, **SMALL | {"size": 48, "steps": 11})
    assert len(prompt.images) == 12
    assert [one.tobytes() for one in seen] == [Image.open(one.path()).tobytes() for one in prompt.images[1:]]
    assert "stopped" not in prompt.text


@pytest.mark.parametrize("has_mesh", [False, True])
def test_questions_without_a_pose_share_their_scenes_tour(tmp_path, has_mesh):
    write_data_folder(tmp_path)
    if has_mesh:
        write_scan(tmp_path)
    evaluation = Evaluation("scanqa", context="tour", data_dir=tmp_path, size=32)
    first, *others = (item for item in evaluation.items if item.scene_id == evaluation.items[0].scene_id)
    assert others
    assert {evaluation.presentation(item) for item in others} == {evaluation.presentation(first)}
    assert "a free place" in evaluation.prompt(first).text


def test_grounding_views_have_ids_and_a_subject_is_outlined(tmp_path):
    write_grounding(tmp_path / "a")
    marked, plain = (
        Evaluation("nr3d", context="tour", data_dir=tmp_path / "a", labels=False, size=128, **more)
        for more in ({}, {"marks": False})
    )
    one, other = (each.prompt(each.items[0]) for each in (marked, plain))
    assert "A white tag gives each object's id" in one.text
    assert [a.path().read_bytes() for a in one.images] != [a.path().read_bytes() for a in other.images]
    write_scan2cap(tmp_path / "b")
    captions = Evaluation("scan2cap", context="tour", data_dir=tmp_path / "b", size=256)
    pixels = np.array([Image.open(one.path()) for one in captions.prompt(captions.items[0]).images])
    assert (abs(pixels - np.array(MAGENTA)).max(axis=-1) < 60).any()


@pytest.mark.parametrize("context", ["explore", "tour"])
def test_the_audit_finds_no_lift_in_a_model_that_reads_only_the_words(context):
    def model(request):
        return ["left", "right"][sum(request.prompt.text.encode()) % 2]

    found = audit("rooms", model, context=context, size=32, steps=1, limit=1, pairs=3, progress=False)
    assert found.twin_lift.value == 0


def test_export_refuses_and_points_to_the_tour(run, tmp_path):
    outcome = run("export", "rooms", "--context", "explore", "-o", tmp_path / "prompts.jsonl")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "context tour" in outcome.stderr
    assert "Leave out graph" in run("show", "rooms", "--context", "explore", "--graph").stderr


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_the_page_shows_the_path_and_what_was_seen(tmp_path):
    def model(request):
        request.camera.turn(180), request.camera.walk("x"), request.camera.walk(-1)
        return "left"

    page = page_of({"agent": evaluate("rooms", model, limit=1, **SMALL)})
    start, _, bad, end = data_of(page)["sections"][0]["runs"][0]["walk"][0]
    pose = Evaluation("rooms").items[0].question.pose
    assert (start[1], bad[1]) == ([pose.x, pose.y, pose.heading_deg], None)
    assert np.hypot(end[1][0] - pose.x, end[1][1] - pose.y) == pytest.approx(1, abs=0.01)
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto((tmp_path / "page.html").as_uri())
        tab.get_by_text("Where is the").first.click()
        assert tab.locator(".walk text").all_text_contents() == ["0", "1", "3"]
        assert tab.locator(".steps img").count() == 3


def test_a_dry_run_counts_every_step():
    evaluation = Evaluation("rooms", context="explore", steps=2)
    cost = Meter().cost(evaluation, evaluation.items[:5])
    assert (cost.requests, cost.images) == (5 * 3, 5 * (1 + 2 + 3))


@pytest.mark.parametrize("budget", [120, 500])
def test_an_audits_budget_pays_for_every_step(run, budget):
    flags = "--context", "explore", "--steps", 2, "--size", 32, "--limit", 40, "--budget", budget
    cost = run("audit", "rooms", "--model", "openai/any", *flags, "--dry-run", "--json").json
    requests = {role: one["requests"] for role, one in cost["runs"].items()}
    assert requests == cost["requests"]
    assert 0.9 * budget < sum(requests.values()) <= budget
    assert requests["swapped"] == 3 * requests["blind"]
