import json
import math
import pickle
import sys

import lm_eval
import pytest
from lm_eval.api.model import LM
from lm_eval.tasks import TaskManager
from lm_eval.utils import make_table
from PIL import Image

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts.lm_eval.console import print_errors_plainly
from spatial_evals.plugins.hosts.lm_eval.images import LazyImage
from support.hosts import plain_lm_eval_task, run_lm_eval

pytestmark = pytest.mark.slow

GEOMETRY = "spatial/geometry"


class Local(LM):
    """Like a local back end: a window, a tokeniser, and no chat template."""

    MULTIMODAL = True

    def __init__(self, max_length=100_000):
        super().__init__()
        self.max_length = max_length
        self.calls = []

    def tok_encode(self, text):
        return text.split()

    def generate_until(self, requests):
        self.calls.append([request.args for request in requests])
        return ["left"] * len(requests)

    loglikelihood = loglikelihood_rolling = None


def evaluate(model, tasks, **arguments):
    manager = TaskManager(include_defaults=False)
    return lm_eval.simple_evaluate(
        model, tasks=tasks, task_manager=manager, torch_random_seed=None, **arguments
    )


def test_our_stderr_and_interval_are_in_the_table(chat_server):
    run = run_lm_eval("rooms_blind", GEOMETRY, limit=80)
    assert run.metrics["accuracy_low"] < run.metrics["accuracy"] < run.metrics["accuracy_high"]
    (row,) = [line for line in make_table(run.raw).splitlines() if "|accuracy " in line]
    assert f"{run.metrics['accuracy_stderr']:.4f}" in row
    assert run.raw["versions"]["rooms_blind"] == 1


def test_only_prefixed_metadata_is_ours():
    manager = TaskManager(
        include_defaults=False, metadata={"seed": 7, "version": "x", "spatial_viewer": None}
    )
    task = manager.load(["rooms"])["tasks"]["rooms"]
    assert task.evaluation.signature == Evaluation("rooms", viewer="none").signature
    assert task.VERSION == 1
    with pytest.raises(OptionError, match="Choose from"):
        run_lm_eval("rooms", GEOMETRY, viewr="none")
    with pytest.raises(OptionError, match="has the context blind"):
        run_lm_eval("rooms_blind", GEOMETRY, context="graph")


@pytest.mark.parametrize(
    ("limit", "groups_left_out", "has_vrs"), [(6, 1, True), (3, 1, False), (0.008, 0, True)]
)
def test_a_limit_that_cuts_a_group(limit, groups_left_out, has_vrs):
    metrics = run_lm_eval("rooms", GEOMETRY, limit=limit).metrics
    assert metrics["incomplete_groups"] == groups_left_out
    assert metrics["vrs"] == 100 if has_vrs else math.isnan(metrics["vrs"])


def test_unsorted_samples_are_scored_by_our_own_ids():
    run = run_lm_eval("rooms", GEOMETRY, run_args={"samples": {"rooms": [900, 5, 41]}})
    items = Evaluation("rooms").items
    assert [sample["items"]["id"] for sample in run.raw["samples"]["rooms"]] == [
        items[i].id for i in (5, 41, 900)
    ]
    assert run.metrics["accuracy"] == 100


def test_the_request_cache_cannot_serve_another_runs_prompts(chat_server, tmp_path, monkeypatch):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path), raising=False)
    for seed in (0, 1):
        run_lm_eval("rooms", chat_server, limit=1, seed=seed, run_args={"cache_requests": True})
        evaluation = Evaluation("rooms", seed=seed)
        assert chat_server.requests[-1].text == evaluation.prompt(evaluation.items[0]).text


def test_the_response_cache_works_with_pictures(chat_server, tmp_path):
    for _ in range(2):
        run_lm_eval("rooms_bev", chat_server, limit=2, size=128, run_args={"use_cache": str(tmp_path / "db")})
    assert len(chat_server.requests) == 2


def test_num_fewshot_never_leaks_test_questions(chat_server):
    run_lm_eval("rooms", chat_server, limit=1, run_args={"num_fewshot": 3})
    assert chat_server.requests[0].text.count("Question:") == 1


def test_predict_only_keeps_the_replies():
    run = run_lm_eval("rooms", GEOMETRY, limit=2, run_args={"predict_only": True})
    assert [len(sample["resps"][0]) for sample in run.raw["samples"]["rooms"]] == [1, 1]


def test_a_chat_back_end_needs_the_chat_template(chat_server):
    with pytest.raises(OptionError, match="--apply_chat_template"):
        run_lm_eval("rooms", chat_server, run_args={"apply_chat_template": False})


@pytest.mark.parametrize("name", ["max_gen_toks", "max_new_tokens", "max_tokens"])
def test_the_users_token_limit_wins_under_any_name(chat_server, name):
    run_lm_eval("rooms", chat_server, limit=1, run_args={"gen_kwargs": {name: 7}})
    assert chat_server.requests[0].payload["max_tokens"] == 7


def test_each_reply_gives_way_so_that_the_scene_is_never_cut():
    model = Local(max_length=2048)
    model.think_end_token = "</think>"
    evaluate(model, ["rooms"], limit=40)
    (requests,) = model.calls
    assert all(
        2048 - 256 < len(text.split()) + settings["max_gen_toks"] <= 2048 for text, settings in requests
    )


