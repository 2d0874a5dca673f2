"""How often the audit finds geometry in models whose abilities are known, with fresh twins for each seed.

Usage: python benchmarks/audit.py [--seeds 200] [--data-dir FOLDER] [SOURCE ...]

The twins are those of `audit --budget 1500`, and are weighed by the audit's own code. sqa3d needs its data.
"""

import argparse
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spatial_evals import Evaluation, Reply, Report
from spatial_evals.analysis.audit.twins import Twins
from spatial_evals.report import measure
from spatial_evals.runs.request import request_for
from support.blocks import write_blocks
from support.twin_models import mostly_right, reading_only, without_geometry

PAIRS = 326  # what that budget buys
OWN_SKILL = {"heights": "height", "distances": "distance", "bearings": "direction"}


def one_seed(seed, options):
    """By model, the verdict and the skills shown."""
    twins = Evaluation("twins", seed=seed, pairs=PAIRS, extract="none", **options)
    requests = [request_for(twins, item) for item in twins.items]
    models = without_geometry(seed, map(twins.scenes.rooms.get, {item.room for item in twins.items}))
    models["right 65% of the time"] = mostly_right(seed, {i.id: i.references[0] for i in twins.items})
    models |= {f"reads only {what}": reading_only(what) for what in OWN_SKILL}
    metrics = dict.fromkeys(metric.name for metric in twins.metrics)
    empty = Report("twins", twins.options, twins.fixed_fields, {}, metrics, {})
    for name, model in models.items():
        predictions = [twins.predict(Reply(request.id, model(request))) for request in requests]
        found = Twins(replace(empty, items=measure(twins.scorers, twins.items, predictions)))
        yield name, found.geometry_rung().verdict, {skill for skill, s in found.skills.items() if s.verdict}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["rooms", "sqa3d", "folder"])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--data-dir")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_blocks(Path(folder))
        for source in given.sources:
            where = {"scenes_dir": Path(folder, "scenes")} if source == "folder" else {"source": source}
            tally = defaultdict(Counter)
            for seed in range(given.seeds):
                for name, verdict, shown in one_seed(seed, where | {"data_dir": given.data_dir}):
                    own = OWN_SKILL.get(name.rpartition(" ")[2])
                    tally[name].update([verdict, *["own"] * (shown & {*OWN_SKILL.values()} == {own})])
            print(f"\n{source}, {given.seeds} seeds: true, false, null; its own of the three skills alone")
            for name, counts in tally.items():
                print(f"  {name:36}", *(f"{counts[key]:4}" for key in (True, False, None, "own")), flush=True)


if __name__ == "__main__":
    main()
