"""The benchmark ``blocks``: is the red block to my left or right? And models that read one thing each."""

import json
import math
import random
import zlib

from support.lines import write_lines

_CATALOGUE = """
benchmarks:
  blocks:
    splits: {test: {files: [questions.jsonl]}}
    scene_sources: [folder]
    contexts: [graph, blind, swapped, bev, points]
    settings: {scenes: scenes}
"""
RED, GREEN, BLUE = [200, 0, 200], [0, 200, 0], [0, 0, 200]  # a red that the viewer's arrow does not have


def write_blocks(folder, scenes=16, headings=(90, 270)):
    """The viewer stands on the green block, with the blue one to the north. Returns the catalogue."""
    chance, rows = random.Random(0), []
    (folder / "scenes").mkdir(parents=True)
    for number in range(scenes):
        x, y = (-1) ** number * chance.uniform(1, 2), chance.uniform(-0.7, 0.7)
        blocks = [("red", RED, x, y), ("green", GREEN, 0, 0), ("blue", BLUE, 0, 2.5)]
        objects = [
            {"label": f"{name} block", "center": [*place, 0.3], "size": [0.6] * 3, "color": colour}
            for name, colour, *place in chance.sample(blocks, 3)
        ]
        (folder / f"scenes/room{number}.json").write_text(json.dumps(objects))
        for heading in headings:
            rows.append(
                {"id": f"q{len(rows)}", "scene_id": f"room{number}", "pose": [0, 0, heading]}
                | {"question": "Is the red block left or right of me?", "answer": side(x, y, heading)}
            )
    write_lines(folder / "questions.jsonl", rows)
    (folder / "blocks.yaml").write_text(_CATALOGUE)
    return folder / "blocks.yaml"


def side(x, y, heading):
    return (
        "left" if y * math.cos(math.radians(heading)) - x * math.sin(math.radians(heading)) > 0 else "right"
    )


def coin(*facts):
    return ("left", "right")[zlib.crc32(repr(facts).encode()) >> 7 & 1]


def red_block(request):
    return next(thing for thing in request.scene.objects if thing.label == "red block")


def from_boxes(request):
    if request.scene is None:
        return "left"
    pose, (x, y, _) = request.question.pose, red_block(request).center
    return side(x - pose.x, y - pose.y, pose.heading_deg)


def from_points(request):
    if request.points is None:
        return "left"
    pose, (x, y) = request.question.pose, request.points[request.points[:, 3] > 0.5, :2].mean(axis=0)
    return side(x - pose.x, y - pose.y, pose.heading_deg)
