import json
import pickle
import re

import numpy as np
import pytest

from spatial_evals.data.catalogue import DataFile
from spatial_evals.extend.catalogues import load_catalogue
from support import kitchen, layouts, scans
from support.hosts import run_lm_eval
from support.mirror import serve_catalogue, serve_scene
from support.predictions import save

CLOUDS = (
    "/raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/"
    "bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/objaverseXL-LVIS_caption/point_cloud"
)
SCENES = "scenes --accept-scannet-terms"


@pytest.fixture
def origins(mirror, monkeypatch, tmp_path):
    """Invented files at the real addresses. They cannot have the real hashes."""
    monkeypatch.setattr(DataFile, "mismatch", lambda self, *known: None)
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))
    source = kitchen.data_in(scans.write_data_folder(tmp_path / "source"))
    base = json.loads((source / "scanqa/ScanQA_v1.0_val.json").read_text())[0]
    base |= {"object_captions": ["A lamp."], "referred_obj_id": 7}
    options = "".join(f"\n{letter}. ({n}.0, 1.0, 0.5)" for n, letter in enumerate("ABCD"))
    save(source / "scanreqa/Abs_SpatialQA.json", [base | {"question": f"Where?{options}", "answers": ["B"]}])
    save(source / "scanreqa/Rel_SpatialQA.json", [base | {"question_id": f"{base['question_id']}-0"}])
    save(source / "objaverse_caption/cap3d_caption_test.json", [{"object_id": "a", "captions": ["A cup."]}])
    mirror.files[f"{CLOUDS}/a.pkl"] = pickle.dumps(np.random.default_rng(0).random((50, 6), np.float32))
    kettle = {"centroid": [0, 0, 0], "axesLengths": [0.2] * 3, "normalizedAxes": np.eye(3).ravel().tolist()}
    kettle |= {"min": [-0.1] * 3, "max": [0.1] * 3}
    for name, scene_id in (("scannet", "scene9100_00"), ("arkitscenes", "1"), ("scannetpp", "a")):
        scenes = {scene_id: {"object_bbox": {"kettle": [kettle]}}}
        save(source / f"vsibench/meta_info/{name}_meta_info_val.json", scenes)
    serve_catalogue(mirror, source)
    for scene_id in scans.SCENE_IDS:
        serve_scene(mirror, scene_id)
    layouts.write_scene(tmp_path / "ideal", "bedroom_s1")
    layouts.publish(mirror, tmp_path / "ideal")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "command", "shown"),
    [
        ("sqa3d", f"sqa3d {SCENES}", "#7 lamp"),
        ("scanqa", f"scanqa {SCENES}", "#7 lamp"),
        ("real3dqa", f"real3dqa {SCENES}", "#7 lamp"),
        ("scanreqa_rel", f"scanreqa_rel {SCENES}", "#7 lamp"),
        ("scanreqa_abs", f"scanreqa_abs {SCENES}", "#7 lamp"),
        ("ideal_bench", "ideal_bench", None),
        ("objaverse_caption", "objaverse_caption", None),
        ("vsibench_graph", "vsibench --context graph", "#0 kettle"),
    ],
)
def test_after_fetch_a_run_needs_no_download(
    task, command, shown, origins, run, chat_server, monkeypatch, tmp_path
):
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(tmp_path / "data"))
    fetched = run("fetch", *command.split())
    assert fetched.status == 0 and "are ready" in fetched.stdout, fetched
    monkeypatch.setenv("SPATIAL_EVALS_OFFLINE", "1")
    assert run_lm_eval(task, chat_server).metrics and chat_server.requests
    assert all(shown in asked.text if shown else len(asked.images) == 1 for asked in chat_server.requests)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["vsibench scenes", f"vsibench {SCENES}", "scenes --source vsi", "vsi", "vsibench"]
)
def test_the_boxes_come_however_they_are_asked_for_and_videos_only_with_the_default_run(
    command, origins, mirror, run, tmp_path
):
    outcome = run("fetch", *command.split(), "--data-dir", data := tmp_path / "data")
    assert len(list(data.glob("vsibench/meta_info/*.json"))) == 3
    # The mirror has no videos.
    assert (outcome.status, ".mp4" in outcome.stderr) == ((2, True) if command == "vsibench" else (0, False))


@pytest.mark.slow
def test_scenes_alone_are_those_of_the_questions_that_are_there(origins, run, tmp_path):
    assert run("fetch", "vsibench", "--context", "blind", "--data-dir", data := tmp_path / "data").status == 0
    assert not (data / "vsibench/meta_info").exists()
    assert run("fetch", "scenes", "--data-dir", data).status == 0
    assert run("check", "vsibench", "--context", "graph", "--data-dir", data).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("offline", ["0", "1"])
def test_fetch_never_advises_itself(offline, mirror, run, monkeypatch, tmp_path):
    monkeypatch.setenv("SPATIAL_EVALS_OFFLINE", offline)
    for name, entry in load_catalogue().benchmarks.items():
        if entry.scene_sources[:1] != ("rooms",):  # which need no data
            outcome = run("fetch", name, "--data-dir", tmp_path)
            assert outcome.status == 2
            assert not re.search(rf"spatial-evals fetch( {name})?( --split \w+)?`", outcome.stderr)
