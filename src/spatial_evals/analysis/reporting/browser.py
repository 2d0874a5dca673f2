"""The data behind the report's item browser. Prompts and pictures are rebuilt from each result's options."""

from __future__ import annotations

import base64
import gzip
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from spatial_evals.analysis.ideal.scene_set import StoredScene
from spatial_evals.analysis.reporting.floor_plans import Rectangle, layout_plan, scene_plan
from spatial_evals.analysis.reporting.tables import as_text
from spatial_evals.errors import InputError, SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json
from spatial_evals.progress import progress
from spatial_evals.records import Asset, Item
from spatial_evals.report import Report, ScoredItem

LONGEST_TEXT = 600  # characters of a reply in the list; the detail view has up to LONGEST_REPLY
LONGEST_REPLY = 20_000
MOST_PICTURES = 250
_PICTURE_BYTES = 3 << 20  # for all of a page's pictures together
_REPLY_CHARACTERS = 6 << 20  # for all of its replies, which pack to about a third


def item_scores(report: Report, evaluation: Evaluation) -> list[dict[str, float]]:
    """Each item's value on the metrics that are plain means over items."""
    own = [(metric.name, metric.statistic, metric.scale) for metric in evaluation.metrics if metric.scale]
    if any(item.group for item in report.items):  # a group's score stands with only one of its items
        own = [
            entry for entry in own if all(item.statistics.get(entry[1]) is not None for item in report.items)
        ]
    return [
        {
            name: scale * item.statistics[key]
            for name, key, scale in own
            if item.statistics.get(key) is not None
        }
        for item in report.items
    ]


def packed(document: Any) -> str:
    return base64.b64encode(gzip.compress(to_json(document).encode(), 6, mtime=0)).decode()


