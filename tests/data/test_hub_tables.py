import pytest

from support.grounding import SCENES, video_rows, write_grounding, write_video_qa
from support.lines import read_lines
from support.mirror import card, parquet, publish, zipped
from support.servers import Response

VSI = "nyu-visionx/VSI-Bench"


def test_a_split_is_fetched_once_and_stored_as_json_lines(mirror, run, tmp_path):
    source, data = write_grounding(tmp_path / "source"), tmp_path / "data"
    rows = read_lines(source / "multi3drefer/validation.jsonl")
    tables = {"data/validation-00000-of-00001.parquet": rows, "data/train-00000-of-00001.parquet": rows[1:2]}
    publish(mirror, "3dlg-hcvc/Multi3DRefer", {name: parquet(part) for name, part in tables.items()})
    boxes = "scannetv2/obj_aabbs_validation.npz"
    publish(mirror, "torchmetrics-ext/metadata", {boxes: (source / "boxes" / boxes).read_bytes()})

    outcome = run("fetch", "multi3drefer", "--data-dir", data)
    assert outcome.status == 0, outcome.stderr
    assert read_lines(data / "multi3drefer/validation.jsonl") == rows
    mirror.requests.clear()
    assert run("fetch", "multi3drefer", "--data-dir", data).status == 0 and not mirror.requests


def test_the_card_chooses_a_configuration_and_blind_needs_no_videos(mirror, run, tmp_path):
    rows = video_rows("vsibench")
    files = {"a.parquet": parquet(rows), "b.parquet": parquet(rows[:3]), "scannet.zip": b"large"}
    publish(mirror, VSI, files | {"README.md": card("test", full="a.parquet", debiased="b.parquet")})
    outcome = run("fetch", "vsibench", "--split", "debiased", "--context", "blind", "--data-dir", tmp_path)
    assert outcome.status == 0, outcome.stderr
    assert read_lines(tmp_path / "vsibench/test_debiased.jsonl") == rows[:3]
    assert not any(path.endswith(".zip") for path in mirror.requests)


@pytest.mark.slow
@pytest.mark.parametrize("packing", ["loose", "zip of the folder", "zip with more folders"])
def test_videos_come_loose_or_from_an_archive(packing, mirror, run, tmp_path):
    videos = {f"scannet/{scene}.mp4": scene.encode() for scene in SCENES[:2]}
    files = {
        "loose": videos,
        "zip of the folder": {
            "a.zip": b"unused",
            "scannet.zip": zipped({n[8:]: v for n, v in videos.items()}),
        },
        "zip with more folders": {
            "all.zip": zipped({f"videos/{n}": v for n, v in videos.items()} | {"../x": b""})
        },
    }
    publish(mirror, VSI, files[packing])
    outcome = run("fetch", "vsibench", "--data-dir", write_video_qa(tmp_path, videos=False))
    assert outcome.status == 0, outcome.stderr
    assert {name: (tmp_path / "vsibench" / name).read_bytes() for name in videos} == videos
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 5


@pytest.mark.parametrize(
    ("files", "message"),
    [({"test.parquet": b"damaged"}, "cannot load"), (None, "hf auth login")],
)
def test_a_failure_says_what_to_do_and_leaves_no_file(files, message, mirror, run, tmp_path):
    mirror.files[f"/huggingface.co/api/datasets/{VSI}"] = Response(status=401)
    if files:
        publish(mirror, VSI, files)
    outcome = run("fetch", "vsibench", "--data-dir", tmp_path)
    assert outcome.status == 2 and message in outcome.stderr and "test.jsonl" in outcome.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


@pytest.mark.slow
def test_offline_list_and_check_ask_no_server(mirror, run, tmp_path, monkeypatch):
    data = write_video_qa(tmp_path, videos=False)
    assert run("list", "--data-dir", data).status == 0
    assert [run("check", name, "--data-dir", data).status for name in ("vsibench", "vigil3d")] == [2, 2]
    monkeypatch.setenv("SPATIAL_EVALS_OFFLINE", "1")
    for name in ("vsibench", "vigil3d"):
        assert "SPATIAL_EVALS_OFFLINE" in run("fetch", name, "--data-dir", data).stderr
    assert not mirror.requests
