"""A service's failure is never a reply, in either host's command line or in `audit`."""

import asyncio
import gzip
import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspect_ai.log import read_eval_log
from inspect_ai.solver import generate

from spatial_evals import Evaluation
from spatial_evals.errors import ServiceError
from spatial_evals.records import Failure, Reply
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.launch import Launch, run_in_host
from spatial_evals.runs.responses import of_error, reply_to
from spatial_evals.scoring import load_report
from support.hosts import command_line, inspect_command, lm_eval_command, run_inspect, run_lm_eval
from support.servers import FAULTS

HOSTS = [inspect_command, lm_eval_command]
pytestmark = [pytest.mark.usefixtures("no_pauses"), pytest.mark.slow]


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("STUB_API_KEY", "none")


@pytest.fixture(scope="module")
def answers():
    rooms = Evaluation("rooms")
    return {rooms.prompt(item).text: item.references[0] for item in rooms.items[:24]}


@pytest.fixture(scope="module")
def few():
    """The ids of the first 24 items, which spare Inspect building 1,000 prompts."""
    return ",".join(item.id for item in Evaluation("rooms").items[:24])


def on_few(host, few):
    return ["-T", f"subset={few}"] if host is inspect_command else ["--limit", 24]


def audit(run, server, folder, *flags):
    model = ["--model", "openai-api/stub/stub", "--model-base-url", server.url]
    return run("audit", "rooms", *model, "--log-dir", folder, *flags)


@pytest.mark.parametrize("kind", ["500", "null", "proxy's page"])
@pytest.mark.parametrize("host", HOSTS)
def test_a_run_whose_first_calls_fail_stops_with_the_services_words(host, kind, chat_server, few, tmp_path):
    response, words = FAULTS[kind]
    chat_server.reply = lambda request: response
    status, output = host(chat_server, tmp_path, *on_few(host, few))
    assert status == 2 and len(chat_server.requests) <= 20
    assert words in output and "0 of 24 questions were answered" in output
    assert "accuracy" not in output and len(output.splitlines()) < 30
    for path in tmp_path.glob("*.eval"):
        log = read_eval_log(str(path), header_only=True)
        assert (log.status, log.results) == ("error", None) and words in log.error.message


def test_an_audit_stops_too(run, chat_server, few, tmp_path):
    response, words = FAULTS["401"]
    chat_server.reply = lambda request: response
    outcome = audit(run, chat_server, tmp_path, "--subset", few)
    assert (outcome.status, outcome.stdout) == (2, "") and len(chat_server.requests) <= 20
    assert words in outcome.stderr and "Run the command again" in outcome.stderr


@pytest.mark.parametrize("host", HOSTS)
def test_single_failures_are_missing_and_a_rerun_asks_only_them(host, chat_server, answers, few, tmp_path):
    faults = dict(zip(list(answers)[2::2], (response for response, _ in FAULTS.values()), strict=False))
    chat_server.reply = lambda request: faults.get(request.text) or answers[request.text]
    rerun = ["--max-retries", 1] if host is inspect_command else ["--use_cache", tmp_path / "cache"]
    rerun += (
        ["-T", "keep_going=true"] if host is inspect_command else ["--metadata", "spatial_keep_going=true"]
    )
    status, output = host(chat_server, tmp_path / "first", *on_few(host, few), *rerun)
    assert status == 0 and "24 items, 11 missing, 0 unparsed\n" in output
    report = load_report(tmp_path / "first", extract="none")
    assert report.counts["failed"] == 11 and "truncated" not in report.counts
    assert report["accuracy"] == 100 * 13 / 24
    assert {item.prediction.reply for item in report.items} <= {None, *answers.values()}
    assert any("3 calls failed" in warning for warning in report.warnings)
    assert any(FAULTS["401"][1] in warning for warning in report.warnings)  # a rare cause is named too

    chat_server.requests.clear()
    chat_server.reply = lambda request: answers[request.text]
    if host is inspect_command:
        (log,) = (tmp_path / "first").glob("*.eval")
        status, _ = command_line("inspect", "eval-retry", log, "--log-dir", tmp_path / "second")
    else:
        status, _ = host(chat_server, tmp_path / "second", *on_few(host, few), *rerun)
    assert status == 0 and sorted(request.text for request in chat_server.requests) == sorted(faults)
    assert load_report(tmp_path / "second")["accuracy"] == 100


