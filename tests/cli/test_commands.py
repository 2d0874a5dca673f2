"""list, fetch, check, show and export."""

import gzip
import hashlib
import json
import subprocess
import sys

import pytest

from spatial_evals.cli.main import cli
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from support import grounding, layouts, scans


@pytest.fixture
def data(tmp_path):
    return scans.write_data_folder(tmp_path / "data")


def test_help_imports_neither_host():
    command = [sys.executable, "-X", "importtime", "-m", "spatial_evals", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "score" in done.stdout
    assert not {"lm_eval", "inspect_ai", "torch", "numpy"} & imported


def test_help_leads_with_the_main_commands_and_lists_the_studies_apart(run):
    main, _, rest = run("--help").stdout.partition("Main commands:")[2].partition("\n\n")
    assert [line.split()[0] for line in main.strip().splitlines()][:3] == ["list", "fetch", "score"]
    others, studies = rest.split("Published studies:")
    assert "oracle" in studies
    assert "oracle" not in main + others


@pytest.mark.parametrize("command", cli.list_commands(None))
def test_every_command_has_help(run, command):
    assert "Usage:" in run(command, "--help").stdout


@pytest.mark.slow
def test_list_says_what_is_ready_without_downloading(run, mirror, tmp_path):
    scans.write_scanqa(tmp_path)
    listed = {
        row["name"]: row["status"] for row in run("list", "--data-dir", tmp_path, "--json").json["benchmarks"]
    }
    assert list(listed) == list(load_catalogue().benchmarks)
    assert (listed["rooms"], listed["sqa3d"], listed["scanrefer"]) == ("ready", "fetch it", "supply it")
    assert listed["scanqa"].startswith("has 0 of")
    assert mirror.requests == []


def test_list_minds_videos_and_pictures(run, mirror, tmp_path):
    def status(name):
        return run("list", name, "--data-dir", data, "--json").json["status"]

    data = grounding.write_video_qa(tmp_path / "data", videos=False)
    layouts.write_scene(tmp_path / "hub", "bedroom_s1")
    layouts.publish(mirror, tmp_path / "hub")
    assert Evaluation("ideal_bench", data_dir=data).items  # which saves the listing alone
    assert [status(name) for name in ("vsibench", "revsi", "ideal_bench")] == ["fetch it"] * 3
    assert status("scannet_detection") == "supply it"
    run("fetch", "ideal_bench", "--data-dir", data)
    assert status("ideal_bench") == "ready"


def test_list_names_a_benchmark_that_crashes(run, monkeypatch):
    monkeypatch.setattr("spatial_evals.tasks.generated.rooms.Rooms.load", lambda self: 1 / 0)
    outcome = run("list", "--json")
    assert {row["name"]: row["status"] for row in outcome.json["benchmarks"]}["rooms"] == "broken"
    assert "rooms is broken: ZeroDivisionError" in outcome.stderr


def test_list_of_one_benchmark_gives_its_options(run):
    options = run("list", "sqa3d", "--json").json["options"]
    assert options["viewer"]["values"] == ["pose", "relative", "none"]
    assert "graph" in options["viewer"]["contexts"] and "blind" not in options["viewer"]["contexts"]
    assert "sqa3d_blind" in run("list", "sqa3d").stdout


def test_check_names_every_missing_file_without_downloading(run, mirror, tmp_path):
    outcome = run("check", "real3dqa_rotation", "--data-dir", tmp_path)
    assert outcome.status == 2
    assert all(f"rotation_{angle}.jsonl is missing" in outcome.stderr for angle in (0, 90, 180, 270))
    assert mirror.requests == []


def test_check_without_scenes_names_three_ways_on(run, tmp_path):
    scans.write_sqa3d(tmp_path)
    outcome = run("check", "sqa3d", "--data-dir", tmp_path)
    assert outcome.status == 2
    assert all(way in outcome.stderr for way in ("scannet", "fetch scenes", "sqa3d_blind"))
    assert run("check", "sqa3d", "--data-dir", tmp_path, "--context", "blind", "--json").json["ready"]


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda text: text[:-20], "not valid JSON"), (lambda text: "[{}]", "is missing")]
)
def test_a_truncated_or_wrong_file_is_named(run, data, damage, cause):
    path = data / "scanqa" / "ScanQA_v1.0_val.json"
    path.write_text(damage(path.read_text()))
    outcome = run("show", "scanqa", "--data-dir", data)
    assert outcome.status == 2 and str(path) in outcome.stderr and cause in outcome.stderr
    for command in ("check", "fetch"):
        assert "delete it and run `spatial-evals fetch`" in run(command, "scanqa", "--data-dir", data).stderr


