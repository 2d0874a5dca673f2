import json
import random
import re
from itertools import permutations

import pytest

from spatial_evals import Comparison, Evaluation, SpatialEvalsError, score
from spatial_evals.analysis.comparison import holm
from support.results import rooms_items, write_result
from support.tables import rooms_report, share


def test_holm_by_its_definition():
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == [
        pytest.approx(p) if p else p for p in (0.03, 0.06, None, 0.06, 0.02)
    ]


def test_holm_lies_between_no_correction_and_bonferronis_and_keeps_the_order():
    chance = random.Random(0)
    for _ in range(50):
        raw = sorted(chance.random() ** 3 for _ in range(chance.randrange(1, 12)))
        adjusted = holm(raw)
        assert adjusted == sorted(adjusted)
        assert all(p <= q <= min(1, p * len(raw)) for p, q in zip(raw, adjusted, strict=True))


def verdicts(run, tmp_path, *reports, metric="accuracy"):
    """Whether `compare`, the paper table and the page each name the first the better."""
    paths = [tmp_path / f"{at}.json" for at in range(len(reports))]
    for report, path in zip(reports, paths, strict=True):
        report.save(path)
    run("report", *paths, "-o", tmp_path / "page.html")
    page = re.search(
        rf'(?s)class="comparison" data-metric="{metric}".*?</strong>', (tmp_path / "page.html").read_text()
    )[0]
    rows = run("report", *paths, "--columns", metric, "--json").json["table"]["blocks"][0]["rows"]
    better = run("compare", *paths, "--json").json["metrics"][metric]["better"]
    return better == "a", [row["cells"][0]["bold"] for row in rows] == [True, False], "is better than" in page


@pytest.mark.slow
@pytest.mark.parametrize(("dress", "is_ranked"), [("{}", True), ("The answer is {}.", False)])
def test_another_reading_bars_a_ranking_where_it_moves_a_score(dress, is_ranked, run, tmp_path):
    def report(percent, **options):
        items = enumerate(rooms_items()[:200])
        replies = {
            item.id: dress.format(item.references[0] if share(percent)(at) else "nothing")
            for at, item in items
        }
        return score("rooms", replies, partial=True, **options)

    found = verdicts(
        run, tmp_path, report(90, extract="answer", model="a"), report(40, extract="none", model="b")
    )
    assert found == (is_ranked,) * 3


@pytest.mark.slow
def test_scores_of_zero_have_no_winner(run, tmp_path):
    rows = [
        (f"val-scene{at:04d}-0", f"scene{at:04d}_00", "What is it?", ["brown wooden chair"])
        for at in range(40)
    ]
    (tmp_path / "scanqa").mkdir()
    keys = ("question_id", "scene_id", "question", "answers")
    (tmp_path / "scanqa/ScanQA_v1.0_val.json").write_text(
        json.dumps([dict(zip(keys, row, strict=True)) for row in rows])
    )
    reports = [
        score("scanqa", {row[0]: text for row in rows}, data_dir=tmp_path, model=text)
        for text in ("brown metal chair", "red metal desk")
    ]
    assert 0.005 > reports[0]["bleu3"] > reports[1]["bleu3"]
    assert verdicts(run, tmp_path, *reports, metric="bleu3") == (False,) * 3


@pytest.mark.slow
def test_compare_and_the_audit_give_one_p_value(run, tmp_path):
    # Six scenes differ, all one way, so 2 of the 2^6 exchanges differ as much.
    first = write_result(tmp_path / "a.json", lambda at: at % 4 == 0 and at < 24, 56)
    blind = write_result(tmp_path / "b.json", lambda at: False, 56, context="blind")
    compared = run("compare", first, blind, "--json").json["metrics"]["accuracy"]
    audited = run("audit", "rooms", first, blind, "--json").json["gains"]["blind"]
    assert audited.items() <= compared.items() and audited["p_value"] == 2 / 64


def test_reports_are_ranked_only_among_their_like():
    odd = rooms_report(share(95), "odd", fields={"protocol": "other"})
    found = Comparison([odd, rooms_report(share(20)), rooms_report(share(60), "b")])
    places = [(one.runs[0].report.model, one.group, one.rank) for one in found.ranking()]
    assert places == [("b", 1, 1), ("m", 1, 2), ("odd", 2, None)]
    assert [one.better for one in found.contrasts(baseline=1)] == [None, found.results[2]]


def test_a_recipe_lists_its_differences():
    plain, other = (
        Evaluation("rooms").recipe(),
        Evaluation("rooms", viewer="none", extract="none", seed=1).recipe(),
    )
    sides = {change.name: change.side for change in plain.differences(other)}
    assert sides == {"data": "questions", "context": "asking", "extract": "scoring", "seed": "questions"}
    assert {change.name for change in plain.differences(other, any_seed=True)} == {"viewer", "extract"}
    assert str(plain) == Evaluation("rooms").report([]).signature


@pytest.mark.slow
def test_the_order_of_the_results_decides_nothing():
    def report(percent, dress, extract):
        items = enumerate(rooms_items()[:200])
        replies = {
            i.id: dress.format(i.references[0] if share(percent)(at) else "nothing") for at, i in items
        }
        return score("rooms", replies, partial=True, extract=extract)

    reports = {
        "good": report(90, "{}", "answer"),
        "bad": report(40, "{}", "none"),
        "chatty": report(80, "The answer is {}.", "none"),
    }
    for order in permutations(reports.items()):
        assert [one.runs[0].label for one in Comparison(dict(order)).ranking() if one.leads] == ["good"]


def test_a_baseline_may_be_named():
    comparison = Comparison({"a": rooms_report(share(90)), "b": rooms_report(share(10))})
    assert repr(comparison.contrasts(baseline="b")[0].better) == "Result('a')"
    with pytest.raises(SpatialEvalsError, match="load_result"):
        Comparison(["a.json", "b.json"])
