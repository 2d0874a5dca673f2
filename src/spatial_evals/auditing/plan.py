"""Which runs an audit needs, and which items each asks."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spatial_evals.analysis.audit import roles
from spatial_evals.analysis.audit.mirror import NO_ITEMS
from spatial_evals.analysis.audit.roles import ALTERED, BLIND, MIRRORED, SCRAMBLED, TURNED, TWINS, VIEWERS
from spatial_evals.auditing.twins import twins_of
from spatial_evals.errors import ControlError, InputError, MissingDataError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import choose
from spatial_evals.records import Item
from spatial_evals.report import Report
from spatial_evals.runs.cost import most_requests
from spatial_evals.runs.suites import grouped
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scene.rooms.dice import Dice

# Spending a number of requests where they decide most.
#
# The choice rests on the seed and the items, never on a reply: to ask again only what a model got right
# would make any noisy model seem to lose under a control.

_FOR_TWINS = 0.58  # of a budget
_USUAL_PAIRS = 500
_TURNED_PAIRS = 1 / 3


def spend(
    budget: int,
    items: Sequence[Item],
    askable: Mapping[str, Collection[str]],
    main: str,
    seed: int,
    spare: int = 0,
    prices: Mapping[str, int] | None = None,
) -> dict[str, set[str]]:
    """By role, the ids to ask, of those that each can be asked. Together they are at most ``budget``.

    Up to a fifth goes to mirror items. The rest buys the same items for every other run, and half of them for
    the scrambled and the turned one. Up to ``spare`` more are taken if one question in every run needs them.
    ``prices`` are the requests that an item takes in each role, if not one.
    """
    price = dict.fromkeys(askable, 1) | dict(prices or {})

    def total(asked: Mapping[str, Collection[str]]) -> int:
        return sum(price[role] * len(ids) for role, ids in asked.items())

    if total(askable) <= budget:
        return {role: set(ids) for role, ids in askable.items()}
    chosen: dict[str, set[str]] = {role: set() for role in askable if role not in VIEWERS}

    def cost(unit: Sequence[str], roles: Iterable[str]) -> dict[str, set[str]]:
        wanted = {role: {key for key in unit if key in askable[role]} for role in roles if role in chosen}
        return {role: ids - chosen[role] for role, ids in wanted.items()}

    def buy(orders: Iterable[tuple[Sequence[str], Iterable[str]]], most: int) -> None:
        left = min(most, budget - total(chosen))
        for order in orders:
            if (left := left - total(wanted := cost(*order))) < 0:
                return
            for role, ids in wanted.items():
                chosen[role] |= ids

    everywhere = [role for role in chosen if role not in ALTERED]
    units = _spread(items, seed, whole_groups=True)
    shared = [(unit, [*everywhere, *[SCRAMBLED, TURNED] * (at % 2 == 0)]) for at, unit in enumerate(units)]
    sided = [item for item in items if item.id in askable.get(MIRRORED, ())]
    mirror = [(unit, (main, MIRRORED)) for unit in _spread(sided, seed, whole_groups=False)]
    if (least := total(cost(*shared[0]))) > budget + spare:
        raise OptionError(
            f"A budget of {budget + spare} cannot pay for one question in every run, which takes {least}. "
            "A verdict takes some hundreds."
        )
    budget = max(budget, least)
    buy(shared[:1], budget)
    buy(mirror, budget // 5)
    buy(shared, budget)
    buy(mirror, budget)
    buy([(unit, [SCRAMBLED, TURNED]) for unit in units if not total(cost(unit, everywhere))], budget)
    return {role: ids for role, ids in chosen.items() if ids}


def _spread(items: Sequence[Item], seed: int, whole_groups: bool) -> list[list[str]]:
    """Groups of ids, ordered so that the first cover every scene and the rest follow the scenes' sizes."""
    groups = grouped(items, lambda item: (True, item.group) if whole_groups and item.group else item.id)
    places = []
    for of_scene in grouped(groups, lambda group: group[0].scene_id):
        scene_id, units = of_scene[0][0].scene_id, [sorted(item.id for item in group) for group in of_scene]
        dice = Dice("budget", seed, scene_id)
        start = dice.between(0, 999_999) / 1e6
        for rank, unit in enumerate(dice.shuffled(sorted(units))):
            places.append((1 + (rank + start) / len(units) if rank else start, unit))
    return [unit for _, unit in sorted(places)]


# The runs.

# Under a control these would pick other items, so the main run's are named instead.
_PICKING = ("subset", "shard", "sample")


@dataclass(frozen=True)
class Planned:
    evaluation: Evaluation
    items: Sequence[Item]

    @property
    def requests(self) -> int:
        return len(self.items) * most_requests(self.evaluation)

    def alone(self) -> Evaluation:
        """An evaluation of just these items, for a host."""
        whole = self.evaluation
        if len(self.items) == len(whole.items):
            return whole
        options = {name: value for name, value in whole.options.items() if name not in _PICKING}
        return Evaluation(whole.entry.name, **options, subset=[item.id for item in self.items])


@dataclass(frozen=True)
class AuditPlan:
    main: str
    runs: Mapping[str, Planned]  # by role
    skipped: Mapping[str, str]  # by role, the reason

    @property
    def requests(self) -> dict[str, int]:
        return {role: run.requests for role, run in self.runs.items()}


