"""The data behind the report's item browser. Prompts and pictures are rebuilt from each result's options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spatial_evals import sent
from spatial_evals.analysis.reporting import floor_plans
from spatial_evals.analysis.reporting.packing import cut, fitted, packed, thumbnails
from spatial_evals.analysis.tables.listings import as_text, item_scores
from spatial_evals.errors import InputError, SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Asset, Item
from spatial_evals.report import Report, ScoredItem

_MOST_PICTURES = 250
_LONGEST_ANSWER = 80  # characters in the list; the detail view has the reply
_LONGEST_REFERENCE = 600
# Bytes of the page. With the list, a split of 5,000 items stays under 10 MB.
_PICTURE_BYTES, _REPLY_BYTES, _PROMPT_BYTES = 2_500_000, 2_500_000, 1_500_000
_UNBOUNDED = ("cider",)  # 100 does not mean right


class Browser:
    """Collects the items of several results. What they have in common is stored once."""

    def __init__(self, result_count: int):
        self._results: list[dict[str, Any]] = []
        self._details: list[list[dict[str, Any]]] = []
        self._drawings = floor_plans.Drawings()
        self._questions: dict[tuple[str, ...], int] = {}
        self._replies: dict[str, int] = {}
        self._paragraphs: dict[str, int] = {}
        self._assets: dict[Asset, int] = {}
        self._pictures_each = _MOST_PICTURES // result_count

    def add(self, label: str, report: Report, evaluation: Evaluation) -> None:
        scores = item_scores(report, evaluation)
        fullest = max(scores, key=len)  # some items have no scores of their own
        metric = next(iter(fullest), None)
        known = _known_items(label, report, evaluation)
        has_prompts = bool(known) and _has_own_prompts(label, report, evaluation)
        rows = [
            [self._question(item, known.get(item.id)), _answer(item), _verdict(item, metric, own)]
            for item, own in zip(report.items, scores, strict=True)
        ]
        self._results.append({"label": label, "metric": metric, "items": rows})
        details: list[dict[str, Any]] = [
            {
                "reply": _number_of(as_text(item.prediction.reply), self._replies),
                "scores": " · ".join(f"{name} {round(value, 1):g}" for name, value in own.items()),
            }
            for item, own in zip(report.items, scores, strict=True)
        ]
        self._details.append(details)
        room = len(self._assets) + self._pictures_each
        unprompted: set[str] = set()  # absent scenes; looking again for each question would be slow
        if not known:
            return
        draughtsman = floor_plans.Draughtsman(evaluation, self._drawings, has_prompts)
        for scored, detail in zip(report.items, details, strict=True):
            if item := known.get(scored.id):
                try:
                    detail["drawings"] = draughtsman.draw(item, scored.prediction.answer)
                    if has_prompts and item.scene_id not in unprompted:
                        self._add_prompt(evaluation, report, item, detail, room)
                except SpatialEvalsError as error:
                    if not unprompted:
                        warn_once(f"The report lacks prompts or pictures of {label}: {error}")
                    unprompted.add(item.scene_id)

    def _question(self, scored: ScoredItem, item: Item | None) -> int:
        texts = ("", "", "")
        if item:
            references = " | ".join(item.references or (f"#{target}" for target in item.hints.target_ids))
            texts = (item.question.situation, item.question.text, cut(references, _LONGEST_REFERENCE))
        kind = ", ".join(scored.tags.values())
        return _number_of((scored.id, scored.scene_id, kind, *texts), self._questions)

    def _add_prompt(
        self, evaluation: Evaluation, report: Report, item: Item, detail: dict[str, Any], room: int
    ) -> None:
        prompt = evaluation.prompt(item)
        text = sent.as_sent(report.sent, item.id, prompt) or "What was sent for this item is not recorded."
        parts = text.split("\n\n")  # a scene's graph is one paragraph, shared by its questions
        detail["prompt"] = [_number_of(part, self._paragraphs) for part in parts]
        detail["pictures"] = [
            _number_of(asset, self._assets) if len(self._assets) < room else self._assets.get(asset)
            for asset in prompt.images
        ]

    def documents(self) -> dict[str, Any]:
        """The list's data, the packed data of the detail view, and the pictures."""
        details = {
            "replies": fitted(list(self._replies), _REPLY_BYTES),
            "paragraphs": fitted(list(self._paragraphs), _PROMPT_BYTES),
            "rooms": self._drawings.rooms.values,
            "drawings": self._drawings.drawings.values,
            "results": self._details,
        }
        return {
            "questions": list(self._questions),
            "results": self._results,
            "details": packed(details),
            "pictures": thumbnails(list(self._assets), _PICTURE_BYTES),
        }


def _number_of(value: Any, numbers: dict[Any, int]) -> int:
    return numbers.setdefault(value, len(numbers))


def _known_items(label: str, report: Report, evaluation: Evaluation) -> Mapping[str, Item]:
    try:
        if evaluation.benchmark.data_hash() != report.signature_fields.get("data"):
            raise InputError("the data folder holds other files than it was scored against.")
        return evaluation.items_by_id
    except SpatialEvalsError as error:
        warn_once(f"The report lacks the questions of {label} (see --data-dir): {error}")
        return {}


def _has_own_prompts(label: str, report: Report, evaluation: Evaluation) -> bool:
    """Whether the prompts that would be built now are those that the run sent."""
    if evaluation.context is None:
        return False
    try:
        then, now = report.signature_fields, evaluation.signature_fields(evaluation.benchmark.items)
    except SpatialEvalsError as error:
        warn_once(f"The report lacks the prompts of {label}: {error}")
        return False
    predictions = [item.prediction for item in report.items]
    judged = (name for scorer in evaluation.scorers for name in scorer.signature_of(predictions))
    unrelated = {*evaluation.scoring_fields, *judged, "subset", *([sent.FIELD] if report.sent else [])}
    changes = [
        f"{name}:{then.get(name, 'none')} where there is now {name}:{now.get(name, 'none')}"
        for name in {**then, **now}
        if name not in unrelated and then.get(name) != now.get(name)
    ]
    if changes:
        warn_once(f"The report shows no prompts or pictures of {label}. Its run had {'; '.join(changes)}.")
    return not changes


def _answer(item: ScoredItem) -> str:
    prediction = item.prediction
    return cut(as_text(prediction.reply if prediction.answer is None else prediction.answer), _LONGEST_ANSWER)


def _verdict(item: ScoredItem, metric: str | None, scores: Mapping[str, float]) -> str:
    if not item.prediction.ok:
        return item.prediction.status
    if metric is None or metric not in scores or metric in _UNBOUNDED:
        return "scored"
    score = round(scores[metric], 9)
    return "right" if score >= 100 else "partly right" if score > 0 else "wrong"
