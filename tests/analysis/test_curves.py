import csv
import io
from dataclasses import replace
from statistics import stdev
from xml.etree import ElementTree

import matplotlib
import pytest

from spatial_evals.analysis.comparison import Comparison
from spatial_evals.analysis.curves.figure import drawn
from spatial_evals.analysis.curves.lines import curves_along
from spatial_evals.analysis.naming import named
from spatial_evals.errors import SpatialEvalsError, own_warnings
from spatial_evals.identity import Identity
from support.tables import rooms_report, share


def hosted(percent, model="m", arguments=None, address=None, count=100, **options):
    report = rooms_report(share(percent), model, count, **options)
    return replace(report, identity=Identity.served("lm-eval", model, arguments or {}, address))


def along(name, reports, labels=None, **options):
    files = (
        reports.items() if isinstance(reports, dict) else ((f"r{at}.json", r) for at, r in enumerate(reports))
    )
    with own_warnings():
        return curves_along(name, named(list(files), labels or {}), **options)


def _settings():
    return {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"}


def plain(curves):
    return {line.name: [(p.value, round(p.score.value, 1)) for p in line.points] for _, line in curves.lines}


@pytest.mark.parametrize(
    "made",
    [
        lambda step, percent: (f"r{percent}", hosted(percent, arguments={"revision": f"step{step}"})),
        lambda step, percent: (
            f"r{percent}",
            hosted(percent, f"/runs/7b/checkpoint-{step}", address=f"{step}"),
        ),
        lambda step, percent: (
            f"r{percent}",
            hosted(percent, arguments={"peft": f"epoch={percent}-step={step}"}),
        ),
        lambda step, percent: (
            f"r{percent}",
            hosted(percent, arguments={"revision": f"step{step}-tokens{percent}B"}),
        ),
        lambda step, percent: (f"ckpt9/global_step_{step}/r{percent}.json", hosted(percent)),
        lambda step, percent: (f"{percent}.json", hosted(percent, f"m-step{step}")),
        lambda step, percent: (f"out/{step}/r.json", hosted(percent)),
        lambda step, percent: (f"iter_{step / 1000:g}k.json", rooms_report(share(percent), None, 100)),
    ],
)
def test_the_step_is_found_and_ordered_by_number(made):
    curves = along("step", dict(made(*pair) for pair in [(10000, 70), (500, 20), (2000, 50)]))
    assert list(plain(curves).values()) == [[(500, 20), (2000, 50), (10000, 70)]]


def test_epochs_are_an_axis_too():
    runs = [hosted(10 * epoch, f"m/epoch={epoch}-step={700 * epoch}") for epoch in (10, 2)]
    assert plain(along("epoch", runs)) == {"m, blind": [(2, 20), (10, 100)]}


def test_a_step_that_is_ambiguous_is_refused_and_a_label_may_choose():
    runs = {f"r{n}": hosted(n, "base/checkpoint-9", {"peft": f"lora/checkpoint-{n}"}) for n in (20, 50)}
    with pytest.raises(SpatialEvalsError, match="r20 is ambiguous: its model says 9 and 20"):
        along("step", runs)
    labels = {"r20": "Ours step 20", "r50": "Ours step 50"}
    assert plain(along("step", runs, labels)) == {"Ours, blind": [(20, 20), (50, 50)]}
    with pytest.raises(SpatialEvalsError, match="its model says 1, its file says 2"):
        along("step", {"step2.json": hosted(9, "m-step1"), "other.json": hosted(8, "m-step3")})


def test_a_change_is_the_paired_one_that_compare_gives():
    runs = [hosted(percent, f"m-step{percent}") for percent in (40, 43, 70)]
    ((_, line),) = along("step", runs).lines
    expected = [(found.gap, found.p_corrected) for found in Comparison(runs).contrasts()]
    assert [(point.change, point.p_corrected) for point in line.points] == [(None, None), *expected]
    assert [point.change.value for point in line.points[1:]] == pytest.approx([3, 30])


@pytest.mark.slow
@pytest.mark.parametrize(
    "other",
    [
        {"model": "n"},
        {"arguments": {"dtype": "int8"}},
        {"generation": {"temperature": 1}},
        {"context": "graph"},
        {"cot": True},
        {"count": 50},
        {"seed": 1},
        {"fields": {"prompt": "v0"}},
        {"fields": {"data": "0123"}},
    ],
)
def test_runs_that_differ_in_anything_else_never_share_a_line(other):
    def at(step, arguments=(), **changes):
        return hosted(step, **{"arguments": {"revision": f"step{step}", **dict(arguments)}, **changes})

    with pytest.raises(SpatialEvalsError, match="They also differ in"):
        along("step", [at(10), at(20, **other)])
    lines = plain(along("step", [at(10), at(20, **other), at(30), at(40, **other)]))
    assert [[step for step, _ in points] for points in lines.values()] == [[10, 30], [20, 40]]


def test_checkpoints_served_under_one_name_keep_to_their_training_run():
    runs = {f"{run}/step{n}/a.json": hosted(n + at) for at, run in enumerate("ab") for n in (10, 20)}
    assert list(plain(along("step", runs)).values()) == [[(10, 10), (20, 20)], [(10, 11), (20, 21)]]


@pytest.mark.slow
@pytest.mark.parametrize("seeded", [lambda seed: {"seed": seed}, lambda seed: {"generation": {"seed": seed}}])
def test_seeds_are_averaged_and_their_spread_counts(seeded):
    runs = [
        hosted(p, f"m-step{n}", **seeded(s))
        for n, own in ((1, (10, 50)), (2, (30, 70)))
        for s, p in enumerate(own)
    ]
    ((_, line),) = along("step", [*runs, runs[0]]).lines
    assert [(len(point.runs), round(point.score.value)) for point in line.points] == [(2, 30), (2, 50)]
    assert line.points[0].deviation == pytest.approx(stdev([10, 50]))
    assert line.points[1].p_corrected > 0.3 and line.points[1].change.low < 0


@pytest.mark.slow
def test_a_seed_that_gives_other_items_is_averaged_only_where_every_value_has_it():
    runs = [hosted(10, "m-step1"), hosted(20, "m-step2"), hosted(90, "m-step2", seed=1)]
    assert plain(along("step", runs)) == {
        "m, blind (seed 0)": [(1, 10), (2, 20)],
        "m, blind (seed 1)": [(2, 90)],
    }


def test_other_items_are_joined_only_on_request():
    runs = [hosted(100, "m-step1", count=50), hosted(0, "m-step2")]
    ((_, line),) = along("step", runs, intersect=True).lines
    assert [point.score.n for point in line.points] == [50, 50] and line.points[1].change.value == -100


@pytest.mark.slow
def test_a_run_without_the_control_has_no_noise_and_another_control_has_no_place():
    runs = [hosted(50, context="graph", control="noisy", noise=0.5), hosted(80, context="graph")]
    runs += [
        hosted(70, context="graph", control="noisy", noise=0.25),
        hosted(5, context="graph", control="swapped"),
    ]
    curves = along("noise", runs)
    ((_, line),) = curves.lines
    assert [point.value for point in line.points] == [0, 0.25, 0.5] and line.points[2].change.value < 0
    assert list(curves.left_out) == ["m, graph, swapped"]
    curves = along("noise", [*runs[:3], hosted(90, context="graph", control="noisy", noise=0)])
    assert plain(curves) == {"m, graph, noisy": [(0, 90), (0.25, 70), (0.5, 50)]}
    assert curves.lines[0][1].points[2].runs[0].label == "m, graph, noisy, noise=0.5"
    assert curves.left_out == {"m, graph": "another run stands at noise 0"}


@pytest.mark.slow
def test_an_option_at_its_default_has_its_place():
    runs = [hosted(50, context="multiview"), hosted(20, context="multiview", views="01")]
    runs += [hosted(30, context="multiview", views="00,11", fields={"context": "multiview(older)"})]
    assert [[value for value, _ in points] for points in plain(along("views", runs)).values()] == [
        ["01", "00+01+10+11"],
        ["00+11"],
    ]
    runs = [hosted(50, context="graph"), hosted(20), hosted(30, context="bev", size=256)]
    assert plain(along("context", runs)) == {
        "m": [("blind", 20), ("graph", 50)],
        "m, size=256": [("bev", 30)],
    }


def test_generation_settings_and_arguments_are_axes():
    runs = [
        hosted(at, generation={"reasoning_effort": word}) for at, word in enumerate(["high", "low", "medium"])
    ]
    assert plain(along("reasoning_effort", runs)) == {"m, blind": [("low", 1), ("medium", 2), ("high", 0)]}
    runs = [hosted(bits, arguments={"bits": str(bits)}) for bits in (16, 4)]
    assert plain(along("bits", runs)) == {"m, blind": [(4, 4), (16, 16)]}
    for name, words in (("bots", "Did you mean 'bits'"), ("cot", "do not differ in cot")):
        with pytest.raises(SpatialEvalsError, match=words):
            along(name, runs)


@pytest.mark.slow
def test_the_figure_keeps_names_as_text_and_leaves_matplotlib_as_it_was():
    name = r"$\bad{x}$ <b>"
    runs = [hosted(n, f"{name} step{n}", split=split) for n in (10, 20) for split in ("test", "train")]
    curves = along("step", runs)
    with matplotlib.rc_context({"text.usetex": True}):
        before = _settings()
        pdf, svg = drawn(curves, "pdf"), drawn(curves, "svg")
        assert _settings() == before
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    texts = set(ElementTree.fromstring(svg).itertext())
    assert {f"{name}, blind", "Rooms test", "Rooms train"} <= texts


@pytest.mark.slow
@pytest.mark.parametrize("command", ["report", "compare"])
def test_both_commands_give_a_table_a_document_and_a_figure(command, run, tmp_path):
    folder = tmp_path / "results"
    for step in (90, 100):
        hosted(step, f"m-step{step}").save(folder / f"{step}.json")
    assert "+10.0" in run(command, folder, "--along", "step").stdout
    rows = csv.DictReader(io.StringIO(run(command, folder, "--along", "step", "--format", "csv").stdout))
    assert [(row["step"], row["Score"]) for row in rows] == [("90", "90.0"), ("100", "100.0")]
    document = run(command, folder, "--along", "step", "--json", "-o", tmp_path / "curve.png").json
    assert document["curves"]["panels"][0]["lines"][0]["points"][1]["change"]["value"] == pytest.approx(10)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert run(command, folder, "-o", tmp_path / "curve.pdf").status == 2
