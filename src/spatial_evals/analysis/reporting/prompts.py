"""A run's prompts, rebuilt from its options. None is shown unless the signature says that it is the run's."""

from __future__ import annotations

from spatial_evals import sent
from spatial_evals.analysis.reporting.packing import Numbering
from spatial_evals.analysis.reporting.results import Result
from spatial_evals.records import Asset, Item


class Prompts:
    """The page's paragraphs and pictures. A scene's graph is one paragraph, shared by its questions."""

    def __init__(self, pictures_each: int):
        self.paragraphs: Numbering[str] = Numbering()
        self.pictures: Numbering[Asset] = Numbering()
        self._pictures_each = pictures_each
        self._picture_limits: dict[Result, int] = {}

    def add(self, result: Result, item: Item) -> tuple[list[int], list[int | None]] | None:
        """The numbers of its paragraphs and pictures. None stands for what is left out."""
        prompt = result.evaluation.prompt(item)
        text = sent.as_sent(result.report.sent, item.id, prompt)
        if text is None:
            result.lack("some prompts", "the host rewrote them, and the result does not keep them all.")
            return None
        known = self.pictures.numbers
        limit = self._picture_limits.setdefault(result, len(known) + self._pictures_each)
        pictures = [self.pictures.add(one) if len(known) < limit else known.get(one) for one in prompt.images]
        if None in pictures:
            result.lacks["some pictures"] = "the page has room for few. spatial-evals show gives any."
        return [self.paragraphs.add(part) for part in text.split("\n\n")], pictures


def changes_since(result: Result) -> dict[str, str]:
    """Each field on the prompt's side of the signature that would now be another, in words."""
    report, evaluation = result.report, result.evaluation
    then, now = report.signature_fields, evaluation.signature_fields(evaluation.benchmark.items)
    predictions = [item.prediction for item in report.items]
    judged = [name for scorer in evaluation.scorers for name in scorer.signature_of(predictions)]
    rows = [item.statistics for item in report.items]
    judged += [
        name for scorer in evaluation.scorers for name in scorer.signature_from(rows) if name not in now
    ]
    unrelated = {*evaluation.scoring_fields, *judged, "subset", *([sent.FIELD] if report.sent else [])}
    return {
        name: f"{name}:{then.get(name, 'none')} where there is now {name}:{now.get(name, 'none')}"
        for name in {**then, **now}
        if name not in unrelated and then.get(name) != now.get(name)
    }
