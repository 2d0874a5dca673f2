"""Who may be called the leader."""

from dataclasses import replace
from functools import cache

import pytest

from spatial_evals import Comparison, Evaluation, load_result
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.page.overview import Overview
from spatial_evals.analysis.page.results import sections_of
from spatial_evals.analysis.tables.rows import entrants
from spatial_evals.records import Reply
from support.pages import rooms_report, twins_report
from support.vsi import write_vsi

pytestmark = pytest.mark.slow

twins = cache(twins_report)


@cache
def rooms(model, right, count=80, seed=0, **options):
    """Of every 8 items, ``right`` are."""
    options = {"context": "external"} | options
    report = rooms_report(
        lambda at, answer: answer if at % 8 < right else "x" * (1 + seed), count, model, **options
    )
    return replace(report, generation={"seed": seed, "temperature": 1})


def overview_of(*reports, data_dir=None):
    sections = sections_of(named([(f"{at}.json", one) for at, one in enumerate(reports)], {}), data_dir)
    return Overview(sections, entrants([result for section in sections for result in section.results]))


def leaders(found):
    return [column.contest.leader and column.contest.leader.row.subject for column in found.columns]


def test_the_overall_leader_leads_everywhere():
    found = overview_of(rooms("a", 7), rooms("b", 3), rooms("c", 1), twins("a", True), twins("b", False))
    assert found.headline == "“a” leads on both benchmarks."


@pytest.mark.parametrize(
    ("second", "leader"),
    [
        ({"a": False, "b": True}, "b"),
        ({"a": True, "b": True}, None),
        ({"b": True, "c": False}, "b"),
        ({"a": True}, None),
    ],
    ids=["loses", "ties", "lacks", "has no rival"],
)
def test_none_leads_overall_without_leading_each(second, leader):
    found = overview_of(rooms("a", 7), rooms("b", 3), *(twins(*pair) for pair in second.items()))
    assert leaders(found) == ["a", leader] and found.headline == "No model leads overall."


def test_a_model_may_lead_with_another_input_on_each_benchmark():
    runs = rooms("a", 7, context="graph"), rooms("b", 3, context="graph"), twins("a", True), twins("b", False)
    assert overview_of(*runs).headline == "“a” leads on both benchmarks."
    assert overview_of(*runs, rooms("a", 1)).headline == "No model leads overall."
    assert overview_of(runs[0], runs[2]).headline == ""


def test_results_without_a_shared_name_are_not_said_to_lose():
    found = overview_of(rooms(None, 7), twins(None, True))
    assert found.leader is None and "under one name" in found.headline


def test_a_control_never_leads_and_none_leads_below_one():
    models = rooms("a", 5), rooms("b", 2)
    assert leaders(overview_of(*models, rooms("b", 8, control="mirrored", context="graph"))) == ["a"]
    assert leaders(overview_of(rooms("a", 5), rooms("a", 1, context="blind"))) == [None]
    (above,) = overview_of(*models, rooms("b", 8, context="blind")).columns
    assert above.contest.outcome == "The control “b, blind” scores highest, so no model leads."
    (level,) = overview_of(*models, rooms("a", 5, context="blind")).columns
    assert level.contest.outcome.endswith("It is within noise of the control “a, blind”.")


def test_a_privileged_run_never_leads_over_plain_ones():
    helped = rooms("b", 8)
    helped = replace(
        helped, model="c", signature_fields={**helped.signature_fields, "candidates": "ground-truth"}
    )
    found = overview_of(rooms("a", 5), rooms("b", 2), helped)
    assert leaders(found) == ["a"] and [entry.aside for entry in found.rows.values()] == [
        "",
        "",
        "privileged",
    ]


def test_pilots_on_a_subset_do_not_lead_over_a_whole_run():
    (column,) = overview_of(rooms("a", 8, 64), rooms("b", 1, 64), rooms("c", 7)).columns
    assert column.contest.leader is None and "differ in their items" in column.contest.outcome


def test_a_lucky_seed_does_not_lead():
    found = overview_of(rooms("a", 8), rooms("a", 2, seed=1), rooms("b", 4))
    scores = [cell.score.value for cell in found.columns[0].cells.values()]
    assert leaders(found) == [None] and scores == [62.5, 50]


@pytest.mark.parametrize("rights", [(7, 3, 1), (3, 7, 7), (0, 0, 0), (1, 0, 8)])
def test_the_leader_is_the_one_that_compare_ranks_first_and_alone(rights):
    reports = {name: rooms(name, right) for name, right in zip("abc", rights, strict=True)}
    first = Comparison(reports).ranking()[0]
    assert leaders(overview_of(*reports.values())) == [None if first.tied_with else first.runs[0].label]


def test_runs_from_boxes_have_their_own_columns_and_decide_nothing(tmp_path, run):
    data = write_vsi(tmp_path / "data")
    for context in ("graph", "frames"):
        evaluation = Evaluation("vsibench", context=context, data_dir=data)
        for model, is_right in (("a", context == "graph"), ("b", context == "frames")):
            replies = [Reply(item.id, item.references[0] if is_right else "0") for item in evaluation.items]
            replace(evaluation.report(replies), model=model).save(tmp_path / f"{model}-{context}.json")
    files = sorted(tmp_path.glob("*.json"), reverse=True)
    found = overview_of(*map(load_result, files), data_dir=data)
    assert [(one.title, one.contest.metric, len(one.cells)) for one in found.columns] == [
        ("VSI-Bench", "overall_acc", 2),
        ("VSI-Bench (from boxes)", "box_types_acc", 2),
    ]
    assert found.headline == overview_of(*map(load_result, files[1::2]), data_dir=data).headline
    table = run("report", *files, "--table", "paper", "--data-dir", data).stdout.splitlines()
    assert table[0] == "| Model | Input | VSI-Bench Avg. | VSI-Bench (from boxes) Box types |"
    assert all(row.count("| – |") == 1 for row in table[2:6])
    compared = run("compare", *files[:2], "--intersect", "--data-dir", data)
    assert "what that input adds" in compared.stderr and "alike" not in compared.stderr
