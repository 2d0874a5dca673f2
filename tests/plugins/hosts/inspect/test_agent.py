"""The context explore in Inspect, against a loopback server that calls tools."""

import time

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log

from spatial_evals import evaluate, score
from support.explorers import as_model, as_service, calling, findable, finder
from support.hosts import inspect_command, lm_eval_command, run_inspect, run_lm_eval
from support.servers import FAULTS

pytestmark = pytest.mark.slow
TURN = ("turn", '{"degrees": 30}')
SMALL = {"context": "explore", "size": 32}
FLAGS = ("-T", "context=explore", "-T", "size=32")


def turn_of(request):
    return sum(message["role"] == "assistant" for message in request.payload["messages"])


def results_in(request):
    return [message["content"] for message in request.payload["messages"] if message["role"] == "tool"]


def test_an_agent_gets_the_same_pictures_and_score_as_in_python(chat_server, tmp_path):
    options, here, there = findable(4) | {"context": "explore", "size": 128}, [], []
    report = evaluate("twins", as_model(finder, here), progress=False, **options)
    chat_server.reply = as_service(finder, there)
    flags = [f"-T{n}={','.join(v) if n == 'subset' else v}" for n, v in options.items()]
    status, output = inspect_command(chat_server, tmp_path, *flags, task="twins")
    assert status == 0, output
    assert sorted(here) == sorted(there)
    (log,) = tmp_path.glob("*.eval")
    logged = score("twins", log)
    assert (logged.signature, logged.counts, logged.metrics) == (
        report.signature,
        report.counts,
        report.metrics,
    )
    calls = [item.prediction.call for item in logged.items]
    assert [call.walk for call in calls] == [item.prediction.call.walk for item in report.items]
    assert all(call.usage.input_tokens == call.usage.pictures == len(call.walk.looks) > 3 for call in calls)
    assert "0.0% of the items ran out of steps" in output
    assert "base64," not in read_eval_log(log, resolve_attachments=True).model_dump_json()


def test_nonsense_costs_steps_and_the_last_call_asks_for_the_answer(chat_server):
    messages = [
        [("turn", '{"degrees": NaN}')],
        [("turn", '{"degrees": "far"}'), TURN, ("fly\ud83d", "{}")],
        [("walk", f'{{"metres": 1{"0" * 400}}}')],
        [("rise", '{"metres": ')],
        [("tilt", '{"metres": 1}'), TURN, TURN, TURN],
    ]
    chat_server.reply = lambda request: (
        calling(*messages[turn_of(request)], finish_reason="stop") if "tools" in request.payload else "back"
    )
    metrics = run_inspect("rooms", chat_server, limit=1, **SMALL).metrics
    assert [metrics[name] for name in ("steps", "pictures", "bad_calls", "out_of_steps")] == [8, 3, 6, 1]
    assert metrics["accuracy"] == 100
    *_, last = chat_server.requests
    assert (len(chat_server.requests), len(last.images)) == (6, 3)
    assert last.text.endswith("Give your answer now, in the form that was asked for.")
    results = results_in(last)
    assert "takes a number of degrees" in results[0]
    assert results[3].endswith("Steps left: 4.")
    assert "not made" in results[-1]


@pytest.mark.parametrize(("run_args", "calls"), [({}, 3), ({"message_limit": 3}, 1), ({"token_limit": 3}, 2)])
def test_words_beside_a_move_are_no_answer(chat_server, run_args, calls):
    chat_server.reply = lambda request: calling(TURN, text="back")
    metrics = run_inspect("rooms", chat_server, limit=1, steps=2, run_args=run_args, **SMALL).metrics
    assert (metrics["accuracy"], metrics["unparsed"], len(chat_server.requests)) == (0, 1, calls)
    assert metrics["truncated"] == len(run_args)


def test_a_walk_that_a_slow_server_leaves_unfinished_is_no_reply(chat_server, tmp_path):
    chat_server.reply = lambda request: (time.sleep(4) or "back") if turn_of(request) else calling(TURN)
    status, output = inspect_command(chat_server, tmp_path, *FLAGS, "--limit", 1, "--time-limit", 3)
    assert status != 0
    assert "has no score" in output


def test_an_agent_that_calls_a_tool_where_there_is_none_is_asked_once(chat_server):
    """As in an audit's blind run."""
    chat_server.reply = lambda request: calling(TURN) if len(chat_server.requests) < 3 else "back"
    metrics = run_inspect("rooms", chat_server, limit=1, context="blind").metrics
    assert (metrics["unparsed"], len(chat_server.requests)) == (1, 1)


def test_a_cut_off_call_ends_the_walk(chat_server):
    chat_server.reply = lambda request: calling(("turn", '{"degrees": 3'), finish_reason="length")
    metrics = run_inspect("rooms", chat_server, limit=1, **SMALL).metrics
    assert (metrics["truncated"], metrics["steps"], len(chat_server.requests)) == (1, 0, 1)


@pytest.mark.parametrize("fault", ["500", "refusal", "error with 200"])
def test_a_late_failure_is_no_reply(chat_server, no_pauses, tmp_path, fault):
    """By the sixth call, Inspect keeps no more responses."""
    response, words = FAULTS[fault]
    chat_server.reply = lambda request: calling(TURN) if turn_of(request) < 6 else response
    status, output = inspect_command(chat_server, tmp_path, *FLAGS, "--limit", 1)
    assert status != 0
    assert "has no score" in output
    assert words in " ".join(output.split())


def test_a_retry_walks_only_the_failed_item_again(chat_server, tmp_path, monkeypatch):
    def flaky(request):
        return FAULTS["window"][0] if len(chat_server.requests) == 4 else steady(request)

    def steady(request):
        return "left" if turn_of(request) else calling(TURN)

    chat_server.reply = flaky
    assert inspect_command(chat_server, tmp_path, *FLAGS, "--limit", 2, "--max-samples", 1)[0] != 0
    monkeypatch.setenv("STUB_API_KEY", "none")
    (log,) = inspect_ai.eval_retry(str(*tmp_path.glob("*.eval")), log_dir=str(tmp_path / "again"))
    assert (len(chat_server.requests), log.results.scores[0].metrics["steps"].value) == (6, 2)


def test_a_server_that_drops_earlier_views_gives_no_score(chat_server, tmp_path):
    chat_server.reply = lambda request: calling(TURN, tokens=min(900 + 400 * turn_of(request), 2040))
    status, output = inspect_command(chat_server, tmp_path, *FLAGS, "--limit", 1)
    assert status != 0
    assert "cut the conversation to 2,040 tokens" in " ".join(output.split())


def test_lm_eval_and_other_solvers_are_refused_before_any_call(chat_server, tmp_path):
    for status, output in (
        lm_eval_command(chat_server, tmp_path, task="rooms_explore"),
        inspect_command(chat_server, tmp_path, *FLAGS, "--limit", 1, "--solver", "generate"),
    ):
        assert status != 0
        assert "tour" in output
    assert chat_server.requests == []


def test_both_hosts_send_the_same_tour(chat_server):
    one = run_inspect("rooms", chat_server, limit=1, context="tour", size=32)
    other = run_lm_eval("rooms_tour", chat_server, limit=1, size=32, model_args={"max_images": 9})
    first, second = chat_server.requests
    assert (one.signature, first.text, len(first.images)) == (other.signature, second.text, 9)
    assert [image.tobytes() for image in first.images] == [image.tobytes() for image in second.images]
