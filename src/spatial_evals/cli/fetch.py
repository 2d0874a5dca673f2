"""`fetch`."""

from __future__ import annotations

import sys
from typing import Any

import click

from spatial_evals.cli.arguments import evaluation_command, json_flag
from spatial_evals.cli.output import print_either
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import NotFetchedError
from spatial_evals.errors import MissingDataError, OptionError, SpatialEvalsError, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import EXTERNAL, choose, take
from spatial_evals.runs.readiness import examine
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.scene.scannet.ids import UNANNOTATED, is_scannet_id, is_unannotated

_SCENES = "scenes"


@evaluation_command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--accept-scannet-terms", is_flag=True, help="State that you accept ScanNet's Terms of Use.")
@click.option("--scene", "scene_ids", multiple=True, help="With `scenes`: fetch just this scene. Repeats.")
@json_flag
def fetch(
    names: tuple[str, ...],
    accept_scannet_terms: bool,
    scene_ids: tuple[str, ...],
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Download benchmarks' annotations. The name `scenes` builds the tables of ScanNet's objects.

    `fetch sqa3d scenes` gets SQA3D and its scenes. `fetch scenes` alone gets the scenes of all the
    annotations in the data folder. With `--objects predicted`, a detector's proposals come too.
    """
    for name in names:
        choose("benchmark", name, [*load_catalogue().benchmarks, _SCENES], "fetch")
    evaluations = [Evaluation(name, **options) for name in names if name != _SCENES]
    if not evaluations:
        for option in options:
            choose("option", option, ["data_dir", "objects"], "fetch scenes")
    if _SCENES in names:
        _require_consent(accept_scannet_terms)
    elif scene_ids:
        raise OptionError("--scene goes with the name `scenes`, as in `fetch scenes --scene scene0011_00`.")
    for evaluation in evaluations:
        if evaluation.benchmark.scene_ids is None:  # or else its questions have to wait for the scenes
            _fetch_annotations(evaluation)
    done = {evaluation.entry.name: "" for evaluation in evaluations}
    if _SCENES in names:
        done[_SCENES] = _fetch_scenes(evaluations, scene_ids, options)
    for evaluation in evaluations:
        _fetch_for_items(evaluation)
        name = evaluation.entry.name
        done[name] = _outcome(Evaluation(name, **evaluation.options))  # anew, as `check` would see it now
    print_either(as_json, done, "\n".join(f"{name}: {outcome}" for name, outcome in done.items()))


def _fetch_annotations(evaluation: Evaluation) -> None:
    evaluation.benchmark.files()
    with evaluation.data.advising():
        _ = evaluation.selection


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


def _fetch_scenes(evaluations: list[Evaluation], scene_ids: tuple[str, ...], options: dict[str, Any]) -> str:
    from spatial_evals.scene.scannet.table_builder import build_proposals, build_table

    wanted, data_dir = set(scene_ids), options.get("data_dir")
    predicted = take(ObjectOptions, options).objects == "predicted"
    if not wanted:
        needed = {
            scene_id
            for evaluation in evaluations or _present(data_dir) or _main_benchmarks(data_dir)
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


def _main_benchmarks(data_dir: str | None) -> list[Evaluation]:
    entries = load_catalogue().benchmarks.values()
    return [Evaluation(entry.name, data_dir=data_dir) for entry in entries if entry.default_scenes]


def _present(data_dir: str | None) -> list[Evaluation]:
    """Every split of ScanNet questions that is in the data folder."""
    candidates = (
        Evaluation(entry.name, split=split, context=EXTERNAL, data_dir=data_dir)
        for entry in load_catalogue().benchmarks.values()
        if "table" in entry.scene_sources
        for split, details in entry.splits.items()
        if details.files
    )
    return [evaluation for evaluation in candidates if not evaluation.missing_files]
