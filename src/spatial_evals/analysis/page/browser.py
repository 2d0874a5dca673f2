"""The data behind the report's item browser. What items have in common is stored once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from spatial_evals import prompt_changes
from spatial_evals.analysis.page.floor_plans import Draughtsman, Drawing, Outlines
from spatial_evals.analysis.page.packing import Numbering, cut, fitted, packed, thumbnails
from spatial_evals.analysis.page.results import Section, Shown
from spatial_evals.analysis.tables.listings import as_text, references_of
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.records import Asset, Item, Look, Question
from spatial_evals.report import ScoredItem

# A run's prompts, rebuilt from its options. None is shown unless the signature says that it is the run's.


class Walks:
    """Where a viewer went and what it saw: the run's own walks, or else those that its context scripts."""

    def __init__(self, result: Shown):
        self._evaluation, self._context = result.evaluation, result.evaluation.asking_context
        calls = (item.prediction.call for item in result.report.items)
        self._own = {call.id: call.walk.looks for call in calls if call and call.walk}

    def _of(self, item: Item) -> tuple[Question, Sequence[Look]]:
        question = self._evaluation.shown.show(self._evaluation.question(item))
        return question, self._own.get(item.id) or self._context.looks(question)

    def path(self, item: Item, _: Any) -> list[Any] | None:
        """Each look's words, and unless it was a bad call its x, y and heading."""
        looks = self._of(item)[1]
        return [[words, eye and [round(number, 2) for number in eye[:3]]] for words, eye in looks] or None

    def pictures(self, item: Item) -> Sequence[Asset]:
        return self._context.seen(*self._of(item))


class Prompts:
    """The page's paragraphs and pictures. A scene's graph is one paragraph, shared by its questions."""

    def __init__(self, pictures_each: int):
        self.paragraphs: Numbering[str] = Numbering()
        self.pictures: Numbering[Asset] = Numbering()
        self._pictures_each = pictures_each
        self._picture_limits: dict[Shown, int] = {}
        self._plain: dict[tuple[Any, str], list[int]] = {}  # texts that all runs with these options had

    def add(self, result: Shown, item: Item, walks: Walks) -> tuple[list[int], list[int | None]] | None:
        """The numbers of its paragraphs and pictures. None stands for what is left out."""
        key = result.evaluation, item.id
        if key in self._plain and not result.report.sent:
            return self._plain[key], []
        prompt = result.evaluation.prompt(item)
        text = prompt_changes.as_sent(result.report.sent, item.id, prompt)
        if text is None:
            result.lack("some prompts", "the host rewrote them, and the result does not keep them all.")
            return None
        known = self.pictures.numbers
        limit = self._picture_limits.setdefault(result, len(known) + self._pictures_each)
        images = walks.pictures(item) or prompt.images
        pictures = [self.pictures.add(one) if len(known) < limit else known.get(one) for one in images]
        if None in pictures:
            result.lacks["some pictures"] = "the page has room for few. spatial-evals show gives any."
        paragraphs = [self.paragraphs.add(part) for part in text.split("\n\n")]
        if not pictures and not result.report.sent:
            self._plain[key] = paragraphs
        return paragraphs, pictures


def changes_since(result: Shown) -> dict[str, str]:
    """Each field on the prompt's side of the signature that would now be another, in words."""
    report, evaluation = result.report, result.evaluation
    now = evaluation.recipe(evaluation.signature_fields(evaluation.benchmark.items))
    rows = [item.statistics for item in report.items]
    revealed = {
        name for scorer in evaluation.scorers for name in scorer.signature_from(rows)
    } - now.parts.keys()
    unrelated = {*evaluation.scoring_fields, *revealed, *([prompt_changes.FIELD] if report.sent else [])}
    return {
        c.name: f"{c.name}:{c.values[0] or 'none'} where there is now {c.name}:{c.values[1] or 'none'}"
        for c in result.recipe.differences(now)
        if c.side in ("questions", "asking") and c.name not in unrelated
    }


# The items.

_MOST_PICTURES = 250
_LONGEST_ANSWER = 300  # characters; the reply is there too
_LONGEST_REFERENCES = 2000
# Bytes of the page. Replies get all that the rest leaves, and no less than their own share.
_ALL_BYTES, _PICTURE_BYTES, _PROMPT_BYTES, _LEAST_REPLY_BYTES = 11_000_000, 2_500_000, 2_000_000, 2_500_000
_MARKUP_BYTES = 80_000  # about what a run's charts and tables take
_SCENE_FIELDS = {"objects", "candidates", "control"}  # of the signature


def browser_data(sections: Sequence[Section]) -> dict[str, Any]:
    """The page's data. This also finds out what each result ``lacks``."""
    return _Browser(sections).document()


