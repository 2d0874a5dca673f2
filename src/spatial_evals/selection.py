"""Choosing part of a split: a subset of ids, a shard of whole scenes, or a sample."""

from __future__ import annotations

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from spatial_evals.errors import OptionError, examples
from spatial_evals.extend import fields
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.format import PLAIN, formats_of
from spatial_evals.files.opening import Content, read_ids, read_records
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import NoTableError
from spatial_evals.joining.ids import join
from spatial_evals.joining.records import Record
from spatial_evals.records import Item
from spatial_evals.signature import short_hash

_Cell = tuple[str, str]  # a row and a column, whose names never coincide
_SPARE_ROW, _SPARE_COLUMN = "row", "column"


def sample_of(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """``size`` items in their own order, or fewer where groups do not add up to that.

    Every item has the same chance, so a scene with twice the questions has twice the weight. Each scene and
    each question type gets its share to within one, by unbiased controlled rounding (Cox, JASA 82, 1987).
    """
    if size >= len(items):
        return list(items)
    groups: dict[tuple[bool, str], list[Item]] = defaultdict(list)
    for item in sorted(items, key=lambda item: item.id):
        groups[(False, item.id) if item.group is None else (True, item.group)].append(item)
    cells: dict[_Cell, list[list[Item]]] = defaultdict(list)
    for group in sorted(groups.values(), key=lambda group: short_hash([str(seed), group[0].id], 16)):
        first = group[0]
        kind = first.tags.get("type") or sorted(first.tags.items())
        cells[f"scene {first.scene_id}", f"type {kind} of {len(group)}"].append(group)

    count = size * len(groups) // len(items)
    while count > 0:
        shares = {cell: count * len(cells[cell]) for cell in sorted(cells)}
        taken = _rounded(shares, len(groups), random.Random(seed))
        chosen = {item.id for cell in cells for group in cells[cell][: taken[cell]] for item in group}
        if len(chosen) <= size:
            return [item for item in items if item.id in chosen]
        count = count * size // len(chosen)  # groups of several sizes, and the large ones came up
    raise OptionError(
        f"sample={size} is too small: items are scored in groups of up to {max(map(len, groups.values()))}, "
        "which stay whole. Ask for more."
    )


def _rounded(shares: Mapping[_Cell, int], unit: int, dice: random.Random) -> dict[_Cell, int]:
    """Each share over ``unit``, rounded up or down without bias, as are the sums of rows and of columns."""
    table: dict[_Cell, int] = defaultdict(int, shares)
    for spare in (_SPARE_COLUMN, _SPARE_ROW):  # they make every sum whole
        sums: dict[str, int] = defaultdict(int)
        for (row, column), share in table.items():
            sums[row if spare == _SPARE_COLUMN else column] += share
        for line, total in sums.items():
            table[(line, spare) if spare == _SPARE_COLUMN else (spare, line)] = -total % unit
    # A line with one fraction has a second, so a walk along fractions always closes a cycle.
    fractions: dict[str, dict[str, _Cell]] = defaultdict(dict)
    for (row, column), share in table.items():
        if share % unit:
            fractions[row][column] = fractions[column][row] = (row, column)
    for start in list(fractions):
        while fractions[start]:
            cycle = _cycle(fractions, start)
            signs = [1, -1] * (len(cycle) // 2)
            up = min(-sign * table[cell] % unit for cell, sign in zip(cycle, signs, strict=True))
            down = min(sign * table[cell] % unit for cell, sign in zip(cycle, signs, strict=True))
            step = up if dice.random() * (up + down) < down else -down
            for (row, column), sign in zip(cycle, signs, strict=True):
                table[row, column] += sign * step
                if not table[row, column] % unit:
                    del fractions[row][column], fractions[column][row]
    return {cell: table[cell] // unit for cell in shares}


def _cycle(fractions: Mapping[str, dict[str, _Cell]], start: str) -> list[_Cell]:
    path, place = [start], {start: 0}
    while True:
        line = next(line for line in reversed(fractions[path[-1]]) if [line] != path[-2:-1])
        path.append(line)
        if line in place:
            return [fractions[one][other] for one, other in pairwise(path[place[line] :])]
        place[line] = len(path) - 1


def subset_of(benchmark: Benchmark, items: Sequence[Item], owner: str) -> list[Item]:
    """The items that the option ``subset`` names: their ids, or the path of a file that lists them."""
    subset = benchmark.settings.subset
    from_file = len(subset) == 1 and Path(subset[0]).is_absolute()
    wanted = dict.fromkeys(_listed(Path(subset[0]), benchmark, items, owner) if from_file else subset)
    known = {item.id for item in items}
    if unknown := [item_id for item_id in wanted if item_id not in known]:
        cause = f"{subset[0]} names" if from_file else "The subset is not a file, and names"
        raise OptionError(
            f"{cause} ids that {owner} does not have: {examples(unknown)}. Its ids look like {items[0].id}."
        )
    return [item for item in items if item.id in wanted]


def _listed(path: Path, benchmark: Benchmark, items: Sequence[Item], owner: str) -> list[str]:
    """A paper's list of queries is joined to the split as predictions are. Any other file lists ids."""
    plain, content = formats_of(benchmark, {})[PLAIN], Content.of(path)
    if plain.question:  # a list has no answers, so its text is the query
        plain.question, plain.answer = (*plain.question, "text"), ()
    names, rows = (*plain.question, *plain.id_parts, *plain.scene), list[Row]()
    if not content.is_json or "{" in content.text:
        with suppress(NoTableError):
            rows = fields.respelt(read_records(content, names), plain.names)
    records = [
        Record(row, plain) for row in rows if not str(next(iter(row.fields.values()), "")).startswith("#")
    ]
    has_parts = plain.id_parts and any(row.has(plain.id_parts[-1]) for row in rows)
    is_list_of_ids = any(fields.holds(row.fields, ("ids", "question_ids")) for row in rows[:1])
    if is_list_of_ids or not (has_parts or any(record.texts for record in records)):
        ids, scenes = read_ids(path), {item.id: item.scene_id for item in items}
        for record, item_id in zip(records, ids, strict=True) if len(records) == len(ids) else ():
            if record.scene_id and scenes.get(item_id, "") not in record.scene_id:
                raise record.row.error(
                    f"the id {item_id} of {owner} is in {scenes[item_id]}, not {record.scene_id[:60]}. "
                    "If the ids are row numbers, give each record its question."
                )
        return ids
    join([records], {item.id: item for item in items}, owner)
    if lost := [record for record in records if not record.id]:
        raise lost[0].row.error(
            f"{owner} has no question {lost[0].question[:80]!r} in that scene ({len(lost):,} of "
            f"{len(records):,} records). Check the benchmark and the split."
        )
    return [record.id for record in records if record.id]


def shard_of(items: Sequence[Item], shard: str) -> list[Item]:
    """One of several near-equal parts. Scenes and groups stay whole."""
    index, count = map(int, shard.split("/"))
    unit_of = _units(items)
    sizes = Counter(unit_of[item.scene_id] for item in items)
    if count > len(sizes):
        raise OptionError(
            f"Cannot cut {count} shards without splitting a scene or a group. Use at most {len(sizes)}."
        )
    loads = [(0, part) for part in range(count)]
    mine = set()
    for unit in sorted(sizes, key=lambda unit: (-sizes[unit], unit)):
        load, part = heapq.heappop(loads)
        heapq.heappush(loads, (load + sizes[unit], part))
        if part == index:
            mine.add(unit)
    return [item for item in items if unit_of[item.scene_id] in mine]


def _units(items: Sequence[Item]) -> dict[str, str]:
    """For each scene, the first of the scenes that shared groups tie to it."""
    leader = {item.scene_id: item.scene_id for item in items}

    def first(scene_id: str) -> str:
        while leader[scene_id] != scene_id:
            leader[scene_id] = leader[leader[scene_id]]
            scene_id = leader[scene_id]
        return scene_id

    scene_of_group: dict[str, str] = {}
    for item in items:
        if item.group is not None:
            tied = first(item.scene_id), first(scene_of_group.setdefault(item.group, item.scene_id))
            leader[max(tied)] = min(tied)
    return {scene_id: first(scene_id) for scene_id in leader}
