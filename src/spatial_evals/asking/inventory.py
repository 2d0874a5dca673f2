"""Every scene and file that a run lacks. Error messages name only the first few."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spatial_evals.data.missing import MissingFilesError
from spatial_evals.errors import SpatialEvalsError, logger
from spatial_evals.evaluation import Evaluation
from spatial_evals.progress import tracked
from spatial_evals.records import Item, Question


@dataclass
class Inventory:
    """What is absent or damaged."""

    scenes: dict[str, list[str]] = field(default_factory=dict)  # each scene's problems
    files: list[Path] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # problems that belong to no one scene

    def attempt(self, scene_id: str, step: Callable[[], object]) -> None:
        """Take one step for one scene, and note its error."""
        try:
            step()
        except SpatialEvalsError as error:
            files = error.files if isinstance(error, MissingFilesError) else ()
            self.files += files
            problems = (
                self.scenes.setdefault(scene_id, []) if files or scene_id in str(error) else self.others
            )
            if str(error) not in problems:
                problems.append(str(error))


def take_inventory(evaluation: Evaluation, check_failed: bool) -> Inventory:
    """Look at each scene alone, so that one's fault does not hide another's."""
    context, found = evaluation.asking_context, Inventory()
    by_scene: dict[str, list[Question]] = {}

    def file_by_scene(item: Item) -> None:
        question = evaluation.shown.show(item.question)  # a control may need another scene's files
        by_scene.setdefault(evaluation.shown.unaltered_id(question.scene_id), []).append(question)

    with _without_warnings():  # they were given for the whole run
        for item in evaluation.items:
            found.attempt(item.scene_id, partial(file_by_scene, item))
        for scene_id, questions in tracked(sorted(by_scene.items()), "Checking scenes"):
            if check_failed:
                found.attempt(scene_id, partial(context.check, questions))
            found.attempt(scene_id, partial(context.examine, questions))
    return found


@contextmanager
def _without_warnings() -> Iterator[None]:
    def errors_only(record: logging.LogRecord) -> bool:
        return record.levelno > logging.WARNING

    logger.addFilter(errors_only)
    try:
        yield
    finally:
        logger.removeFilter(errors_only)
