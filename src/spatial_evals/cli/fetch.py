"""`fetch`."""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import partial
from typing import Any

import click

from spatial_evals.cli.arguments import evaluation_command, json_flag
from spatial_evals.cli.output import print_either
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import NotFetchedError
from spatial_evals.data.retrying import waiting
from spatial_evals.errors import MissingDataError, OptionError, SpatialEvalsError, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import EXTERNAL, choose, take
from spatial_evals.runs.readiness import examine
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.scene.scannet.ids import UNANNOTATED, is_scannet_id, is_unannotated

_SCENES = "scenes"


@evaluation_command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--accept-scannet-terms", is_flag=True, help="State that you accept ScanNet's Terms of Use.")
@click.option("--scene", "scene_ids", multiple=True, help="With `scenes`, only this one. Repeatable.")
@json_flag
def fetch(
    names: tuple[str, ...],
    accept_scannet_terms: bool,
    scene_ids: tuple[str, ...],
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Download benchmarks' annotations. The name `scenes` gets their scenes' objects.

    `fetch sqa3d scenes` gets SQA3D and its scenes. `fetch scenes` alone gets the scenes of all the
    annotations in the data folder. With `--objects predicted`, a detector's proposals come too.
    """
    if names[0] in _sources_with_files() and not names[1:]:
        names, options = (_SCENES,), options | {"source": names[0]}
    for name in names:
        choose("benchmark", name, [*load_catalogue().benchmarks, _SCENES], "fetch")
    evaluations = [_evaluation(name, options, _SCENES in names) for name in names if name != _SCENES]
    users = (evaluations or _users_of_scenes(options)) if _SCENES in names else []
    if scene_ids and not users:
        raise OptionError("--scene goes with the name `scenes`, as in `fetch scenes --scene scene0011_00`.")
    needs_table = bool(scene_ids) or not all(map(_scene_files, users))
    if needs_table:
        _require_consent(accept_scannet_terms)
    for evaluation in evaluations:
        if evaluation.benchmark.scene_ids is None:  # or else its questions have to wait for the scenes
            _fetch_annotations(evaluation)
    done = {evaluation.entry.name: "" for evaluation in evaluations}
    if users:
        built = [_build_tables(users, scene_ids, options)] if needs_table else []
        boxes = {one.data.require(n).parent for one in users if not scene_ids for n in _scene_files(one)}
        done[_SCENES] = "\n".join([*built, *(f"Boxes are in {folder}" for folder in sorted(boxes))])
    for evaluation in evaluations:
        _fetch_for_items(evaluation)
        name = evaluation.entry.name
        done[name] = _outcome(Evaluation(name, **evaluation.options))  # anew, as `check` would see it now
    print_either(as_json, done, "\n".join(f"{name}: {outcome}" for name, outcome in done.items()))


def _evaluation(name: str, options: dict[str, Any], for_scenes: bool) -> Evaluation:
    """Where the scenes stand in for other input, asking for them means a run without that."""
    instead = for_scenes and load_catalogue().entry(name).privileged_scenes
    return Evaluation(name, **({"context": "graph"} if instead else {}) | options)


def _sources_with_files() -> list[str]:
    return [name for name, source in extensions.working("scene_sources").items() if source.files]


def _scene_files(evaluation: Evaluation) -> list[str]:
    return [name for source in evaluation.scenes.sources.values() for name in source.files]


def _fetch_annotations(evaluation: Evaluation) -> None:
    evaluation.benchmark.files()
    with evaluation.data.advising():
        _ = evaluation.selection
    with suppress(NotFetchedError), waiting(False):  # for other contexts: a run that needs them asks again
        for name in _scene_files(evaluation) if evaluation.settings.context != "blind" else ():
            evaluation.data.require(name)


def _fetch_for_items(evaluation: Evaluation) -> None:
    """What a run would download on its way. What only the user can supply is left for the outcome to name."""
    try:
        evaluation.benchmark.prepare(evaluation.items)
    except NotFetchedError:
        raise
    except MissingDataError:
        return
    if evaluation.context and not evaluation.context.uses_scenes:
        try:
            evaluation.check()
        except NotFetchedError:
            raise
        except SpatialEvalsError:
            return


def _outcome(evaluation: Evaluation) -> str:
    evaluation.benchmark.data_hash()  # warns of a file that is not the official one
    problems = examine(evaluation).problems
    state = "downloaded" if problems else "ready"
    count = len(evaluation.selection if problems else evaluation.items)
    lines = [f"{count:,} items of {evaluation.label} are {state}. Data folder: {evaluation.data.root}"]
    if sources := _hub_sources(evaluation):
        lines.append(f"From the hub: {', '.join(sources)}")
    if problems:
        lines += ["A run would still lack this:", *(f"- {problem}" for problem in problems)]
    return "\n".join(lines)


def _hub_sources(evaluation: Evaluation) -> list[str]:
    """The recorded revisions of the data sets that this split draws on."""
    entry, data = evaluation.entry, evaluation.data
    files = [data.files[name] for name in entry.splits[evaluation.settings.split].files if name in data.files]
    named = [origin.hub for file in files for origin in file.origins] + list(entry.settings.values())
    return sorted({source for source in data.revisions.read().values() if source.partition("@")[0] in named})


def _require_consent(stated: bool) -> None:
    from spatial_evals.scene.scannet.table_builder import TERMS_NOTICE

    if stated:
        return
    if sys.stdin.isatty() and click.confirm(f"{TERMS_NOTICE}\nDo you accept them?", err=True):
        return
    raise OptionError(f"{TERMS_NOTICE}\nIf you accept them, add --accept-scannet-terms.")


def _build_tables(evaluations: list[Evaluation], scene_ids: tuple[str, ...], options: dict[str, Any]) -> str:
    from spatial_evals.scene.scannet.table_builder import build_proposals, build_table

    wanted, data_dir = set(scene_ids), options.get("data_dir")
    predicted = take(ObjectOptions, options).objects == "predicted"
    if not wanted:
        needed = {
            scene_id
            for evaluation in evaluations
            if "table" in evaluation.entry.scene_sources
            for scene_id in evaluation.benchmark.scene_ids or [item.scene_id for item in evaluation.selection]
            if is_scannet_id(scene_id)  # ViGiL3D also has ScanNet++ scenes
        }
        if not needed:
            raise OptionError("None of these benchmarks uses ScanNet scenes. Leave out `scenes`.")
        wanted = {scene_id for scene_id in needed if not is_unannotated(scene_id)} or needed
        if left_out := sorted(needed - wanted):
            warn_once(f"Left out: {examples(left_out)}. {UNANNOTATED}")
    data = DataFolder(data_dir)
    outcome = f"{len(wanted):,} scenes are in {build_table(data, sorted(wanted))}"
    if predicted and not options.get("object_table"):
        path, count = build_proposals(data, wanted)
        outcome += f"\nPredicted objects of {count:,} scenes are in {path}"
    return outcome


def _users_of_scenes(options: dict[str, Any]) -> list[Evaluation]:
    """Of the source's splits, or of all, those that are in the data folder, or else the main ones."""
    for option in options:
        choose("option", option, ["data_dir", "objects", "source"], "fetch scenes")
    catalogue, opened = load_catalogue(), partial(Evaluation, data_dir=options.get("data_dir"))
    sources = {"scannet": "table"} | {name: name for name in _sources_with_files()}
    if source := options.get("source"):
        choose("source", source, sources, "fetch scenes")
    wanted = {sources[source]} if source else set(sources.values())
    entries = [entry for entry in catalogue.benchmarks.values() if wanted.intersection(entry.scene_sources)]
    splits = (
        opened(entry.name, split=split, context=EXTERNAL)
        for entry in entries
        for split, details in entry.splits.items()
        if details.files
    )
    main = [entry for entry in entries if entry.default_scenes] or entries
    return [split for split in splits if not split.missing_files] or [opened(one.name) for one in main]
