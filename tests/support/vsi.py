"""Invented rooms in the form of VSI-Bench's files, and a solver that reads only a prompt's text.

Neither shares code with the product.
"""

import json
import math
import re
from itertools import product

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

_NUMBER = r"-?\d+(?:\.\d+)?"
_SIGNS = np.array(list(product((-0.5, 0.5), repeat=3)))
ROOM_SIZE = 77.77
DATASETS = {"40000001": "arkitscenes", "scene0001_00": "scannet", "0a0a0a0a0a": "scannetpp"}


def read_boxes(text):
    """By label, each box's centre and a matrix whose rows are its three sides."""
    found = {}
    for label, line in re.findall(r"^#\d+ ([^:]+): (.*)", text, re.M):
        numbers = np.array(re.findall(_NUMBER, line), float)
        axes = numbers[6:15].reshape(3, 3) if "; axes" in line else np.eye(3)
        if "; turned" in line:
            axes = Rotation.from_euler("z", numbers[6], degrees=True).as_matrix().T
        axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        found.setdefault(label, []).append((numbers[:3], axes * numbers[3:6, None]))
    return found


def corners(center, sides):
    return center + _SIGNS @ sides


def gap(one, other):
    """Between the closest points of two boxes."""
    sides = np.vstack([one[1], -other[1]]).T
    return math.sqrt(2 * lsq_linear(sides, other[0] - one[0], (-0.5, 0.5), method="bvls").cost)


def solve(text):
    boxes, question = read_boxes(text), text.rpartition("Question: ")[2]
    letters = {option: letter for letter, option in re.findall(r"^([A-D])\. (.+)", question, re.M)}

    def apart(one, other):
        return min(gap(*pair) for pair in product(boxes[one], boxes[other]))

    if found := re.match(r"How many (.+)\(s\)", question):
        return str(len(boxes.get(found[1], ())))
    if found := re.search(r"height\) of the (.+), measured in centimeters", question):
        return f"{100 * np.linalg.norm(boxes[found[1]][0][1], axis=1).max():.0f}"
    if found := re.search(r"between the (.+) and the (.+) \(in meters", question):
        return f"{apart(*found.groups()):.1f}"
    if found := re.search(r"is the closest to the (.+)\?", question):
        return letters[min(letters, key=lambda option: apart(found[1], option))]
    names = re.match(r"If I am standing by the (.+) and facing the (.+), is the (.+?) to ", question).groups()
    start, goal, thing = (complex(*boxes[name][0][0][:2]) for name in names)
    seen = (thing - start) / (goal - start)
    side = "left" if seen.imag > 0 else "right"
    if "back" in letters and -seen.real >= abs(seen.imag):
        return letters["back"]
    return letters.get(side) or letters[f"{'front' if seen.real > 0 else 'back'}-{side}"]


# Seen from the bed towards the tv, which is along +x, the stove is behind and to the left.
_THINGS = [
    ("bed", (0, 0, 0.3), (2.0, 1.4, 0.6), (0, 0)),
    ("tv", (4, 0, 1.2), (0.1, 1.2, 0.7), (0, 0)),
    ("stove", (-3, 1.5, 0.45), (0.6, 0.6, 0.9), (0, 0)),
    ("sofa", (1.5, -3.5, 0.4), (1.8, 0.8, 0.8), (40, 0)),
    ("coat hanger", (2, 3, 1), (0.3, 0.4, 1.5), (20, 25)),
    ("backpack", (-2.5, -2, 0.3), (0.4, 0.3, 0.5), (70, 10)),
    *(("chair", (x, y, 0.45), (0.5, 0.5, 0.9), (30, 0)) for x, y in ((4, 3), (-1, 4), (4, -3), (4, -3))),
]
_STANDING = "If I am standing by the bed and facing the tv, is the"
_LONGEST = "What is the length of the longest dimension (length, width, or height) of the"
_QUESTIONS = [
    ("object_counting", "How many chair(s) are in this room?", "3", None),  # one is listed twice
    ("object_size_estimation", f"{_LONGEST} sofa, measured in centimeters?", "180", None),
    ("object_size_estimation", f"{_LONGEST} coat rack, measured in centimeters?", "150", None),
    ("object_abs_distance", "What is the distance between the bed and the stove (in meters)?", "1.8", None),
    ("object_rel_distance", "Which is the closest to the bed?", "B", ["A. tv", "B. stove"]),
    (
        "object_rel_direction_easy",
        f"{_STANDING} sofa to the left or the right?",
        "B",
        ["A. left", "B. right"],
    ),
    (
        "object_rel_direction_medium",
        f"{_STANDING} stove to my side?",
        "A",
        ["A. back", "B. right", "C. left"],
    ),
    ("object_rel_direction_hard", f"{_STANDING} stove to my rear?", "B", ["A. back-right", "B. back-left"]),
    ("room_size_estimation", "What is the size of this room?", str(ROOM_SIZE), None),
    ("route_planning", "Which way?", "A", ["A. Turn Left", "B. Turn Right"]),
    ("obj_appearance_order", "In what order in the video?", "A", ["A. bed, tv", "B. tv, bed"]),
]


def write_vsi(root):
    """A turned room for each data set, with its floor at -1.3 and its sides in any order."""
    (root / "vsibench" / "meta_info").mkdir(parents=True)
    rows = []
    for at, (name, dataset) in enumerate(DATASETS.items()):
        room, boxes = Rotation.from_euler("z", 25 + 50 * at, degrees=True), {}
        for label, center, lengths, angles in _THINGS:
            axes = (room * Rotation.from_euler("ZX", angles, degrees=True)).as_matrix().T
            box = {
                "centroid": (room.apply(center) - (0, 0, 1.3)).tolist(),
                "axesLengths": np.roll(lengths, at).tolist(),
                "normalizedAxes": np.roll(axes, at, axis=0).ravel().tolist(),
            }
            boxes.setdefault(label, []).append(box)
        scenes = {name: {"room_size": ROOM_SIZE, "object_bbox": boxes}}
        (root / "vsibench" / "meta_info" / f"{dataset}_meta_info_val.json").write_text(json.dumps(scenes))
        for asked in _QUESTIONS:
            row = dict(zip(("question_type", "question", "ground_truth", "options"), asked, strict=True))
            rows.append({"id": len(rows), "dataset": dataset, "scene_name": name, **row})
    (root / "vsibench" / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return root
