"""Result files on rooms with chosen right answers."""

from functools import cache

from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply
from spatial_evals.results import save_result


@cache
def rooms_items():
    return Evaluation("rooms").items


def write_result(path, is_right, count=200, wrong="nothing", **options):
    """``is_right`` is given each item's position."""
    evaluation = Evaluation("rooms", **options)
    items = evaluation.items[:count]
    replies = [Reply(item.id, item.references[0] if is_right(at) else wrong) for at, item in enumerate(items)]
    save_result(evaluation.report(replies, partial=True), path)
    return path
