"""The replies of a Python model, each on disk as soon as it is there, so that a run can resume."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import require_writable
from spatial_evals.options import Shapes
from spatial_evals.records import Reply
from spatial_evals.signature import short_hash


class Journal:
    """JSON Lines of ``id`` and ``prediction``, one file for each model and set of prompts."""

    def __init__(self, folder: Path | str, evaluation: Evaluation, model: str):
        fields = evaluation.signature_fields(evaluation.benchmark.items)
        asking = {
            name: value for name, value in fields.items() if evaluation.shapes(name) is not Shapes.SCORE
        }
        for scorer in evaluation.scorers:
            asking = {name: value for name, value in asking.items() if name not in scorer.signature()}
        identity = short_hash([json.dumps([asking, evaluation.settings.seed, model])], 12)
        name = re.sub(
            r"[^\w.-]+", "_", f"{evaluation.entry.name}-{evaluation.settings.context}-{model[-60:]}"
        )
        self.path = Path(folder).expanduser() / f"{name}-{identity}.jsonl"
        require_writable(self.path)

    def read(self) -> dict[str, Reply]:
        """Each id's last reply, which is None where the call failed."""
        replies = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                record = json.loads(line)
                replies[record["id"]] = Reply(record["id"], record["prediction"])
            except (ValueError, LookupError, TypeError):
                continue  # a line that a crash cut short is asked again
        return replies

    def add(self, replies: Sequence[Reply]) -> None:
        # Each line starts with its break, so that it never continues one that was cut short.
        lines = "".join("\n" + json.dumps({"id": reply.id, "prediction": reply.content}) for reply in replies)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            file.write(lines.encode())
