"""Servers that cut prompts or reject our defaults, through both hosts' command lines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.cut_prompts import cut_in
from spatial_evals.errors import ServiceError
from spatial_evals.records import Reply, Usage
from spatial_evals.runs.responses import of_error, read_response
from spatial_evals.scoring import load_report
from support.hosts import command_line, inspect_command, lm_eval_command
from support.servers import Response

hosts = pytest.mark.parametrize("host", [inspect_command, lm_eval_command])
slow = pytest.mark.slow


def as_json(body, status=200):
    return Response(json.dumps(body).encode(), status, "application/json", headers={"retry-after-ms": "1"})


def error(message, status=400, **more):
    return as_json({"error": {"message": message, **more}}, status)


def completion(usage=None, **choice):
    choice = choice or {"message": {"role": "assistant", "content": "left"}, "finish_reason": "stop"}
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "usage": usage}
    return as_json(body | {"choices": [{"index": 0, **choice}]})


def with_window(window):
    def reply(request):
        count = min(len(request.text) // 2, window)
        return completion({"prompt_tokens": count, "completion_tokens": 1, "total_tokens": count + 1})

    return reply


def option(host, name, value):
    return ("-T", f"{name}={value}") if host is inspect_command else ("--metadata", f"spatial_{name}={value}")


def cut(*calls, is_whole=True):
    replies = {
        at: Reply("", "left", usage=Usage(tokens, 1, None, words)) for at, (words, tokens) in enumerate(calls)
    }
    return sorted(cut_in(replies, is_whole))


@pytest.mark.parametrize(
    ("calls", "found"),
    [
        ([(1000, 128)], [0]),
        ([(5400, 4096)], [0]),
        ([(5400, 2050), (2500, 3250), (900, 1170)], [0]),
        ([(2000, 2600), (3300, 4096), (5400, 4096)], [1, 2]),
        ([(3000, 3000), (3003, 3000), (3009, 3000)], [0, 1, 2]),
        ([(5400, 2950), (3600, 2910), (2300, 2880), (900, 1130)], [0, 1]),  # whole lines are dropped
        ([(4400, 2600), (2900, 3700), (900, 1170)], [0]),  # half of the window is dropped
        ([(900, 3100), (100, 3300)], []),  # pictures
        ([(3150, 4096), (3100, 4030)], []),
        ([(3000, 3900)] * 4, []),
        ([(1000, 0), (2000, None), (3000, 1)], []),
    ],
)
def test_which_prompts_were_cut(calls, found):
    assert cut(*calls) == found


def test_a_chance_tie_does_not_stop_a_run():
    assert cut((156, 212), (155, 212), (149, 212), is_whole=False) == []  # SmolLM2 on blind scanreqa_abs


@given(st.lists(st.integers(60, 9000), min_size=2, max_size=30), st.floats(0.6, 3), st.integers(0, 40))
def test_no_prompt_is_cut_where_the_counts_follow_the_lengths(lengths, rate, template):
    lengths = [*lengths, max(lengths) - 20]
    assert cut(*((length, round(rate * length) + template) for length in lengths)) == []


def test_cached_tokens_count_once():
    def count(prompt, cached):
        usage = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": cached}}
        return read_response("", json.loads(completion(usage).body)).usage.input_tokens

    assert count(3000, 2900) == count(100, 2900) == 3000


@pytest.mark.parametrize("prompt_name", ["prompt_tokens", "input_tokens"])
@pytest.mark.parametrize("name", ["cache_read_input_tokens", "cache_creation_input_tokens"])
def test_a_gateways_cached_tokens_count_once(prompt_name, name):
    def count(usage):
        return read_response("", json.loads(completion(usage).body)).usage.input_tokens

    assert count({prompt_name: 100, name: 2900}) == count({"prompt_tokens": 3000, name: 2900}) == 3000


@slow
@hosts
def test_a_cut_prompt_is_a_failed_call_until_the_window_is_raised(host, chat_server, tmp_path):
    cache = ("--use_cache", tmp_path / "cache") if host is lm_eval_command else ("--display", "none")
    chat_server.reply = with_window(1300)
    status, output = host(chat_server, tmp_path / "cut", "--limit", 200, *cache)
    assert status == 2 and "OLLAMA_CONTEXT_LENGTH" in output and "to 1,300 tokens" in output
    assert len(chat_server.requests) < 100
    if host is inspect_command:
        with pytest.raises(ServiceError, match="cut the prompt"):
            load_report(tmp_path / "cut")

    chat_server.reply = with_window(100_000)
    assert host(chat_server, tmp_path / "whole", "--limit", 24, *cache)[0] == 0
    counts = [item.prediction.call.usage.input_tokens for item in load_report(tmp_path / "whole").items]
    assert 1300 not in counts and min(counts) < 1300 < max(counts)

    chat_server.reply = with_window(1300)
    assert host(chat_server, tmp_path / "going", "--limit", 24, *option(host, "keep_going", "true"))[0] == 0
    assert load_report(tmp_path / "going").counts["failed"] == sum(count > 1300 for count in counts)


@slow
@hosts
def test_cut_prompts_stay_failed_beside_a_shard_with_a_larger_window(host, chat_server, tmp_path):
    def ask(window, **options):
        chat_server.reply, pairs = with_window(window), [f"{n}={v}" for n, v in options.items()]
        flags = [part for pair in pairs for part in ("-T", pair)]
        flags = flags if host is inspect_command else ["--metadata", ",".join(f"spatial_{p}" for p in pairs)]
        assert host(chat_server, tmp_path, *flags)[0] == 0

    ask(1300, sample=24, shard="0/2", keep_going="true")
    failed = load_report(tmp_path).counts["failed"]
    ask(100_000, sample=24, shard="1/2")
    assert load_report(tmp_path, keep_going=True).counts["failed"] == failed > 0
    with pytest.raises(ServiceError, match="cut the prompt"):
        load_report(tmp_path)


@slow
def test_the_log_of_a_retry_keeps_cut_prompts_failed(chat_server, tmp_path):
    chat_server.reply = with_window(1300)
    _, output = inspect_command(chat_server, tmp_path / "cut", "--limit", 100, "--max-connections", 1)
    assert "has no score" in output and "Traceback" not in output
    chat_server.reply = with_window(100_000)
    (log,) = (tmp_path / "cut").glob("*.eval")
    again = ("--log-dir", tmp_path / "retry", "--max-connections", 100)  # so that longer prompts get in
    assert command_line("inspect", "eval-retry", log, *again)[0] == 2
    with pytest.raises(ServiceError, match="cut the prompt"):
        load_report(tmp_path / "retry")


@slow
def test_an_audit_starts_anew_after_cut_prompts(run, chat_server, tmp_path, monkeypatch):
    monkeypatch.setenv("STUB_API_KEY", "none")
    model = ["--model", "openai-api/stub/stub", "--model-base-url", chat_server.url]
    command = ["audit", "rooms", *model, "--sample", 8, "--log-dir", tmp_path]
    chat_server.reply = with_window(1300)
    assert run(*command).status == 2
    chat_server.reply = with_window(100_000)
    assert run(*command).status == 0


def strict(request):
    """Like a model with a fixed temperature and a cap on replies."""
    if "temperature" in request.payload:
        return error("`temperature` is deprecated for this model.")
    if request.payload.get("max_tokens", 0) > 5000:
        return error("Range of max_tokens should be [1, 5000]")
    return "left"


@slow
@hosts
def test_a_model_is_asked_without_the_defaults_that_it_rejects(host, chat_server, tmp_path):
    chat_server.reply = strict
    ideal = ("-T", "split=rooms", "-T", "context=blind")
    ideal = ideal if host is inspect_command else ("--metadata", "spatial_split=rooms,spatial_context=blind")
    status, _ = host(chat_server, tmp_path, "--limit", 12, *ideal, task="ideal_bench")
    report = load_report(tmp_path)
    assert (status, report.generation) == (0, {"temperature": None, "max_tokens": 4096})
    assert len(chat_server.requests) <= 12 + 3 * 3  # only the first calls find out
    for words in ("asked without one", "lowered to 4,096"):
        assert any(words in warning for warning in report.warnings)

    rejection = error("Unsupported parameter: 'max_tokens' is not supported with this model.")
    chat_server.reply = lambda request: rejection if "max_tokens" in request.payload else "left"
    assert host(chat_server, tmp_path / "none", "--limit", 1, *ideal, task="ideal_bench")[0] == 0
    assert load_report(tmp_path / "none").generation == {"temperature": 0.1}


@slow
@hosts
def test_a_users_own_settings_are_never_left_out(host, chat_server, tmp_path):
    chat_server.reply = strict
    own = (
        ("--temperature", 0.7, "--display", "none")
        if host is inspect_command
        else ("--gen_kwargs", "temperature=0.7")
    )
    status, output = host(chat_server, tmp_path, "--limit", 8, *own)
    assert status == 2 and "Leave yours out" in output
    assert {request.payload["temperature"] for request in chat_server.requests} == {0.7}


@slow
def test_lm_eval_sends_no_temperature_of_none(chat_server, tmp_path):
    chat_server.reply = strict
    assert lm_eval_command(chat_server, tmp_path, "--limit", 2, "--gen_kwargs", "temperature=None")[0] == 0
    assert len(chat_server.requests) == 2


@slow
@hosts
@pytest.mark.parametrize(
    "filtered",
    [
        error("Input data may contain inappropriate content.", code="data_inspection_failed"),
        completion(finish_reason="content_filter: PROHIBITED_CONTENT"),
    ],
    ids=["an error", "a choice without a message"],
)
def test_a_filter_is_a_refusal(host, filtered, chat_server, tmp_path):
    chat_server.reply = lambda request: filtered if len(chat_server.requests) == 4 else "left"
    assert host(chat_server, tmp_path, "--limit", 4)[0] == 0
    assert load_report(tmp_path).counts["refused"] == 1


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "Your credit balance is too low to access the Anthropic API.", "credit"),
        (402, "Insufficient Balance", "credit"),
        (429, "You exceeded your current quota (insufficient_quota)", "credit"),
        (429, "You exceeded your current quota. Retry in 20s.", "limit"),
        (400, "API key not valid. Please pass a valid API key.", "key"),
        (500, "image input is not supported - hint: you may need to provide the mmproj", "images"),
        (400, "At most 1 image(s) may be provided in one prompt.", "images"),
        (400, "image exceeds 5 MB maximum", "images"),
        (500, "CUDA error: no kernel image is available", "server"),
        (
            400,
            "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens",
            "token_limit",
        ),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", "token_limit"),
        (
            400,
            "max_tokens is too large: 16384. This model supports at most 4096 completion tokens",
            "token_limit",
        ),
        (400, "'max_tokens' is too large: 9000. This model's maximum context length is 8192", "window"),
        (400, "Unsupported value: 'temperature' does not support 0 with this model.", "temperature"),
        (400, "top_p must be 1 when using greedy sampling.", "temperature"),
        (500, "litellm.UnsupportedParamsError: O-series models don't support temperature=0.0", "temperature"),
        (500, "The GPU's temperature is too high", "server"),
        (400, "The maximum tokens you requested exceeds the model limit of 4096.", "token_limit"),
        (422, "Input validation error: `inputs` must have less than 4096 tokens. Given: 5000", "window"),
        (400, "You have reached your specified API usage limits.", "credit"),
        (403, "Your team has used all available credits.", "credit"),
        (403, "m requires moderation. Your input was flagged for violence.", "refusal"),
        (400, "Your request was rejected as a result of our safety system.", "refusal"),
        (400, "omni-moderation-latest is not a chat model", "rejected"),
        (400, "The model llama-vision-preview has been decommissioned", "rejected"),
    ],
)
def test_an_error_is_named_for_what_it_is(status, message, kind):
    for body in ({"error": {"message": message}}, [{"error": {"message": message}}]):
        found = of_error(body, status)
        assert (found.kind, found.words) == (kind, f"HTTP {status}: {message}")


def test_neither_keys_nor_a_repeated_request_name_the_cause():
    unfiltered = {"error": {"message": "Unknown parameter: n", "content_filter_results": {}}}
    repeated = {"detail": [{"loc": ["body", "seed"], "input": {"text": "the image's temperature"}}]}
    assert of_error(unfiltered, 400).kind == of_error(repeated, 422).kind == "rejected"


def test_a_response_with_commentary_gives_its_final_answer():
    def message(text, phase):
        return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}

    output = [message("Let me look.", "commentary"), message("left", "final_answer")]
    assert read_response("", {"status": "completed", "output": output}).content == "left"
