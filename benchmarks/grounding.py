"""Grounding, video QA and detection against torchmetrics-ext 0.4.2, on generated data.

    python benchmarks/grounding.py PEER_PYTHON [--predictions 10000] [--repeats 3] [--only NAME ...]

PEER_PYTHON is the interpreter of an environment with torchmetrics-ext; this one needs torch. The peer's
downloads are replaced with the generated files, so it contacts no host.

"scoring" is update and compute on the same tensors, with the ground truth already loaded. "process" runs
from start to result on the same files: `spatial-evals score`, intervals included, against a script.
"""

import argparse
import csv
import json
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import measure

NAMES = ("scanrefer", "nr3d", "multi3drefer", "vigil3d", "vsibench", "revsi", "scannet_detection")
SCENES, OBJECTS, DETECTIONS_PER_SCENE, CLASSES = 141, 30, 26, 8
NUMERIC = ("object_counting", "object_abs_distance", "object_size_estimation", "room_size_estimation")
QUESTION_TYPES = {
    "vsibench": [
        *NUMERIC,
        *("object_rel_distance", "route_planning", "obj_appearance_order"),
        *(f"object_rel_direction_{level}" for level in ("easy", "medium", "hard")),
    ],
    "revsi": [
        *("object_abs_distance", "object_size_estimation", "route_planning"),
        *(f"{group}_{count}" for group in NUMERIC[::3] for count in ("single", "multiple")),
        *(f"object_rel_distance_{end}" for end in ("closest", "farthest")),
        *(
            f"object_rel_direction_{way}_{level}"
            for way in ("forward", "backward")
            for level in ("easy", "hard")
        ),
    ],
}


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Generator:
    def __init__(self, root, count):
        self.root, self.count, self.random = root, count, np.random.default_rng(0)
        self.scenes = {f"scene{number:04}_00": self.boxes(OBJECTS) for number in range(SCENES)}
        self.scene_of = self.random.choice(list(self.scenes), count).tolist()

    def boxes(self, count):
        low = self.random.uniform((-4, -4, 0), (4, 4, 1), (count, 3))
        return np.stack([low, low + self.random.uniform(0.4, 1.6, (count, 3))], axis=1).astype(np.float32)

    def near(self, boxes):
        return (boxes + self.random.normal(0, 0.12, (len(boxes), 1, 3))).astype(np.float32).tolist()

    def write(self):
        arrays = {f"{scene}_{i}": box for scene, boxes in self.scenes.items() for i, box in enumerate(boxes)}
        for source in ("scannetv2", "scannetpp"):
            (self.root / "boxes" / source).mkdir(parents=True)
            for split in ("train", "validation"):
                used = (source, split) == ("scannetv2", "validation")
                np.savez(self.root / f"boxes/{source}/obj_aabbs_{split}.npz", **arrays if used else {})
        made = {
            "scanrefer": self.scanrefer(),
            "nr3d": self.nr3d(),
            **{name: self.box_sets(name) for name in ("multi3drefer", "vigil3d")},
            **{name: self.questions(name) for name in QUESTION_TYPES},
            "scannet_detection": self.detection(),
        }
        for name, predictions in made.items():
            write_lines(
                self.root / f"{name}.jsonl", ({"id": i, "prediction": p} for i, p in predictions.items())
            )

    def scanrefer(self):
        rows = [
            {"scene_id": scene, "object_id": i % OBJECTS, "ann_id": i, "description": "the chair by the door"}
            for i, scene in enumerate(self.scene_of)
        ]
        labels = [row | {"eval_type": "multiple" if row["ann_id"] % 5 else "unique"} for row in rows]
        write_lines(self.root / "scanrefer/metadata_validation.jsonl", labels)
        (self.root / "scanrefer/ScanRefer_filtered_val.json").write_text(json.dumps(rows))
        return {
            f"{scene}_{i % OBJECTS}_{i}": self.near(self.scenes[scene][[i % OBJECTS]])[0]
            for i, scene in enumerate(self.scene_of)
        }

    def nr3d(self):
        (self.root / "nr3d").mkdir()
        with (self.root / "nr3d/nr3d_test.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["stimulus_id", "target_id", "tokens"])
            for i, scene in enumerate(self.scene_of):  # the peer keys on stimulus_id, so each is distinct
                table.writerow(
                    [f"{scene}-chair-{2 + i % 3}-1-{i}", 1, ["the", "left" if i % 4 else "red", "one"]]
                )
        return dict(enumerate(self.random.integers(3, size=self.count).tolist()))

    def box_sets(self, name):
        rows, predictions = [], {}
        for i, scene in enumerate(self.scene_of):
            size = self.random.choice(6, p=[0.1, 0.5, 0.2, 0.1, 0.05, 0.05])
            targets = self.random.choice(OBJECTS, size, replace=False)
            kind = "mt" if size > 1 else ("zt", "st")[size] + ("_w_d" if i % 2 else "_wo_d")
            row = {"scene_id": scene, "ann_id": i, "object_ids": targets.tolist(), "eval_type": kind}
            rows.append(row | {"description": "the chairs by the door"})
            extra = self.random.integers(OBJECTS, size=self.random.poisson(0.6))
            predictions[f"{scene}_{i}"] = self.near(
                self.scenes[scene][[*targets[self.random.random(size) < 0.85], *extra]]
            )
        write_lines(self.root / name / "validation.jsonl", rows)
        return predictions

    def questions(self, name):
        rows, predictions = [], {}
        for i, (scene, kind) in enumerate(
            zip(self.scene_of, self.random.choice(QUESTION_TYPES[name], self.count), strict=True)
        ):
            truth, predictions[i] = self.random.choice(
                list("23456789" if kind.startswith(NUMERIC) else "ABCD"), 2
            )
            video = {"dataset": "scannet", "scene_name": scene, "scene_id": scene, "num_frames": "all"}
            text = {"question": "Which?", "options": ["A. a", "B. b", "C. c", "D. d"], "ground_truth": truth}
            rows.append({"id": i, "question_type": kind} | video | text)
        write_lines(self.root / name / "test.jsonl", rows)
        return predictions

    def detection(self):
        rows, predictions = [], {}
        for number, start in enumerate(range(0, self.count, DETECTIONS_PER_SCENE)):
            scene, size = f"scene{number:04}_00", min(DETECTIONS_PER_SCENE, self.count - start)
            boxes, labels = self.boxes(15), self.random.integers(CLASSES, size=15)
            targets = [{"label": a, "box": b} for a, b in zip(labels.tolist(), boxes.tolist(), strict=True)]
            rows.append({"scene_id": scene, "targets": targets})
            seen = self.random.integers(15, size=size)
            guesses = np.where(
                self.random.random(size) < 0.7, labels[seen], self.random.integers(CLASSES, size=size)
            )
            scores = self.random.random(size).tolist()
            predictions[scene] = {
                "boxes": self.near(boxes[seen]),
                "labels": guesses.tolist(),
                "scores": scores,
            }
        write_lines(self.root / "detection/scenes.jsonl", rows)
        return predictions


def tensors(name, root):
    import torch

    def convert(value):
        if isinstance(value, dict):
            return {
                key: torch.tensor(part, dtype=torch.float64 if key == "scores" else None)
                for key, part in value.items()
            }
        return torch.tensor(value) if isinstance(value, list) else value

    return {row["id"]: convert(row["prediction"]) for row in read_lines(root / f"{name}.jsonl")}


def peer(name, root):
    """The peer's metric with its ground truth loaded, and the arguments of its update."""
    import torch

    batch = tensors(name, root)
    if name == "scannet_detection":
        from torchmetrics_ext.metrics.object_detection import MeanAveragePrecisionMetric

        scenes = [row["targets"] for row in read_lines(root / "detection/scenes.jsonl")]
        return MeanAveragePrecisionMetric(list(range(CLASSES))), [
            *(torch.cat([scene[key] for scene in batch.values()]) for key in ("boxes", "labels", "scores")),
            torch.tensor([i for i, scene in enumerate(batch.values()) for _ in range(len(scene["labels"]))]),
            *(
                torch.tensor([target[key] for scene in scenes for target in scene])
                for key in ("box", "label")
            ),
            torch.tensor([i for i, scene in enumerate(scenes) for _ in scene]),
        ]

    import datasets
    import gdown
    import huggingface_hub

    table = {"scanrefer": "metadata_validation", "vsibench": "test", "revsi": "test"}.get(name, "validation")
    datasets.load_dataset = lambda *_, **__: datasets.Dataset.from_list(
        read_lines(root / name / f"{table}.jsonl")
    )
    huggingface_hub.hf_hub_download = lambda filename, **_: root / "boxes" / filename
    gdown.download = lambda **_: root / "nr3d/nr3d_test.csv"
    if name in QUESTION_TYPES:
        from torchmetrics_ext.metrics import vqa

        return (vqa.VSIBenchMetric if name == "vsibench" else vqa.ReVSIMetric)(), [batch]
    from torchmetrics_ext.metrics import visual_grounding as grounding

    if name == "scanrefer":
        return grounding.ScanReferMetric(root / "scanrefer/ScanRefer_filtered_val.json"), [batch]
    if name == "nr3d":
        metric = grounding.Nr3DMetric()
        return metric, [dict(zip(metric.get_all_data_ids(), batch.values(), strict=True))]
    return (grounding.Multi3DReferMetric if name == "multi3drefer" else grounding.ViGiL3DMetric)(), [batch]


def protocol(name):
    return "torchmetrics_ext" if name in QUESTION_TYPES else None


def work(side, name, root, repeats):
    """Print the median CPU seconds of scoring, and the scores. This runs in a process of its own."""
    if side == "peer":
        metric, arguments = peer(name, root)
    else:
        from spatial_evals import Accumulator

        metric, arguments = Accumulator(name, data_dir=root, protocol=protocol(name)), [tensors(name, root)]

    def seconds(finish):
        metric.reset()
        start = time.process_time()
        metric.update(*arguments)
        return finish(), time.process_time() - start

    runs = [seconds(metric.compute) for _ in range(repeats)]
    scale = 100 if side == "peer" and name not in QUESTION_TYPES else 1
    found = {"scores": {key: scale * float(value) for key, value in runs[0][0].items()}}
    found["seconds"] = statistics.median(cost for _, cost in runs)
    if side == "ours":
        found["with_intervals"] = statistics.median(seconds(metric.report)[1] for _ in range(repeats))
    print(json.dumps(found))


def compare(name, root, peer_python, repeats):
    env = {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
        "SPATIAL_EVALS_OFFLINE": "1",
    }

    def worker(python, side, count):
        return measure([python, __file__, "--work", side, name, root, count], env)

    theirs, ours = (
        json.loads(worker(python, side, repeats).output.splitlines()[-1])
        for python, side in ((peer_python, "peer"), (sys.executable, "ours"))
    )
    for key, value in theirs["scores"].items():
        if not math.isclose(ours["scores"][key], value, abs_tol=0.02):  # the peer sums in float32
            sys.exit(f"{name}: {key} is {ours['scores'][key]} here and {value} in torchmetrics-ext")
    score = [sys.executable, "-m", "spatial_evals", "score", name, root / f"{name}.jsonl", "--data-dir", root]
    their_process, our_process = worker(peer_python, "peer", 1), measure([*score, "--json"], env)
    slow, fast, full = theirs["seconds"], ours["seconds"], ours["with_intervals"]
    print(
        f"{name}\n"
        f"  scoring  peer {slow:.3f} s, ours {fast:.3f} s ({slow / fast:.1f}x), "
        f"with intervals {full:.3f} s ({slow / full:.1f}x)\n"
        f"  process  peer {their_process}\n"
        f"           ours {our_process} ({their_process.cpu_seconds / our_process.cpu_seconds:.1f}x)",
        flush=True,
    )


def main():
    if sys.argv[1:2] == ["--work"]:
        side, name, root, repeats = sys.argv[2:]
        work(side, name, Path(root), int(repeats))
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer_python")
    parser.add_argument("--predictions", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Generator(Path(folder), arguments.predictions).write()
        for name in arguments.only:
            compare(name, Path(folder), arguments.peer_python, arguments.repeats)


if __name__ == "__main__":
    main()
