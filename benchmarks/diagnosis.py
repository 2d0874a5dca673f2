"""What `diagnose` costs, and how often it finds a fault in a model whose errors are random.

    python benchmarks/diagnosis.py [--data-dir FOLDER] [--seeds 200] [--only NAME]

The times are for made-up questions of a user's own. The random models run on rooms, twins and layouts and,
with a data folder, on SQA3D, probes and ScanRefer. Each is right from 15% to 85% of the time, by
its seed. No other package diagnoses these benchmarks, so there is no peer.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from measure import measure

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from spatial_evals.analysis.diagnosis.diagnose import diagnose
from support.faulty_models import bench, layout_model, write_own

ALONE = """
import sys, time
from spatial_evals import load_result
from spatial_evals.analysis.diagnosis.diagnose import diagnose
from spatial_evals.analysis.result import Result
result = Result("", load_result(sys.argv[1]))
result.truth()
start = time.process_time()
diagnose(result)
print(time.process_time() - start)
"""
ASKED = {
    "Which way is the {}?": ["left", "right", "front", "back"],
    "How many {}s are on my left?": ["0", "1", "2", "3", "4"],
    "Is there a {} behind me?": ["yes", "no"],
    "What colour is the {}?": ["black", "white", "brown"],
    "What is next to the {}?": [f"thing{letter}" for letter in "abcdefghijklmnop"],
}
GENERATED = {
    "rooms": "any_answer same_kind nonsense any_option",
    "twins": "any_option",
    "ideal_bench": "layout",
}
REAL = {
    "sqa3d": "any_answer same_kind other_of_its_kind",
    "probes": "near_count",
    "scanrefer": "any_object any_box",
}


def timed(count: int) -> tuple[float, float]:
    """The CPU seconds of the whole command, and of the diagnosis alone."""
    dice, command = random.Random(0), [sys.executable, "-m", "spatial_evals"]
    rows, replies = [], {}
    for at in range(count):
        text, answers = dice.choice(list(ASKED.items()))
        rows.append((f"scene{at // 66}", text.format(f"thing {at}"), dice.choice(answers)))
        replies[str(at)] = rows[-1][2] if dice.random() < 0.5 else dice.choice(answers)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"SPATIAL_EVALS_CATALOGUE": str(write_own(folder, rows))}
        (folder / "replies.json").write_text(json.dumps(replies))
        measure([*command, "score", "own", folder / "replies.json", "-o", folder / "result.json"], env)
        whole = measure([*command, "diagnose", folder / "result.json"], env, repeats=3)
        alone = measure([sys.executable, "-c", ALONE, folder / "result.json"], env)
    return whole.cpu_seconds, float(alone.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", help="A benchmark's name, or time.")
    given = parser.parse_args()
    if given.only in (None, "time"):
        small, large = timed(4675), timed(46_750)
        for name, one, ten in zip(("whole command", "diagnosis alone"), small, large, strict=True):
            print(f"{name:16} 4,675 items {one:.2f} CPU s, 46,750 items {ten:.2f}: {ten / one:.1f} times")
    for name, guesses in (GENERATED | (REAL if given.data_dir else {})).items():
        if given.only not in (None, name):
            continue
        own = bench(name, data_dir=given.data_dir, **({"split": "rooms"} if name == "ideal_bench" else {}))
        for guess in guesses.split():
            false = 0
            for seed in range(given.seeds):
                rate = random.Random(-seed).uniform(0.15, 0.85)
                model = layout_model(rate) if guess == "layout" else own.model(rate, getattr(own, guess))
                false += bool(diagnose(own.result(model, seed)).findings)
            print(f"{name:12} {guess:18} a finding in {false} of {given.seeds} seeds", flush=True)


if __name__ == "__main__":
    main()
