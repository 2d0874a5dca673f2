"""Whole suites' folders, as both hosts write them."""

import csv
import json
import shutil

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, score
from support.hosts import command_line, lm_eval_command
from support.servers import ChatServer, Response

pytestmark = pytest.mark.slow

RIGHT = {"ck-500": 2, "ck-1000": 4, "ck-2000": 6}  # of the first 8 items
ROWS = [("ck-500", 25), ("ck-1000", 50), ("ck-2000", 75)]
FOREIGN = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample

@task
def trivia():
    return Task(dataset=[Sample(input="Is ice cold?", target="yes")])
"""


@pytest.fixture(scope="module")
def server():
    rooms = Evaluation("rooms")
    places = {rooms.prompt(item).text: at for at, item in enumerate(rooms.items[:8])}

    def reply(request):
        at, model = places.get(request.text, 99), request.payload["model"]
        if at == 7 and model in server.failing:
            return Response(b'{"error": {"message": "no"}}', 404, "application/json")
        return rooms.items[at].references[0] if at < server.right.get(model, 0) else "nothing"

    with ChatServer(reply) as server:
        server.right, server.failing = RIGHT, ()
        yield server


def lm_eval(server, folder, model, *flags, task="rooms"):
    arguments = ["--model_args", f"model={model},base_url={server.url}", *flags]
    status, output = lm_eval_command(server, folder, *arguments, task=task)
    assert status == 0, output


@pytest.fixture(scope="module")
def lm_eval_suite(server, tmp_path_factory):
    root, tasks = tmp_path_factory.mktemp("suite"), tmp_path_factory.mktemp("tasks")
    (tasks / "q.jsonl").write_text('{"text": "Is ice cold?", "answer": "yes"}')
    trivia = {"task": "trivia", "dataset_path": "json", "test_split": "test", "output_type": "generate_until"}
    trivia |= {"dataset_kwargs": {"data_files": {"test": str(tasks / "q.jsonl")}, "cache_dir": str(tasks)}}
    (tasks / "trivia.yaml").write_text(
        json.dumps(trivia | {"doc_to_text": "text", "doc_to_target": "answer"})
    )
    flags = ["--include_path", tasks, "--limit", 8]
    for model in sorted(RIGHT):
        lm_eval(server, root / "a" / "b", model, *flags, task="trivia,rooms")
    lm_eval(server, root / "a" / "b", "other", *flags, task="trivia")
    return root


@pytest.fixture
def suite(lm_eval_suite, tmp_path):
    return shutil.copytree(lm_eval_suite, tmp_path / "suite")


def scored(outcome):
    return [
        (one["model"].rpartition("/")[2], one["metrics"]["accuracy"]["value"])
        for one in outcome.json["results"]
    ]


def reported(outcome):
    assert outcome.status == 0, outcome.stderr
    rows = csv.DictReader(outcome.stdout.splitlines())
    return [(row["model"].rpartition("/")[2], float(row["accuracy"])) for row in rows]


def test_an_lm_eval_folder_gives_a_row_for_each_model_in_natural_order(run, suite):
    assert scored(run("score", "rooms", suite, "--json")) == ROWS
    for paths in ([suite], sorted(suite.glob("a/b/*")), sorted(suite.glob("a/b/*/*"))):
        assert reported(run("report", *paths, "--format", "csv")) == ROWS
    board = run("compare", suite, "--json").json["leaderboard"]
    assert [(row["model"], row["score"]["value"]) for row in board] == ROWS[::-1]
    gaps = run("compare", suite, "--baseline", "ck-500", "--json").json["comparisons"]
    assert [gap["metrics"]["accuracy"]["value"] for gap in gaps] == [25, 50]
    first, second = suite / "a/b/ck-1000", suite / "a/b/ck-500"
    assert run("compare", first, second, "--json").json["metrics"]["accuracy"]["value"] == 25


def test_one_model_is_chosen_labelled_or_saved(run, suite, tmp_path):
    assert score("rooms", suite, model="ck-1000")["accuracy"] == 50
    with pytest.raises(SpatialEvalsError, match="several runs"):
        score("rooms", suite)
    for flags in (["--model", "mine"], ["-o", tmp_path / "one.json"], ["--protocol", "all"]):
        assert run("score", "rooms", suite, *flags).status == 2
    assert run("score", "rooms", suite, "-o", tmp_path / "results").status == 0
    assert reported(run("report", tmp_path / "results", "--format", "csv")) == ROWS
    assert "| Early |" in run("report", suite, "--label", f"{suite}/a/b/ck-500=Early").stdout
    assert "several models" in run("report", suite, "--label", f"{suite}=All").stderr
    assert "different models" in run("oracle", suite).stderr


def test_a_rerun_is_a_row_only_if_it_has_other_replies(run, server, suite, monkeypatch):
    lm_eval(server, suite, "ck-500", "--limit", 8)
    lm_eval(server, suite, "ck-1000", "--limit", 4)
    assert scored(run("score", "rooms", suite, "--json")) == ROWS
    monkeypatch.setattr(server, "right", {"ck-2000": 8})
    lm_eval(server, suite, "ck-2000", "--limit", 8)
    assert scored(run("score", "rooms", suite, "--json")) == [*ROWS, ("ck-2000", 100)]
    table = csv.DictReader(run("report", suite, "--table", "paper", "--format", "csv").stdout.splitlines())
    assert [row["Rooms Acc"] for row in table] == ["25.0", "50.0", "75.0", "100.0"]


def test_checkpoints_served_under_one_name_are_told_by_their_folders(run, server, tmp_path, monkeypatch):
    for step, right, limit in (("2k", 6, 8), ("1000", 2, 8), ("500", 2, 8), ("250", 1, 4)):
        monkeypatch.setattr(server, "right", {"served": right})
        lm_eval(server, tmp_path / f"step{step}", "served", "--limit", limit)
    outcome = run("score", "rooms", tmp_path, "--json")
    assert [value for _, value in scored(outcome)] == [25, 25, 25, 75]
    for result, step in zip(outcome.json["results"][1:], ("500", "1000", "2k"), strict=True):
        assert result["label"].endswith(f"step{step})")
    assert "the replies in step2k." in run("report", tmp_path, "--table", "paper").stdout


def test_another_tasks_metadata_may_be_anything(run, suite):
    path = next(suite.glob("a/b/ck-500/results*"))
    results = json.loads(path.read_text())
    results["configs"]["trivia"]["metadata"] = [{"version": 0}]
    path.write_text(json.dumps(results))
    assert scored(run("score", "rooms", suite, "--json")) == ROWS


def test_checkpoints_of_one_name_keep_their_own_shards(run, server, tmp_path):
    for step in (1000, 500):
        for shard in (0, 1):
            flags = ["--metadata", f"spatial_shard={shard}/100"]
            lm_eval(server, tmp_path / f"job{shard}", f"base,revision=step{step}", *flags)
    size = sum(len(Evaluation("rooms", shard=f"{shard}/100").items) for shard in (0, 1))
    for paths in ([tmp_path], sorted(tmp_path.iterdir())):
        results = run("score", "rooms", *paths, "--json").json["results"]
        assert [(one["label"], one["counts"]["items"]) for one in results] == [
            (f"base (revision=step{step}), graph", size) for step in (500, 1000)
        ]
    min(tmp_path.glob("job0/*/results*")).rename(tmp_path / "job0" / ".gone")
    assert len(run("report", tmp_path, "--json").json["results"]) == 2  # its samples stand alone


def test_a_run_without_a_score_is_named_and_hides_no_other(run, suite):
    next(suite.glob("a/b/ck-500/samples_rooms*")).unlink()
    results = next(suite.glob("a/b/ck-1000/results*"))
    results.write_text(results.read_text()[:-200])
    outcome = run("score", "rooms", suite, "--json")
    assert scored(outcome) == ROWS[2:] and len(outcome.json["unscored"]) == 2
    assert "--log_samples" in outcome.stderr and "ck-1000" in outcome.stderr


def test_each_benchmark_and_split_is_compared_by_itself(run, server, suite, tmp_path):
    for model in ("ck-500", "ck-1000"):
        lm_eval(server, suite, model, "--limit", 4, "--metadata", "spatial_split=train")
    found = run("compare", suite, "--json").json["benchmarks"]
    assert {one["split"]: len(one["results"]) for one in found} == {"test": 3, "train": 2}
    assert run("compare", suite, "--format", "md").stdout.count("Rooms t") == 2
    assert run("compare", suite, "-o", tmp_path / "both.csv").status == 2
    assert scored(run("score", "rooms", suite, "--split", "test", "--json")) == ROWS


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_an_eval_set_with_failed_attempts(log_format, run, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trivia.py").write_text(FOREIGN)
    folder, models = tmp_path / "set", ",".join(f"openai-api/stub/{model}" for model in sorted(RIGHT))
    command = ["inspect", "eval-set", "spatial_evals/rooms", "trivia.py", "--model", models, "--limit", 8]
    command += ["--model-base-url", server.url, "--log-dir", folder, "--log-format", log_format]
    command += ["--retry-attempts", 0, "--no-retry-cleanup"]
    with monkeypatch.context() as patch:
        patch.setattr(server, "failing", ["ck-1000"])
        command_line(*command)
    outcome = run("score", "rooms", folder, "--json")
    assert scored(outcome) == ROWS[::2] and "ck-1000" in outcome.json["unscored"][0]["model"]
    assert command_line(*command)[0] == 0
    assert len(list(folder.glob("*_rooms_*"))) > 3
    assert scored(run("score", "rooms", folder, "--json")) == ROWS
    for paths in ([folder], sorted(folder.glob("[!.]*"))):
        assert reported(run("report", *paths, "--format", "csv")) == ROWS
    foreign = next(folder.glob("*_trivia_*"))
    assert run("report", foreign).status == run("score", "rooms", foreign).status == 2
