"""The main job: both hosts and `score` give the same prompts, scores and signature."""

import json
import math
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from unittest.mock import ANY

import pytest
from inspect_ai.log import read_eval_log

from spatial_evals.errors import SpatialEvalsError
from support import scans
from support.hosts import assert_same_scores, run_inspect, run_lm_eval

pytestmark = pytest.mark.slow

REPLIES = [
    "Desk.",
    "<think>It faces the wall.</think>\nAnswer: **couch**",
    "the yellow lamp",
    "",
    "<think>It could be",
    "blue\r\n||| \ud800",
    "Cabinet",
]


def reply_to(prompt):
    return REPLIES[zlib.crc32(prompt.encode()) % len(REPLIES)]


@pytest.fixture
def data(tmp_path):
    return scans.write_data_folder(tmp_path / "data", [f"scene{number:04d}_00" for number in range(6)])


@pytest.fixture
def server(chat_server):
    chat_server.reply = lambda request: reply_to(request.text)
    return chat_server


def offline(run, name, data, folder):
    """The prompts, and the scores of the stand-in model's replies to them."""
    run("export", name, "--data-dir", data, "-o", folder / "prompts.jsonl")
    records = [json.loads(line) for line in (folder / "prompts.jsonl").read_text().splitlines()]
    lines = [json.dumps({"id": record["id"], "prediction": reply_to(record["prompt"])}) for record in records]
    (folder / "answers.jsonl").write_text("\n".join(lines))
    flags = ["--data-dir", data, "--context", "graph", "--extract", "answer", "--json"]
    return sorted(record["prompt"] for record in records), run(
        "score", name, folder / "answers.jsonl", *flags
    ).json


def assert_scores(metrics, document):
    for name, score in document["metrics"].items():
        for part, suffix in {"value": "", "stderr": "_stderr", "low": "_low", "high": "_high"}.items():
            assert metrics[name + suffix] == pytest.approx(
                math.nan if score[part] is None else score[part], rel=0, abs=0, nan_ok=True
            )
    assert metrics["unparsed"] == document["counts"]["unparsed"] > 0


def command(name, *arguments, cwd):
    program = shutil.which(name, path=Path(sys.executable).parent) or name
    environment = os.environ | {"STUB_API_KEY": "none"}
    done = subprocess.run(
        [program, *map(str, arguments)], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_through_the_real_command_lines(run, server, data, tmp_path):
    prompts, document = offline(run, "sqa3d", data, tmp_path)

    model = ["--model", "local-chat-completions", "--model_args", f"model=stub,base_url={server.url}"]
    logs = ["--log_samples", "--output_path", "out", "--seed", "0,1234,None,1234"]
    options = ["--apply_chat_template", "--metadata", f"spatial_data_dir={data}"]
    printed = command("lm_eval", "--tasks", "sqa3d", *model, *options, *logs, cwd=tmp_path)
    assert sorted(request.text for request in server.requests) == prompts
    assert printed.stderr.endswith(f"Signature: {document['signature']}\n") and "em_high" in printed.stdout
    (path,) = (tmp_path / "out").glob("*/results_*.json")
    results = json.loads(path.read_text())["results"]["sqa3d"]
    assert_scores({key.removesuffix(",none"): value for key, value in results.items()}, document)
    assert run("score", "sqa3d", path, "--json").json == document | {"format": "log", "usage": ANY}

    server.requests.clear()
    model = ["--model", "openai-api/stub/stub", "--model-base-url", server.url]
    command(
        "inspect",
        "eval",
        "spatial_evals/sqa3d",
        *model,
        "-T",
        f"data_dir={data}",
        "--log-dir",
        "logs",
        cwd=tmp_path,
    )
    assert sorted(request.text for request in server.requests) == prompts
    (path,) = (tmp_path / "logs").glob("*.eval")
    assert run("score", "sqa3d", path, "--json").json == document | {"format": "log", "usage": ANY}

    def logged_metrics():
        log = read_eval_log(str(path), header_only=True)
        assert log.eval.metadata["spatial_evals"]["signature"] == document["signature"]
        return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}

    assert_scores(logged_metrics(), document)
    shutil.rmtree(data)  # scoring again needs only the log
    again = ["--action", "overwrite", "--overwrite", "--model", "spatial/geometry"]
    command("inspect", "score", path, *again, cwd=tmp_path)
    assert_scores(logged_metrics(), document)
    # Inspect loads a package's scorers only for a name with its prefix, as a second `inspect score` needs.
    assert [scorer.name for scorer in read_eval_log(str(path)).eval.scorers] == ["spatial_evals/answers"]


