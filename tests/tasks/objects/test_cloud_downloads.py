import io
import json

import numpy as np
import pytest

from spatial_evals.data import retrying
from support.servers import Response

POINTS = (
    "/raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/"
    "bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/3dmmvet/points"
)
NAMES = ["000.npy", "001.npy"]


@pytest.fixture
def data(tmp_path, mirror):
    (tmp_path / "3dmmvet").mkdir()
    rows = [
        {"question_id": n, "point": name, "text": "What?", "category": "A"} for n, name in enumerate(NAMES)
    ]
    for name in ("question.jsonl", "gt.jsonl"):
        (tmp_path / "3dmmvet" / name).write_text("\n".join(map(json.dumps, rows)))
    np.save(cloud := io.BytesIO(), np.random.default_rng(0).random((50, 6)))
    mirror.files = {f"{POINTS}/{name}": cloud.getvalue() for name in NAMES}
    return tmp_path


def test_fetch_gets_the_clouds_and_names_the_judge_that_a_run_lacks(run, data):
    def status():
        return run("list", "mmvet3d", "--data-dir", data, "--json").json["status"]

    assert status() == "fetch it"
    fetched = run("fetch", "mmvet3d", "--data-dir", data)
    assert fetched.status == 0 and "are ready" not in fetched.stdout and "judge" in fetched.stdout
    assert sorted(path.name for path in (data / "3dmmvet/points").iterdir()) == NAMES
    assert (status(), run("check", "mmvet3d", "--data-dir", data).status) == ("not ready: see check", 2)


@pytest.mark.parametrize("flags", ["--context blind", "--picture stored", "--only-present clouds"])
def test_clouds_that_are_not_wanted_are_not_fetched(run, data, mirror, flags):
    assert run("fetch", "mmvet3d", "--data-dir", data, *flags.split()).status == 0
    assert mirror.requests == []


def test_a_failing_host_is_given_up_after_the_first_cloud(run, data, mirror, monkeypatch):
    monkeypatch.setattr(retrying, "_sleep", lambda seconds: None)
    mirror.files = dict.fromkeys(mirror.files, Response(status=502))
    outcome = run("fetch", "mmvet3d", "--data-dir", data)
    assert outcome.status == 2 and "HTTP 502" in outcome.stderr
    assert set(mirror.requests) == {f"{POINTS}/000.npy"}
