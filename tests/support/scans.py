"""A made-up room as a ScanNet scan, as an object table, and with small annotation files."""

import gzip
import json
import math

import numpy as np

from spatial_evals.records import Scene, SceneObject
from support.lines import write_lines

SCENE_IDS = ("scene9000_00", "scene9001_00")
TURN_DEG, SHIFT = 30.0, (-2.5, 1.25, -0.1)
_COS, _SIN = math.cos(math.radians(TURN_DEG)), math.sin(math.radians(TURN_DEG))
ALIGNMENT = np.array(
    [[_COS, -_SIN, 0, SHIFT[0]], [_SIN, _COS, 0, SHIFT[1]], [0, 0, 1, SHIFT[2]], [0, 0, 0, 1]]
)
_PALE = (220, 220, 215)

# Label, centre, size and colour, in a 6 x 4 x 2.5 m room about the origin. An object's id is its index.
ROOM = (
    ("floor", (0, 0, 0), (6, 4, 0), (150, 120, 90)),
    ("ceiling", (0, 0, 2.5), (6, 4, 0), _PALE),
    ("wall", (-3, 0, 1.25), (0, 4, 2.5), _PALE),
    ("wall", (3, 0, 1.25), (0, 4, 2.5), _PALE),
    ("wall", (0, -2, 1.25), (6, 0, 2.5), _PALE),
    ("wall", (0, 2, 1.25), (6, 0, 2.5), _PALE),
    ("desk", (2.6, 0, 0.375), (0.8, 1.6, 0.75), (120, 75, 40)),
    ("lamp", (2.7, 0.5, 0.95), (0.2, 0.2, 0.4), (240, 220, 40)),
    ("chair", (1.8, 0, 0.45), (0.5, 0.5, 0.9), (200, 30, 30)),
    ("couch", (0, 1.55, 0.4), (2, 0.9, 0.8), (40, 90, 210)),
    ("picture", (0, 1.98, 1.6), (0.8, 0.04, 0.6), (30, 30, 30)),
    ("plant", (0, -1.5, 0.5), (0.4, 0.4, 1), (45, 155, 60)),
    ("cabinet", (-2.7, 0, 0.9), (0.6, 1, 1.8), (245, 245, 245)),
)
# What a viewer at the origin has on the left, and in front, at each heading.
LEFT_AT = {0: "couch", 90: "cabinet", 180: "plant", 270: "desk"}
FRONT_AT = {0: "desk", 90: "couch", 180: "cabinet", 270: "plant"}


def room(scene_id=SCENE_IDS[0]):
    """The room's objects. Every scene but the first also has a box that tells it from the others."""
    number = int(scene_id[5:9]) % 10
    return ROOM + (
        (("box", (-1.5, -1.5, 0.15), (0.3 + number / 10, 0.3, 0.3), (250, 135, 20)),) * bool(number)
    )


def scene_of(*boxes, scene_id="room"):
    """A Scene from (label, centre, size) or (label, centre, size, colour)."""
    return Scene(scene_id, tuple(SceneObject(index, *box) for index, box in enumerate(boxes)))


def table_entry(boxes=ROOM):
    objects = [
        {
            "id": index,
            "label": label,
            "center_position": list(center),
            "size": list(size),
            "avg_rgba": [*rgb, 255],
        }
        for index, (label, center, size, rgb) in enumerate(boxes)
    ]
    return {"axis_alignment": ALIGNMENT.ravel().tolist(), "objects": objects}


def write_table(data, scene_ids=SCENE_IDS, entries=None):
    path = data / "scenes" / "scannet_objects.json.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    table = entries or {scene_id: table_entry(room(scene_id)) for scene_id in scene_ids}
    path.write_bytes(gzip.compress(json.dumps(table).encode()))
    return path


def _quads(center, size):
    """A box's sides facing outwards. A flat box is one side, which faces the middle of the room."""
    for axis in [size.index(0)] if 0 in size else range(3):
        inward = 1 if center[axis] < (0, 0, 1)[axis] else -1
        for sign in [inward] if 0 in size else (1, -1):
            corners = np.zeros((4, 3))
            corners[:, axis] = sign
            corners[:, [(axis + 1) % 3, (axis + 2) % 3]] = [(-1, -1), (1, -1), (1, 1), (-1, 1)][::sign]
            yield np.add(center, corners * size / 2)


def to_raw(points):
    return (np.asarray(points, float) - SHIFT) @ ALIGNMENT[:3, :3]


def scan_info():
    numbers = " ".join(f"{value:.9f}" for value in ALIGNMENT.ravel())
    return f"axisAlignment = {numbers} \ncolorWidth = 1296\nsceneType = Office\n"


