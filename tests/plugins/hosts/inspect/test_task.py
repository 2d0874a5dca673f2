import math
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.scorer import exact

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from support.hosts import run_inspect
from support.servers import Response

pytestmark = pytest.mark.slow

GEOMETRY = "spatial/geometry"
REFUSAL = Response(b'{"error": {"message": "no"}}', 404, "application/json")


@pytest.fixture(scope="module")
def answers():
    """The right answer to each of the first prompts of rooms."""
    rooms = Evaluation("rooms")
    return {rooms.prompt(item).text: item.references[0] for item in rooms.items[:16]}


def test_the_entry_point_is_light():
    script = "import sys, spatial_evals.plugins.hosts.inspect.registry; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"lm_eval", "torch", "datasets", "scipy", "spatial_evals.evaluation"} & set(modules.split())


def test_the_log_names_version_headline_and_each_metric_once(caplog):
    log = run_inspect("rooms", GEOMETRY, limit=8).raw
    assert (log.eval.task, log.eval.task_version) == ("spatial_evals/rooms", 1)
    assert log.results.headline.metric == "accuracy"
    (score,) = log.results.scores
    assert {"accuracy", "accuracy_stderr", "accuracy_low", "accuracy_high", "vrs", "p4"} <= set(score.metrics)
    assert score.metrics["accuracy"].name == "accuracy"
    assert "not found" not in caplog.text
    stored = read_eval_log(log.location, header_only=True).eval.metadata["spatial_evals"]["signature"]
    assert "|subset:8-" in stored


def test_the_whole_report_is_built_once_and_not_for_the_progress_display(monkeypatch):
    built, build = [], Evaluation.score
    monkeypatch.setattr(Evaluation, "score", lambda *arguments: built.append(arguments) or build(*arguments))
    assert run_inspect("rooms", GEOMETRY, limit=8).metrics["vrs"] == 100
    assert [len(arguments[-1].asked) for arguments in built] == [8]


def test_a_misspelt_option_is_an_error():
    with pytest.raises(SpatialEvalsError, match="Did you mean 'viewer'"):
        run_inspect("rooms", GEOMETRY, viewr="none")


def test_ids_that_inspect_parsed_as_a_list_are_a_subset():
    ids = [item.id for item in Evaluation("rooms").items[3:5]]
    assert {sample.id for sample in run_inspect("rooms", GEOMETRY, subset=ids).raw.samples} == set(ids)


def test_epochs_are_scored_apart_and_then_averaged(chat_server, answers):
    seen = set()

    def right_only_once(request):
        is_first = request.text not in seen
        seen.add(request.text)
        return answers[request.text] if is_first else "nothing"

    chat_server.reply = right_only_once
    metrics = run_inspect("rooms", chat_server, limit=8, run_args={"epochs": 2, "max_samples": 1}).metrics
    assert (metrics["accuracy"], metrics["p4"], metrics["items"]) == (50, 50, 8)


def test_cut_groups_are_left_out_and_one_scene_has_no_error():
    metrics = run_inspect("rooms", GEOMETRY, limit=3).metrics
    assert (metrics["accuracy"], metrics["incomplete_groups"]) == (100, 1)
    assert math.isnan(metrics["vrs"]) and math.isnan(metrics["accuracy_stderr"])
    shuffled = run_inspect("rooms", GEOMETRY, limit=5, run_args={"sample_shuffle": 1})
    items = [Evaluation("rooms").items_by_id[sample.id] for sample in shuffled.raw.samples]
    assert shuffled.metrics["incomplete_groups"] == len({item.group for item in items})
    assert shuffled.signature == Evaluation("rooms", subset=[item.id for item in items]).signature


def test_failed_and_cut_off_samples_stay_in_the_denominator(chat_server, answers):
    first, second, *_ = answers
    odd = {first: REFUSAL, second: (answers[second], "length")}
    chat_server.reply = lambda request: odd.get(request.text) or answers[request.text]
    metrics = run_inspect(
        "rooms", chat_server, limit=8, run_args={"fail_on_error": False}, keep_going=True
    ).metrics
    assert [metrics[name] for name in ("accuracy", "missing", "unparsed", "truncated")] == [75, 1, 1, 1]


