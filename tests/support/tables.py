"""Reports with chosen right answers, and sheets as plain values."""

from dataclasses import replace
from functools import cache

from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply


@cache
def _rooms(**options):
    return Evaluation("rooms", **options)


def rooms_report(is_right, model="m", count=200, generation=None, fields=None, **options):
    """``is_right`` is given each item's position. ``fields`` replace those of the signature."""
    evaluation = _rooms(**{"context": "blind"} | options)
    items = evaluation.items[:count]
    replies = [
        Reply(item.id, item.references[0] if is_right(at) else "none") for at, item in enumerate(items)
    ]
    report = evaluation.report(replies, partial=True, recorded=fields)
    return replace(report, model=model, generation=generation or {})


def share(percent):
    """A rule that is right on this share of each hundred items, spread over the scenes."""
    return lambda at: at * 37 % 100 < percent


def first_column(sheet):
    """Each row's figure, with * for bold and _ for underlined."""
    cells = [row.cells[0] for row in sheet.blocks[0].rows]
    return [cell and cell.text + "*" * cell.bold + "_" * cell.underlined for cell in cells]


def notes_of(sheet, row):
    marks = [*row.marks, *(mark for cell in row.cells if cell for mark in cell.marks)]
    return " ".join(sheet.notes[mark] for mark in marks)
