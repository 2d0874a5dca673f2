"""How the control noisy compares with the ready-made proposals, and what it does to a model that reads boxes.

python benchmarks/noise.py DATA
"""

import math
import sys

import numpy as np

from spatial_evals import Evaluation, evaluate
from spatial_evals.plugins.baselines.geometry import GeometryBaseline
from spatial_evals.scene.labels import is_structure
from spatial_evals.scene.proposals.options import corners
from spatial_evals.scorers.boxes.geometry import pairwise_ious

LEVELS = (0, 0.25, 0.5, 0.75, 1)


def faults(true, seen):
    """Each true object against the box that overlaps it most. Errors are of those with an IoU of 0.25."""
    rows = []
    for key in true.ids:
        things, others = [o for o in true.get(key).objects if not is_structure(o.label)], seen(key).objects
        ious = pairwise_ious(list(map(corners, things)), list(map(corners, others)))
        for thing, row in zip(things, ious, strict=True):
            other = others[row.argmax()]
            resized = np.abs(np.divide(other.size, np.maximum(thing.size, 0.01)) - 1).mean()
            rows.append(
                (row.max(), math.dist(thing.center, other.center), resized, thing.label != other.label)
            )
    rows = np.array(rows)
    _, shift, resized, mislabelled = rows[rows[:, 0] >= 0.25].mean(axis=0)
    found = " and ".join(f"{(rows[:, 0] >= limit).mean():.0%}" for limit in (0.25, 0.5))
    return f"found {found}, off by {shift:.2f} m and {resized:.0%} in size, mislabelled {mislabelled:.0%}"


true = Evaluation("sqa3d", data_dir=sys.argv[1]).scenes
print("proposals:", faults(true, Evaluation("sqa3d", objects="predicted", data_dir=sys.argv[1]).scenes.get))
solver = GeometryBaseline()
for noise in LEVELS:
    control = Evaluation("sqa3d", control="noisy", noise=noise, data_dir=sys.argv[1]).control
    report = evaluate("twins", lambda request: solver(request.prompt.text), control="noisy", noise=noise)
    print(f"noise {noise}: {faults(true, control.changed)}; lift on twins {report['lift']:.1f}")