class _Browser:
    def __init__(self, sections: Sequence[Section]):
        self._results = [result for section in sections for result in section.results]
        self._questions: Numbering[tuple[Any, ...]] = Numbering()
        self._replies: Numbering[str] = Numbering()
        self._reasons: Numbering[tuple[Any, ...]] = Numbering()
        self._rooms: Numbering[Outlines] = Numbering()
        self._drawings: Numbering[Drawing] = Numbering()
        self._prompts = Prompts(_MOST_PICTURES // len(self._results))
        self._items = {result: self._columns(result) for result in self._results}
        self._sections = sections

    def _columns(self, result: Shown) -> dict[str, Any]:
        items = result.report.items
        return {
            "question": [self._question(item, result.known.get(item.id)) for item in items],
            "status": [item.prediction.status for item in items],
            "reply": [self._replies.add(as_text(item.prediction.reply)) for item in items],
            "answer": list(map(self._answer, items)),
            "reasons": [self._reasons_for(result, item) for item in items],
            **(self._rebuilt(result) if result.known else {}),
        }

    def _question(self, scored: ScoredItem, item: Item | None) -> int:
        texts = ("", "", "", "")
        if item:
            asked = item.question
            references = cut(references_of(item), _LONGEST_REFERENCES)
            texts = (asked.situation, asked.text, "\n".join(asked.choices), references)
        return self._questions.add((scored.id, scored.scene_id, tuple(scored.tags.items()), *texts))

    def _answer(self, item: ScoredItem) -> int | None:
        """None where there is none, or it is the whole reply."""
        found = item.prediction
        answer = as_text(found.answer)
        is_own = found.answer is not None and answer != as_text(found.reply)
        return self._replies.add(cut(answer, _LONGEST_ANSWER)) if is_own else None

    def _reasons_for(self, result: Shown, scored: ScoredItem) -> list[int]:
        item = result.known.get(scored.id)
        if item is None or not scored.prediction.ok or "reasons" in result.lacks:
            return []
        try:
            return [
                self._reasons.add((tuple(reason.metrics), reason.name, reason.text))
                for scorer in result.evaluation.scorers
                for reason in scorer.explain(item, scored.prediction, scored.statistics)
            ]
        except SpatialEvalsError as error:
            result.lack("reasons", "the files that they come from could not be read.", error)
            return []

    def _rebuilt(self, result: Shown) -> dict[str, Any]:
        """The drawings and the prompts, as far as they would come out as the run had them."""
        evaluation = result.evaluation
        try:
            changes = changes_since(result)
        except SpatialEvalsError as error:
            result.lack("the scenes and prompts", "the files that they come from could not be read.", error)
            return {}
        cause = f"the run had {'; '.join(changes.values())}."
        is_same_scene = _SCENE_FIELDS.isdisjoint(changes)
        columns = {}
        if not is_same_scene and (evaluation.scenes.replaced or evaluation.control):
            result.lack("the scenes as they were shown", cause)
        if is_same_scene or not evaluation.scenes.replaced:
            draw = Draughtsman(evaluation, self._rooms, self._drawings, is_same_scene).draw
            columns["drawings"] = found = _each(result, "some scenes", draw)
            if evaluation.entry.scene_sources and not all(found):
                why = "they were not at hand. Run spatial-evals fetch scenes, or give --data-dir."
                result.lacks.setdefault("some scenes" if any(found) else "the scenes", why)
        if evaluation.context and changes:
            result.lack("the prompts and pictures", cause)
        elif evaluation.context:
            walks, add = Walks(result), self._prompts.add
            columns["prompt"] = _each(result, "some prompts", lambda item, _: add(result, item, walks))
            columns["walk"] = _each(result, "some paths", walks.path)
        return columns

    def _section(self, section: Section) -> dict[str, Any]:
        runs = [
            {
                "label": result.label,
                "has_data": bool(result.known),
                "origin": result.origin,
                "picks": list(result.picks.items()),
                "external": result.evaluation.context is None,
                "scores": {name: column.tolist() for name, column in result.item_scores.items()},
                **self._items[result],
            }
            for result in section.results
        ]
        measures = {name: asdict(measure) for name, measure in section.measures.items()}
        return {"title": section.title, "headline": section.headline, "measures": measures, "runs": runs}

    def document(self) -> dict[str, Any]:
        pictures = thumbnails(self._prompts.pictures.values, _PICTURE_BYTES)
        paragraphs = fitted(self._prompts.paragraphs.values, _PROMPT_BYTES)
        rest = packed(
            {
                "sections": list(map(self._section, self._sections)),
                "questions": self._questions.values,
                "reasons": self._reasons.values,
                "rooms": self._rooms.values,
                "drawings": self._drawings.values,
                "paragraphs": paragraphs,
            }
        )
        room = _ALL_BYTES - len(rest) - sum(len(picture or "") for picture in pictures)
        room -= _MARKUP_BYTES * len(self._results)
        replies = fitted(self._replies.values, max(room, _LEAST_REPLY_BYTES))
        self._note_cuts(replies, paragraphs)
        return {"rest": rest, "replies": packed(replies), "pictures": pictures}

    def _note_cuts(self, replies: Sequence[str], paragraphs: Sequence[str]) -> None:
        cut_replies, cut_paragraphs = (
            {at for at, text in enumerate(whole.values) if text != kept[at]}
            for whole, kept in ((self._replies, replies), (self._prompts.paragraphs, paragraphs))
        )
        for result, columns in self._items.items():
            if count := sum(number in cut_replies for number in columns["reply"]):
                why = "it is cut out at […] to keep the page small. Search misses it; --table items has all."
                result.lack(f"the middle of {count:,} long replies", why)
            if any(prompt and cut_paragraphs.intersection(prompt[0]) for prompt in columns.get("prompt", ())):
                why = "it is cut out at […] to keep the page small. spatial-evals show gives it whole."
                result.lacks["the middle of long prompts"] = why


def _each(result: Shown, what: str, make: Callable[[Item, Any], Any]) -> list[Any]:
    """What ``make`` gives for each item and its answer, or None."""
    found: list[Any] = []
    broken: set[str] = set()  # scenes; looking again for each of their questions would be slow
    for scored in result.report.items:
        item, made = result.known.get(scored.id), None
        try:
            if item and item.scene_id not in broken:
                made = make(item, scored.prediction.answer)
        except SpatialEvalsError as error:
            result.lack(what, "the files that they come from could not be read.", error)
            broken.add(scored.scene_id)
        found.append(made)
    return found
