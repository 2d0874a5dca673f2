"""Nr3D: pick the described object among those of its class. An item's id is its row number, from 0."""

from __future__ import annotations

import re
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_bytes
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import read_table
from spatial_evals.predictions import fields, plain
from spatial_evals.predictions.records import cell_value, settle
from spatial_evals.records import Hints, Item, Question, Reply
from spatial_evals.scorers.grounding import IdAccuracy, TargetId
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.grounding import Grounding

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


class Nr3D(Grounding):
    def load(self) -> list[Item]:
        rows = read_table(self.files()[0], ("stimulus_id", "target_id", "tokens", "utterance"))
        self._stimulus_ids = [row.id("stimulus_id") for row in rows]
        return [_item(number, row) for number, row in enumerate(rows)]

    def scorers(self) -> list[Scorer]:
        return [IdAccuracy(SUBSETS)]

    def read_predictions(self, path: Path) -> list[Reply] | None:
        """Records that give the id as ``row``. A ``stimulus_id`` beside it must be that row's."""
        rows = _records(path)
        if not any(row.has("row") for row in rows):
            if rows and rows[0].has("stimulus_id") and not fields.names_any(rows[0].fields, fields.IDS):
                raise rows[0].error(
                    "stimulus_id names a target, which several utterances share. "
                    "Add the field row: the utterance's row in the CSV file, counted from 0."
                )
            return None
        count, replies = len(self.items), []
        for row in rows:
            number = integer(row, "row")
            own = self._stimulus_ids[number] if 0 <= number < count else None
            if own and row.fields.get("stimulus_id") and row.id("stimulus_id") != own:
                raise row.error(
                    f"row {number} is {own}, not {row.id('stimulus_id')[:60]}. Rows count from 0, "
                    "without the header, in the unfiltered CSV file."
                )
            replies.append(Reply(str(number), _prediction(row)))
        return replies


def _records(path: Path) -> list[Row]:
    """Nothing if the file is damaged, as the usual readers say more about that."""

    def refuse(place: str, fault: str) -> None:
        raise InputError(fault)

    try:
        return (
            plain.file_rows(read_bytes(path), path, ("row", "stimulus_id"), refuse) if path.is_file() else []
        )
    except InputError:
        return []


def _prediction(row: Row) -> object:
    names = [name for name in fields.PREDICTED if name in row.fields] or [
        name for name in fields.ANSWERS if name in row.fields
    ]
    value = (
        settle(row, {name: row.fields[name] for name in names}, False) if names else row.value("prediction")
    )
    return cell_value(value, textual=False) if isinstance(value, str) else value
