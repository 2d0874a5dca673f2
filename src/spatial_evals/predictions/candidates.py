"""An id in a stored reply means an object that the model was shown, so scoring needs the same ones."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.evaluation import Evaluation
from spatial_evals.log import Log
from spatial_evals.scene.formats.scene_json import content_hash, read_scene, read_table
from spatial_evals.scene.proposals.options import ObjectOptions

_FIELD, _TRUE = "candidates", "ground-truth"


def as_it_was_asked(log: Log, options: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The options, less a table that the run's model may never have seen.

    Release 0.1.0 preferred a ScanNet folder to ``object_table``, and signed either as ground truth.
    """
    if not _predates_own_candidates(log):
        return options
    if "object_table" in options and _is_the_runs_table(log, Evaluation(log.benchmark, **options)):
        return options
    if "table" in log.signature_fields.get("objects", ""):
        notes.append(
            f"{log.path} was made with the table {log.options['object_table']}, which is gone, has changed "
            "or gave only some scenes. Ids are read as true ones, which is wrong if it held detections."
        )
    return {name: value for name, value in options.items() if name != "object_table"}


def _predates_own_candidates(log: Log) -> bool:
    return bool(log.options.get("object_table")) and log.signature_fields.get(_FIELD) == _TRUE


def _is_the_runs_table(log: Log, evaluation: Evaluation) -> bool:
    if not evaluation.scenes.replaced or evaluation.scenes.predicted:
        return False
    path = Path(evaluation.values["object_table"])
    table = read_table(path)
    scenes = [read_scene(key, table[key], path) for key in evaluation.scenes.readable_ids]
    # That release knew fewer names for a colour, and not the one in the ready-made proposals.
    plain = [replace(one, objects=tuple(replace(thing, rgb=None) for thing in one.objects)) for one in scenes]
    return log.signature_fields.get("objects") in {f"table-{content_hash(read)}" for read in (scenes, plain)}


def checked_candidates(log: Log, evaluation: Evaluation, changes: Collection[str]) -> dict[str, str]:
    """The signature's field, if the score depends on it. Raises unless the candidates are the run's.

    A result of plain files may be told now, by ``changes`` to its options, what its ids meant.
    """
    if not evaluation.benchmark.scores_candidates and not _had_other_candidates(log, evaluation):
        return {}
    then, now = log.signature_fields.get(_FIELD), evaluation.fixed_fields.get(_FIELD)
    retold = evaluation.context is None and not ObjectOptions.model_fields.keys().isdisjoint(changes)
    corrected = _predates_own_candidates(log) and _is_the_runs_table(log, evaluation)
    if then and now and then != now and not (retold or corrected):
        raise InputError(
            f"{log.path} was made with the candidates {then}, but those here are {now}, so its ids would "
            "name other boxes. Give the run's own objects with --object-table or --data-dir."
        )
    return {_FIELD: now} if now else {}


def _had_other_candidates(log: Log, evaluation: Evaluation) -> bool:
    """Whether the run's table is lost, where that matters to the score."""
    return log.signature_fields.get(_FIELD, _TRUE) != _TRUE and not evaluation.benchmark.needs_true_ids
