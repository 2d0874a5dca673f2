"""A run as JSON Lines, with each reply on disk as soon as it is there."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import require_writable, writing
from spatial_evals.records import Asset, Prompt, Reply
from spatial_evals.runs.hidden_ids import hides_ids
from spatial_evals.runs.log import Damage, Log, LogReader
from spatial_evals.runs.resuming import State, Store
from spatial_evals.signature import file_hash, short_hash

PATTERN = "*-????????????*.jsonl"
_POINTS_HASHED = 1000


class Journal(Store):
    """Lines of ``id``, ``prediction`` and ``request``, between lines that describe the run and its ``state``.

    ``model`` is text that stands for all that is known of the model and its settings. ``requests`` gives,
    for an item's id, the digests of what it is to be asked now.
    """

    def __init__(
        self,
        folder: Path,
        evaluation: Evaluation,
        model: str,
        description: Mapping[str, Any],
        planned: int,
        requests: Callable[[str], Collection[str]],
    ):
        recipe = evaluation.recipe(evaluation.signature_fields(evaluation.benchmark.items))
        asking = {name: part.text for name, part in recipe.parts.items() if part.side != "scoring"}
        if hides_ids(evaluation):
            asking["ids"] = "opaque"
        name = (
            f"{evaluation.entry.name}-{evaluation.settings.context}-{description['identity']['name'][-60:]}"
        )
        digest = short_hash([json.dumps([asking, evaluation.settings.seed, model])], 12)
        stem = folder / (re.sub(r"[^\w.-]+", "_", name) + f"-{digest}")
        require_writable(stem)
        super().__init__(evaluation, stem, planned)
        self._description, self._requests = description, cache(requests)

    def _open(self, place: Path) -> bool:
        self.path = place.with_name(f"{place.name}.jsonl")
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        if lines and lines[-1] == _line({"state": "finished"}).strip():
            return False
        for line in lines:
            try:
                record = json.loads(line)
                if "state" in record:
                    self.state = "unfinished"
                    if _subset(record["spatial_evals"]) != _subset(self._description):
                        return False  # another shard, say
                elif record["prediction"] is not None and record["request"] in self._requests(record["id"]):
                    self.kept[record["request"]] = Reply.stored(record["id"], record["prediction"], record)
            except (ValueError, LookupError, TypeError):
                continue  # a line that a crash cut short is asked again
        return True

    def mark(self, state: State) -> None:
        self._append(
            {"state": state} | ({"spatial_evals": self._description} if state == "unfinished" else {})
        )

    def add(self, request: str, reply: Reply, epoch: int = 1) -> None:
        repeat = {"epoch": epoch} if epoch > 1 else {}
        self._append(
            {"id": reply.id, "prediction": reply.content, "request": request, **reply.facts, **repeat}
        )

    def _append(self, record: Mapping[str, Any]) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:  # unbuffered, a full disk would cut the line unsaid
                file.write(_line(record))


def _subset(description: Mapping[str, Any]) -> Any:
    return description["signature_fields"].get("subset")


def _line(record: Mapping[str, Any]) -> bytes:
    # It starts with its break, so that it never continues one that was cut short.
    return f"\n{json.dumps(record)}".encode()


class Digests:
    """Names what a model is given. A signature can miss an edited picture, mesh or plugin's prompt."""

    def __init__(self) -> None:
        self._picture_hash = cache(_content_hash)

    def __call__(self, item_id: str, prompt: Prompt, points: Any = None) -> str:
        parts = [item_id, prompt.full_text, *map(self._picture_hash, prompt.images)]
        if points is not None:
            parts.append(points[:: 1 + len(points) // _POINTS_HASHED].tobytes().hex())
        return short_hash(parts, 16)


def _content_hash(picture: Asset) -> str:
    return file_hash(picture.path())  # its key may hold the file's place or time


class Journals(LogReader):
    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> list[Log]:
        records = [record for _, record in values if isinstance(record, dict)]
        starts = [record["spatial_evals"] for record in records if record.get("state") == "unfinished"]
        if not starts:
            return []
        epochs: dict[int, dict[str, Reply]] = {}
        for record in (record for record in records if "state" not in record):
            reply = Reply.stored(str(record["id"]), record["prediction"], record)
            epochs.setdefault(record.get("epoch", 1), {})[reply.id] = reply
        notes = list(starts[-1]["notes"])
        if not (is_finished := records[-1].get("state") == "finished"):
            notes.append(f"{damage.path} is the log of an unfinished run.")
        replies = [list(epochs[number].values()) for number in sorted(epochs)]
        facts = {"read_epochs": replies.copy, "notes": notes, "damage": [damage], "is_finished": is_finished}
        return [Log.of_task(damage.path, starts[-1], **facts)]
