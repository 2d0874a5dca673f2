from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from PIL import Image

from spatial_evals import Evaluation, Prompt, Reply, Run, SpatialEvalsError, evaluate, load_result, score
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES
from spatial_evals.tasks.ideal.data.generated import GeneratedScenes
from support.grounding import cube, write_grounding
from support.predictions import write_scanqa
from support.results import rooms_items

TRUTH = {item.id: item.references[0] for item in rooms_items()}
IDS = list(TRUTH)


class Knower:
    """Right on every item, except that it raises ``error`` on the given ids."""

    def __init__(self, bad=(), error=RuntimeError):
        self.bad, self.error, self.asked = bad, error, []

    def __call__(self, request):
        if isinstance(request, list):
            return [self(one) for one in request]
        self.asked.append(request.id)
        if request.id in self.bad:
            raise self.error("out of memory")
        return f"The answer is {TRUTH[request.id]}."


def test_the_report_equals_that_of_the_same_replies_scored_offline(tmp_path):
    replies = {item_id: TRUTH[item_id] if at % 3 else "no" for at, item_id in enumerate(IDS[:30])}
    report = evaluate("rooms", lambda request: replies[request.id], limit=30, viewer="relative", name="mine")
    offline = score("rooms", replies, partial=True, context="graph", viewer="relative", extract="answer")
    assert report["accuracy"] == pytest.approx(200 / 3)
    assert report.to_dict() == offline.to_dict()
    report.save(tmp_path / "result.json")
    stored = load_result(tmp_path / "result.json")
    assert (stored.to_dict(), stored.model) == (report.to_dict(), "mine")


def test_a_request_holds_the_scene_unless_it_is_blind():
    seen = []
    for context in ("graph", "blind"):
        evaluate("rooms", lambda request: seen.append(request) or "", limit=1, context=context)
    (shown, blind), rooms = seen, Evaluation("rooms")
    item = rooms.items[0]
    assert (shown.prompt, shown.question, shown.scene) == (
        rooms.prompt(item),
        item.question,
        rooms.scenes.get(item.scene_id),
    )
    assert (blind.scene, blind.question.pose, blind.question.scene_id) == (None, None, "")


@pytest.mark.parametrize("batch_size", [None, 1, 3, 100])
def test_an_error_costs_its_item_and_no_other(batch_size):
    report = evaluate("rooms", Knower(bad=[IDS[0], IDS[7]]), limit=8, batch_size=batch_size, keep_going=True)
    assert (report["accuracy"], report.counts["failed"]) == (75, 2)
    assert "RuntimeError: out of memory" in report.warnings[0]


@pytest.mark.parametrize(("batch_size", "limit"), [(None, 50), (8, 50), (None, 2)])
def test_a_broken_model_stops_the_run_with_its_own_error(batch_size, limit):
    model = Knower(bad=IDS, error=ZeroDivisionError)
    with pytest.raises(ZeroDivisionError):
        evaluate("rooms", model, limit=limit, batch_size=batch_size)
    assert len(model.asked) <= 6


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda request: None, {}, "returned None"),
        (lambda requests: "left", {"batch_size": 4}, "must return a list"),
        (lambda requests: {one.id for one in requests}, {"batch_size": 4}, "must return a list"),
        (lambda requests: ["left"], {"batch_size": 4}, "1 replies to 4"),
        ("gpt-4o", {}, "takes a Request"),
        (Knower(), {"batch_size": 0}, "batch_size"),
        (Knower(), {"viewr": "none"}, "Did you mean"),
    ],
)
def test_misuse_is_named(model, options, message):
    with pytest.raises(SpatialEvalsError, match=message):
        evaluate("rooms", model, limit=8, **options)


def test_an_odd_reply_is_wrong_and_never_a_crash(tmp_path):
    odd = iter(["\ud800", {"a": [1]}, [[1]], float("nan"), object(), b"x", True, ""])
    report = evaluate("rooms", lambda request: next(odd), limit=8, log_dir=tmp_path)
    assert (report["accuracy"], report.counts["failed"]) == (0, 2)
    report.save(tmp_path / "result.json")
    assert score("rooms", tmp_path / "result.json")["accuracy"] == 0


