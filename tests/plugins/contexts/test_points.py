import json

import numpy as np
import pytest

from spatial_evals import Evaluation, Geometry, evaluate
from spatial_evals.errors import MissingDataError, OptionError
from spatial_evals.plugins.contexts.points import sample_points
from support import scans


@pytest.fixture
def data(tmp_path):
    return scans.write_data_folder(tmp_path / "data")


def requests(data, **options):
    seen = []
    options = {
        "data_dir": data,
        "context": "points",
        "protocol": "sqa3d_strict",
        "geometry": "boxes",
    } | options
    evaluate("sqa3d", lambda request: seen.append(request) or "", **options)
    return seen


def of_colour(cloud, rgb):
    return cloud[(np.abs(cloud[:, 3:] * 255 - rgb) < 0.01).all(axis=1), :3]


@pytest.mark.parametrize("mesh", [False, True])
@pytest.mark.parametrize("control", ["none", "swapped", "scrambled", "turned"])
def test_each_objects_points_lie_in_its_box_in_the_scene_shown(data, mesh, control):
    for scene_id in scans.SCENE_IDS if mesh else ():
        scans.write_scan(data, scene_id)
    (request,) = requests(data, control=control, n_points=6000, limit=1, geometry="auto" if mesh else "boxes")
    assert request.points.shape == (6000, 6) and request.points.dtype == np.float32
    for thing in request.scene.objects[6:]:
        points = of_colour(request.points, thing.rgb)
        assert len(points) and (np.abs(points - thing.center) <= np.divide(thing.size, 2) + 1e-3).all()


def test_the_seed_fixes_the_cloud_and_a_model_cannot_spoil_it(data):
    first, second = requests(data, n_points=50, limit=2)
    kept = first.points.copy()
    first.points[:] = 0
    assert np.array_equal(second.points, kept)
    assert np.array_equal(requests(data, n_points=50, limit=1)[0].points, kept)
    assert not np.array_equal(requests(data, n_points=50, limit=1, seed=1)[0].points, kept)


@pytest.mark.parametrize("geometry", ["auto", "boxes"])
def test_controls_move_the_true_runs_points(geometry):
    def cloud(control):
        evaluation = Evaluation("rooms", context="points", n_points=300, geometry=geometry, control=control)
        return evaluation.context.points(evaluation.benchmark.items[0].question)

    true = cloud("none")
    assert np.allclose(cloud("mirrored"), true * [-1, 1, 1, 1, 1, 1])
    assert np.allclose(cloud("turned")[:, 2:], true[:, 2:])
    assert np.allclose(cloud("scrambled")[:, 2:], true[:, 2:])


def test_a_mesh_is_sampled_by_area_and_a_small_cloud_is_used_up_before_it_repeats():
    corners = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (3, 0, 1), (0, 1, 1)], float)
    cloud = sample_points(Geometry(corners, None, np.array([(0, 1, 2), (3, 4, 5)])), 4000, 0)
    assert cloud[:, 2].mean() == pytest.approx(0.75, abs=0.03)
    assert cloud[cloud[:, 2] > 0.5, :2].mean(axis=0) == pytest.approx((1, 1 / 3), abs=0.04)
    _, counts = np.unique(sample_points(Geometry(corners), 14, 0), axis=0, return_counts=True)
    assert sorted(counts) == [2, 2, 2, 2, 3, 3]


def test_the_signature_says_what_the_points_lie_on(data):
    def signature(**options):
        return Evaluation("scanqa", context="points", data_dir=data, **options).signature

    scans.write_scan(data)
    assert "context:points(n_points=40000,seed=0)" in signature() and "|points:mesh|" in signature()
    assert "|points:boxes|" in signature(geometry="boxes")


@pytest.mark.parametrize("control", ["none", "swapped", "turned"])
@pytest.mark.parametrize("scanned", [0, 1])
def test_boxes_never_stand_in_for_a_scan_unasked(data, control, scanned):
    for scene_id in scans.SCENE_IDS[:scanned]:
        scans.write_scan(data, scene_id)
    with pytest.raises(MissingDataError, match=r"none for .*scene9001_00.*geometry=boxes"):
        evaluate("sqa3d", pytest.fail, context="points", control=control, data_dir=data)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "scanned", "label"),
    [
        ({"context": "points", "geometry": "boxes"}, 2, "points, geometry=boxes"),
        ({"context": "bev"}, 0, "bev, geometry=boxes"),
        ({"context": "bev"}, 1, "bev, geometry=boxes+mesh"),
        ({"context": "bev"}, 2, None),
    ],
)
def test_every_view_of_a_run_on_boxes_says_so(data, run, tmp_path, options, scanned, label):
    for scene_id in scans.SCENE_IDS[:scanned]:
        scans.write_scan(data, scene_id)
    paths = [tmp_path / "one.json", tmp_path / "other.json"]
    for path in paths:
        evaluate("sqa3d", lambda request: "desk", name=path.stem, data_dir=data, **options).save(path)
    run("report", *paths, "-o", tmp_path / "page.html")
    commands = [("score", "sqa3d", paths[0]), ("compare", *paths), ("report", *paths, "--table", "paper")]
    for text in [(tmp_path / "page.html").read_text(), *(run(*command).stdout for command in commands)]:
        assert label in text if label else "geometry=" not in text


def test_an_export_writes_each_cloud_once(data, tmp_path, run):
    output = tmp_path / "out" / "asked.jsonl"
    assert (
        run(
            "export",
            "sqa3d",
            "--context",
            "points",
            "--geometry=boxes",
            "--n-points",
            99,
            "--data-dir",
            data,
            "-o",
            output,
        ).status
        == 0
    )
    records = [json.loads(line) for line in output.read_text().splitlines()]
    assert len(list(output.with_name("asked_points").iterdir())) == 2
    for record, request in zip(records, requests(data, n_points=99), strict=True):
        assert np.array_equal(np.load(output.parent / record["points"]), request.points)
        assert (record["question"], record["situation"]) == (
            request.question.text,
            request.question.situation,
        )


def test_the_hosts_refuse_points():
    from spatial_evals.plugins.hosts.inspect.task import build_task
    from spatial_evals.plugins.hosts.lm_eval.task import SpatialTask

    assert "rooms_points" not in Evaluation("rooms").entry.task_names
    with pytest.raises(OptionError, match="cannot send a point cloud"):
        SpatialTask({"task": "rooms", "dataset_path": "rooms", "metadata": {"spatial_context": "points"}})
    with pytest.raises(Exception, match="cannot send a point cloud"):
        build_task("rooms", {"context": "points"})