class Browser:
    """Collects the items of several results. What they have in common is stored once."""

    def __init__(self, reports: Mapping[str, Report]):
        self.results: list[dict[str, Any]] = []
        self.plans: dict[str, list[Rectangle]] = {}
        self.details: list[list[dict[str, Any]]] = []
        self._paragraphs: dict[str, int] = {}
        self._assets: dict[str, Asset] = {}
        count = sum(len(report.items) for report in reports.values())
        self._longest_reply = min(LONGEST_REPLY, max(LONGEST_TEXT, _REPLY_CHARACTERS // max(count, 1)))
        self._longest_summary = max(80, min(LONGEST_TEXT, self._longest_reply // 10))
        self._pictures_each = MOST_PICTURES // len(reports)

    def add(self, label: str, report: Report, evaluation: Evaluation) -> None:
        scores = item_scores(report, evaluation)
        names = [
            name for name in (evaluation.headline, *scores[0]) if name and all(name in row for row in scores)
        ]
        metric = names[0] if names else None
        known = _known_items(label, report, evaluation)
        rows = [
            self._row(item, known.get(item.id), own, metric)
            for item, own in zip(report.items, scores, strict=True)
        ]
        self.results.append({"label": label, "metric": metric, "items": rows})
        details = [
            {"reply": _cut(as_text(item.prediction.reply), self._longest_reply)} for item in report.items
        ]
        self.details.append(details)
        room = len(self._assets) + self._pictures_each
        for scored, row, detail in zip(report.items, rows, details, strict=True):
            if item := known.get(scored.id):
                try:
                    self._add_scene(evaluation, item, scored, row, detail)
                    self._add_prompt(evaluation, item, detail, room)
                except SpatialEvalsError as error:
                    warn_once(f"The report lacks prompts or pictures of {label}: {error}")
                    break

    def _row(
        self, scored: ScoredItem, item: Item | None, scores: dict[str, float], metric: str | None
    ) -> dict[str, Any]:
        prediction = scored.prediction
        answer = prediction.answer if isinstance(prediction.answer, str) else prediction.reply
        return {
            "id": scored.id,
            "scene": scored.scene_id,
            "type": ", ".join(scored.tags.values()),
            "situation": item.question.situation if item else "",
            "question": item.question.text if item else "",
            "references": _cut(" | ".join(item.references), LONGEST_TEXT) if item else "",
            "answer": _cut(as_text(answer), self._longest_summary),
            "verdict": prediction.status
            if not prediction.ok
            else _verdict(scores[metric] if metric else None),
            "scores": {name: round(value, 1) for name, value in scores.items()},
        }

    def _add_scene(
        self,
        evaluation: Evaluation,
        item: Item,
        scored: ScoredItem,
        row: dict[str, Any],
        detail: dict[str, Any],
    ) -> None:
        scenes = evaluation.scenes
        if isinstance(item.truth, StoredScene):
            detail["layout"] = layout_plan(item.truth.annotations.truth, scored.prediction.answer)
        elif scenes.has(item.scene_id):
            if item.scene_id not in self.plans:
                self.plans[item.scene_id] = scene_plan(scenes.get(item.scene_id))
            detail["targets"] = item.hints.target_ids
            if pose := scenes.pose(item.question):
                detail["pose"] = [round(value, 2) for value in (pose.x, pose.y, pose.heading_deg)]

    def _add_prompt(self, evaluation: Evaluation, item: Item, detail: dict[str, Any], room: int) -> None:
        if evaluation.context is None:
            return
        prompt = evaluation.prompt(item)
        parts = prompt.full_text.split("\n\n")  # a scene's graph is one paragraph, shared by its questions
        detail["prompt"] = [self._paragraphs.setdefault(part, len(self._paragraphs)) for part in parts]
        for asset in prompt.images:
            if len(self._assets) < room:
                self._assets.setdefault(asset.key, asset)
        detail["pictures"] = [
            asset.key in self._assets and list(self._assets).index(asset.key) for asset in prompt.images
        ]

    def documents(self) -> dict[str, Any]:
        """The list's data, the packed data of the detail view, and the pictures."""
        details = {"paragraphs": list(self._paragraphs), "plans": self.plans, "results": self.details}
        return {
            "results": self.results,
            "details": packed(details),
            "pictures": _thumbnails(list(self._assets.values())),
        }


def _known_items(label: str, report: Report, evaluation: Evaluation) -> Mapping[str, Item]:
    try:
        if evaluation.benchmark.data_hash() != report.signature_fields.get("data"):
            raise InputError("the data folder holds other files than it was scored against.")
        now = evaluation.signature_fields(evaluation.benchmark.items)
    except SpatialEvalsError as error:
        warn_once(f"The report lacks the questions of {label} (see --data-dir): {error}")
        return {}
    if changed := [name for name, value in now.items() if report.signature_fields.get(name, value) != value]:
        warn_once(f"The prompts of {label} are rebuilt with other {' and '.join(changed)} than the run had.")
    return evaluation.items_by_id


def _verdict(score: float | None) -> str:
    return (
        "scored" if score is None else "right" if score >= 100 else "partly right" if score > 0 else "wrong"
    )


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-(limit // 2) :]}"


def _thumbnails(assets: Sequence[Asset]) -> list[str | None]:
    pictures: list[str | None] = []
    with progress("Pictures", len(assets)) as advance:
        for asset in assets:
            try:
                pictures.append(_thumbnail(asset.path(), _PICTURE_BYTES // len(assets)))
            except (SpatialEvalsError, OSError) as error:
                warn_once(f"The report lacks pictures: {error}")
                break
            advance(1)
    return pictures


def _thumbnail(path: Path, budget: int) -> str:
    with Image.open(path) as original:
        image = original.convert("RGB")
    for side in (768, 576, 432, 320, 240):
        image.thumbnail((side, side))
        content = io.BytesIO()
        image.save(content, "WEBP", quality=60, method=2)
        if content.tell() <= budget:
            break
    return "data:image/webp;base64," + base64.b64encode(content.getvalue()).decode()
