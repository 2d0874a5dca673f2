"""Time and memory of scoring ScanQA val, beside the pycocoevalcap pipeline, which needs Java.

    python benchmarks/scoring.py DATA_DIR PREDICTIONS

PREDICTIONS is a JSON list, packed with gzip or not, of records with question_id and response_pred.
Every figure is for a whole process. Ours includes the intervals and the breakdown by question type.
"""

import argparse
import gzip
import json
import sys
import tempfile
from pathlib import Path

from measure import Cost, measure

ANNOTATIONS = "scanqa/ScanQA_v1.0_val.json"
PEER = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

questions, records = (json.load(open(path)) for path in sys.argv[1:])
answers = {record["question_id"]: record["response_pred"] for record in records}
tokenise = PTBTokenizer().tokenize
truth = tokenise({q["question_id"]: [{"caption": a} for a in q["answers"]] for q in questions})
given = tokenise({key: [{"caption": answers[key]}] for key in truth})
scores = {"bleu4": Bleu(4).compute_score(truth, given, verbose=0)[0][3]}
for name, scorer in (("meteor", Meteor), ("rouge_l", Rouge), ("cider", Cider)):
    scores[name] = scorer().compute_score(truth, given)[0]
print(json.dumps({name: 100 * score for name, score in scores.items()}))
"""


def write_copies(folder: Path, questions: list[dict], records: dict[str, dict], copies: int) -> None:
    """The split several times over. Each copy has its own scenes and a word of its own in every answer."""
    rows, predictions = [], []
    for copy in range(copies):
        mark = f" {'x' * copy}" if copy else ""
        for question in questions:
            key = question["question_id"]
            names = {"question_id": f"{key}-{copy}", "scene_id": f"{question['scene_id']}-{copy}"}
            answer = {"source": names["question_id"], "response_pred": records[key]["response_pred"] + mark}
            rows.append(question | names)
            others = {name: value for name, value in records[key].items() if name != "answer_top10"}
            predictions.append(others | names | answer)
    (folder / ANNOTATIONS).parent.mkdir(parents=True)
    (folder / ANNOTATIONS).write_text(json.dumps(rows))
    (folder / "answers.json").write_text(json.dumps(predictions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each warm measurement")
    arguments = parser.parse_args()
    with (gzip.open if arguments.predictions.suffix == ".gz" else open)(arguments.predictions, "rb") as file:
        records = {record["question_id"]: record for record in json.load(file)}
    questions = json.loads((arguments.data_dir / ANNOTATIONS).read_bytes())

    with tempfile.TemporaryDirectory() as scratch:
        once, tenfold = Path(scratch, "once"), Path(scratch, "tenfold")
        write_copies(once, questions, records, 1)
        write_copies(tenfold, questions, records, 10)

        def ours(folder: Path, protocol: str, repeats: int) -> Cost:
            command = [sys.executable, "-m", "spatial_evals", "score", "scanqa", folder / "answers.json"]
            options = ["--data-dir", folder, "--protocol", protocol, "--json"]
            return measure(command + options, {"SPATIAL_EVALS_CACHE": f"{scratch}/cache"}, repeats)

        peer = measure([sys.executable, "-c", PEER, once / ANNOTATIONS, once / "answers.json"])
        costs = {
            "pycocoevalcap": peer,
            "scanqa, cold cache": ours(once, "scanqa", 1),
            "scanqa": ours(once, "scanqa", arguments.repeats),
            "leo": ours(once, "leo", arguments.repeats),
            "scanqa, ten times": ours(tenfold, "scanqa", 1),
        }

    for name, cost in costs.items():
        shares = f"{cost.cpu_seconds / peer.cpu_seconds:6.1%} of the time, {cost.peak_mb / peer.peak_mb:5.1%}"
        print(f"{name:20}{cost}  {shares} of the memory")
    growth = costs["scanqa, ten times"].cpu_seconds / costs["scanqa"].cpu_seconds
    metrics = json.loads(costs["scanqa"].output)["metrics"]
    gap = max(abs(metrics[name]["value"] - value) for name, value in json.loads(peer.output).items())
    print(f"Ten times the items cost {growth:.1f} times as much. The scores differ by at most {gap:.1e}.")


if __name__ == "__main__":
    main()
