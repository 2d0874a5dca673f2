"""Small generated data folders for grounding and video QA, whose right answers follow from the geometry."""

import csv
import json

import numpy as np

from support.lines import write_lines

SCENES = ("scene0001_00", "scene0002_00", "scene0003_00")
UNLABELLED_SCENE = "0a1b2c3d4e"  # as ScanNet++ names them: it has boxes, but is not in the object table
LABELS = ("chair", "chair", "table", "lamp")
TARGET_SETS = {"zt_w_d": [], "st_wo_d": [2], "mt": [0, 1]}

VSIBENCH_TRUTHS = {
    "object_counting": "5",
    "object_abs_distance": "2.5",
    "object_rel_direction_easy": "A",
    "object_rel_direction_medium": "B",
    "object_rel_direction_hard": "A",
}
REVSI_TRUTHS = {"object_counting_single": "5", "object_counting_multiple": "4", "route_planning": "A"}


def cube(object_id, width=1.0):
    """An object's box: unit cubes stand in a row, two metres apart."""
    return [[2.0 * object_id, 0.0, 0.0], [2.0 * object_id + width, 1.0, 1.0]]


def write_grounding(root, table=True):
    """The four grounding benchmarks. Each description ends with its targets' ids, as in "seek 0 1"."""
    held = {("scannetv2", "validation"): SCENES, ("scannetpp", "train"): [UNLABELLED_SCENE]}
    for source in ("scannetv2", "scannetpp"):
        (root / "boxes" / source).mkdir(parents=True)
        for split in ("train", "validation"):
            scenes = held.get((source, split), ())
            boxes = {f"{scene}_{i}": np.float32(cube(i)) for scene in scenes for i in range(len(LABELS))}
            np.savez(root / "boxes" / source / f"obj_aabbs_{split}.npz", **boxes)

    singles = [{"scene_id": scene, "object_id": i, "ann_id": 0} for scene in SCENES for i in (0, 2)]
    kinds = [row | {"eval_type": "unique" if row["object_id"] else "multiple"} for row in singles]
    write_lines(root / "scanrefer/metadata_validation.jsonl", reversed(kinds))
    described = [
        {k: str(v) for k, v in row.items()} | {"description": f"seek {row['object_id']}"} for row in singles
    ]
    (root / "scanrefer/ScanRefer_filtered_val.json").write_text(json.dumps(described))

    def sets(scenes):
        for scene in scenes:
            for ann_id, (kind, ids) in enumerate(TARGET_SETS.items()):
                text = " ".join(["seek", *map(str, ids)])
                yield {
                    "scene_id": scene,
                    "ann_id": ann_id,
                    "object_ids": ids,
                    "eval_type": kind,
                    "description": text,
                }

    write_lines(root / "multi3drefer/validation.jsonl", sets(SCENES))
    write_lines(root / "vigil3d/validation.jsonl", sets([*SCENES, UNLABELLED_SCENE]))

    (root / "nr3d").mkdir()
    with (root / "nr3d/nr3d_test.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["stimulus_id", "utterance", "target_id", "tokens"])
        for scene in SCENES:  # two utterances share the first stimulus
            rows.writerow([f"{scene}-chair-2-0-1", "seek 0", 0, ["it's", "left"]])
            rows.writerow([f"{scene}-chair-2-0-1", "seek 0", 0, ["the", "Left", "leftover"]])
            rows.writerow([f"{scene}-end_table-3-2-0-1", "seek 2", 2, ["table"]])

    if table:
        objects = [
            {"id": i, "label": label, "center_position": [2 * i + 0.5, 0.5, 0.5], "size": [1, 1, 1]}
            for i, label in enumerate(LABELS)
        ]
        write_lines(root / "scenes/scannet_objects.json", [{scene: {"objects": objects} for scene in SCENES}])
    return root


def video_rows(benchmark):
    truths = VSIBENCH_TRUTHS if benchmark == "vsibench" else REVSI_TRUTHS
    rows = []
    for scene in SCENES[:2]:
        place = {"dataset": "scannet", "scene_name": scene, "scene_id": scene, "num_frames": "all"}
        for kind, truth in truths.items():
            options = ["A. left", "B. right"] if truth.isalpha() else None
            asked = {"question_type": kind, "question": f"{kind}?", "ground_truth": truth, "options": options}
            rows.append({"id": len(rows)} | place | asked)
    return rows


def write_video_qa(root, videos=True):
    for benchmark, folder in (("vsibench", "scannet"), ("revsi", "all_frame")):
        write_lines(root / benchmark / "test.jsonl", video_rows(benchmark))
        for scene in SCENES[:2] if videos else ():
            write_video(root / benchmark / folder / f"{scene}.mp4")
    return root


def write_video(path, frames=31, codec="mpeg4", step=8):
    """A real video whose frame number ``n`` is plain grey of brightness ``step * n``."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=10, options={"g": "7", "bf": "2", "qmax": "2"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 64, 48, "yuv420p"
        for number in range(frames):
            pixels = np.full((48, 64, 3), step * number, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


def frame_number(image, step=8):
    return round(np.median(np.asarray(image.convert("L"))) / step)
