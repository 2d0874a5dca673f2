"""What an item took, on every way in."""

import json
import math
import time
from itertools import count

import pytest

from spatial_evals import evaluate, load_result, score
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Failure, Reply, Usage
from spatial_evals.runs.responses import usage_in
from spatial_evals.usage import usage_line
from support.hosts import run_inspect, run_lm_eval
from support.servers import Response
from support.tables import notes_of, rooms_report, share


def completion(**usage):
    choice = {"index": 0, "message": {"role": "assistant", "content": "left"}, "finish_reason": "stop"}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "stub",
        "choices": [choice],
        "usage": usage,
    }


def answered(**usage):
    return Response(json.dumps(completion(**usage)).encode(), content_type="application/json")


def means(report):
    return {name: measured.mean for name, measured in report.usage.items()}


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130}
        | {
            "prompt_tokens_details": {"cached_tokens": 80},
            "completion_tokens_details": {"reasoning_tokens": 25},
        },
        {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 130},
        {"prompt_tokens": 60, "completion_tokens": 30, "total_tokens": 130, "cache_read_input_tokens": 40},
        {
            "input_tokens": 20,
            "cache_read_input_tokens": 70,
            "cache_creation_input_tokens": 10,
            "output_tokens": 30,
        },
        {"promptTokenCount": 100, "cachedContentTokenCount": 80, "candidatesTokenCount": 5}
        | {"thoughtsTokenCount": 25, "totalTokenCount": 130},
        {"input_tokens": 20, "input_tokens_cache_read": 80, "output_tokens": 30, "reasoning_tokens": 25}
        | {"total_tokens": 130},
    ],
)
def test_cached_and_reasoning_tokens_count_once(usage):
    assert usage_in({"usage": usage}) == Usage(100, 30)


def test_what_is_unknown_is_absent_and_a_mean_over_some_says_so(tmp_path):
    evaluation = Evaluation("rooms", context="blind", keep_going=True)
    ids = [item.id for item in evaluation.items]
    replies = [
        Reply(ids[0], "a", usage=Usage(10, 3)),
        Reply(ids[1], "", usage=Usage(30, 0)),
        Reply(ids[2], "a"),
    ]
    replies += [Reply(ids[3], "a", usage=Usage(0, 0)), Reply(ids[4], "a", usage=Usage(-1, seconds=math.nan))]
    replies += [Reply(ids[5], None, failure=Failure("server"), usage=Usage(seconds=60))]
    evaluation.report(replies, partial=True).save(tmp_path / "result.json")
    report = load_result(tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text())["usage"] == {
        "input_tokens": {"mean": 20, "total": 40, "n": 2, "of": 6},
        "output_tokens": {"mean": 1.5, "total": 3, "n": 2, "of": 6},
    }
    assert usage_line(report.usage).startswith(
        "Per item: 20 input tokens (known for 2 of 6 items), 1.50 output"
    )
    plain = rooms_report(share(50), count=6)
    assert plain.usage == {} and usage_line(plain.usage) == ""
    sheet = paper_table({"a": report, "b": plain}, cost=True)
    assert [column.name for column in sheet.columns[-2:]] == ["Rooms per item In", "Rooms per item Out"]
    assert [row.cells[-2] and row.cells[-2].text for row in sheet.rows] == ["20", None]
    assert "Known for 2 of 6 items." in notes_of(sheet, sheet.rows[0])


@pytest.mark.slow
def test_a_python_model_shares_a_batchs_time_and_a_resumed_reply_keeps_its_own(tmp_path, monkeypatch):
    clock, calls = [0], count()
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def model(requests):
        if next(calls) == 1:
            raise KeyboardInterrupt
        clock[0] += 3 * len(requests)
        return ["left"] * len(requests)

    options = {"context": "bev", "size": 128, "limit": 4, "batch_size": 2, "log_dir": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", model, **options)
    assert means(evaluate("rooms", model, **options)) == {"pictures": 1, "seconds": 3}


@pytest.mark.slow
def test_batch_output_has_its_tokens_and_its_exports_pictures(run, tmp_path):
    export, output = tmp_path / "export" / "prompts.jsonl", tmp_path / "output.jsonl"
    run("export", "rooms", "--context", "bev", "--size", 128, "--limit", 2, "-o", export)
    body = completion(prompt_tokens=90, completion_tokens=2)
    ids = [json.loads(line)["id"] for line in export.read_text().splitlines()]
    output.write_text("".join(json.dumps({"custom_id": i, "response": {"body": body}}) + "\n" for i in ids))
    outcome = run("score", "rooms", output, "--export", export)
    assert "Per item: 90 input tokens, 2 output tokens, 1 picture\n" in outcome.stdout
    assert (
        run("score", "rooms", output, "--export", export, "--json").json["usage"]["input_tokens"]["total"]
        == 180
    )


@pytest.mark.slow
@pytest.mark.parametrize("host", ["lm-eval", "inspect"])
def test_hosts_tell_and_log_it(host, chat_server, tmp_path, capfd):
    chat_server.reply = lambda request: answered(prompt_tokens=900, completion_tokens=5, total_tokens=930)
    options = {"context": "multiview", "views": "00,01", "separate": True, "size": 128}
    if host == "inspect":
        log = run_inspect(
            "rooms", chat_server, 2, run_args={"log_dir": str(tmp_path)}, **options
        ).raw.location
        assert means(score("rooms", log)).keys() == {"input_tokens", "output_tokens", "pictures", "seconds"}
    else:
        run_lm_eval("rooms", chat_server, 2, {"max_images": 2}, **options)
    assert "Per item: 900 input tokens, 30 output tokens, 2 pictures, " in "".join(capfd.readouterr())


@pytest.mark.slow
def test_another_solvers_calls_are_summed(chat_server, tmp_path):
    from inspect_ai.solver import generate, self_critique

    chat_server.reply = lambda request: answered(prompt_tokens=900, completion_tokens=5, total_tokens=905)
    arguments = {"log_dir": str(tmp_path), "solver": [generate(), self_critique()]}
    log = run_inspect("rooms", chat_server, 1, run_args=arguments, context="blind").raw.location
    assert len(chat_server.requests) == 3 and means(score("rooms", log))["input_tokens"] == 2700
