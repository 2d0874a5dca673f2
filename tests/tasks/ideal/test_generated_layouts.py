import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from spatial_evals import Evaluation, score
from spatial_evals.cli.main import cli
from spatial_evals.scorers.layout.records import ROOM_TYPES
from spatial_evals.tasks.ideal.data.annotations import read_annotations
from support.layouts import perfect_answer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("fresh")
    outcome = CliRunner().invoke(
        cli, ["ideal", "generate", "-o", str(root), "--seed", "5", "--per-type", "1"]
    )
    assert outcome.exit_code == 0, outcome.output
    return sorted(root.glob("*/*"))


def test_the_truth_in_the_prompts_frame_scores_full_marks(folders):
    assert {folder.parent.name for folder in folders} == set(ROOM_TYPES)
    report = score(
        "ideal_bench", {f.name: perfect_answer(f) for f in folders}, data_dir=folders[0].parents[1]
    )
    assert {report[name] for name in ("psr", "rta", "nor", "ibr", "pa", "ra", "ba", "rr", "nhr", "gsr")} == {
        100
    }
    assert report.metrics["gcr"].n == 3
    assert report["overall_guarded"] == pytest.approx(report["overall"])


def test_the_camera_is_as_the_prompt_says(folders):
    for folder in folders:
        scene = read_annotations(folder)
        (x, y, z), (width, depth, _) = scene.viewpoint.location, scene.truth.room_size
        assert abs(x) < width / 2 and abs(y) < depth / 2 and 1.2 <= z <= 2
        assert scene.viewpoint.camera().project([(0, 0, 1)])[0] == pytest.approx((640, 360), abs=0.1)
        assert abs(math.degrees(scene.viewpoint.euler[2]) % 90 - 45) > 9.9


def test_each_visible_object_shows_where_its_box_projects(folders):
    for folder in folders:
        scene = read_annotations(folder)
        instances = np.array(Image.open(folder / "instance_segmentation.png"))
        numbers = {
            name: int(n)
            for n, name in json.loads((folder / "metadata.json").read_text())["instance_map"].items()
        }
        # A pinhole camera, written out from the metadata alone.
        tilt, _, heading = scene.viewpoint.euler
        right = np.array([math.cos(heading), math.sin(heading), 0])
        ahead = np.array(
            [-math.sin(heading) * math.sin(tilt), math.cos(heading) * math.sin(tilt), -math.cos(tilt)]
        )
        assert len(scene.truth.visible) >= 3
        for placed in scene.truth.visible:
            rows, columns = np.nonzero(instances == numbers[placed.id])
            assert len(rows) >= 300
            rays = (
                ahead
                + (np.outer(columns - 639.5, right) + np.outer(rows - 359.5, np.cross(ahead, right))) / 600
            )
            half = (
                np.array(placed.dimensions)[[1, 0, 2] if placed.yaw in (90, 270) else [0, 1, 2]] / 2 + 0.002
            )
            walls = (
                np.subtract(placed.position, scene.viewpoint.location) + np.array([-half, half])[:, None]
            ) / rays
            assert (walls.min(axis=0).max(axis=1) <= walls.max(axis=0).min(axis=1)).all(), placed.id


def test_furniture_against_a_wall_faces_the_room(folders):
    backed = ("bed", "sofa", "wardrobe", "wall_art", "toilet", "oven")
    objects = [
        p for folder in folders for p in read_annotations(folder).truth.objects if p.category in backed
    ]
    assert objects
    for _, (x, y, _), _, yaw, _ in objects:
        assert -math.sin(math.radians(yaw)) * x + math.cos(math.radians(yaw)) * y < 0


def test_the_split_has_the_same_scenes_and_makes_only_those_it_needs(folders, tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path))
    evaluation = Evaluation("ideal_bench", split="rooms", seed=5)
    picture = evaluation.prompt(evaluation.items[0]).images[0].path()
    assert list(tmp_path.glob("ideal/*/*/*")) == [picture.parent]
    (written,) = (folder for folder in folders if folder.name == evaluation.items[0].id)
    for name in ("color.png", "GT.json", "objects_in_view.json"):
        assert (picture.parent / name).read_bytes() == (written / name).read_bytes()
    other = Evaluation("ideal_bench", split="rooms", seed=6)
    assert other.signature_fields()["data"] != evaluation.signature_fields()["data"]
