import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import spatial_evals
from support.grounding import SCENES, cube, write_grounding
from support.lines import write_lines

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")

WORKER = Path(__file__).parents[2] / "support" / "distributed_worker.py"


@pytest.fixture
def data(tmp_path):
    return write_grounding(tmp_path)


def test_forward_scores_the_batch_and_compute_the_epoch(data):
    metric = spatial_evals.SpatialMetric("nr3d", data_dir=data, strict=True)
    assert metric(torch.arange(3), torch.tensor([0, 0, 2]))["all"] == 100
    with pytest.raises(spatial_evals.SpatialEvalsError, match="Strict"):
        metric.compute()
    assert metric(torch.arange(3, 9), torch.full((6,), 3))["all"] == 0
    assert metric.compute()["all"].item() == pytest.approx(100 / 3)


def test_works_in_a_collection_with_tensors_of_any_precision(data):
    metric = spatial_evals.SpatialMetric("scanrefer", data_dir=data)
    collection = torchmetrics.MetricCollection([metric]).clone(prefix="val/").half()
    boxes = torch.tensor([cube(0), cube(2, 0.375)], dtype=torch.bfloat16, requires_grad=True)
    collection.update(metric.ids[:2], boxes)
    scores = collection.compute()
    assert (scores["val/all_0.25"], scores["val/all_0.5"]) == (100, 50)
    collection.reset()
    collection.update(metric.ids[:1], boxes[1:])
    assert collection.compute()["val/all_0.25"] == 0


def test_a_fault_shows_at_its_batch(data):
    metric = spatial_evals.SpatialMetric("scanrefer", data_dir=data)
    with pytest.raises(spatial_evals.SpatialEvalsError, match="NaN"):
        metric.update(metric.ids[:1], torch.full((1, 2, 3), torch.nan))


def test_a_forgotten_reset_is_refused(data, caplog):
    metric = spatial_evals.SpatialMetric("nr3d", data_dir=data)
    metric.update(range(9), [0] * 9)
    metric.update([0], [1])  # as a sampler repeats an item
    assert metric.compute()["easy"] == 100 and "reset()" not in caplog.text
    metric.update(range(9), [1] * 9)
    with pytest.raises(spatial_evals.SpatialEvalsError, match=r"reset\(\)"):
        metric.compute()


@pytest.mark.slow
def test_two_processes_give_the_one_process_result(data):
    # An odd number of items, so that the sampler repeats one.
    pairs = [
        ("brown chair", "brown chair"),
        ("by the door", "next to the door"),
        ("2", "two"),
        ("bed", "sofa"),
    ]
    pairs.append(("on the left of the tall white shelf", "on the left of the white shelf"))
    questions = [
        {"question_id": f"q{i}", "scene_id": SCENES[i % 3], "question": "What?", "answers": [reference]}
        for i, (reference, _) in enumerate(pairs)
    ]
    write_lines(data / "scanqa/ScanQA_v1.0_val.json", [questions])
    jobs = {
        "scanqa": {f"q{i}": answer for i, (_, answer) in enumerate(pairs)},
        "multi3drefer": {
            f"{s}_{i}": [cube(i, 0.3 + 0.3 * n)][:i] for n, s in enumerate(SCENES) for i in range(3)
        },
    }
    (data / "jobs.json").write_text(json.dumps(jobs))
    expected = {name: spatial_evals.score(name, answers, data_dir=data) for name, answers in jobs.items()}
    assert expected["scanqa"]["cider"] > 0

    env = os.environ | {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    workers = [subprocess.Popen([sys.executable, WORKER, str(rank), data], env=env) for rank in (0, 1)]
    try:
        assert [worker.wait(400) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()

    for rank in (0, 1):
        results = json.loads((data / f"{rank}.json").read_text())
        for name, report in expected.items():
            values = {key: score.value for key, score in report.metrics.items() if score.n}
            assert {key: results[name][key] for key in values} == values
            assert {key: results[f"{name} with an idle process"][key] for key in values} == values
            assert results[f"{name} report"] == report.to_dict()