@pytest.mark.parametrize("name", ["scanqa", "real3dqa_rotation"])
def test_in_process(run, server, data, tmp_path, name):
    prompts, document = offline(run, name, data, tmp_path)
    for host in (run_lm_eval, run_inspect):
        server.requests.clear()
        result = host(name, server, data_dir=str(data))
        assert sorted(request.text for request in server.requests) == prompts
        assert result.signature == document["signature"]
        assert_scores(result.metrics, document)
        payload = server.requests[0].payload
        assert payload["temperature"] == 0 and not payload.keys() & {"max_tokens", "stop"}


@pytest.mark.parametrize("host", [run_lm_eval, run_inspect])
def test_without_scenes_no_request_is_made(host, server, tmp_path):
    scans.write_sqa3d(tmp_path)
    with pytest.raises(SpatialEvalsError, match=r"(?s)scannet.*fetch scenes.*sqa3d_blind"):
        host("sqa3d", server, data_dir=str(tmp_path))
    assert server.requests == []


def test_a_split_without_answers_writes_a_submission(chat_server, data, tmp_path, monkeypatch):
    rows = json.loads((data / "scanqa" / "ScanQA_v1.0_val.json").read_text())[:4]
    questions = [{key: row[key] for key in ("question_id", "scene_id", "question")} for row in rows]
    (data / "scanqa" / "ScanQA_v1.0_test_w_obj.json").write_text(json.dumps(questions))
    monkeypatch.chdir(tmp_path)
    options = {"split": "test_w_obj", "data_dir": str(data)}
    assert "em" not in run_lm_eval("scanqa", chat_server, **options).metrics
    assert "em" not in run_inspect("scanqa", chat_server, submission="mine.json", **options).metrics
    (default,) = tmp_path.glob("scanqa_test_w_obj_submission_*.json")
    assert default.read_text() == (tmp_path / "mine.json").read_text()
    answers = {record["question_id"]: record["answer_top10"] for record in json.loads(default.read_text())}
    assert answers == {row["question_id"]: ["yes"] for row in rows}


@pytest.mark.parametrize("host", [run_lm_eval, run_inspect])
def test_a_submission_that_cannot_be_written_stops_the_run_first(host, chat_server, data, tmp_path):
    with pytest.raises(SpatialEvalsError, match="Cannot write"):
        host("scanqa", chat_server, split="test_w_obj", data_dir=str(data), submission=str(tmp_path))
    assert chat_server.requests == []


def test_each_model_of_an_inspect_run_gets_its_submission(chat_server, data, tmp_path, monkeypatch):
    import inspect_ai

    monkeypatch.chdir(tmp_path)
    questions = (data / "scanqa" / "ScanQA_v1.0_val.json").read_text()
    (data / "scanqa" / "ScanQA_v1.0_test_w_obj.json").write_text(questions)
    chat_server.reply = lambda request: request.payload["model"]
    inspect_ai.eval(
        "spatial_evals/scanqa",
        task_args={"split": "test_w_obj", "data_dir": str(data)},
        model=["openai-api/stub/one", "openai-api/stub/two"],
        model_base_url=f"{chat_server.url}/v1",
        model_args={"api_key": "none"},
        limit=3,
        max_tasks=1,
    )
    submissions = [json.loads(path.read_text()) for path in tmp_path.glob("*submission*.json")]
    assert sorted(rows[0]["answer_top10"] for rows in submissions) == [["one"], ["two"]]


def test_four_shards_merge_into_the_one_process_result(run, server, data):
    whole = run_inspect("scanqa", server, data_dir=str(data))
    shards = [
        run_inspect("scanqa", server, data_dir=str(data), shard=f"{index}/4").raw.location
        for index in range(4)
    ]
    merged = run("score", "scanqa", *shards, "--json").json
    assert merged["signature"] == whole.signature
    assert_scores(whole.metrics, merged)


def test_the_baseline_scores_alike_in_both_hosts():
    first = run_lm_eval("rooms_blind", "spatial/geometry", limit=40)
    second = run_inspect("rooms", "spatial/geometry", limit=40, context="blind")
    assert_same_scores(first, second, ["accuracy", "vrs", "p1", "p4"])
    assert first.signature == second.signature
