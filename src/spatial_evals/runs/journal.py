"""The replies of a Python model, each on disk as soon as it is there, so that a run can resume."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import require_writable
from spatial_evals.options import Shapes
from spatial_evals.records import Asset, Reply
from spatial_evals.runs.request import Request
from spatial_evals.signature import file_hash, short_hash

_POINTS_HASHED = 1000


class Journal:
    """JSON Lines of ``id``, ``prediction`` and ``request``, one file for each model and signature."""

    def __init__(self, folder: Path | str, evaluation: Evaluation, model: str):
        fields = evaluation.signature_fields(evaluation.benchmark.items)
        asking = {
            name: value for name, value in fields.items() if evaluation.shapes(name) is not Shapes.SCORE
        }
        for scorer in evaluation.scorers:
            asking = {name: value for name, value in asking.items() if name not in scorer.signature()}
        if evaluation.settings.opaque_ids:
            asking["ids"] = "opaque"
        identity = short_hash([json.dumps([asking, evaluation.settings.seed, model])], 12)
        name = re.sub(
            r"[^\w.-]+", "_", f"{evaluation.entry.name}-{evaluation.settings.context}-{model[-60:]}"
        )
        self.path = Path(folder).expanduser() / f"{name}-{identity}.jsonl"
        require_writable(self.path)
        self._picture_hash = cache(_content_hash)

    def digest(self, request: Request) -> str:
        """Names what the model is given. A signature can miss an edited picture, mesh or plugin's prompt."""
        parts = [request.id, request.prompt.full_text, *map(self._picture_hash, request.prompt.images)]
        if request.points is not None:
            parts.append(request.points[:: 1 + len(request.points) // _POINTS_HASHED].tobytes().hex())
        return short_hash(parts, 16)

    def read(self) -> dict[str, Reply]:
        """By digest, each request's last reply, which is None where the call failed."""
        replies = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                record = json.loads(line)
                replies[record["request"]] = Reply(record["id"], record["prediction"])
            except (ValueError, LookupError, TypeError):
                continue  # a line that a crash cut short is asked again
        return replies

    def add(self, replies: Sequence[Reply], digests: Mapping[str, str]) -> None:
        """``digests`` are by id."""
        records = ({"id": r.id, "prediction": r.content, "request": digests[r.id]} for r in replies)
        # Each line starts with its break, so that it never continues one that was cut short.
        lines = "".join("\n" + json.dumps(record) for record in records)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            file.write(lines.encode())


def _content_hash(picture: Asset) -> str:
    return file_hash(picture.path())  # its key may hold the file's place or time
