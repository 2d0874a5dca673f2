import pytest

from spatial_evals.plugins.contexts import graph
from support.lines import write_predictions
from support.results import write_result
from support.study import scanqa_folder

# By view, the items that each sample gets right.
RIGHT = {"bev": [{0, 1, 2}, {0, 1}], "multiview": [{3}, {2, 3}]}


@pytest.fixture
def files(run, tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(scanqa_folder(tmp_path, 8)))
    monkeypatch.chdir(tmp_path)
    for view, samples in RIGHT.items():
        for index, right in enumerate(samples):
            answers = {f"q{n}": f"thing {n}" if n in right else "no" for n in range(8)}
            file = write_predictions(tmp_path / f"{view}{index}.jsonl", answers)
            assert run("score", "scanqa", file, "--context", view, "-o", f"{view}{index}.json").status == 0
    return ["bev0.json", "multiview0.json", "bev1.json", "multiview1.json"]


def values(document, metric="em"):
    return [document["metrics"][metric][name]["value"] for name in ("k1", "split_half", "best_of_n")]


def test_result_files_need_no_data(run, files, tmp_path):
    (tmp_path / "scanqa/ScanQA_v1.0_val.json").unlink()
    document = run("oracle", *files, "--json").json
    assert values(document) == pytest.approx([25, 37.5, 43.75])
    assert values(document, "meteor")[1] == pytest.approx(37.5)  # a mean of sentence scores
    assert document["counts"] == {"items": 8, "views": 2, "samples": 2, "unanswered": 0}
    assert "43.75" in run("oracle", *files).stdout


@pytest.mark.slow
def test_plain_files_with_labels_and_shards_give_the_same(run, files):
    expected = values(run("oracle", *files, "--json").json, "cider")
    labelled = [f"{name[:3]}={name}l" for name in files]
    assert values(run("oracle", "scanqa", *labelled, "--json").json, "cider") == pytest.approx(expected)
    for part in (0, 1):
        run("score", "scanqa", "bev0.jsonl", "--context", "bev", "--shard", f"{part}/2", "-o", f"part{part}")
    document = run("oracle", "part0", "part1", *files[1:], "--json").json
    assert values(document, "cider") == pytest.approx(expected)
    assert "subset" not in document["signature"]


def test_fewer_samples_are_the_first(run, files):
    for outcome in (run("oracle", *files, "--samples", 1, "--json"), run("oracle", *files[:3], "--json")):
        assert values(outcome.json) == [25, None, 50]
        assert "at least 2 samples" in outcome.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bev0.json", "bev1.json"], "at least 2 views"),
        (["bev0.json", "bev0.json", "multiview0.json"], "given twice"),
        (["bev0.json", "multiview0.jsonl"], "VIEW=multiview0.jsonl"),
        (["bev0.json", "multiview0.json", "--samples", 2], "Lower --samples"),
        (["bev0.json", "multiview0.json", "--metric", "bleu4"], "no per-item metric"),
        (["bev0.json", "part.json"], "same items"),
        (["bev0.json", "strict.json"], "protocol"),
        (["sqa3d", "bev0.json", "multiview0.json"], "not of sqa3d"),
        (["scanqa"], "--model"),
        (["scanqa", "--model", "a/b", "--view", "north"], "bird, 00"),
    ],
)
def test_bad_input(run, files, arguments, message):
    run("score", "scanqa", "multiview0.jsonl", "--subset", "q1,q2", "-o", "part.json")
    run("score", "scanqa", "multiview0.jsonl", "--protocol", "scanqa", "-o", "strict.json")
    outcome = run("oracle", *arguments)
    assert (outcome.status, message in outcome.stderr) == (2, True), outcome.stderr


@pytest.mark.slow
def test_a_model_is_run_on_each_view_once(run, chat_server, tmp_path):
    model = [
        "--model",
        "openai-api/stub/stub",
        "--model-base-url",
        f"{chat_server.url}/v1",
        "-M",
        "api_key=none",
    ]
    command = ["oracle", "rooms", *model, "--limit", 2, "--samples", 2, "--size", 128, "--log-dir", tmp_path]
    assert run(*command, "--dry-run", "--json").json["requests"] == 2 * 5 * 2
    assert not chat_server.requests

    outcome = run(*command, "--view", "bird,00", "--view", "11", "--json")
    assert "12 requests" in outcome.stderr
    assert outcome.json["views"] == ["bird", "00", "11"]
    assert len({request.images[0].tobytes() for request in chat_server.requests}) >= 3
    assert {request.payload["temperature"] for request in chat_server.requests} == {0.8}
    assert len(chat_server.requests) == 12
    from_logs = run("oracle", *tmp_path.iterdir(), "--json").json
    assert from_logs["signature"] == outcome.json["signature"]
    assert values(from_logs, "accuracy") == values(outcome.json, "accuracy")


def test_only_an_earlier_wording_is_a_difference_between_views(run, tmp_path, monkeypatch):
    made = [write_result(tmp_path / f"{name}.json", bool, count=4, context=name) for name in ("bev", "graph")]
    outcome = run("oracle", *made)
    assert outcome.status == 0 and ".json has" not in outcome.stderr
    with monkeypatch.context() as patch:
        patch.setattr(graph, "GRAPH_VERSION", 1)
        old = write_result(tmp_path / "old.json", bool, count=4, context="bev", graph=True)
    assert "has prompt v2 and" in run("oracle", made[1], old).stderr
