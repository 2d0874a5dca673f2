"""What a detector makes of the room in ``scans``, in each format that holds predictions."""

import io
import json
import pickle
import sys
import types
import zipfile
from unittest import mock

import numpy as np

from support import scans
from support.scans import ROOM, SCENE_IDS

# A proposal's id is its place here: the true object that it finds, its label and its score.
FOUND = ((9, "sofa", 0.9), (6, "table", 0.8), (9, "bed", 0.7), (8, "chair", 0.3))
KEPT = [(0, "sofa"), (1, "table"), (3, "chair")]  # the bed repeats the sofa


def proposals(scored=True):
    return [
        {"id": index, "label": label, "center_position": ROOM[true][1], "size": ROOM[true][2]}
        | ({"score": score} if scored else {})
        for index, (true, label, score) in enumerate(FOUND)
    ]


def write_own(path, objects=None, scene_ids=SCENE_IDS, **beside):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({key: {"objects": objects or proposals(), **beside} for key in scene_ids}))
    return path


def write_ready_made(data, objects=None, scene_ids=SCENE_IDS):
    return write_own(data / "scenes" / "scannet_proposals.json", objects, scene_ids)


def write_submission(folder, label_ids=(6, 7, 4, 5), scene_ids=SCENE_IDS):
    """Masks over the vertices that ``scans.write_scan`` writes: four for each side of each box."""
    (folder / "pred_mask").mkdir(parents=True)
    for key in scene_ids:
        owners = np.repeat(
            *zip(*[(n, 4 if 0 in box[2] else 24) for n, box in enumerate(scans.room(key))], strict=True)
        )
        lines = []
        for index, ((true, _, score), label_id) in enumerate(zip(FOUND, label_ids, strict=True)):
            np.savetxt(folder / f"pred_mask/{key}_{index}.txt", owners == true, "%d")
            lines.append(f"pred_mask/{key}_{index}.txt {label_id} {score}\n")
        (folder / f"{key}.txt").write_text("".join(lines))
    return folder


def write_attributes(path, labels, locs, scene_ids=SCENE_IDS):
    """An archive as ``torch.save`` lays it out, made without torch, which is slow to import."""
    locs = np.asarray(locs, "<f4")
    storage = type("FloatStorage", (), {"__module__": "torch"})
    rebuild = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})
    modules = {
        "torch": types.SimpleNamespace(FloatStorage=storage),
        "torch._utils": types.SimpleNamespace(_rebuild_tensor_v2=rebuild),
    }

    class Tensor:
        def __reduce__(self):
            return rebuild, (locs, 0, locs.shape, (locs.shape[1], 1), False, {})

    class Saver(pickle.Pickler):
        def persistent_id(self, value):
            return ("storage", storage, "0", "cpu", locs.size) if value is locs else None

    index = io.BytesIO()
    with mock.patch.dict(sys.modules, modules):
        Saver(index, 2).dump({key: {"objects": labels, "locs": Tensor()} for key in scene_ids})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("attributes/data.pkl", index.getvalue())
        archive.writestr("attributes/data/0", locs.tobytes())
    return path
