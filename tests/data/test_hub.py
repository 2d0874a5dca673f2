import json
import random

import pytest

from spatial_evals import Evaluation, __version__
from spatial_evals.data.cache import cache_folder
from spatial_evals.data.catalogue import DataFile, Origin
from spatial_evals.data.download import download
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import InputError, MissingDataError
from support import layouts
from support.grounding import SCENES, write_video_qa
from support.hub import entry
from support.lines import read_lines
from support.mirror import zipped
from support.servers import Response

REVSI = "3dlg-hcvc/ReVSI"
VSI, VSI_COMMIT = "nyu-visionx/VSI-Bench", "d7cb1a3960b79dd3e20d4990b83005e96e1bcd9d"
VIDEOS = {
    f"{budget}_frame/{scene}.mp4": random.Random(budget + scene).randbytes(20_000)
    for budget in ("all", "16")
    for scene in SCENES[:2]
}


def folder(root, revision=None):
    files = {name: DataFile(origins=[Origin(hub="lab/set", path=name, revision=revision)]) for name in "ab"}
    return DataFolder(root, files)


def recorded(root):
    return json.loads((root / "hub_revisions.json").read_text())


def stored_videos(data):
    return {name: (data / "revsi" / name).read_bytes() for name in VIDEOS}


def publish_scenes(hub, root, count):
    for number in range(count):
        layouts.write_scene(root, f"bedroom_s{number}")
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.glob("*/*/*")}
    return files, hub.publish(layouts.REPOSITORY, files)


@pytest.mark.slow
def test_ideal_bench_is_fetched_through_a_rate_limit(hub, run, tmp_path):
    files, commit = publish_scenes(hub, tmp_path / "source", 12)
    hub.limit = 10
    outcome = run("fetch", "ideal_bench", "--data-dir", data := tmp_path / "data")
    assert outcome.status == 0 and "are ready" in outcome.stdout and commit in outcome.stdout
    assert {name: (data / "IDEAL-Scenes" / name).read_bytes() for name in files} == files
    assert hub.refused and outcome.stderr.count("HF_TOKEN") == 1
    assert len(hub.requests) - hub.refused == len(files) + 2  # the revision, the listing, each file once
    assert recorded(data) == {"IDEAL-Scenes": f"{layouts.REPOSITORY}@{commit}"}


def test_scenes_come_from_the_listed_revision_after_main_has_moved(hub, run, tmp_path):
    files, _ = publish_scenes(hub, tmp_path / "source", 1)
    data = tmp_path / "data"
    assert Evaluation("ideal_bench", data_dir=data).items
    hub.publish(layouts.REPOSITORY, dict.fromkeys(files, b"newer"))
    (data / "hub_revisions.json").unlink()
    assert run("fetch", "ideal_bench", "--data-dir", data).status == 0
    assert {name: (data / "IDEAL-Scenes" / name).read_bytes() for name in files} == files


@pytest.mark.slow
def test_an_archive_that_is_cut_goes_on_where_it_stopped(hub, run, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 1000)  # it resumes after whole ones
    hub.publish(REVSI, {"video.zip": (archive := zipped(VIDEOS))})
    hub.cut_after = 50_000
    assert run("fetch", "revsi", "--data-dir", write_video_qa(tmp_path, videos=False)).status == 0
    assert stored_videos(tmp_path) == VIDEOS
    assert hub.sent == len(archive)
    assert not list(cache_folder("downloads").iterdir())


def test_an_archive_is_checked_against_the_listed_hash(hub, run, monkeypatch, tmp_path):
    hub.publish(REVSI, {"video.zip": zipped(VIDEOS)})
    with monkeypatch.context() as patch:
        patch.setattr("support.hub.entry", lambda path, content: entry(path, content + b"!"))
        assert (
            "wrong content"
            in run("fetch", "revsi", "--data-dir", write_video_qa(tmp_path, videos=False)).stderr
        )
    assert run("fetch", "revsi", "--data-dir", tmp_path).status == 0


def test_a_file_that_the_client_is_refused_ends_at_once(hub, monkeypatch, tmp_path):
    hub.publish("lab/set", {"a": b"content"})
    monkeypatch.setattr(hub, "_file", lambda *_: Response(status=429, headers={"Retry-After": "1800"}))
    with pytest.raises(MissingDataError, match=r"in 30 min.*HF_TOKEN"):
        folder(tmp_path).require("a")


