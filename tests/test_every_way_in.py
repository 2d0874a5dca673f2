"""The same replies give the same report, whichever way they come in."""

import pytest

from spatial_evals import Accumulator, Evaluation, SpatialEvalsError, evaluate, load_result, score
from support.hosts import run_inspect, run_lm_eval
from support.results import rooms_items

TRUTH = {item.id: item.references[0] for item in rooms_items()[:24]}
IDS = list(TRUTH)
pytestmark = pytest.mark.xfail(strict=True)


def test_a_saved_accumulator_keeps_its_replies(tmp_path):
    accumulator = Accumulator("rooms")
    accumulator.update({key: [answer, "x"] for key, answer in TRUTH.items()})
    accumulator.report().save(tmp_path / "result.json")
    assert score("rooms", tmp_path / "result.json")["accuracy"] == 100


def test_both_hosts_see_a_cut_off_reply(chat_server):
    chat_server.reply = lambda request: ("left, as the", "length")
    runs = [host("rooms", chat_server, subset=IDS[:4]) for host in (run_inspect, run_lm_eval)]
    assert [run.metrics["truncated"] for run in runs] == [4, 4]


def test_a_model_that_dies_has_no_score():
    with pytest.raises(SpatialEvalsError, match="no score"):
        evaluate("rooms", lambda request: {IDS[0]: "left"}[request.id], limit=200)


@pytest.mark.parametrize("reason", ["tool_calls", "COMPLETE"])
def test_a_batch_file_takes_the_replies_that_a_host_takes(reason):
    body = {"choices": [{"message": {"content": TRUTH[IDS[0]]}, "finish_reason": reason}]}
    assert (
        score("rooms", [{"custom_id": IDS[0], "response": {"body": body}}], partial=True)["accuracy"] == 100
    )


def test_the_context_swapped_is_the_control():
    assert (
        Evaluation("rooms", context="swapped").signature == Evaluation("rooms", control="swapped").signature
    )


def test_a_result_opens_where_it_was_saved(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    score("rooms", TRUTH, partial=True).save("~/result.json")
    assert load_result("~/result.json")["accuracy"] == 100
