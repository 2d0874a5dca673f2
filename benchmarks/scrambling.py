"""How far the control scrambled moves objects, and how plausible it leaves the rooms.

python benchmarks/scrambling.py DATA
"""

import math
import sys
import time
from collections import Counter

import numpy as np

from spatial_evals import Evaluation
from spatial_evals.scene.graph.relations import find_relations
from spatial_evals.scene.labels import is_structure


def overlapping(things):
    """How many of the objects share over a tenth of the smaller box with another."""
    center, size = np.array([[thing.center, thing.size] for thing in things]).transpose(1, 0, 2)
    low, high, volume = center - size / 2, center + size / 2, size.prod(axis=1)
    shared = (np.minimum(high, high[:, None]) - np.maximum(low, low[:, None])).clip(0).prod(axis=-1)
    np.fill_diagonal(shared, 0)
    return int((shared > 0.1 * np.minimum(volume, volume[:, None])).any(axis=1).sum())


def counts(true, scrambled):
    before, after = (
        [thing for thing in scene.objects if not is_structure(thing.label)] for scene in (true, scrambled)
    )
    old, new = find_relations(true.objects), find_relations(scrambled.objects)
    supported = [key for key in old if "on" in old[key]]
    return {
        "objects": len(before),
        "moved over 0.5 m": sum(
            math.dist(a.center, b.center) > 0.5 for a, b in zip(before, after, strict=True)
        ),
        "on": len(supported),
        "on, kept": sum(old[key]["on"] == new[key].get("on") for key in supported),
        "overlapping before": overlapping(before),
        "overlapping after": overlapping(after),
    }


for name in ("sqa3d", "rooms"):
    evaluation = Evaluation(name, control="scrambled", data_dir=sys.argv[1])
    scenes = list(map(evaluation.scenes.get, evaluation.scenes.ids))
    start = time.process_time()
    changed = list(map(evaluation.control.scene, scenes))
    seconds, totals = time.process_time() - start, Counter()
    for pair in zip(scenes, changed, strict=True):
        totals.update(counts(*pair))
    print(f"{name}: {len(scenes)} scenes, {1000 * seconds / len(scenes):.0f} CPU ms each", dict(totals))
