"""Which cached questions the model got right."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.results import is_result, parse_result
from spatial_evals.scorers.qa.matching import SCANREQA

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
