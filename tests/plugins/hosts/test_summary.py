"""The lines with which a run ends, and a host's brief table."""

from spatial_evals import Evaluation, evaluate
from spatial_evals.plugins.hosts import summary


def test_a_brief_run_names_its_control_and_what_that_left_out():
    options = {"control": "mirrored", "pairs": 8, "brief": True}
    evaluation = Evaluation("twins", **options)
    report = evaluate("twins", lambda _: "left", progress=False, **options)
    table = summary.mean_table(evaluation, [report])
    left_out = 16 - len(evaluation.items)
    assert summary.shown(evaluation, table)["left_out"] == left_out > 0
    first = summary.conclude(evaluation, [report], table, "").scores[0]
    assert first.startswith("twins test, graph, mirrored,") and first.endswith(f"{left_out} left out")