def test_splits_share_one_archive(hub, run, tmp_path):
    hub.publish(REVSI, {"video.zip": zipped({f"video/{name}": video for name, video in VIDEOS.items()})})
    rows = read_lines(write_video_qa(tmp_path, videos=False) / "revsi/test.jsonl")
    lines = [json.dumps(row | {"num_frames": "16"}) for row in rows]
    (tmp_path / "revsi/test_16_frame.jsonl").write_text("\n".join(lines))
    for split in ("test", "16_frame"):
        assert run("fetch", "revsi", "--split", split, "--data-dir", tmp_path).status == 0
    assert len(hub.asked_for("video.zip")) == 1


def test_members_of_an_archive_at_a_url_share_it_and_name_our_agent(hub, tmp_path):
    hub.publish("lab/set", {"all.zip": (archive := zipped(VIDEOS))})
    for name, content in VIDEOS.items():
        origin = Origin(url=f"{hub.url}/datasets/lab/set/resolve/main/all.zip", member=name)
        download(DataFile(origins=[origin]), tmp_path / name)
        assert (tmp_path / name).read_bytes() == content
    assert hub.sent == len(archive)
    sent = {(headers["User-Agent"], headers["Authorization"]) for _, headers in hub.requests}
    assert sent == {(f"spatial-evals/{__version__}", None)}


def test_later_files_come_from_the_revision_of_the_first(hub, tmp_path):
    commit = hub.publish("lab/set", {"a": b"old", "b": b"old"})
    folder(tmp_path).require("a")
    hub.publish("lab/set", {"a": b"new", "b": b"new"})
    assert folder(tmp_path).require("b").read_bytes() == b"old"
    assert recorded(tmp_path) == {"a": f"lab/set@{commit}", "b": f"lab/set@{commit}"}
    assert folder(tmp_path / "other").require("b").read_bytes() == b"new"


def test_vsibench_is_pinned_and_every_request_has_the_token(hub, run, tmp_path):
    videos = [f"scannet/{scene}.mp4" for scene in SCENES[:2]]
    hub.publish(VSI, dict.fromkeys(videos, b"pinned"), VSI_COMMIT)
    hub.publish(VSI, dict.fromkeys(videos, b"newer"))
    assert run("fetch", "vsibench", "--data-dir", write_video_qa(tmp_path, videos=False)).status == 0
    assert (tmp_path / "vsibench" / videos[0]).read_bytes() == b"pinned"
    assert recorded(tmp_path) == {"vsibench": f"{VSI}@{VSI_COMMIT}"}
    for _, headers in hub.requests:
        assert headers["Authorization"] == "Bearer hf_invented"
        assert headers["User-Agent"].startswith(f"spatial-evals/{__version__}")


def test_a_revision_that_the_hub_lacks_is_refused(hub, tmp_path):
    hub.publish("lab/set", {"a": b"new"})
    with pytest.raises(MissingDataError, match=f"no revision {'0' * 40}"):
        folder(tmp_path, "0" * 40).require("a")


def test_a_mirror_with_only_main_serves_a_pinned_file_and_that_is_said(mirror, tmp_path, caplog):
    mirror.files["/huggingface.co/datasets/lab/set/resolve/main/a"] = b"main"
    assert folder(tmp_path, "0" * 40).require("a").read_bytes() == b"main"
    assert recorded(tmp_path) == {"a": "lab/set@main"} and "Its main is used" in caplog.text


def test_a_mirror_never_gets_the_token(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("SPATIAL_EVALS_MIRROR", hub.url)
    hub.publish("lab/set", {"a": b"content"})
    folder(tmp_path).require("a")
    assert [headers["Authorization"] for _, headers in hub.requests] == [None, None]


def test_a_damaged_record_is_named(hub, tmp_path):
    (tmp_path / "hub_revisions.json").write_text("[]")
    with pytest.raises(InputError, match=r"hub_revisions\.json"):
        folder(tmp_path).require("a")


@pytest.mark.parametrize("after", ["60", "300", "1800"])
def test_a_block_that_begins_between_the_clients_two_requests_ends_in_time(after, hub, pauses, tmp_path):
    hub.publish("lab/set", {"a": b"content"})
    refusal = Response(status=429, headers={"Retry-After": after})
    hub._refusal = lambda: refusal if len(hub.requests) > 2 else None  # the revision, then HEAD
    with pytest.raises(MissingDataError, match="try again in"):
        folder(tmp_path).require("a")
    assert len(hub.asked_for("a")) == 1 and sum(pauses) <= 70
