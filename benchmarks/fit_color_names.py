"""Fits the graph's colour names on the colour words in Nr3D's descriptions, and writes the weights.

python benchmarks/fit_color_names.py DATA_FOLDER [--write]

The folder needs the object table and scenes/nr3d_captions.json: for each scene and object id, the utterances
of ReferIt3D's nr3d_test.csv whose listener found the object. No answer to any question is read. A label only
tells which colour word in a sentence is the object's own; the model never sees it.
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import ImageColor
from scipy.optimize import minimize
from scipy.special import log_softmax

from spatial_evals.scene.formats.scene_json import TABLE_NAME, read_scene, read_table
from spatial_evals.scene.graph.nodes import WEIGHTS_FILE, color_features, likeliest_name
from spatial_evals.scene.rooms import COLOURS

NAMES = sorted([*COLOURS, "beige"])
OTHER_WORDS = {"grey": "gray", "silver": "gray", "tan": "beige", "cream": "beige", "navy": "blue"}
OTHER_WORDS |= {"maroon": "red", "burgundy": "red"}
WORD = "|".join([*NAMES, *OTHER_WORDS])
PENALTY = 1 / 6  # on the squared weights. An object's descriptions weigh 1 together
PLAIN_WEIGHT = 4
# CSS's own brown is a red, and its beige is nearly white.
PLAIN_CSS = {"brown": ["saddlebrown"], "beige": ["tan", "burlywood", "wheat"]}
PLAIN_CSS |= {"white": ["white", "azure"], "blue": ["blue", "cyan"]}
FOLDS = 5


def stated_color(text, label):
    """The name in "the black office chair" or "the chair is black", but not in "by the black desk"."""
    text, noun = text.lower(), re.escape(label.split()[-1].rstrip("s"))
    subject = re.search(rf"{noun}|\bone\b", text)
    between = r"(?: (?!(?:on|in|by|of|and|to|near|with)\b)\w+){0,2}"
    found = re.search(rf"\b({WORD})\b{between} (?:{noun}|one\b)", text)
    if not (found and found.start() < subject.end() <= found.end()):
        verb = r"(?: that| which)?(?: is|'s| are)"
        found = re.search(rf"(?:{noun}s?|\bit){verb} (?:dark |light |all )?({WORD})\b", text)
    return found and OTHER_WORDS.get(found[1], found[1])


def described_colors(data):
    """By scene, rows of a colour, its name and the row's weight."""
    table, rows = read_table(data / TABLE_NAME), defaultdict(list)
    for scene_id, captions in json.loads((data / "scenes" / "nr3d_captions.json").read_bytes()).items():
        for box in read_scene(scene_id, table[scene_id], data / TABLE_NAME).objects:
            names = [
                name for text in captions.get(str(box.id), ()) if (name := stated_color(text, box.label))
            ]
            rows[scene_id] += [(box.rgb, name, 1 / len(names)) for name in names]
    return dict(sorted(rows.items()))


def clean_colors():
    """Scans hold hardly any vivid or untinted colour, but generated rooms and users' own scenes do."""
    css = {name: ImageColor.getrgb(name) for name in sorted(ImageColor.colormap)}
    shades = [(rgb, name, 1) for full, rgb in css.items() for name in NAMES if full.endswith(name)]
    plain = [(css[full], name) for name in NAMES for full in PLAIN_CSS.get(name, [name])]
    plain += [(rgb, name) for name, rgb in COLOURS.items()]
    return shades + [(rgb, name, PLAIN_WEIGHT) for rgb, name in plain]


def arrays(rows):
    colors, names, weights = zip(*rows, strict=True)
    return np.array(list(map(color_features, colors))), np.searchsorted(NAMES, names), np.array(weights)


def fit(rows):
    """The loss is convex, so the result depends on no seed."""
    features, names, weights = arrays(rows)
    wanted = np.eye(len(NAMES))[names]

    def loss(flat):
        model = flat.reshape(len(NAMES), -1)
        logs = log_softmax(features @ model.T, axis=1)
        slopes = model * (np.arange(model.shape[1]) > 0)  # the constant is free
        value = PENALTY * (slopes**2).sum() - weights @ (logs * wanted).sum(axis=1)
        gradient = 2 * PENALTY * slopes + ((np.exp(logs) - wanted).T * weights) @ features
        return value, gradient.ravel()

    start = np.zeros(len(NAMES) * features.shape[1])
    return minimize(loss, start, jac=True, method="BFGS", tol=1e-6).x.reshape(len(NAMES), -1)


def held_out_agreement(by_scene):
    scenes, right, total = list(by_scene.values()), 0, 0
    for fold in range(FOLDS):
        others = [row for index, rows in enumerate(scenes) if index % FOLDS != fold for row in rows]
        model = dict(zip(NAMES, fit(others + clean_colors()), strict=True))
        for rgb, name, weight in (row for rows in scenes[fold::FOLDS] for row in rows):
            right += weight * (likeliest_name(rgb, model) == name)
            total += weight
    return right / total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    arguments = parser.parse_args()
    by_scene = described_colors(arguments.data)
    rows = [row for rows in by_scene.values() for row in rows]
    model = fit(rows + clean_colors()).round(3)
    print(f"{len(rows)} colour words for {sum(row[2] for row in rows):.0f} objects")
    print(f"Agreement on scenes left out of the fit: {held_out_agreement(by_scene):.1%}")
    if arguments.write:
        lines = (f' "{name}": {weights}' for name, weights in zip(NAMES, model.tolist(), strict=True))
        WEIGHTS_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    shipped = np.array(list(json.loads(WEIGHTS_FILE.read_bytes()).values()))
    print(f"Largest difference from the package's weights: {np.abs(shipped - model).max():.3f}")


if __name__ == "__main__":
    main()