def test_an_interrupted_run_resumes_and_asks_failed_items_again(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", Knower([IDS[5]], KeyboardInterrupt), limit=8, log_dir=tmp_path)
    (journal,) = tmp_path.iterdir()
    journal.write_bytes(journal.read_bytes()[:-4])  # as a crash in the middle of a line
    for bad, asked in [([IDS[6]], IDS[4:8]), ([IDS[6]], IDS[6:7]), ([], IDS[6:7]), ([], IDS[:8])]:
        model = Knower(bad)
        with pytest.raises(SpatialEvalsError, match="7 of 8") if bad else nullcontext():
            assert evaluate("rooms", model, limit=8, log_dir=tmp_path, resume="unchecked")["accuracy"] == 100
        assert model.asked == asked


def twice(benchmark, model, between=lambda: None, first=None, **options):
    """Runs all but the last item, and then again. Gives the ids that the second call asks."""

    def stopping(request):
        if request.id == last and not resuming:
            raise KeyboardInterrupt
        asked.append(request.id)
        return model(request)

    asked, resuming = [], False
    settings = {
        name: value for name, value in (first or options).items() if name not in ("limit", "log_dir", "name")
    }
    last = Evaluation(benchmark, **settings).items[: options.get("limit")][-1].id
    with pytest.raises(KeyboardInterrupt):
        evaluate(benchmark, stopping, **first or options)
    between()
    asked, resuming = [], True
    evaluate(benchmark, stopping, resume="unchecked", **options)
    return asked[:-1]


@pytest.mark.parametrize(
    ("change", "calls"),
    [({"extract": "none"}, 0), ({"name": "other"}, 3), ({"context": "blind"}, 3), ({"viewer": "none"}, 3)],
)
def test_only_the_same_model_and_prompts_resume(tmp_path, change, calls):
    options = {"limit": 4, "log_dir": tmp_path, "opaque_ids": False}
    assert len(twice("rooms", Knower(), first=options, **options, **change)) == calls


def test_a_model_may_return_arrays(tmp_path):
    def boxes(requests):
        return np.array([cube(int(request.question.text[-1])) for request in requests])

    options = {"data_dir": write_grounding(tmp_path), "answer": "boxes", "batch_size": 4}
    assert evaluate("scanrefer", boxes, **options)["all_0.5"] == 100


def test_a_split_without_answers_writes_its_submission(tmp_path):
    write_scanqa(tmp_path, [("t-1", "scene9001_00", "What is red?")], "test_w_obj")
    options = {"split": "test_w_obj", "context": "blind", "submission": tmp_path / "out.json"}
    evaluate("scanqa", lambda request: "sofa", data_dir=tmp_path, **options)
    assert "sofa" in (tmp_path / "out.json").read_text()


def test_every_call_gets_its_warnings(caplog):
    for _ in range(2):
        score("rooms", {IDS[0]: "left"})
    assert caplog.text.count("999 of 1,000 items have no prediction") == 2


def test_a_prompt_that_changed_under_the_same_signature_is_asked_again(tmp_path, monkeypatch):
    def reworded(self, item, prompt=Evaluation.prompt):
        return Prompt("New.") if item.id == IDS[2] else prompt(self, item)

    change = partial(monkeypatch.setattr, Evaluation, "prompt", reworded)
    assert twice("rooms", Knower(), change, limit=4, log_dir=tmp_path, name=100) == [IDS[2]]


def test_an_edited_picture_is_asked_again_and_a_touched_one_is_not(tmp_path):
    def paint(colour):
        for scene, own in zip(some, ("red", colour, "red"), strict=True):
            Image.new("RGB", (16, 16), own).save(scene.folder / "color.png")

    scenes = GeneratedScenes(0, 1, tmp_path / "data")
    scenes.provide(some := scenes.scenes[:3], ANNOTATION_FILES)
    paint("red")
    options = {"data_dir": scenes.root, "log_dir": tmp_path / "logs"}
    assert twice("ideal_bench", lambda request: "{}", partial(paint, "blue"), **options) == [some[1].id]


def test_a_model_that_changes_its_cloud_resumes(tmp_path):
    def centre(request):
        request.points[:] -= 1
        return "left"

    assert twice("rooms", centre, limit=3, context="points", n_points=256, log_dir=tmp_path) == []


@pytest.mark.slow
def test_keep_going_counts_even_the_first_failures():
    report = evaluate("rooms", Knower(bad=IDS[:6]), limit=8, keep_going=True)
    assert (report["accuracy"], report.counts["failed"]) == (25, 6)


def test_a_run_is_never_signed_with_prompts_that_it_did_not_get():
    replies = [Reply(IDS[0], f"The answer is {TRUTH[IDS[0]]}.")]
    run = Evaluation("rooms").run(replies, partial=True)
    for change in ({"context": "blind"}, {"viewer": "none"}, {"control": "turned"}):
        with pytest.raises(SpatialEvalsError, match="The run was made with"):
            Evaluation("rooms", **change).score(run)
    verbatim = Evaluation("rooms", extract="none").score(run)
    assert (verbatim["accuracy"], verbatim.options["extract"]) == (0, "none")
    with pytest.raises(SpatialEvalsError, match="not in rooms test: stranger"):
        Evaluation("rooms").score(Run({}, [IDS[0], "stranger"], replies))


def test_a_result_that_is_told_its_context_later_is_signed_as_if_told_at_once(tmp_path):
    replies, told = {IDS[0]: "left"}, {"context": "graph", "viewer": "none"}
    score("rooms", replies, partial=True).save(tmp_path / "result.json")
    at_once = score("rooms", replies, partial=True, **told).signature
    assert score("rooms", tmp_path / "result.json", **told).signature == at_once
    assert "graph(viewer=none)" in at_once
