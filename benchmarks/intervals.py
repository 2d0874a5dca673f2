"""How often the 95% intervals cover the truth, in seeded samples of real per-item scores.

    python benchmarks/intervals.py DATA_DIR [--trials 400] [--only WORD]

DATA_DIR is the tests' reference data. A scored split is the population, and its score the truth. A sample
draws scenes with replacement and then, unless they are whole, items within each. A cell is the percentage of
intervals that cover, then in brackets their median width and, if any, the percentage of samples with none.
"""

import argparse
import json
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from spatial_evals import Evaluation, score
from spatial_evals.records import Item, Prediction, Question
from spatial_evals.scorers.boxes.detection import Detections, MeanAveragePrecision
from spatial_evals.scorers.differences import difference, resampled
from spatial_evals.scorers.metric import Metric

# The number of items in each scene; None is a whole scene.
DESIGNS = {
    **{f"{count} scenes": [None] * count for count in (2, 3, 5, 8, 10, 67)},
    "4 of 1": [1] * 4,
    "10 of 2": [2] * 10,
    "25 of 4": [4] * 25,
    "100 of 1": [1] * 100,
    "3 of 100 + 5 of 2": [100] * 3 + [2] * 5,
    "200 + 7 of 3": [200] + [3] * 7,
}
RIGHT = Metric.mean("em")


def by_scene(scene_ids, *runs):
    """For each scene, its items, each as its statistics in every run."""
    scenes = defaultdict(list)
    for scene_id, *rows in zip(scene_ids, *runs, strict=True):
        scenes[scene_id].append(rows)
    return list(scenes.values())


def scored(folder, benchmark, name):
    report = score(benchmark, folder / name, data_dir=folder, partial=True, skip_damaged=True)
    return {item.id: item for item in report.items}


def detections(folder):
    def boxes(rows):
        return Detections(*([row.get(key) for row in rows] for key in ("label", "box", "score")))

    scenes = list(map(json.loads, (folder / "grounding/detection/scenes.jsonl").read_text().splitlines()))
    items = [Item(Question(s["scene_id"], s["scene_id"], ""), truth=boxes(s["targets"])) for s in scenes]
    answers = [Prediction(s["scene_id"], "ok", answer=boxes(s["predictions"])) for s in scenes]
    scorer = MeanAveragePrecision(list("abcdefghi"))
    return scorer.metrics[:2], [[[row]] for row in scorer.statistics(items, answers)]


