"""The base of every format of prediction files, and the table of those that a benchmark has."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, inform
from spatial_evals.extend import extensions, fields
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.files.rows import Row
from spatial_evals.records import Item

PLAIN = "plain"
_PARTS = ("marks", "id", "id_parts", "scene", "question", "answer", "others")
_REMOVED_HOOKS = {  # of Benchmark in 0.2.0, each with its counterpart here
    **{"id_fields": "id", "prediction_fields": "answer", "record_id": "id_parts", "tool_layouts": "protocol"},
    **{"read_predictions": "open", "translate": "read", "restate": "read", "official_ids": "renumber"},
    **{"situations": "wordings", "adopt": "own_items", "has_lax_scorer": "own_items"},
    **{name: name for name in ("wordings", "fits", "convert", "ignores")},
}
Answers = Sequence[tuple[Row, Item, Any]]
OwnItems = Sequence[tuple[Row, Item]]


class Format:
    """A layout of prediction files: what identifies it, and where its id, question and answer lie.

    Fields are given as one name, or as several that stand for each other. Dots lead into inner objects.
    A benchmark's format named ``plain`` reads the files that no other matches, and the others inherit
    from it whatever they leave unsaid.
    """

    benchmarks: Sequence[str | type] = ()
    """The names or the classes of the benchmarks that it is for. With none, it is for all."""
    marks: Sequence[str] = ()
    """The fields that identify it: a record has them all. With none, its own ``answer`` does."""
    id: Sequence[str] = fields.IDS
    id_parts: Sequence[str] = ()
    """Fields whose values, joined by underscores, are the id."""
    scene: Sequence[str] = fields.SCENES
    question: Sequence[str] = (*fields.QUESTIONS, *fields.DESCRIPTIONS)
    answer: Sequence[str] = fields.ANSWERS
    others: Sequence[str] = ()
    """Further fields that its methods read. Like the rest, they are found however a file spells them."""
    protocol: str | None = None
    """The protocol that its own tool scores by. A warning names it until the user chooses one."""
    tool = ""  # for that warning, if the format's name is not enough
    name = PLAIN
    keeps_order = False  # its tool writes the items in the data set's order
    prefers_ranked = True  # a ranked list, to the single answer that heads it

    def __init__(self, benchmark: Benchmark, flags: Mapping[str, Any]):
        self.benchmark: Any = benchmark
        self.flags = flags
        self.is_inline = bool(flags.get("inline_references"))
        for part in _PARTS:
            setattr(self, part, _several(getattr(self, part)))
        self.names = [name for part in _PARTS for name in getattr(self, part)]

    def open(self, path: Path) -> list[Row] | None:
        """The rows of a file or folder that the usual readers cannot read. None leaves it to them."""
        return None

    def matches(self, rows: Sequence[Row]) -> bool:
        """Whether a file's rows are of this format. By default ``marks`` decides."""
        needed: list[Sequence[str]] = [(mark,) for mark in self.marks] or [self.answer]
        shapes = {tuple(row.fields): row.fields for row in rows}.values()
        return any(all(fields.holds(shape, names) for names in needed) for shape in shapes)

    def read(self, rows: list[Row]) -> list[Row]:
        """A file's rows, restated where the names of fields cannot say where an id or an answer lies."""
        return rows

    def wordings(self, item: Item) -> Sequence[tuple[str, str]]:
        """Each situation and question that a file may give for the item."""
        return [(item.question.situation, item.question.text)]

    def fits(self, row: Row, item: Item) -> bool:
        """Whether a row that has this item's scene and text may, by its other fields, be of this item."""
        return True

    def renumber(self, files: Sequence[tuple[Path, Sequence[str]]]) -> Sequence[Sequence[str]]:
        """The items' ids for those that each file gives, where that depends on the files together."""
        return [ids for _, ids in files]

    def ignores(self, item_id: str) -> bool:
        """Whether a record with this id, which is no item's, is dropped instead of refused."""
        return False

    def convert(self, answers: Answers) -> list[Any]:
        """A file's answers, each given after its row and its item, in the form that ``parse`` takes."""
        if self.benchmark.settings.box_format:
            name = self.benchmark.entry.name
            raise OptionError(f"{name} takes no boxes of six numbers. Leave out --box-format.")
        return [content for _, _, content in answers]

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        """Under ``inline_references``: the items that were made of the rows, with their tags and groups."""
        if lacking := [row for row, item in found if not item.references]:
            raise InputError(
                f"{lacking[0].path}, {lacking[0].place}: there is no response_gt ({len(lacking):,} such "
                "records). Leave out --inline-references to score against the data set."
            )
        return [item for _, item in found]


def _several(names: Any) -> tuple[Any, ...]:
    return (names,) if isinstance(names, str | type) else tuple(names)


def formats_of(
    benchmark: Benchmark, flags: Mapping[str, Any], general: Mapping[str, type[Format]] = {}
) -> dict[str, Format]:
    """By name. The modules of the benchmark's classes are asked as plugins are, so no other's is imported."""

    def usable(table: Mapping[str, Any]) -> dict[str, type[Format]]:
        owners = {benchmark.entry.name, *type(benchmark).__mro__}
        for name in (classes := {n: c for n, c in table.items() if _is_format(c)}).keys() ^ table.keys():
            inform(f"The format {name} is skipped, as it is no subclass of Format.")
        return {n: c for n, c in classes.items() if not c.benchmarks or owners & {*_several(c.benchmarks)}}

    table = dict(general)
    for base in reversed(type(benchmark).__mro__):
        table |= usable(getattr(sys.modules.get(base.__module__), "spatial_evals_formats", dict)())
    for name, added in usable(extensions.working("formats")).items():
        if table.setdefault(name, added) is not added and name != PLAIN:
            inform(f"A plugin's format {name!r} is skipped, as {benchmark.entry.name} has one of that name.")
        elif name == PLAIN:
            table[name] = _upon(table[name], added, name)
    plain = table.setdefault(PLAIN, Format)
    return {name: _upon(plain, kind, name)(benchmark, flags) for name, kind in table.items()}


def refuse_removed_hooks(benchmark: Benchmark) -> None:
    """They are not called, so a file would be read otherwise than the benchmark's author meant."""
    is_upgraded = hasattr(sys.modules.get(type(benchmark).__module__), "spatial_evals_formats")
    old = [f"{name} (now {new})" for name, new in _REMOVED_HOOKS.items() if hasattr(type(benchmark), name)]
    if old and not is_upgraded:
        raise OptionError(
            f"{benchmark.entry.loader} reads prediction files through hooks that 0.3.0 removed: "
            f"{', '.join(old)}. Move them to a subclass of Format, and return it from the function "
            'spatial_evals_formats of that module, as {"plain": MyFiles}. Until then, score with 0.2.0.'
        )


def _is_format(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Format)


def _upon(plain: type[Format], kind: type[Format], name: str) -> type[Format]:
    own: dict[str, Any] = {"name": name}
    if name != PLAIN and not kind.marks and kind.answer is Format.answer and kind.matches is Format.matches:
        own["matches"] = lambda self, rows: False  # the usual names would claim every file for it
    return type(kind.__name__, (plain,) if issubclass(plain, kind) else (kind, plain), own)
