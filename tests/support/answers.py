"""Scoring answers to made-up or golden questions without a data folder."""

import gzip
import json

from spatial_evals.records import Item, Prediction, Question
from spatial_evals.report import build_report, measure
from spatial_evals.run import Run


def item(index, references, question="", scene=None, **fields):
    return Item(Question(str(index), scene or f"scene{index}", question), tuple(references), **fields)


def prediction(index, answer):
    """None is a missing prediction, and a list is ranked."""
    if answer is None:
        return Prediction(str(index), "missing")
    if isinstance(answer, list):
        return Prediction(str(index), "ok", answer, answer[0], tuple(answer))
    return Prediction(str(index), "ok", answer, answer)


def report_of(scorers, items, answers):
    predictions = [prediction(one.id, answer) for one, answer in zip(items, answers, strict=True)]
    return build_report("test", Run({}, (), ()), {}, scorers, items, measure(scorers, items, predictions))


def score_pairs(scorers, pairs):
    """A report on pairs of an answer and its references."""
    items = [item(index, references) for index, (_, references) in enumerate(pairs)]
    return report_of(scorers, items, [answer for answer, _ in pairs])


def golden(reference_data, name):
    path = reference_data / "golden" / name
    with (gzip.open if name.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file] if ".jsonl" in name else json.load(file)