def populations(folder):
    """Each is a title, metrics and scenes. With two runs, the truth is their difference."""
    chance = random.Random(0)
    llava = scored(folder, "sqa3d", "predictions/llava3d_7b_sqa3d_test.jsonl")
    qwen = scored(folder, "sqa3d", "predictions/qwen2vl_2b_sqa3d_test.jsonl")
    ids = [item.scene_id for item in llava.values()]
    rows = [{"em": item.statistics["em"]} for item in llava.values()]

    def thinned(keep, other):
        return [row if chance.random() < keep else {"em": other} for row in rows]

    yield "SQA3D", [RIGHT], by_scene(ids, rows)
    yield "SQA3D near 99", [RIGHT], by_scene(ids, thinned(0.023, 1))
    yield "SQA3D near 95", [RIGHT], by_scene(ids, thinned(0.11, 1))
    yield "SQA3D near 3", [RIGHT], by_scene(ids, thinned(0.05, 0))
    part = [row if item.tags["type"] == "how" else {} for row, item in zip(rows, llava.values(), strict=True)]
    yield "SQA3D, one type", [RIGHT], by_scene(ids, part)
    fours = [
        [[{"vrs": sum(row["em"] for (row,) in scene[at : at + 4]) / 4}] for at in range(0, len(scene) - 3, 4)]
        for scene in by_scene(ids, rows)
    ]
    yield "SQA3D in fours", [Metric.mean("vrs")], [scene for scene in fours if scene]
    shared = [key for key in llava if key in qwen]
    runs = ([run[key].statistics for key in shared] for run in (llava, qwen))
    yield (
        "SQA3D, two models",
        [Metric.mean("em_guarded")],
        by_scene([llava[key].scene_id for key in shared], *runs),
    )
    yield "SQA3D, 1 in 100 differs", [RIGHT], by_scene(ids, rows, thinned(0.98, 0))

    real = scored(folder, "scanqa", "predictions/llava-3d-7b-scanqa_answer_val.json")
    wordy = scored(folder, "scanqa", "golden/scanqa_val.chatty.json.gz")
    names = ("em", "bleu1", "bleu4", "meteor", "rouge_l", "cider")
    metrics = [metric for metric in Evaluation("scanqa", data_dir=folder).metrics if metric.name in names]
    rooms = [item.scene_id for item in real.values()]
    first, second = ([run[key].statistics for key in real] for run in (real, wordy))
    yield "ScanQA", metrics, by_scene(rooms, first)
    hardest = [metric for metric in metrics if metric.name in ("bleu4", "cider")]
    yield "ScanQA, generated sentences", hardest, by_scene(rooms, second)
    yield "ScanQA, the two", hardest, by_scene(rooms, first, second)

    for title, shape in (("near 50", (2, 2)), ("near 95", (3.8, 0.2))):  # a correlation of 0.2 within scenes
        skills = [chance.betavariate(*shape) for _ in range(300)]
        scenes = [[[{"em": chance.random() < skill}] for _ in range(50)] for skill in skills]
        yield f"Generated unlike scenes {title}", [RIGHT], scenes
    yield "Generated boxes", *detections(folder)
    error = replace(Metric.mean("metres", scale=1), scale=None, higher_is_better=False, grades=False)
    yield "Log-normal errors", [error], by_scene(ids, [{"metres": chance.lognormvariate(0, 1)} for _ in ids])


def estimates(metrics, scenes):
    ids = [f"{index:04}" for index, scene in enumerate(scenes) for _ in scene]
    runs = [resampled(metrics, rows, ids) for rows in zip(*(i for s in scenes for i in s), strict=True)]
    if len(runs) == 1:
        return {name: one.estimate for name, one in runs[0].items()}
    return {name: difference(one, runs[1][name]) for name, one in runs[0].items()}


def sample(scenes, sizes, chance):
    # The truth weighs a scene by its items, so a sample of fixed size has to draw it by them.
    drawn = chance.choices(scenes, None if sizes[0] is None else list(map(len, scenes)), k=len(sizes))
    return [chance.choices(s, k=size) if size else s for s, size in zip(drawn, sizes, strict=True)]


def cell(found, truth):
    given = [one for one in found if one.low is not None]
    if not given:
        return "none"
    covered = 100 * sum(one.low <= truth <= one.high for one in given) / len(given)
    lacking = f", {100 - 100 * len(given) / len(found):.0f}" if len(given) < len(found) else ""
    return f"{covered:.0f} ({median(one.high - one.low for one in given):.1f}{lacking})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--only", default="", help="populations with this in their title")
    arguments = parser.parse_args()
    print("| Population | Truth |", " | ".join(DESIGNS), "|\n" + "|---" * (len(DESIGNS) + 2) + "|")
    for title, metrics, scenes in populations(arguments.data_dir):
        if arguments.only not in title:
            continue
        chance, cells, truth = random.Random(0), defaultdict(list), estimates(metrics, scenes)
        for sizes in DESIGNS.values():
            if max(map(len, scenes)) == 1 < (sizes[0] or 1):  # an item is a scene
                found = []
            else:
                found = [estimates(metrics, sample(scenes, sizes, chance)) for _ in range(arguments.trials)]
            for name, whole in truth.items():
                cells[name].append(cell([one[name] for one in found], whole.value) if found else "")
        for name, row in cells.items():
            print(f"| {title}: {name} | {truth[name].value:.1f} |", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
