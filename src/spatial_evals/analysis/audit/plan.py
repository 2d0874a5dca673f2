"""Which runs an audit needs, and which items each asks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spatial_evals.analysis.audit import roles
from spatial_evals.analysis.audit.budget import spend
from spatial_evals.analysis.audit.ladder.mirror import NO_ITEMS
from spatial_evals.analysis.audit.roles import ALTERED, BLIND, GRAPH, MIRRORED, POSE, RELATIVE, SWAPPED
from spatial_evals.errors import ControlError, InputError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import choose
from spatial_evals.records import Item
from spatial_evals.report import Report
from spatial_evals.scene.handedness import mirror_item

# Under a control these would pick other items, so the main run's are named instead.
_PICKING = ("subset", "shard", "sample")


@dataclass(frozen=True)
class Planned:
    evaluation: Evaluation
    items: Sequence[Item]

    def alone(self) -> Evaluation:
        """An evaluation of just these items, for a host."""
        whole = self.evaluation
        if len(self.items) == len(whole.items):
            return whole
        options = {name: value for name, value in whole.options.items() if name not in _PICKING}
        return Evaluation(whole.entry.name, **options, subset=[item.id for item in self.items])


@dataclass(frozen=True)
class Plan:
    main: str
    runs: Mapping[str, Planned]  # by role
    skipped: Mapping[str, str]  # by role, the reason

    @property
    def requests(self) -> dict[str, int]:
        return {role: len(run.items) for role, run in self.runs.items()}


def options_for(benchmark: str, options: Mapping[str, Any], context: str) -> dict[str, Any]:
    """The options with this context, less those that only other contexts have."""
    entry = load_catalogue().entry(benchmark)
    fields = {
        name: kind.for_benchmark(entry).options_model.model_fields.keys()
        for name, kind in extensions.working("contexts", entry.contexts).items()
    }
    foreign = {name for names in fields.values() for name in names}.difference(fields.get(context, ()))
    return {name: value for name, value in options.items() if name not in foreign} | {"context": context}


def make_plan(
    benchmark: str,
    options: Mapping[str, Any],
    finished: Mapping[str, Report],
    rendered: Sequence[str] = (),
    limit: int | None = None,
    budget: int | None = None,
) -> Plan:
    """The runs to make besides the ``finished`` ones, which go by role. No model is asked yet."""
    entry = load_catalogue().entry(benchmark)
    if not entry.contexts:
        raise OptionError(f"{benchmark} asks no model. Give finished results to audit.")
    for name in rendered:
        choose("rendered context", name, [c for c in roles.RENDERED if c in entry.contexts], benchmark)
    context = options.get("context", entry.contexts[0])
    main = roles.role_of_input(context)

    def evaluation(context: str, picking: bool = False, **changes: Any) -> Evaluation:
        own = options_for(benchmark, options, context)
        return Evaluation(
            benchmark, **{n: v for n, v in own.items() if picking or n not in _PICKING} | changes
        )

    true = evaluation(context, picking=True)
    if not true.has_answers:
        raise OptionError(f"{true.label} has no answers, so it cannot be audited. Choose another split.")
    true.asking_context  # noqa: B018 (raises for predictions from elsewhere)
    alike = {main: true} | {name: evaluation(name) for name in rendered if name != main}
    skipped = {}
    if BLIND in entry.contexts:
        alike[BLIND] = evaluation(BLIND)
    else:
        skipped[BLIND] = f"{benchmark} cannot be asked without its scene."
    items = _shared_items(true, alike, finished if budget else {})[:limit]
    if context == GRAPH and (viewer := _other_viewer(true, items)):
        alike[viewer] = evaluation(context, viewer=viewer)

    runs = {role: _among(run, items) for role, run in alike.items()}
    for role in (SWAPPED, *ALTERED):
        wanted = [item for item in items if role != MIRRORED or mirror_item(item)]
        try:
            if role in ALTERED and main in finished and roles.input_of(finished[main]) != context:
                raise ControlError(f"The finished run did not show its scenes as {context}.")
            as_context = role == SWAPPED and context == GRAPH and SWAPPED in entry.contexts
            changed = evaluation(SWAPPED) if as_context else evaluation(context, control=role)
            if not wanted or not (run := _among(changed, wanted)).items:
                raise ControlError(NO_ITEMS if role == MIRRORED else f"No item can be asked {role}.")
            runs[role] = run
        except ControlError as error:
            skipped[role] = str(error)
    if runs.keys().isdisjoint(roles.CONTROLS):
        raise OptionError(f"{benchmark} cannot be audited. {' '.join(dict.fromkeys(skipped.values()))}")

    order = [role for role in (main, *roles.CONTROLS, *runs) if role in runs and role not in finished]
    runs = {role: runs[role] for role in order}
    while True:  # a control that turns out to be refused leaves its share of the budget to the others
        chosen = _within(budget, runs, items, main, true.settings.seed)
        if not (refused := _refusals(chosen)):
            break
        skipped |= refused
        runs = {role: run for role, run in runs.items() if role not in refused}
    skipped |= {
        role: f"The budget left nothing for a {role} run."
        for role in runs.keys() - chosen.keys()
        if role in roles.CONTROLS
    }
    return Plan(main, chosen, skipped)


def _shared_items(
    true: Evaluation, alike: Mapping[str, Evaluation], finished: Mapping[str, Report]
) -> list[Item]:
    """Blind can ask items whose scenes are absent. They would cost requests and have nothing to pair with."""
    ids = [{item.id for item in run.items} for run in alike.values()]
    ids += [{item.id for item in report.items} for role, report in finished.items() if role not in ALTERED]
    shared = set.intersection(*ids)
    if not (items := [item for item in true.items if item.id in shared]):
        raise InputError("The runs would share no items. Check the seeds, subsets and shards.")
    return items


def _among(evaluation: Evaluation, items: Sequence[Item]) -> Planned:
    ids = {item.id for item in items}
    return Planned(evaluation, [item for item in evaluation.items if item.id in ids])


def _other_viewer(graph: Evaluation, items: Sequence[Item]) -> str | None:
    graph.scenes.require(item.scene_id for item in items)
    if not any(graph.scenes.pose(item.question) for item in items):
        return None
    return {POSE: RELATIVE, RELATIVE: POSE}.get(graph.values["viewer"])


def _within(
    budget: int | None, runs: Mapping[str, Planned], items: Sequence[Item], main: str, seed: int
) -> dict[str, Planned]:
    if budget is None:
        return dict(runs)
    askable = {role: {item.id for item in run.items} for role, run in runs.items()}
    return {
        role: Planned(runs[role].evaluation, [item for item in runs[role].items if item.id in ids])
        for role, ids in spend(budget, items, askable, main, seed).items()
    }


def _refusals(runs: Mapping[str, Planned]) -> dict[str, str]:
    """The controls that these scenes rule out. Any other lack raises now, before a model is asked."""
    refused = {}
    for role, run in runs.items():
        try:
            run.evaluation.check_prompts(run.items)
        except ControlError as error:
            refused[role] = str(error)
    return refused
