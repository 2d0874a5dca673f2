"""CPU time of scoring Scan2Cap at both thresholds, beside pycocoevalcap, which needs Java.

    python benchmarks/scan2cap.py DATA_DIR PREDICTIONS

PREDICTIONS is JSON Lines with id, prediction and box. A data folder with fewer objects than the validation
split is filled up to its 2,068 objects and 9,508 descriptions, with texts that all differ.
Every figure is for a whole process. Ours includes the intervals, and a third set of scores without boxes.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from measure import measure

OBJECTS, DESCRIPTIONS = 2068, 9508
ANNOTATIONS = "scanrefer/ScanRefer_filtered_val.json"
BOXES = "boxes/scannetv2/obj_aabbs_validation.npz"
# The protocol chatscene. The tokeniser runs once, and one METEOR process serves both thresholds.
PEER = """
import json, sys
import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

def iou(one, other):
    shared = (np.minimum(one[1], other[1]) - np.maximum(one[0], other[0])).clip(min=0).prod()
    return shared / (np.ptp(one, axis=0).prod() + np.ptp(other, axis=0).prod() - shared)

truth, boxes, records = {}, np.load(sys.argv[2]), list(map(json.loads, open(sys.argv[3])))
for row in json.load(open(sys.argv[1])):
    text = ". ".join(sentence.capitalize() for sentence in row["description"].split(". "))
    truth.setdefault(f"{row['scene_id']}_{row['object_id']}", []).append({"caption": f"sos {text} eos"})
tokenise = PTBTokenizer().tokenize
truth = tokenise(truth)
captions = tokenise({r["id"]: [{"caption": f"sos {r['prediction']} eos"}] for r in records})
ious = {r["id"]: iou(np.array(r["box"]), boxes[r["id"]].astype(float)) for r in records}
scores, scorers = {}, {"meteor": Meteor(), "rouge_l": Rouge(), "cider": Cider()}
for limit in (0.25, 0.5):
    given = {key: captions[key] if ious.get(key, 0) >= limit else ["sos eos"] for key in truth}
    scores[f"bleu4_{limit}"] = Bleu(4).compute_score(truth, given, verbose=0)[0][3]
    for name, scorer in scorers.items():
        scores[f"{name}_{limit}"] = scorer.compute_score(truth, given)[0]
del scorers, scorer  # which waits for Java, so that its time is counted
print(json.dumps({name: 100 * score for name, score in scores.items()}))
"""


def write_split(folder: Path, data_dir: Path, predictions: Path) -> None:
    """Copies of the objects, in scenes of their own. A text that would repeat gets further words."""
    described = defaultdict(list)
    for row in json.loads((data_dir / ANNOTATIONS).read_bytes()):
        described[row["scene_id"], row["object_id"]].append(row["description"])
    given = {record["id"]: record for record in map(json.loads, predictions.read_text().splitlines())}
    archive, objects, dice = np.load(data_dir / BOXES), list(described), random.Random(0)
    words = [
        word for texts in described.values() for text in texts for word in text.split() if word.isalpha()
    ]
    is_full, seen = len(objects) >= OBJECTS, set()

    def fresh(text: str) -> str:
        while text in seen and not is_full:
            parts = text.split()
            parts.insert(dice.randrange(len(parts) + 1), dice.choice(words))
            text = " ".join(parts)
        seen.add(text)
        return text

    rows, records, boxes = [], [], {}
    for number in range(OBJECTS):
        copy, at = divmod(number, len(objects))
        (scene_id, object_id), texts = objects[at], described[objects[at]]
        names, source = {"scene_id": f"{scene_id}x{copy}", "object_id": object_id}, f"{scene_id}_{object_id}"
        key = f"{names['scene_id']}_{object_id}"
        count = len(texts) if is_full else (number + 1) * DESCRIPTIONS // OBJECTS - len(rows)
        rows += [names | {"description": fresh(texts[n % len(texts)])} for n in range(count)]
        boxes[key] = archive[source]
        if record := given.get(source):
            records.append({"id": key, "prediction": fresh(record["prediction"]), "box": record["box"]})
    for name in (ANNOTATIONS, BOXES):
        (folder / name).parent.mkdir(parents=True)
    (folder / ANNOTATIONS).write_text(json.dumps(rows))
    np.savez(folder / BOXES, **boxes)
    (folder / "captions.jsonl").write_text("\n".join(map(json.dumps, records)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="runs of the warm measurement")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_split(folder, arguments.data_dir, arguments.predictions)
        files = [folder / ANNOTATIONS, folder / BOXES, folder / "captions.jsonl"]
        ours = [sys.executable, "-m", "spatial_evals", "score", "scan2cap", files[2], "--data-dir", folder]
        cache = {"SPATIAL_EVALS_CACHE": f"{scratch}/cache"}
        peer = measure([sys.executable, "-c", PEER, *files])
        costs = {
            "pycocoevalcap": peer,
            "ours, cold cache": measure([*ours, "--json"], cache),
            "ours": measure([*ours, "--json"], cache, arguments.repeats),
        }

    for name, cost in costs.items():
        print(f"{name:18}{cost}  {cost.cpu_seconds / peer.cpu_seconds:6.1%} of the time")
    report = json.loads(costs["ours"].output)
    gap = max(
        abs(report["metrics"][name]["value"] - value) for name, value in json.loads(peer.output).items()
    )
    print(f"{report['counts']['items']:,} objects. The scores differ by at most {gap:.1e}.")


if __name__ == "__main__":
    main()