def test_a_command_that_is_run_again_asks_what_failed(chat_server, answers, few, tmp_path):
    _, too_long, refused, *_ = answers
    faults = {too_long: FAULTS["window"][0], refused: FAULTS["filter"][0]}
    chat_server.reply = lambda request: faults.get(request.text) or "left"
    rooms = [Evaluation("rooms", subset=few, resume="unchecked")]
    launch = Launch("openai-api/stub/stub", chat_server.url, limit=4, log_dir=tmp_path)
    with pytest.raises(ServiceError, match="2 of 4 questions were answered"):
        run_in_host(rooms, launch)
    chat_server.requests.clear()
    del faults[too_long]
    (log,) = run_in_host(rooms, launch)
    assert sorted(request.text for request in chat_server.requests) == sorted([too_long, refused])
    assert [item.prediction.reply for item in load_report(log).items] == ["left", "left", None, "left"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_window_that_most_prompts_overflow_gives_no_score(host, chat_server, answers, few, tmp_path):
    fitting = list(answers)[::3]
    chat_server.reply = lambda request: "left" if request.text in fitting else FAULTS["llama.cpp's window"][0]
    status, output = host(chat_server, tmp_path, *on_few(host, few))
    assert status == 2 and "(2048 tokens)" in output and "max_objects" in output


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_keep_going_counts_every_failure_as_wrong(host, chat_server, few):
    chat_server.reply = lambda request: FAULTS["401"][0]
    tolerant = {"fail_on_error": False} if host is run_inspect else {}
    assert host("rooms", chat_server, 5, None, tolerant, subset=few, keep_going=True).metrics["missing"] == 5


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_a_passing_rate_limit_costs_no_item(host, chat_server, few):
    chat_server.reply = lambda request: FAULTS["429"][0] if len(chat_server.requests) <= 2 else ""
    metrics = host("rooms", chat_server, limit=4, subset=few).metrics
    assert (metrics["missing"], metrics["unparsed"]) == (0, 4)  # a model that writes nothing has replied


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_reasoning_that_used_up_the_tokens_is_truncated(host, chat_server, few):
    chat_server.reply = lambda request: (None, "length")
    metrics = host("rooms", chat_server, limit=2, subset=few).metrics
    assert (metrics["missing"], metrics["truncated"]) == (0, 2)


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_a_reply_that_the_service_broke_off_is_no_answer(host, chat_server, answers, few):
    reasons = dict(zip(answers, ["stop", "error", "abort", "content_filter: SAFETY"], strict=False))
    chat_server.reply = lambda request: (answers[request.text], reasons.get(request.text, "stop"))
    tolerant = {"fail_on_error": False} if host is run_inspect else {}
    metrics = host("rooms", chat_server, 4, None, tolerant, subset=few, keep_going=True).metrics
    assert (metrics["missing"], metrics["accuracy"]) == (3, 25)


def test_lm_eval_reads_a_content_in_parts_and_survives_any_other(chat_server, answers, few):
    (first, answer), *_ = answers.items()
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": answer}]
    chat_server.reply = lambda request: (parts if request.text == first else {"odd": 1}, "stop")
    metrics = run_lm_eval("rooms", chat_server, 2, subset=few).metrics
    assert (metrics["missing"], metrics["accuracy"]) == (1, 50)


def test_a_null_that_inspect_cached_is_asked_again(chat_server, answers, few, monkeypatch, tmp_path):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path))
    _, second, *_ = answers
    chat_server.reply = lambda request: FAULTS["null"][0] if request.text == second else "left"
    for _ in range(2):
        cached = {"cache": True, "fail_on_error": False}
        assert run_inspect("rooms", chat_server, 2, None, cached, subset=few).metrics["missing"] == 1
    assert [request.text for request in chat_server.requests[2:]] == [second]


@pytest.mark.parametrize("flags", [[], ["--no-fail-on-error"]])
def test_one_failure_that_can_be_mended_leaves_no_score(flags, chat_server, answers, few, tmp_path):
    *_, last = answers
    chat_server.reply = lambda request: FAULTS["window"][0] if request.text == last else "left"
    status, output = inspect_command(chat_server, tmp_path, "-T", f"subset={few}", *flags)
    assert status == 2 and "23 of 24" in output and "accuracy" not in output
    with pytest.raises(ServiceError, match="23 of 24"):
        load_report(tmp_path)


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_a_proxys_page_is_retried(host, chat_server, answers, few):
    chat_server.reply = lambda r: (
        FAULTS["proxy's page"][0] if len(chat_server.requests) <= 2 else answers[r.text]
    )
    assert host("rooms", chat_server, limit=4, subset=few).metrics["accuracy"] == 100


