"""Which runs an audit needs, and what part each finished result plays in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spatial_evals.analysis.audit.findings import BLIND, POSE, RELATIVE, SCENE, SWAPPED
from spatial_evals.analysis.audit.prior import candidate_splits, other_split, prior_replies
from spatial_evals.data.catalogue import load_catalogue
from spatial_evals.data.folder import without_downloads
from spatial_evals.errors import InputError, OptionError, SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.options import choose
from spatial_evals.report import Report

RENDERED = ("bev", "multiview", "ego", "his")
DEFAULT_RENDERED = ("bev", "multiview")


def plan(benchmark: str, options: Mapping[str, Any], rendered: Sequence[str]) -> dict[str, Evaluation]:
    """The evaluations to run, by role. Each context gets the options that are its own."""
    entry = load_catalogue().entry(benchmark)
    if BLIND not in entry.contexts:
        raise OptionError(f"{benchmark} cannot be asked without its scene, so it cannot be audited.")
    for context in rendered:
        choose("rendered context", context, [name for name in RENDERED if name in entry.contexts], benchmark)
    main = options.get("context", entry.contexts[0])
    if main in (BLIND, SWAPPED):
        raise OptionError(
            f"The audit runs {main} as a control. Give --context the input to be tested, or leave it out."
        )
    fields = {
        name: context.options_model.model_fields.keys()
        for name, context in extensions.working("contexts", entry.contexts).items()
    }

    def evaluation(context: str, **changes: Any) -> Evaluation:
        foreign = {name for names in fields.values() for name in names}.difference(fields.get(context, ()))
        own = {name: value for name, value in options.items() if name not in foreign}
        return Evaluation(benchmark, **own | {"context": context} | changes)

    runs = {main if main in RENDERED else SCENE: evaluation(main), BLIND: evaluation(BLIND)}
    if not runs[BLIND].has_answers:
        raise OptionError(
            f"{runs[BLIND].label} has no answers, so it cannot be audited. Choose another split."
        )
    if main == "graph" and SWAPPED in entry.contexts:
        runs[SWAPPED] = evaluation(SWAPPED)
    if main == "graph" and (viewer := _other_viewer(runs[SCENE])):
        runs[viewer] = evaluation(main, viewer=viewer)
    return _on_shared_items(runs | {context: evaluation(context) for context in rendered})


def _on_shared_items(runs: Mapping[str, Evaluation]) -> dict[str, Evaluation]:
    """Blind can ask items whose scenes are absent. They would cost requests and have nothing to pair with."""
    shared = sorted(set.intersection(*({item.id for item in run.items} for run in runs.values())))
    return {
        role: run
        if len(run.items) == len(shared)
        else Evaluation(run.entry.name, **run.options | {"subset": shared, "shard": None})
        for role, run in runs.items()
    }


def _other_viewer(graph: Evaluation) -> str | None:
    graph.scenes.require(item.scene_id for item in graph.items)
    if not any(graph.scenes.pose(item.question) for item in graph.items):
        return None
    return {POSE: RELATIVE, RELATIVE: POSE}.get(graph.values["viewer"])


def assign_roles(reports: Mapping[str, Report], taken: Mapping[str, str]) -> dict[str, str]:
    """Each role's label, going by the results' contexts. ``taken`` holds the roles that flags gave."""
    roles = dict(taken)
    unassigned = [label for label in reports if label not in roles.values()]
    for label in sorted(unassigned, key=lambda label: reports[label].options.get("viewer") == RELATIVE):
        options = reports[label].options
        role = options["context"] if options["context"] in (BLIND, SWAPPED, *RENDERED) else SCENE
        if (
            role == SCENE
            and role in roles
            and _viewers(reports[roles[role]], reports[label]) == [POSE, RELATIVE]
        ):
            role = RELATIVE
        if roles.setdefault(role, label) != label:
            raise InputError(
                f"{roles[role]} and {label} would both be the {role} run. Give one, or say which is "
                "a control with --blind, --swapped or --rendered."
            )
    return roles


def _viewers(*reports: Report) -> list[str | None]:
    return [r.options.get("viewer", POSE) if r.options["context"] == "graph" else None for r in reports]


def prior_report(like: Report, data_dir: str | None) -> Report | None:
    """The text prior on the same items, under the same scoring, if there is another split to fit it on."""
    options = {name: like.options.get(name) for name in ("split", "protocol", "seed")}
    try:
        with without_downloads():
            evaluation = Evaluation(like.benchmark, context="external", data_dir=data_dir, **options)
            split = other_split(evaluation)
            if split is None:
                _say_how_to_get_a_floor(evaluation)
                return None
            asked = {item.id for item in like.items}
            replies = [reply for reply in prior_replies(evaluation, split) if reply.id in asked]
            report = evaluation.report(replies, partial=True)
    except SpatialEvalsError as error:
        warn_once(f"The audit has no text-prior floor: {error}")
        return None
    return replace(report, model=f"spatial/prior, fitted on {split}") if len(replies) == len(asked) else None


def _say_how_to_get_a_floor(evaluation: Evaluation) -> None:
    if splits := candidate_splits(evaluation):
        warn_once(
            "The audit has no text-prior floor, as the data folder has no other split to fit one on. "
            f"Run `spatial-evals fetch {evaluation.entry.name} --split {splits[0]}`."
        )
