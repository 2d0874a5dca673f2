"""Needs Blender: bpy in this interpreter, `blender` on PATH, or either named by TEST_BLENDER."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from spatial_evals.tasks.ideal.data.annotations import read_annotations
from spatial_evals.tasks.ideal.perceptual.blender import Blender
from support.layouts import perfect_answer, thing, write_scene
from support.lines import write_predictions

PROGRAM = os.environ.get("TEST_BLENDER")
BLENDER = Blender.find(PROGRAM)
pytestmark = pytest.mark.skipif(BLENDER is None, reason="needs Blender; set TEST_BLENDER")

# The camera looks along -x, so the model's frame is a quarter turn from the world's.
CAMERA = {"location": [2.8, 0.2, 1.6], "rotation_euler": [1.35, 0.04, 1.65]}
OBJECTS = [
    thing("bed", (-1, -1.6, 0.5), (1.4, 2, 1), 270, "Bed"),
    thing("single_cabinet", (-0.5, 2.2, 0.75), (1, 0.6, 1.5), 180, "Cabinet"),
    thing("floor_lamp", (-2, 0.9, 0.8), (0.4, 0.4, 1.6), None, "Lamp"),
    thing("wall_art", (-2.9, -1, 2), (1.2, 0.04, 0.8), 270, "Picture"),
]
RED, GREEN, BLUE, YELLOW, CYAN = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1)


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"), int)


def patch(picture, colour):
    """The columns and rows of the pixels that clearly have this colour."""
    lit = np.array(colour, bool)
    return np.argwhere(picture[..., lit].min(axis=2) > picture[..., ~lit].max(axis=2) + 80)[:, ::-1]


def test_predictions_show_in_the_render(run, tmp_path):
    folder = write_scene(tmp_path / "data", "bedroom_built", OBJECTS, camera=CAMERA, picture=False)
    builder = str(Path(__file__).parents[2] / "support" / "build_blend.py")
    command = [builder if word.endswith("blender_script.py") else word for word in BLENDER._command]
    subprocess.run([*command, folder], check=True, capture_output=True, timeout=300)
    untouched = {path: path.read_bytes() for path in folder.iterdir()}

    wrong = perfect_answer(folder)
    bed, _, lamp, picture = wrong["scene"]["objects"]
    bed["position"][0] += 1.2
    picture["position"][2] += 0.6
    wrong["scene"]["objects"] = [bed, lamp, picture, thing("sofa", (1.5, -0.5, 0.4), (0.6, 0.6, 0.6))]
    files = [
        write_predictions(tmp_path / f"{name}.jsonl", {folder.name: answer})
        for name, answer in (("truth", perfect_answer(folder)), ("wrong", wrong))
    ]
    flags = ["--data-dir", tmp_path / "data", "--json", *(["--blender", PROGRAM] if PROGRAM else [])]
    outcome = run("ideal", "render", *files, "-o", tmp_path / "renders", *flags).json
    assert (outcome["rendered"], outcome["renderer"][:8]) == (2, "blender-")
    reference, truth, changed = (
        pixels(tmp_path / "renders/bedroom/bedroom_built" / f"{name}.png")
        for name in ("color", "truth", "wrong")
    )

    assert np.abs(truth - reference).mean() < 0.5
    assert [len(patch(truth, colour)) > 50 for colour in (BLUE, GREEN, YELLOW, CYAN, RED)] == [1, 1, 1, 1, 0]
    assert len(patch(changed, GREEN)) == 0
    camera = read_annotations(folder).viewpoint.camera((256, 144))
    for colour, centre, within in [
        (BLUE, (-0.6, -0.4, 0.35), 4),
        (CYAN, (-2.9, -1, 2.6), 1.5),
        (YELLOW, (-2, 0.9, 0.8), 2),
        (RED, (0.5, 1.5, 0.4), 2),
    ]:
        assert patch(changed, colour).mean(axis=0) + 0.5 == pytest.approx(
            camera.project([centre])[0], abs=within
        )
    assert {path: path.read_bytes() for path in folder.iterdir()} == untouched
