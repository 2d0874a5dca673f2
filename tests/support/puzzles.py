"""Answers are worked out again here, with complex numbers, from the wording and the boxes alone."""

import cmath
import math
import re

from spatial_evals.scene.graph.nodes import color_name

WAYS = {
    "in front of me|ahead of me|forward": 1,
    "my left": 1j,
    "behind me|backward|around": -1,
    "my right": -1j,
}
SIDES = {"front": 1, "left": 1j, "back": -1, "right": -1j}


def groups(evaluation):
    return [evaluation.items[at : at + 4] for at in range(0, len(evaluation.items), 4)]


def degrees_off(offset, way):
    return abs(math.degrees(cmath.phase(offset / way)))


def solve(item, boxes):
    text, pose, kind = item.question.text, item.question.pose, item.tags["type"]
    way = next((value for words, value in WAYS.items() if re.search(words, text)), 1)

    def offset(box):
        return complex(box.center[0] - pose.x, box.center[1] - pose.y) / cmath.rect(
            1, math.radians(pose.heading_deg)
        )

    def the(name):
        (box,) = [b for b in boxes if name in (b.label, b.rgb and f"{color_name(b.rgb)} {b.label}")]
        return box

    if kind == "count":
        label = re.match("How many (.+?)s are", text)[1].replace("shelve", "shelf")
        depths = [(offset(box) / way).real for box in boxes if box.label == label]
        assert min(map(abs, depths)) > 0.3
        return str(sum(depth > 0 for depth in depths))
    if ":" in text:
        listed = [the(name) for name in re.findall(r"the (.+?)(?:,| or |\?)", text.partition(":")[2])]
        assert len(listed) == 4
        if kind == "movement":
            first, second, *_ = sorted(listed, key=lambda box: abs(offset(box) - way))
            assert abs(offset(second) - way) - abs(offset(first) - way) > 0.299
            return first.label
        first, second, *_ = sorted(listed, key=lambda box: degrees_off(offset(box), way))
        assert degrees_off(offset(first), way) < 25.01 and degrees_off(offset(second), way) > 64.99
        return color_name(first.rgb) if kind == "colour" else first.label
    target = offset(the(re.search(r"the (.+?) (?:from|to my|be\?)", text)[1])) / way
    assert abs(target) > 0.899
    corners = {f"{a}-{b}": SIDES[a] + SIDES[b] for a in ("front", "back") for b in ("left", "right")}
    words, limit = (corners, 20.01) if kind == "diagonal" else (SIDES, 25.01)
    (answer,) = [word for word, axis in words.items() if degrees_off(target, axis) < limit]
    return answer