def test_a_retry_asks_only_what_is_missing(chat_server, answers, monkeypatch, tmp_path):
    monkeypatch.setenv("STUB_API_KEY", "none")
    chat_server.reply = lambda request: answers[request.text] if len(chat_server.requests) <= 9 else REFUSAL
    model = {"model": "openai-api/stub/stub", "model_base_url": f"{chat_server.url}/v1"}
    (failed,) = inspect_ai.eval(
        "spatial_evals/rooms", task_args={"viewer": "pose"}, limit=16, max_samples=1, **model
    )
    assert failed.status == "error"
    chat_server.requests.clear()
    chat_server.reply = lambda request: answers[request.text]
    (log,) = inspect_ai.eval_retry(failed)
    assert len(chat_server.requests) == 7
    assert log.results.scores[0].metrics["vrs"].value == 100
    assert "|subset:16-" in log.eval.metadata["spatial_evals"]["signature"]


def test_a_repeated_eval_set_asks_nothing(chat_server, tmp_path):
    for _ in range(2):
        done, _ = inspect_ai.eval_set(
            "spatial_evals/rooms",
            str(tmp_path),
            model="openai-api/stub/stub",
            model_base_url=f"{chat_server.url}/v1",
            model_args={"api_key": "none"},
            task_args={"context": "blind"},
            limit=4,
        )
        assert done
    assert len(chat_server.requests) == 4


def test_pictures_are_logged_only_when_asked_for(chat_server):
    def size(limit, **options):
        log = run_inspect("rooms", chat_server, limit=limit, context="ego", size=384, **options).raw
        return Path(log.location).stat().st_size

    lean, full = size(8), size(8, log_images=True)
    assert all(len(request.images) == 1 for request in chat_server.requests)
    rooms = Evaluation("rooms", context="ego", size=384)
    pictures = sum(rooms.prompt(item).images[0].path().stat().st_size for item in rooms.items[:8])
    assert full - lean > 0.8 * pictures
    log = run_inspect("rooms", chat_server, limit=1, context="ego", size=384).raw
    assert "iVBOR" not in read_eval_log(log.location, resolve_attachments="full").model_dump_json()


def test_beside_a_text_task_that_task_is_unchanged(chat_server):
    def plain():
        return inspect_ai.Task([Sample("Is ice cold?", target="yes")], scorer=exact(), name="plain")

    model = {
        "model": "openai-api/stub/stub",
        "model_base_url": f"{chat_server.url}/v1",
        "model_args": {"api_key": "none"},
    }
    (alone,) = inspect_ai.eval(plain(), **model)
    from spatial_evals.plugins.hosts.inspect.registry import rooms

    ours, beside = inspect_ai.eval([rooms(context="bev", size=128), plain()], limit=1, **model)
    assert ours.status == "success"
    assert beside.results == alone.results
    first, second = (request.payload for request in chat_server.requests if not request.images)
    assert first == second


def test_two_equal_tasks_keep_their_own_items(capsys):
    from spatial_evals.plugins.hosts.inspect.registry import rooms

    first, _second = rooms(context="blind"), rooms(context="blind")
    (log,) = inspect_ai.eval(first, model=GEOMETRY, limit=4)
    assert log.results.scores[0].metrics["items"].value == 4
    assert capsys.readouterr().err.count("|subset:4-") == 1


def test_inspect_still_has_the_error_that_it_prints_plainly():
    from spatial_evals.plugins.hosts.inspect.console import PrerequisiteError

    assert PrerequisiteError.__module__.startswith("inspect_ai")


def test_a_programs_own_arguments_are_not_taken_for_inspects(chat_server, monkeypatch):
    monkeypatch.setattr("sys.argv", ["train.py", "system=cluster_a"])
    run_inspect("rooms", chat_server, subset="room-0-5-a", system="Be brief.")
    assert chat_server.requests[0].system == "Be brief."


def test_a_task_that_is_not_told_of_its_start_asks_nothing(chat_server):
    import inspect_ai

    from spatial_evals.plugins.hosts.inspect.task import build_task

    task = build_task("rooms", {"subset": "room-0-5-a"})
    task.early_stopping = None
    model = {
        "model": "openai-api/stub/stub",
        "model_base_url": chat_server.url,
        "model_args": {"api_key": "none"},
    }
    (log,) = inspect_ai.eval(task, **model)
    assert (
        log.status == "error" and "does not tell the task" in log.error.message and not chat_server.requests
    )
