import re
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from spatial_evals.evaluation import Evaluation
from spatial_evals.files.reading import read_json
from spatial_evals.scene.formats.scene_json import read_scene
from spatial_evals.scene.graph.nodes import WEIGHTS_FILE, color_name

SCRIPT = Path(__file__).parents[3] / "benchmarks" / "fit_color_names.py"


@pytest.mark.parametrize(
    ("rgb", "name"),
    [
        *[((0, 0, 0), "black"), ((255, 255, 255), "white"), ((128, 128, 128), "gray")],
        *[((255, 0, 0), "red"), ((255, 165, 0), "orange"), ((255, 255, 0), "yellow")],
        *[((0, 128, 0), "green"), ((0, 0, 255), "blue"), ((128, 0, 160), "purple")],
        *[((255, 192, 203), "pink"), ((139, 69, 19), "brown"), ((210, 180, 140), "beige")],
    ],
)
def test_color_names(rgb, name):
    assert color_name(rgb) == name


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("brown", "brown"),
        ("beige", "beige"),
        ("Dark Grey", "gray"),
        ("lightgray", "gray"),
        ("dark brown", "brown"),
    ],
)
def test_a_colour_that_is_written_as_a_word_keeps_it(written, name):
    scene = read_scene("a", [{"label": "desk", "center": [0] * 3, "size": [1] * 3, "color": written}], Path())
    assert color_name(scene.objects[0].rgb) == name


@pytest.mark.parametrize("rgb", [(133, 114, 82), (97, 92, 76), (150, 130, 95), (112, 108, 98)])
def test_a_dim_tint_is_not_white(rgb):
    assert color_name(rgb) in ("brown", "beige", "gray")


def test_nothing_darker_than_middle_gray_is_white():
    assert "white" not in map(color_name, product(range(0, 119, 9), repeat=3))


def test_grays_run_from_black_to_white():
    names = [color_name((shade,) * 3) for shade in range(0, 256, 2)]
    assert names == sorted(names, key=["black", "gray", "white"].index)


@pytest.mark.slow
def test_the_prompts_colours_agree_with_scanqas_answers(reference_data):
    evaluation, agreeing = Evaluation("scanqa", data_dir=reference_data), []
    for item in evaluation.items:
        if re.search("colou?r", item.question.text.lower()) and len(set(item.hints.target_ids)) == 1:
            name = re.search(
                rf"(?m)^#{item.hints.target_ids[0]} .*?: (\w+), at", evaluation.prompt(item).text
            )
            said = " ".join(item.references).lower().replace("grey", "gray")
            agreeing.append(name[1] in re.findall("[a-z]+", said))
    assert len(agreeing) == 445
    assert np.mean(agreeing) >= 0.61


@pytest.mark.slow
def test_the_script_reproduces_the_weights(reference_data):
    script = runpy.run_path(str(SCRIPT))
    rows = [row for rows in script["described_colors"](reference_data).values() for row in rows]
    shipped = read_json(WEIGHTS_FILE)
    assert list(shipped) == script["NAMES"]
    assert script["fit"](rows + script["clean_colors"]()) == pytest.approx(
        np.array([*shipped.values()]), abs=0.01
    )