def write_scan(data, scene_id=SCENE_IDS[0], boxes=None):
    """Writes the four files of a scan under ``data/scannet/scans`` and returns its folder."""
    quads, colors, groups = [], [], []
    for index, (label, center, size, rgb) in enumerate(boxes or room(scene_id)):
        own = list(_quads(center, size))
        segments = [7 * (len(quads) + side) + 3 for side in range(len(own))]
        groups.append({"id": index, "objectId": index, "label": label, "segments": segments})
        quads += own
        colors += [(*rgb, 255)] * 4 * len(own)
    vertices = np.zeros(4 * len(quads), [("xyz", "<f4", 3), ("rgba", "u1", 4)])
    vertices["xyz"], vertices["rgba"] = to_raw(np.concatenate(quads)), colors
    faces = np.zeros(2 * len(quads), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"] = 3
    faces["corners"] = (4 * np.arange(len(quads))[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3)
    header = [
        *("ply", "format binary_little_endian 1.0", "comment generated", f"element vertex {len(vertices)}"),
        *(f"property float {name}" for name in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue", "alpha")),
        *(f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header\n"),
    ]
    folder = data / "scannet" / "scans" / scene_id
    folder.mkdir(parents=True, exist_ok=True)
    mesh = "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()
    (folder / f"{scene_id}_vh_clean_2.ply").write_bytes(mesh)
    segment_ids = [7 * (vertex // 4) + 3 for vertex in range(len(vertices))]
    _write(folder / f"{scene_id}_vh_clean_2.0.010000.segs.json", {"segIndices": segment_ids})
    _write(folder / f"{scene_id}.aggregation.json", {"sceneId": f"scannet.{scene_id}", "segGroups": groups})
    (folder / f"{scene_id}.txt").write_text(scan_info())
    return folder


def stored_pose(x, y, heading_deg):
    """A pose in the room, as SQA3D stores it: centred on the raw scan, facing -x when unturned."""
    raw_x, raw_y, _ = to_raw((x, y, 0)) - to_raw((0, 0, 0))  # the room is symmetric about the origin
    half = math.radians(heading_deg - TURN_DEG - 180) / 2
    return {
        "position": {"x": raw_x, "y": raw_y, "z": 0},
        "rotation": {"_x": 0, "_y": 0, "_z": math.sin(half), "_w": math.cos(half)},
    }


def _write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))


def _situated(number, scene_id, heading, pose_error=0):
    return {
        "question_id": number,
        "scene_id": scene_id,
        "situation": f"I am standing with a {LEFT_AT[heading]} on my left.",
        "question": "What is in front of me?",
        "answer": FRONT_AT[heading],
    } | ({} if pose_error is None else stored_pose(0.2, 0.1, heading + pose_error))


def write_sqa3d(data, scene_ids=SCENE_IDS, split="test"):
    """Four questions a scene, from (0.2, 0.1) at the headings 0, 90, 180 and 270."""
    rows = [
        _situated(220602000000 + 4 * index + turn, scene_id, 90 * turn)
        for index, scene_id in enumerate(scene_ids)
        for turn in range(4)
    ]
    questions = [
        {key: row[key] for key in ("question_id", "scene_id", "situation", "question")} for row in rows
    ]
    annotations = [
        {key: row[key] for key in ("question_id", "scene_id", "position", "rotation")}
        | {"answers": [{"answer": row["answer"]}]}
        for row in rows
    ]
    folder = data / "sqa3d"
    _write(folder / f"v1_balanced_questions_{split}_scannetv2.json", {"questions": questions})
    _write(folder / f"v1_balanced_sqa_annotations_{split}_scannetv2.json", {"annotations": annotations})


def write_real3dqa(data, scene_ids=SCENE_IDS, pose_error=0):
    """All five files. The poses are turned by ``pose_error`` degrees; None leaves them out."""
    files = {
        f"rotation_{90 * turn}": [
            _situated(f"{220602000000 + index}{f'0{turn}' if turn else ''}", scene_id, 90 * turn, pose_error)
            for index, scene_id in enumerate(scene_ids)
        ]
        for turn in range(4)
    }
    for name, rows in (files | {"debiased_test": files["rotation_0"]}).items():
        write_lines(data / "real3dqa" / f"{name}.jsonl", rows)


def write_scanqa(data, scene_ids=SCENE_IDS):
    asked = (
        ("What is on the desk?", ["lamp", "a yellow lamp"], 7),
        ("What color is the couch?", ["blue"], 9),
    )
    rows = [
        {
            "question_id": f"val-{scene_id[:9]}-{number}",
            "scene_id": scene_id,
            "question": question,
            "answers": answers,
            "object_ids": [target],
            "object_names": [ROOM[target][0]],
        }
        for scene_id in scene_ids
        for number, (question, answers, target) in enumerate(asked)
    ]
    _write(data / "scanqa" / "ScanQA_v1.0_val.json", rows)


def write_data_folder(data, scene_ids=SCENE_IDS):
    """The object table with SQA3D, Real-3DQA and ScanQA files."""
    for write in (write_table, write_sqa3d, write_real3dqa, write_scanqa):
        write(data, scene_ids)
    return data
