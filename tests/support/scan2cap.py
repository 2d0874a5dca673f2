"""A small invented Scan2Cap: three rooms, each with a row of unit cubes two metres apart."""

import json
import re

import numpy as np

from support.grounding import LABELS, SCENES, cube
from support.lines import write_lines

DESCRIBED = (0, 1, 2)  # the lamp has a box and no description
_COLORS = ("red", "green", "blue")
_PLACES = ("left of the door", "under the window", "beside the lamp")
IDS = [f"{scene}_{object_id}" for scene in SCENES for object_id in DESCRIBED]


def descriptions(key):
    scene, object_id = SCENES.index(key[:12]), int(key[13:])
    thing, place = f"{_COLORS[scene]} {LABELS[object_id]}", _PLACES[object_id]
    return [f"this is a {thing}. it is {place}.", f"a plain, {thing} stands {place}."]


def write_scan2cap(root):
    """The file lists every object's first description, and then every second one.

    Proposal 0 fits object 2, proposal 1 has an IoU of 0.4 with object 0, and none touches object 1.
    """
    rows = [
        {
            "scene_id": key[:12],
            "object_id": key[13:],
            "description": descriptions(key)[turn],
            "token": re.findall(r"\w+|\S", descriptions(key)[turn]),
        }
        for turn in (0, 1)
        for key in IDS
    ]
    for folder in ("scanrefer", "boxes/scannetv2"):
        (root / folder).mkdir(parents=True)
    (root / "scanrefer/ScanRefer_filtered_val.json").write_text(json.dumps(rows))
    boxes = {f"{scene}_{i}": np.float32(cube(i)) for scene in SCENES for i in range(len(LABELS))}
    np.savez(root / "boxes/scannetv2/obj_aabbs_validation.npz", **boxes)

    def thing(number, label, x, width=1):
        return {"id": number, "label": label, "center_position": [x, 0.5, 0.5], "size": [width, 1, 1]}

    tables = {
        "scannet_objects.json": [thing(i, label, 2 * i + 0.5) for i, label in enumerate(LABELS)],
        "proposals.json": [
            thing(0, "desk", 4.5) | {"score": 0.9},
            thing(1, "seat", 0.2, 0.4) | {"score": 0.8},
        ],
    }
    for name, objects in tables.items():
        write_lines(root / "scenes" / name, [{scene: {"objects": objects} for scene in SCENES}])
    return root
