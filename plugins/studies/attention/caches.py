"""Folders of cached tensors, and which of their questions the model got right."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError, on_unexpected_shape
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.files.tensors import read_tensors
from spatial_evals.results import is_result, parse_result
from spatial_evals.scorers.qa.matching import SCANREQA

# The cases in a folder of cached tensors, read one file at a time.

_SUFFIXES = (".pth", ".pt", ".npz")
_WHERE_STATES_ARE = "Use the authors' caches named _full, or `spatial-evals capture --hidden-states`."


@dataclass(frozen=True)
class Case:
    """One question of a cached batch."""

    path: Path
    batch: Mapping[str, Any]
    index: int

    @property
    def id(self) -> str:
        return str(self.field("qid"))

    def field(self, name: str) -> Any:
        """This question's part of a field that holds one value for each question."""
        values = self._whole(name)
        return values if isinstance(values, str) else values[self.index]

    def integers(self, name: str) -> np.ndarray:
        return np.asarray(self.field(name)).astype(int)

    def layers(self, name: str) -> list[Any]:
        """This question's part of each layer, not yet loaded."""
        layers = self._whole(name)
        return [layers[number][self.index] for number in range(len(layers))]

    @property
    def bounds(self) -> tuple[int, int, int]:
        """Where the scene's tokens start and end, and where the response starts."""
        start, end, response = map(int, self.integers("token_idxes")[-3:])
        if not 0 <= start < end or response < 0:
            raise ValueError(f"token_idxes ends in {start}, {end}, {response}")
        return start, end, response

    def _whole(self, name: str) -> Any:
        if name not in self.batch:
            remedy = _WHERE_STATES_ARE if name == "all_hidden_states" else "Check the file."
            raise InputError(
                f"{self.path} has no {name} (it has: {', '.join(map(str, self.batch))}). {remedy}"
            )
        return self.batch[name]

    def explaining(self) -> AbstractContextManager[None]:
        """Turns tensors of an unexpected shape into a message."""
        return on_unexpected_shape(
            lambda error: f"{self.path} does not have the layout of a cache: {error}. Check the file."
        )


def read_cases(paths: Sequence[Path]) -> Iterator[Case]:
    for path in _files(paths):
        document = read_tensors(path)
        if isinstance(document, dict) and "cases" in document:
            document = document["cases"]
        for batch in document if isinstance(document, list) and document else [document]:
            if not isinstance(batch, dict) or "qid" not in batch:
                raise InputError(
                    f"{path} is not a cache: it has no qid. Give the authors' files, or those of `capture`."
                )
            with Case(path, batch, 0).explaining():
                count = 1 if isinstance(batch["qid"], str) else len(batch["qid"])
                if not count:
                    raise ValueError("its qid is empty")
            yield from (Case(path, batch, index) for index in range(count))


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = (
            sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES) if path.is_dir() else [path]
        )
        if not found:
            raise InputError(f"{path} holds no {', '.join(_SUFFIXES)} files. Give the folder of one cache.")
        files += found
    return files


# Which cached questions the model got right.

CAPTURED_RESULT = "result.json"
_VERDICTS = ("em_refined", "base_accuracy", "accuracy", "em")  # the first that an item has


def find_outcomes(caches: Sequence[Path]) -> Path:
    """Where `capture` keeps them, or the authors do."""
    folder = (caches[0] if caches[0].is_dir() else caches[0].parent).absolute()
    authors = folder.parent.parent / "Attention_eval_result" / f"{folder.name.partition('_shuffled')[0]}.json"
    for path in (folder / CAPTURED_RESULT, authors):
        if path.is_file():
            return path
    raise InputError(
        f"There are no answers beside {folder}, nor at {authors}. Name their file with --results."
    )


def read_outcomes(path: Path) -> dict[str, bool]:
    """From a result file, or by refined EM from records with source, response_gt and response_pred."""
    try:
        document = read_json(path)
    except InputError:  # JSON Lines, or a fault that reading it as rows will name
        document = None
    if not is_result(document):
        return _by_refined_match(read_rows(path, under="results"))
    outcomes = {}
    for item in parse_result(document, path).items:
        scores = [item.statistics[name] for name in _VERDICTS if item.statistics.get(name) is not None]
        if not scores:
            raise InputError(f"{path} does not say whether {item.id} is right. Use a question benchmark.")
        outcomes[item.id] = scores[0] >= 1
    return outcomes


def _by_refined_match(rows: Sequence[Row]) -> dict[str, bool]:
    outcomes: dict[str, bool] = {}
    for row in rows:
        item_id = row.id("source" if row.has("source") else "question_id")
        is_right = bool(SCANREQA.compare(row.text("response_pred"), row.texts("response_gt"))[1])
        if outcomes.setdefault(item_id, is_right) != is_right:
            raise row.error(f"{item_id} is both right and wrong. Keep one record for each question.")
    return outcomes
