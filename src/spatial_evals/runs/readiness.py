"""What a run would lack, found out without downloading anything."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spatial_evals.data.offline import NotFetchedError, without_downloads
from spatial_evals.errors import MissingDataError, MissingFilesError, SpatialEvalsError, logger, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.progress import tracked
from spatial_evals.records import Item, Question

_FETCH, _SUPPLY = "fetch it", "supply it"
_SHOWN = 3


@dataclass
class Inventory:
    """Every scene and file that is absent or damaged. Error messages name only the first few."""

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


@dataclass
class Readiness:
    """What would stop a run, and what else its user should know."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    missing: Inventory = field(default_factory=Inventory)
    left_out_scenes: list[str] = field(default_factory=list)  # the run would go on without their items

    def attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
        except SpatialEvalsError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))


def examine(evaluation: Evaluation) -> Readiness:
    """Every problem that would stop the run, and what else its user should know."""
    found = Readiness()
    with without_downloads():
        for name in evaluation.missing_files:
            found.problems.append(_missing_file(evaluation, name))
            found.missing.files.append(evaluation.data.root / name)
        if not found.problems:
            found.attempt(lambda: found.notes.extend(_counts(evaluation)))
        if found.problems:
            if evaluation.context and evaluation.context.uses_scenes:
                ways = " ".join(source.remedy() for source in evaluation.scenes.sources.values())
                found.notes.append(f"Scenes can be checked once the questions are there. {ways}")
            return found
        if context := evaluation.context:
            found.attempt(lambda: evaluation.check_prompts(evaluation.items))
            _look_at_each_scene(evaluation, found)
            if not found.problems:
                found.attempt(lambda: [evaluation.prompt(item) for item in evaluation.items])
            if not found.problems and context.uses_scenes:
                found.notes += evaluation.scenes.notes()
        if not found.problems:
            found.attempt(lambda: evaluation.benchmark.prepare(evaluation.items))
        found.attempt(lambda: _check_scorers(evaluation, found))
        if not found.problems:
            found.attempt(lambda: found.notes.append(f"Signature: {evaluation.signature}"))
    return found


def _look_at_each_scene(evaluation: Evaluation, found: Readiness) -> None:
    """Each alone, so that one's fault does not hide another's."""
    context, missing = evaluation.asking_context, found.missing
    by_scene: dict[str, list[Question]] = {}

    def file_by_scene(item: Item) -> None:
        question = evaluation.shown.show(item.question)  # a control may need another scene's files
        by_scene.setdefault(evaluation.shown.unaltered_id(question.scene_id), []).append(question)

    with _without_warnings():  # they were given for the whole run
        for item in evaluation.items:
            missing.attempt(item.scene_id, partial(file_by_scene, item))
        for scene_id, questions in tracked(sorted(by_scene.items()), "Checking scenes"):
            if found.problems:
                missing.attempt(scene_id, partial(context.check, questions))
            missing.attempt(scene_id, partial(context.examine, questions))
    if not found.problems:
        found.problems += [*missing.others, *(problems[0] for problems in missing.scenes.values())][:_SHOWN]
    asked = {item.scene_id for item in evaluation.items}
    found.left_out_scenes = sorted({item.scene_id for item in evaluation.selection} - asked)


@contextmanager
def _without_warnings() -> Iterator[None]:
    def errors_only(record: logging.LogRecord) -> bool:
        return record.levelno > logging.WARNING

    logger.addFilter(errors_only)
    try:
        yield
    finally:
        logger.removeFilter(errors_only)


def _check_scorers(evaluation: Evaluation, found: Readiness) -> None:
    for scorer in evaluation.scorers:
        found.attempt(scorer.check)
    if evaluation.reader:
        evaluation.reader.client.check()


def _missing_file(evaluation: Evaluation, name: str) -> str:
    file = evaluation.data.files.get(name)
    if file and file.origins:
        entry, settings = evaluation.entry, evaluation.settings
        context = "" if name in entry.splits[settings.split].files else f" --context {settings.context}"
        remedy = f"`spatial-evals fetch {entry.name} --split {settings.split}{context}` downloads it."
    else:
        remedy = file.instructions if file else "Put it there."
    return f"{evaluation.data.root / name} is missing. {remedy}"


def _counts(evaluation: Evaluation) -> list[str]:
    with evaluation.data.advising():
        items = evaluation.items
    notes = [f"{len(items):,} items in {len({item.scene_id for item in items}):,} scenes."]
    published = evaluation.entry.splits[evaluation.settings.split].items
    if published and published != len(evaluation.items_by_id):
        notes.append(
            f"The split here has {len(evaluation.items_by_id):,} items; the standard one has {published:,}."
        )
    return notes


def summary(benchmark: str, data_dir: str | None) -> str:
    """A few words on whether the benchmark can run with its defaults."""
    try:
        with without_downloads():
            return _status(Evaluation(benchmark, data_dir=data_dir))
    except NotFetchedError:
        return _FETCH
    except SpatialEvalsError:
        return "not ready: see check"
    except Exception as error:  # a plugin's fault must not hide the other benchmarks
        warn_once(f"The benchmark {benchmark} is broken: {type(error).__name__}: {error}")
        return "broken"


def _status(evaluation: Evaluation) -> str:
    benchmark, context, files = evaluation.benchmark, evaluation.context, evaluation.data.files
    if missing := evaluation.missing_files:
        return _FETCH if all(name in files and files[name].origins for name in missing) else _SUPPLY
    try:
        items = evaluation.items
    except MissingDataError as error:
        return _FETCH if isinstance(error, NotFetchedError) or benchmark.fetches_on_demand else _SUPPLY
    try:
        benchmark.prepare(items)  # videos and pictures, which the catalogue does not list
    except MissingDataError:
        return _FETCH
    if context and context.uses_scenes:
        scene_ids = {item.scene_id for item in items}
        if (held := sum(map(evaluation.scenes.has, scene_ids))) < len(scene_ids):
            return f"has {held} of {len(scene_ids)} scenes"
    elif context:
        evaluation.check()
    return "not ready: see check" if examine(evaluation).problems else "ready"