def test_slow_drawing_does_not_use_up_the_time_of_the_first_calls(chat_server, few, monkeypatch, tmp_path):
    def an_hour_passes(*arguments):
        clock.skipped += 3600

    clock, monotonic = SimpleNamespace(skipped=0), time.monotonic
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda loop: monotonic() + clock.skipped)
    monkeypatch.setattr(Evaluation, "prepare", an_hour_passes)
    chat_server.reply = lambda request: FAULTS["401"][0]
    flags = ["-T", f"subset={few}", "-T", "context=bev", "-T", "size=64", "--limit", 8]
    assert inspect_command(chat_server, tmp_path, *flags)[0] == 2 and len(chat_server.requests) == 3


def test_failures_under_another_solver(chat_server, answers, few):
    faults = dict(
        zip(list(answers)[1:], [FAULTS[kind][0] for kind in ("filter", "401", "null")], strict=False)
    )
    chat_server.reply = lambda request: faults.get(request.text) or answers[request.text]
    result = run_inspect(
        "rooms",
        chat_server,
        limit=8,
        subset=few,
        keep_going=True,
        run_args={"solver": generate(), "fail_on_error": False},
    )
    assert (result.metrics["missing"], result.metrics["accuracy"]) == (3, 62.5)
    assert sum(bool(sample.error) for sample in result.raw.samples) == 3  # so a retry asks them
    assert load_report(result.raw.location).counts["failed"] == 3


def test_an_earlier_log_with_errors_as_replies(tmp_path):
    log = json.loads(
        gzip.decompress((Path(__file__).parents[2] / "released/0.1.0/inspect.json.gz").read_bytes())
    )
    for sample, reason in zip(log["samples"], ["model_length", "content_filter", "stop"], strict=False):
        text = "" if reason == "stop" else "No, that is too much"
        sample["output"] |= {"completion": text, "usage": None, "choices": [{"stop_reason": reason}]}
        sample["events"] = [{"event": "model", "call": {"response": json.loads(FAULTS["null"][0].body)}}]
        for score in sample["scores"].values():
            score["metadata"] |= {"content": text, "truncated": reason == "model_length"}
    (tmp_path / "log.json").write_text(json.dumps(log))
    report = load_report(tmp_path / "log.json", keep_going=True)
    assert report.counts["failed"] == 3 and "truncated" not in report.counts
    assert any("too much" in warning for warning in report.warnings)


def test_a_service_that_dies_stops_the_run():
    calls, asked = Calls(Evaluation("rooms"), 1000), 0
    while calls.admit() == "go":
        calls.record(
            (str(asked), 1), Reply("", "left", failure=None if asked < 100 else Failure("server", "gone"))
        )
        asked += 1
    assert asked == 115
    with pytest.raises(ServiceError, match="100 of 1,000"):
        calls.check("")


@pytest.mark.parametrize(("planned", "allowed"), [(100, 20), (3000, 300)])
def test_a_run_gives_up_when_many_prompts_overflow_the_window(planned, allowed):
    calls = Calls(Evaluation("rooms"), planned)
    calls.record("answered", Reply("", "left"))
    for index in range(allowed + 1):
        assert calls.admit() == "go"
        calls.record(index, Reply("", None, failure=Failure("window", "too long")))
    assert calls.admit() == "stop"


KINDS = ["key", "limit", "server", *["window"] * 2, *["refusal"] * 3, *["empty"] * 2, "other"]


@pytest.mark.parametrize(("name", "kind"), list(zip(FAULTS, KINDS, strict=False)))
def test_each_fault_is_known_for_what_it_is(name, kind):
    response, words = FAULTS[name]
    body = json.loads(response.body)
    found = reply_to("", body).failure if response.status == 200 else of_error(body, response.status)
    assert found.kind == kind and words in found.words


KEYS = st.sampled_from(["error", "message", "choices", "content", "refusal", "finish_reason", "detail"])
BODIES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@given(BODIES)
def test_any_body_gives_one_short_printable_line(body):
    for found in filter(None, [reply_to("", body).failure, of_error(body, 400)]):
        assert found.words.isprintable() and len(found.words) < 310


@pytest.mark.parametrize("status", [403, 503])
def test_a_service_that_is_down_refuses_nothing(status):
    assert of_error("The content filter is unavailable under our usage policy", status).is_mendable