def options_for(benchmark: str, options: Mapping[str, Any], context: str) -> dict[str, Any]:
    """The options with this context, less those that only other contexts have."""
    entry = load_catalogue().entry(benchmark)
    fields = {
        name: kind.for_benchmark(entry).options_model.model_fields.keys()
        for name, kind in extensions.working("contexts", entry.context_names).items()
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
    for_twins: Mapping[str, Any] | None = None,
) -> AuditPlan:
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
    if context == roles.GRAPH and (viewer := _other_viewer(true, items)):
        alike[viewer] = evaluation(context, viewer=viewer)

    def require_same_context() -> None:
        if main in finished and roles.input_of(finished[main]) != context:
            raise ControlError(f"The finished run did not show its scenes as {context}.")

    runs = {role: _among(run, items) for role, run in alike.items()}
    for role in (roles.SWAPPED, *ALTERED):
        wanted = [item for item in items if role != MIRRORED or mirror_item(item)]
        try:
            if role in ALTERED:
                require_same_context()
            changed = evaluation(context, control=role)
            if not wanted or not (run := _among(changed, wanted)).items:
                raise ControlError(NO_ITEMS if role == MIRRORED else f"No item can be asked {role}.")
            runs[role] = run
        except ControlError as error:
            skipped[role] = str(error)

    for_twins, pairs = dict(for_twins or {}), 0
    wanted_pairs = _whole_number(for_twins.pop("pairs", None))
    try:
        if benchmark != TWINS and TWINS not in finished:
            if wanted_pairs == 0:
                raise ControlError("No twins were asked for.")
            require_same_context()
            trial = twins_of(true, for_twins, pairs=8)  # how many are wanted depends on the other runs
            trial.check_prompts(trial.items)
            is_pilot = budget is None and (limit or len(true.selection) < len(true.items_by_id))
            pairs = wanted_pairs or min(len(items) if is_pilot else _USUAL_PAIRS, _USUAL_PAIRS)
    except (ControlError, MissingDataError) as error:
        skipped[TWINS] = str(error)
    if runs.keys().isdisjoint(roles.CONTROLS) and not pairs:
        raise OptionError(f"{benchmark} cannot be audited. {' '.join(dict.fromkeys(skipped.values()))}")

    order = [role for role in (main, *roles.CONTROLS, *runs) if role in runs and role not in finished]
    runs = {role: runs[role] for role in order}
    share = _cost_of(pairs) * most_requests(true)
    if budget and not wanted_pairs:
        share = min(share, round(_FOR_TWINS * budget))
    while True:  # a control that turns out to be refused leaves its share of the budget to the others
        chosen = _within(budget, share, runs, items, main, true.settings.seed)
        if not (refused := _refusals(chosen)):
            break
        skipped |= refused
        runs = {role: run for role, run in runs.items() if role not in refused}
    unpaid = [role for role in roles.CONTROLS if role in runs and role not in chosen]
    skipped |= {role: f"The budget left nothing for a {role} run." for role in unpaid}
    if pairs and budget:
        left = (budget - sum(run.requests for run in chosen.values())) // most_requests(true)
        pairs = min(pairs, int(left / _cost_of(3) * 3))
        if wanted_pairs and pairs < wanted_pairs:
            raise OptionError(
                f"A budget of {budget:,} leaves room for {pairs:,} pairs. Ask for fewer, or raise it."
            )
        if not pairs:
            skipped[TWINS] = "The budget left nothing for twins."
    if pairs:
        chosen |= _twin_runs(true, for_twins, pairs, finished)
    return AuditPlan(main, chosen, skipped)


def _whole_number(pairs: Any) -> int | None:
    if pairs is not None and (isinstance(pairs, bool) or not re.fullmatch(r"[0-9]{1,9}", str(pairs))):
        raise OptionError(f"Invalid value {pairs!r:.200} for pairs: give a whole number, or 0 for no twins.")
    return None if pairs is None else int(pairs)


def _cost_of(pairs: int) -> int:
    """The questions for so many pairs of twins, with those that are also asked turned."""
    return 2 * (pairs + int(pairs * _TURNED_PAIRS))


def _twin_runs(
    true: Evaluation, given: Mapping[str, Any], pairs: int, finished: Collection[str]
) -> dict[str, Planned]:
    twins = twins_of(true, given, pairs=pairs)
    runs = {TWINS: Planned(twins, twins.items)}
    if roles.TWINS_TURNED not in finished and (first := twins.items[: _cost_of(pairs) - 2 * pairs]):
        runs[roles.TWINS_TURNED] = _among(twins_of(true, given, pairs=pairs, control=TURNED), first)
    return runs


def _shared_items(
    true: Evaluation, alike: Mapping[str, Evaluation], finished: Mapping[str, Report]
) -> list[Item]:
    """Blind can ask items whose scenes are absent. They would cost requests and have nothing to pair with."""
    whole = [report for role, report in finished.items() if role not in (*ALTERED, *roles.ON_TWINS)]
    ids = [{item.id for item in run.items} for run in alike.values()]
    shared = set.intersection(*ids, *({item.id for item in report.items} for report in whole))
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
    return {roles.POSE: roles.RELATIVE, roles.RELATIVE: roles.POSE}.get(graph.values["viewer"])


def _within(
    budget: int | None, kept: int, runs: Mapping[str, Planned], items: Sequence[Item], main: str, seed: int
) -> dict[str, Planned]:
    """``kept`` of the budget is for twins."""
    if budget is None:
        return dict(runs)
    askable = {role: {item.id for item in run.items} for role, run in runs.items()}
    prices = {role: most_requests(run.evaluation) for role, run in runs.items()}
    return {
        role: Planned(runs[role].evaluation, [item for item in runs[role].items if item.id in ids])
        for role, ids in spend(budget - kept, items, askable, main, seed, kept, prices).items()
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
