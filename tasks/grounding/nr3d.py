"""Nr3D: pick the described object among those of its class. An item's id is its row number, from 0."""

from __future__ import annotations

import re
from typing import Any

from spatial_evals.extend import fields
from spatial_evals.extend.format import PLAIN, Answers, Format
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import read_table
from spatial_evals.records import Hints, Item, Question
from spatial_evals.scorers.boxes.grounding import IdAccuracy, TargetId
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.grounding.base import Grounding
from spatial_evals.tasks.grounding.formats import BOXES, GroundingFiles

SUBSETS = ("easy", "hard", "view_dep", "view_indep")
VIEW_WORDS = frozenset(
    ("front", "behind", "back", "right", "left", "facing", "leftmost", "rightmost", "looking", "across")
)

_STIMULUS = re.compile(r"([^-]+)-.+?-(\d{1,6})-\d+(?:-.*)?")  # scan, class, its objects, target, distractors
_TOKEN = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")


def _words(tokens: str) -> list[str]:
    return [single or double for single, double in _TOKEN.findall(tokens)]


class Nr3D(Grounding):
    columns: tuple[str, ...] = ("stimulus_id", "target_id", "tokens", "utterance")

    def load(self) -> list[Item]:
        rows = read_table(self.files()[0], self.columns)
        self.stimulus_ids = [row.id("stimulus_id") for row in rows]
        self.tokens = [row.id("tokens") for row in rows]
        return [self.item(number, row) for number, row in enumerate(rows)]

    def item(self, number: int, row: Row) -> Item:
        stimulus = _STIMULUS.fullmatch(row.id("stimulus_id"))
        if not stimulus:
            raise row.error(
                f"stimulus_id must look like scene0011_00-chair-2-5-7, but is {row.id('stimulus_id')[:60]!r}."
            )
        listed = row.id("tokens")
        if not (listed.startswith("[") and listed.endswith("]")):
            raise row.error(f"tokens must be a list such as ['the', 'chair'], but is {listed[:60]!r}.")
        tokens = _words(listed)
        difficulty = "easy" if int(stimulus[2]) <= 2 else "hard"
        view = "view_indep" if VIEW_WORDS.isdisjoint(tokens) else "view_dep"
        target = TargetId(integer(row, "target_id"), (difficulty, view))
        text = row.text("utterance").strip() if row.has("utterance") else " ".join(tokens)
        return Item(Question(str(number), stimulus[1], text), truth=target, hints=Hints((target.id,)))

    def scorers(self) -> list[Scorer]:
        return [IdAccuracy(SUBSETS)]


class Nr3DFiles(GroundingFiles):
    id = ("row", *fields.IDS)

    def read(self, rows: list[Row]) -> list[Row]:
        boxes = (name for name in BOXES if "pred" in name or name == "aabb")
        names = [chosen] if (chosen := self.flags.get("prediction_field")) else [*self.answer, *boxes]
        if (name := next((n for n in names if any(n in row.fields for row in rows)), "")) in BOXES:
            raise rows[0].error(
                f"{name} is a box, and {self.benchmark.entry.name} takes ids: it asks which of the scan's "
                "own objects is meant. Papers match a box to an object by differing rules, so put the id "
                "that yours gives in the field pred_id."
            )
        return rows

    def wordings(self, item: Item) -> list[tuple[str, str]]:
        # Tools often save the tokens, whose spelling has been corrected.
        return [("", item.question.text), ("", " ".join(_words(self.benchmark.tokens[int(item.id)])))]

    def _other_stimulus(self, row: Row, item: Item) -> str:
        named = str(row.fields.get("stimulus_id") or "").strip()
        return "" if named == self.benchmark.stimulus_ids[int(item.id)] else named

    def fits(self, row: Row, item: Item) -> bool:
        return not self._other_stimulus(row, item) and super().fits(row, item)

    def convert(self, answers: Answers) -> list[Any]:
        for row, item, _ in answers:
            if named := self._other_stimulus(row, item):
                raise row.error(
                    f"row {item.id} is {self.benchmark.stimulus_ids[int(item.id)]}, not {named[:60]}. "
                    "Rows count from 0, without the header, in the unfiltered CSV file."
                )
        return super().convert(answers)


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: Nr3DFiles}
