"""How well the graph's colours, fronts and viewers agree with what people said of the same scenes.

python benchmarks/graph_facts.py DATA_FOLDER
"""

import argparse
import json
import math
import re
from pathlib import Path

import numpy as np

from spatial_evals import Evaluation
from spatial_evals.records import Pose
from spatial_evals.scene.graph.nodes import color_name
from spatial_evals.scene.poses import offset_from

SITTING = re.compile(
    r"sitting (?:on|in) (?:a|an|the) (?:\w+ )?(toilet|chair|armchair|stool|couch|sofa|bed)\b"
)
# Which of (ahead, left) Sr3D's word speaks of, and its sign there. Its viewer looks at the anchor's front.
SIDES = {"front": (0, 1), "back": (0, -1), "right": (1, 1), "left": (1, -1)}


def colors(data):
    evaluation, within, whole = Evaluation("scanqa", data_dir=data), [], []
    for item in evaluation.items:
        if re.search("colou?r", item.question.text.lower()) and len(set(item.hints.target_ids)) == 1:
            boxes = {box.id: box for box in evaluation.scenes.get(item.scene_id).objects}
            name = color_name(boxes[item.hints.target_ids[0]].rgb)
            answers = [answer.lower().replace("grey", "gray") for answer in item.references]
            within.append(name in re.findall("[a-z]+", " ".join(answers)))
            whole.append(name in answers)
    print(
        f"Colours, on {len(within)} questions of ScanQA val about one object's colour: a word of an answer "
        f"in {np.mean(within):.1%}, a whole answer in {np.mean(whole):.1%}"
    )


def fronts(data):
    scenes, holding = Evaluation("scanqa", data_dir=data).scenes, []
    for row in map(json.loads, (data / "scenes" / "sr3d_relations.jsonl").read_text().splitlines()):
        boxes = {box.id: box for box in scenes.get(row["scene_id"]).objects}
        anchor = boxes[row["anchor_ids"][0]]
        if row["relation"] in SIDES and anchor.facing_deg is not None:
            offset = offset_from(Pose(*anchor.center[:2], anchor.facing_deg), boxes[row["target_id"]].center)
            axis, sign = SIDES[row["relation"]]
            holding.append(offset[axis] * sign > abs(offset[1 - axis]))
    print(f"Fronts: {sum(holding)} of Sr3D's {len(holding)} front, back, left and right relations hold")


def distance_to(box, pose):
    gaps = (abs(value - box.center[axis]) - box.size[axis] / 2 for axis, value in enumerate((pose.x, pose.y)))
    return math.hypot(*(max(gap, 0) for gap in gaps))


def viewers(data):
    distances = {}
    for split in ("val", "test"):
        scenes = Evaluation("sqa3d", data_dir=data, split=split).scenes
        print(f"SQA3D {split}: {scenes.agreement}")
        for question in scenes.questions:
            if sitting := SITTING.search(question.situation.lower()):
                pose, boxes = scenes.pose(question), scenes.get(question.scene_id).objects
                if gaps := [distance_to(box, pose) for box in boxes if box.label.endswith(sitting[1])]:
                    distances[question.scene_id, pose.x, pose.y] = min(gaps)
    gaps = np.array(list(distances.values()))
    print(
        f"Of {len(gaps)} seated viewers, {np.mean(gaps == 0):.0%} are on such a seat and "
        f"{np.mean(gaps < 0.25):.0%} within 0.25 m of one; the farthest is {gaps.max():.2f} m away"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with ScanQA val, SQA3D val and test, and the object table")
    data = parser.parse_args().data
    colors(data)
    if (data / "scenes" / "sr3d_relations.jsonl").is_file():
        fronts(data)
    viewers(data)


if __name__ == "__main__":
    main()
