"""Nr3D: pick the described object among those of its class. An item's id is its row number, from 0."""

from __future__ import annotations

import re

from spatial_evals.files.rows import Row
from spatial_evals.files.tables import read_table
from spatial_evals.records import Hints, Item, Question
from spatial_evals.scorers.boxes.grounding import IdAccuracy, TargetId
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.grounding.files import IdFiles

SUBSETS = ("easy", "hard", "view_dep", "view_indep")
VIEW_WORDS = frozenset(
    ("front", "behind", "back", "right", "left", "facing", "leftmost", "rightmost", "looking", "across")
)

_STIMULUS = re.compile(r"([^-]+)-.+?-(\d{1,6})-\d+(?:-.*)?")  # scan, class, its objects, target, distractors
_TOKEN = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")


def _item(number: int, row: Row) -> Item:
    stimulus = _STIMULUS.fullmatch(row.id("stimulus_id"))
    if not stimulus:
        raise row.error(
            f"stimulus_id must look like scene0011_00-chair-2-5-7, but is {row.id('stimulus_id')[:60]!r}."
        )
    listed = row.id("tokens")
    if not (listed.startswith("[") and listed.endswith("]")):
        raise row.error(f"tokens must be a list such as ['the', 'chair'], but is {listed[:60]!r}.")
    tokens = [single or double for single, double in _TOKEN.findall(listed)]
    target = TargetId(
        integer(row, "target_id"),
        (
            "easy" if int(stimulus[2]) <= 2 else "hard",
            "view_indep" if VIEW_WORDS.isdisjoint(tokens) else "view_dep",
        ),
    )
    text = row.text("utterance").strip() if row.has("utterance") else " ".join(tokens)
    return Item(Question(str(number), stimulus[1], text), truth=target, hints=Hints((target.id,)))


class Nr3D(IdFiles):
    id_fields = ("row",)
    columns: tuple[str, ...] = ("stimulus_id", "target_id", "tokens", "utterance")

    def load(self) -> list[Item]:
        rows = read_table(self.files()[0], self.columns)
        self._stimulus_ids = [row.id("stimulus_id") for row in rows]
        self._tokens = [row.id("tokens") for row in rows]
        return [self.item(number, row) for number, row in enumerate(rows)]

    def item(self, number: int, row: Row) -> Item:
        return _item(number, row)

    def scorers(self) -> list[Scorer]:
        return [IdAccuracy(SUBSETS)]

    def wordings(self, item: Item) -> list[str]:
        # Tools often save the tokens, whose spelling has been corrected.
        tokens = _TOKEN.findall(self._tokens[int(item.id)])
        return [item.question.text, " ".join(single or double for single, double in tokens)]

    def fits(self, row: Row, item: Item) -> bool:
        named = row.fields.get("stimulus_id") or self._stimulus_ids[int(item.id)]
        return named == self._stimulus_ids[int(item.id)] and super().fits(row, item)

    def restate(self, row: Row, item: Item) -> Row:
        own = self._stimulus_ids[int(item.id)]
        if row.fields.get("stimulus_id") and row.id("stimulus_id") != own:
            raise row.error(
                f"row {item.id} is {own}, not {row.id('stimulus_id')[:60]}. Rows count from 0, "
                "without the header, in the unfiltered CSV file."
            )
        return row
