"""Spending a number of requests where they decide most.

The choice rests on the seed and the items, never on a reply: to ask again only what a model got right
would make any noisy model seem to lose under a control.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from spatial_evals.analysis.audit.roles import MIRRORED, POSE, RELATIVE, TURNED
from spatial_evals.errors import OptionError
from spatial_evals.records import Item
from spatial_evals.scene.rooms.dice import Dice

_LEAST_FOR_THE_MIRROR = 40  # requests; a third of a small budget would decide nothing


def spend(
    budget: int, items: Sequence[Item], askable: Mapping[str, Collection[str]], main: str, seed: int
) -> dict[str, set[str]]:
    """By role, the ids to ask, of those that each can be asked. Together they are at most ``budget``.

    A mirror item takes two requests and always turns on geometry, so those come first, up to a third of
    the budget. The rest buys the same items for every other run, and half of them for the turned one.
    """
    if sum(map(len, askable.values())) <= budget:
        return {role: set(ids) for role, ids in askable.items()}
    chosen: dict[str, set[str]] = {role: set() for role in askable if role not in (POSE, RELATIVE)}

    def cost(unit: Sequence[str], roles: Iterable[str]) -> list[tuple[str, str]]:
        wanted = [(role, key) for role in roles if role in chosen for key in unit if key in askable[role]]
        return [(role, key) for role, key in wanted if key not in chosen[role]]

    def buy(orders: Iterable[tuple[Sequence[str], Iterable[str]]], most: int) -> None:
        left = min(most, budget - sum(map(len, chosen.values())))
        for order in orders:
            if (left := left - len(requests := cost(*order))) < 0:
                return
            for role, key in requests:
                chosen[role].add(key)

    everywhere = [role for role in chosen if role not in (MIRRORED, TURNED)]
    units = _spread(items, seed, whole_groups=True)
    shared = [(unit, [*everywhere, *[TURNED] * (at % 2 == 0)]) for at, unit in enumerate(units)]
    sided = [item for item in items if item.id in askable.get(MIRRORED, ())]
    mirror = [(unit, (main, MIRRORED)) for unit in _spread(sided, seed, whole_groups=False)]
    if (least := len(cost(*shared[0]))) > budget:
        raise OptionError(
            f"A budget of {budget} cannot pay for one question in every run, which takes {least}. "
            "A verdict takes some hundreds."
        )
    buy(shared[:1], budget)
    buy(mirror, max(budget // 3, min(_LEAST_FOR_THE_MIRROR, budget // 2)))
    buy(shared, budget)
    buy(mirror, budget)
    buy([(unit, [TURNED]) for unit in units if not cost(unit, everywhere)], budget)
    return {role: ids for role, ids in chosen.items() if ids}


def _spread(items: Sequence[Item], seed: int, whole_groups: bool) -> list[list[str]]:
    """Groups of ids, in an order that takes one from every scene and then more in step with its size."""
    groups: dict[tuple[bool, str], list[Item]] = defaultdict(list)
    for item in items:
        groups[(True, item.group) if whole_groups and item.group else (False, item.id)].append(item)
    scenes = defaultdict(list)
    for group in groups.values():
        scenes[group[0].scene_id].append(sorted(item.id for item in group))
    places = []
    for scene_id, units in scenes.items():
        dice = Dice("budget", seed, scene_id)
        start = dice.between(0, 999_999) / 1e6
        for rank, unit in enumerate(dice.shuffled(sorted(units))):
            places.append((1 + (rank + start) / len(units) if rank else start, unit))
    return [unit for _, unit in sorted(places)]