@pytest.mark.parametrize(("window", "settings"), [(50, None), (2048, {"max_gen_toks": 2040})])
def test_a_prompt_that_would_be_cut_is_refused(window, settings):
    model = Local(max_length=window)
    with pytest.raises(OptionError, match="start of the scene"):
        evaluate(model, ["rooms"], limit=8, gen_kwargs=settings)
    assert model.calls == []


def test_local_back_ends_get_a_placeholder_for_each_image():
    model = Local()
    evaluate(model, ["rooms_bev"], limit=1)
    ((text, _, extra),) = model.calls[0]
    assert text.count("<image>") == len(extra["visual"]) == 1


def test_a_back_end_that_would_drop_images_is_refused(chat_server):
    options = {"limit": 1, "separate": True, "size": 128}
    with pytest.raises(OptionError, match="max_images=4"):
        run_lm_eval("rooms_multiview", chat_server, **options)
    arguments = {"model": "stub", "base_url": chat_server.url, "tokenizer_backend": None}
    with pytest.raises(OptionError, match="cannot send images"):
        evaluate("local-completions", ["rooms_bev"], model_args=arguments, limit=1)
    assert chat_server.requests == []
    run_lm_eval("rooms_multiview", chat_server, model_args={"max_images": 4}, **options)
    assert len(chat_server.requests[0].images) == 4
    assert "<image>" not in chat_server.requests[0].text


@pytest.mark.parametrize("order", [1, -1])
def test_beside_a_text_task_images_arrive_and_that_task_is_unchanged(chat_server, order):
    plain = plain_lm_eval_task()
    arguments = {"model": "stub", "base_url": f"{chat_server.url}/v1/chat/completions"}
    common = {"model_args": arguments, "apply_chat_template": True, "limit": 2}
    alone = evaluate("local-chat-completions", [dict(plain)], **common)
    payloads = [request.payload for request in chat_server.requests]
    chat_server.requests.clear()
    together = evaluate("local-chat-completions", [dict(plain), "rooms_bev"][::order], **common)
    assert together["results"]["plain"] == alone["results"]["plain"]
    assert [request.payload for request in chat_server.requests if not request.images] == payloads
    assert sum(len(request.images) for request in chat_server.requests) == 2


def test_questions_share_a_picture_that_holds_no_pixels():
    manager = TaskManager(include_defaults=False, metadata={"spatial_arrow": False, "spatial_size": 128})
    task = manager.load(["rooms_bev"])["tasks"]["rooms_bev"]
    first, second = (task.doc_to_image(task.eval_docs[index])[0] for index in (0, 1))
    assert first is second
    assert len(pickle.dumps(first)) < 1000


def test_a_lazy_image_acts_as_its_file_and_changes_stay_its_own(tmp_path):
    picture = Image.radial_gradient("L").convert("RGB")
    picture.save(tmp_path / "picture.png")
    changed, kept = LazyImage(tmp_path / "picture.png"), LazyImage(tmp_path / "picture.png")
    changed.putpixel((0, 0), (1, 2, 3))
    assert changed.getpixel((0, 0)) == (1, 2, 3)
    assert kept.convert("RGB").tobytes() == picture.tobytes()
    assert kept.resize((9, 9)).tobytes() == picture.resize((9, 9)).tobytes()


def test_records_in_rank_order_give_the_same_scores():
    task = TaskManager(include_defaults=False).load(["rooms"])["tasks"]["rooms"]
    docs = list(task.eval_docs)[:60]
    rows = [task.process_results(doc, ["left" if index % 3 else ""]) for index, doc in enumerate(docs)]
    assert len({tuple(row) for row in rows}) == 1
    assert len(json.dumps(rows[1]["items"])) < 200

    def scores(ordered):
        task.aggregation()["items"]([row["items"] for row in ordered])
        return [task.aggregation()[name]([]) for name in ("accuracy", "accuracy_stderr", "vrs", "unparsed")]

    assert scores(rows[0::3] + rows[1::3] + rows[2::3]) == scores(rows)


def test_one_stop_sequence_stays_whole(chat_server):
    run_lm_eval("rooms_blind", chat_server, limit=1, run_args={"gen_kwargs": {"until": "END"}})
    assert chat_server.requests[0].payload["stop"] == ["END"]


def test_the_command_line_prints_our_errors_without_a_traceback(monkeypatch, capsys):
    others = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: others.append(kind))
    monkeypatch.setitem(sys.modules, "lm_eval._cli", None)
    print_errors_plainly.__wrapped__()
    sys.excepthook(KeyError, KeyError(), None)
    with pytest.raises(SystemExit, match="2"):
        sys.excepthook(OptionError, OptionError("No such split."), None)
    assert (others, capsys.readouterr().err) == ([KeyError], "Error: No such split.\n")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (False, 0)),
        ({"temperature": 0.7}, (True, 0.7)),
        ({"temperature": 0.7, "do_sample": False}, (False, 0)),
    ],
)
def test_a_temperature_makes_a_local_model_sample(given, expected):
    model = Local()
    evaluate(model, ["rooms_blind"], limit=1, gen_kwargs=given)
    ((_, settings),) = model.calls[0]
    assert (settings["do_sample"], settings["temperature"]) == expected
