import json
import shutil

import pytest

from spatial_evals import SpatialEvalsError, load_result, score
from spatial_evals.results import save_result
from spatial_evals.scoring import load_report, load_run
from support.hosts import run_inspect, run_lm_eval
from support.predictions import ANSWERS, SQA3D, replies_of, save, use_small_data, write_sqa3d
from support.servers import ChatServer, Response

pytestmark = pytest.mark.slow

REPLIES = {item[2]: f"It is **{ANSWERS[str(item[0])]}**" for item in SQA3D}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    return use_small_data(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def server():
    with ChatServer(lambda request: next(r for key, r in REPLIES.items() if key in request.text)) as server:
        yield server


def inspect_log(server, folder, run_args=None, **options):
    host = run_inspect(
        "sqa3d",
        server,
        run_args={"log_dir": str(folder)} | (run_args or {}),
        **{"context": "blind"} | options,
    )
    return host, host.raw.location


def lm_eval_log(server, folder, task="sqa3d_blind", **options):
    from lm_eval.loggers import EvaluationTracker

    tracker = EvaluationTracker(output_path=str(folder))
    host = run_lm_eval(task, server, run_args={"evaluation_tracker": tracker}, **options)
    samples = host.raw.pop("samples")
    tracker.save_results_aggregated(results=host.raw, samples=samples)
    tracker.save_results_samples(task_name=task, samples=samples[task])
    return host, next(folder.rglob("results_*.json"))


def assert_as_host(report, host):
    assert report.signature == host.signature
    for name, estimate in report.metrics.items():
        if estimate.low is not None:
            assert (estimate.value, estimate.low) == (host.metrics[name], host.metrics[f"{name}_low"])


HOSTS = pytest.mark.parametrize("make_log", [inspect_log, lm_eval_log])


@HOSTS
def test_a_log_scores_as_its_host_did(make_log, server, tmp_path):
    host, log = make_log(server, tmp_path / "logs")
    for path in (log, tmp_path / "logs"):
        report = load_report(path)
        assert_as_host(report, host)
        assert report["em"] == 75
        assert "stub" in report.model
    other = score("sqa3d", log, extract="none", protocol="sqa3d_strict")
    assert other["em"] == 0
    assert other.signature == host.signature.replace("answer(phrase)-v3", "none").replace(
        "leo", "sqa3d_strict"
    )
    with pytest.raises(SpatialEvalsError, match="made with context blind"):
        score("sqa3d", log, context="graph")
    with pytest.raises(SpatialEvalsError, match="run of sqa3d"):
        score("scanqa", log)


@HOSTS
def test_a_limited_log_is_scored_over_what_was_asked(make_log, server, tmp_path):
    host, log = make_log(server, tmp_path / "logs", limit=3)
    report = score("sqa3d", log)
    assert_as_host(report, host)
    assert (report.counts["items"], report.counts["missing"]) == (3, 0)


def test_shards_of_both_hosts_and_results_merge_to_the_whole(server, tmp_path):
    whole = load_report(inspect_log(server, tmp_path / "whole")[1])
    _, first = inspect_log(server, tmp_path / "0", shard="0/2")
    _, second = lm_eval_log(server, tmp_path / "1", shard="1/2")
    save_result(load_report(second), tmp_path / "second.json")
    for paths in ([first, second], [tmp_path / "second.json", first]):
        merged = score("sqa3d", paths, model="stub")
        assert (merged.to_dict(), merged.items, merged.options) == (
            whole.to_dict(),
            whole.items,
            whole.options,
        )
    with pytest.raises(SpatialEvalsError, match="model is"):
        score("sqa3d", [first, second])


def test_scenes_data_folder_and_subset_of_the_run_may_be_gone(server, data, tmp_path):
    theirs = shutil.copytree(data, tmp_path / "theirs")
    thing = {"id": 0, "label": "bed", "center_position": [0, 0, 0], "size": [1, 1, 1]}
    save(theirs / "scenes/scannet_objects.json", {item[1]: {"objects": [thing]} for item in SQA3D})
    subset = save(tmp_path / "ids.txt", "\n".join(list(ANSWERS)[1:]))
    host, log = inspect_log(
        server, tmp_path / "logs", context="graph", data_dir=str(theirs), subset=str(subset)
    )
    shutil.rmtree(theirs)
    subset.unlink()
    assert "objects:table" in host.signature
    assert_as_host(load_report(log), host)

    write_sqa3d(data, [(*item[:4], "no") for item in SQA3D])
    report = load_report(log)
    assert report.signature != host.signature
    assert any("was made with data" in warning for warning in report.warnings)


def test_the_few_shot_examples_of_the_run_may_be_gone(server, tmp_path):
    examples = save(tmp_path / "examples.jsonl", [{"question": "Is it day?", "answer": "yes"}])
    host, log = inspect_log(server, tmp_path / "logs", limit=2, shots=1, examples=str(examples))
    examples.unlink()
    assert_as_host(load_report(log), host)
    assert load_report(log).options["shots"] == 1
    with pytest.raises(SpatialEvalsError, match="shots 1, which scoring cannot change"):
        load_report(log, shots=3)


def test_lm_eval_samples_alone_damaged_or_absent(server, tmp_path):
    host, results = lm_eval_log(server, tmp_path / "logs")
    samples = next(results.parent.glob("samples_*"))
    assert_as_host(load_report(shutil.copy(samples, tmp_path / "renamed")), host)
    samples.write_text(samples.read_text()[:-40])
    for path in (results, samples):
        with pytest.raises(SpatialEvalsError, match="line 4 is damaged"):
            load_report(path)
        assert load_report(path, skip_damaged=True).counts["items"] == 3
    samples.unlink()
    with pytest.raises(SpatialEvalsError, match="--log_samples"):
        load_report(results)


@pytest.mark.parametrize("run_args", [{"log_format": "json"}, {"log_format": "eval", "score": False}])
def test_inspect_epochs_failures_and_cut_off_replies(tmp_path, run_args):
    import inspect_ai

    seen = []

    def reply(request):
        seen.append(request.text)
        if "the door" in request.text:
            return Response(b'{"error": {"message": "no"}}', status=404, content_type="application/json")
        return ("lamp", "length") if "bed" in request.text else ["yes", "no"][seen.count(request.text) - 1]

    with ChatServer(reply) as server:
        (log,) = inspect_ai.eval(
            "spatial_evals/sqa3d",
            task_args={"context": "blind", "keep_going": True},
            model="openai-api/stub/stub",
            model_base_url=f"{server.url}/v1",
            model_args={"api_key": "none"},
            epochs=2,
            max_samples=1,
            fail_on_error=False,
            log_dir=str(tmp_path / "logs"),
            **run_args,
        )
    run = load_run(log.location)
    assert (run.benchmark, run.options["context"], len(run.epochs)) == ("sqa3d", "blind", 2)
    first, second = load_report(log.location), load_report(log.location, epoch=2)
    assert (first["em"], second["em"]) == (25, 0)
    assert (first.counts["failed"], first.counts["truncated"]) == (1, 1)
    assert "2 epochs" in first.warnings[0]
    with pytest.raises(SpatialEvalsError, match="no epoch 3"):
        load_report(log.location, epoch=3)


def result_file(path, answers, **options):
    save_result(score("sqa3d", answers, **options), path)
    return path


def test_a_result_file_round_trips_without_the_data(data, tmp_path):
    odd = dict(zip(ANSWERS, ["a\r\n\ud800|||", ["x", "lamp"], None], strict=False))
    report = score("sqa3d", odd, model="mine")
    path = tmp_path / "result.json"
    save_result(report, path)
    assert score("sqa3d", path) == report
    assert score("sqa3d", path, partial=True).counts["items"] == 3
    assert load_report(path, protocol="real3dqa", credit_blanks=True)["em"] == 25
    shutil.rmtree(data)
    assert load_result(path) == load_report(path) == report


def test_results_of_plain_shards_merge_even_if_each_lacked_the_others_items(tmp_path):
    pairs = list(ANSWERS.items())
    paths = [result_file(tmp_path / f"{n}.json", dict(pairs[n::2]), partial=bool(n)) for n in range(2)]
    assert score("sqa3d", paths) == score("sqa3d", ANSWERS)


def test_runs_that_conflict_are_refused(tmp_path):
    first = result_file(tmp_path / "a.json", ANSWERS)
    other_protocol = result_file(tmp_path / "b.json", ANSWERS, protocol="video3d")
    with pytest.raises(SpatialEvalsError, match="protocol is leo in one and video3d in the other"):
        score("sqa3d", [first, other_protocol])
    assert replies_of(score("sqa3d", [first, other_protocol], protocol="chatscene")) == ANSWERS
    with pytest.raises(SpatialEvalsError, match="context is external in one and blind"):
        score("sqa3d", [first, result_file(tmp_path / "c.json", ANSWERS, context="blind")])
    with pytest.raises(SpatialEvalsError, match="Conflicting duplicate"):
        score("sqa3d", [first, result_file(tmp_path / "d.json", dict.fromkeys(ANSWERS, "x"))])
    with pytest.raises(SpatialEvalsError, match=r"plain\.json is not a result file"):
        score("sqa3d", [first, save(tmp_path / "plain.json", ANSWERS)])


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 99}, "Upgrade"), ({"items": [{}]}, "damaged result file")]
)
def test_unreadable_result_files(tmp_path, change, message):
    path = result_file(tmp_path / "a.json", ANSWERS)
    with pytest.raises(SpatialEvalsError, match=message):
        load_report(save(path, json.loads(path.read_text()) | change))