def test_check_names_every_incomplete_scan(run, data):
    for scene_id in scans.SCENE_IDS:
        scans.write_scan(data, scene_id)
        (data / "scannet" / "scans" / scene_id / f"{scene_id}.txt").unlink()
    assert all(scene_id in run("check", "sqa3d", "--data-dir", data).stderr for scene_id in scans.SCENE_IDS)


def test_fetch_downloads_once(run, mirror, data, tmp_path):
    path = "/huggingface.co/datasets/Oliver-Ma/Real-3DQA/resolve/main/data/test/debiased_test.jsonl"
    mirror.files[path] = (data / "real3dqa" / "debiased_test.jsonl").read_bytes()
    for _ in range(2):
        assert run("fetch", "real3dqa", "--data-dir", tmp_path / "new").status == 0
    assert mirror.requests.count(path) == 1
    assert (tmp_path / "new" / "real3dqa" / "debiased_test.jsonl").read_bytes() == mirror.files[path]


def test_the_catalogues_hashes_are_those_of_the_real_files(reference_data):
    files = load_catalogue().files
    held = [name for name in files if files[name].sha256 and (reference_data / name).is_file()]
    assert len(held) >= 7
    for name in held:
        assert hashlib.sha256((reference_data / name).read_bytes()).hexdigest() == files[name].sha256


def test_scenes_are_not_fetched_without_consent(run, mirror, tmp_path):
    outcome = run("fetch", "sqa3d", "scenes", "--data-dir", tmp_path)
    assert outcome.status == 2 and "--accept-scannet-terms" in outcome.stderr
    assert mirror.requests == []


def test_scannets_test_scans_are_never_asked_for(run, mirror, tmp_path):
    scans.write_table(tmp_path)
    scans.write_scanqa(tmp_path, [*scans.SCENE_IDS, "scene0707_00"])
    fetched = run("fetch", "scenes", "--accept-scannet-terms", "--data-dir", tmp_path)
    assert fetched.status == 0 and "Left out: scene0707_00" in fetched.stderr
    assert mirror.requests == []
    advice = run("check", "scanqa", "--data-dir", tmp_path).stderr
    assert "context blind" in advice and "fetch scenes" not in advice


def test_show_and_export_give_the_prompt_the_model_gets(run, data, tmp_path):
    evaluation = Evaluation("real3dqa_rotation", data_dir=data, viewer="relative")
    item = evaluation.items[1]
    flags = ["--data-dir", data, "--viewer", "relative"]
    assert run("show", "real3dqa_rotation", item.id, *flags).stdout == evaluation.prompt(item).text + "\n"
    run("export", "real3dqa_rotation", "-o", tmp_path / "out.jsonl", *flags)
    record = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])
    assert record.pop("export")["options"]["viewer"] == "relative"
    assert record == {
        "id": item.id,
        "scene_id": item.scene_id,
        "question": "What is in front of me?",
        "situation": "I am standing with a cabinet on my left.",
        "prompt": evaluation.prompt(item).text,
        "images": [],
        "pose": pytest.approx({"x": 0.2, "y": 0.1, "heading_deg": 90}, abs=1e-4),
        "group": evaluation.items[0].id,
    }


def test_an_export_named_gz_is_packed(run, tmp_path):
    run("export", "rooms", "--limit", 1, "-o", tmp_path / "out.jsonl.gz")
    assert "prompt" in json.loads(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()))


def test_exported_pictures_lie_beside_the_file(run, tmp_path):
    run(
        "export",
        "rooms",
        "--context=bev",
        "--no-arrow",
        "--size",
        128,
        "--limit",
        8,
        "-o",
        tmp_path / "out.jsonl",
    )
    paths = {
        tmp_path / path
        for line in (tmp_path / "out.jsonl").read_text().splitlines()
        for path in json.loads(line)["images"]
    }
    assert paths == set((tmp_path / "out_images").iterdir())
    assert len(paths) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "sqa"], "Choose from: "),
        (["show", "rooms", "nothing"], "Its ids look like"),
        (["show", "rooms", "--viewr", "pose"], "--viewer"),
        (["show", "rooms", "--seed", "1", "--seed", "2"], "given twice"),
        (["show", "rooms", "--caption-engine", "builtin"], "no option 'caption_engine'"),
        (["fetch", "rooms", "--scene", "scene0011_00"], "goes with the name `scenes`"),
        (["show", "rooms", "--data-dir"], "requires an argument"),
        (["show", "rooms", "--subset", ""], "needs a value"),
        (["scor"], "Choose from: list"),
    ],
)
def test_bad_arguments_exit_with_two(run, arguments, message):
    outcome = run(*arguments)
    assert outcome.status == 2 and message in outcome.stderr
