import io
import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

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


def test_a_failing_host_is_given_up_after_the_first_cloud(run, data, mirror, pauses):
    mirror.files = dict.fromkeys(mirror.files, Response(status=502))
    outcome = run("fetch", "mmvet3d", "--data-dir", data)
    assert outcome.status == 2 and "HTTP 502" in outcome.stderr
    assert set(mirror.requests) == {f"{POINTS}/000.npy"}


CLOUD = np.random.default_rng(1).random((50, 6), np.float32)


@pytest.fixture
def captions(tmp_path, mirror):
    (points := tmp_path / "objaverse_caption/points").mkdir(parents=True)
    rows = [{"object_id": name, "captions": ["A cup."]} for name in "abc"]
    points.with_name("cap3d_caption_test.json").write_text(json.dumps(rows))
    source = POINTS.replace("3dmmvet/points", "objaverseXL-LVIS_caption/point_cloud")
    mirror.files = {f"{source}/{name}.pkl": pickle.dumps(CLOUD) for name in "abc"}
    return points


def test_pickled_clouds_are_saved_as_arrays_and_only_the_users_own_pickle_stays(
    run, captions, mirror, tmp_path
):
    (captions / "a.pkl").write_bytes(pickle.dumps(CLOUD))
    assert "are ready" in run("fetch", "objaverse_caption", "--data-dir", tmp_path).stdout
    assert sorted(path.name for path in captions.iterdir()) == ["a.npy", "a.pkl", "b.npy", "c.npy"]
    assert all(np.array_equal(np.load(path), CLOUD) for path in captions.glob("*.npy"))
    assert len(mirror.requests) == 2


@pytest.mark.parametrize(("content", "cause"), [(Fraction(1, 2), "not plain data"), (CLOUD.T, "N x 6")])
def test_a_pickle_that_is_no_cloud_is_named_and_the_others_arrive(
    content, cause, run, captions, mirror, tmp_path
):
    mirror.files[min(mirror.files)] = pickle.dumps(content)
    outcome = run("fetch", "objaverse_caption", "--data-dir", tmp_path)
    assert outcome.status == 2 and cause in outcome.stderr
    assert sorted(path.name for path in captions.iterdir()) == ["b.npy", "c.npy"]
