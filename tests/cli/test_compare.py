import json

import pytest

from support.hosts import run_lm_eval
from support.results import rooms_items, write_result

pytestmark = pytest.mark.slow


def test_the_real_models_differ_beyond_noise(run, reference_data, tmp_path):
    for name in ("llava3d_7b", "qwen2vl_2b"):
        predictions = reference_data / "predictions" / f"{name}_sqa3d_test.jsonl"
        run("score", "sqa3d", predictions, "--data-dir", reference_data, "-o", tmp_path / name)
    found = run("compare", tmp_path / "llava3d_7b", tmp_path / "qwen2vl_2b", "--json").json["metrics"][
        "em_refined"
    ]
    assert found["value"] == pytest.approx(100 * (1998 - 1621) / 3519)
    assert found["low"] > 0 and found["p_value"] < 0.001


def test_a_result_against_itself_is_zero(run, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: at % 3)
    document = run("compare", result, result, "--json").json
    assert {(m["value"], m["better"], m["p_value"]) for m in document["metrics"].values()} == {(0, None, 1)}
    assert document["signature_differences"] == {}


def test_flipped_items_and_signature_fields(run, tmp_path):
    first = write_result(tmp_path / "a.json", lambda at: at < 100)
    second = write_result(tmp_path / "b.json", lambda at: 3 <= at < 101, context="blind")
    document = run("compare", first, second, "--json").json
    ids = [item.id for item in rooms_items()]
    assert document["flipped"] == {"metric": "accuracy", "a_better": ids[:3], "b_better": [ids[100]]}
    assert document["metrics"]["accuracy"]["value"] == pytest.approx(1)
    assert document["signature_differences"]["context"] == ["graph(viewer=pose)", "blind"]
    assert "A is better on 3" in run("compare", first, second).stdout


def test_different_items_are_refused_unless_intersected(run, tmp_path):
    first = write_result(tmp_path / "a.json", lambda at: True)
    second = write_result(tmp_path / "b.json", lambda at: at >= 4, count=10)
    refused = run("compare", first, second)
    assert refused.status == 2 and "--intersect" in refused.stderr
    metrics = run("compare", first, second, "--intersect", "--json").json["metrics"]
    assert (metrics["accuracy"]["value"], metrics["accuracy"]["n"]) == (pytest.approx(40), 10)
    assert (metrics["p4"]["value"], metrics["p4"]["n"]) == (
        pytest.approx(50),
        2,
    )  # the cut group is out of both
    other_rooms = write_result(tmp_path / "c.json", lambda at: True, seed=1)
    assert run("compare", first, other_rooms, "--intersect").status == 2


def test_the_leaderboard_has_competition_ranks_and_marks_ties(run, tmp_path):
    rules = {
        "worst": lambda at: at < 40,
        "best": lambda at: at < 161,
        "b": lambda at: at < 160,
        "c": lambda at: at >= 40,
    }
    paths = [write_result(tmp_path / name, rule) for name, rule in rules.items()]
    board = run("compare", *paths, "--json").json["leaderboard"]
    assert [(row["rank"], row["score"]["value"]) for row in board] == [(1, 80.5), (2, 80), (2, 80), (4, 20)]
    assert [len(row["tied_with"]) for row in board] == [2, 2, 2, 0]
    assert "within noise" in run("compare", *paths).stdout


def test_a_folder_of_several_tasks_gives_a_result_for_each(run, tmp_path):
    for number, task in enumerate(["rooms", "rooms_blind"]):
        results = run_lm_eval(task, "spatial/geometry", limit=8).raw
        stamp, samples = f"2026-01-01T00-00-0{number}.000000", results.pop("samples")[task]
        (tmp_path / f"results_{stamp}.json").write_text(json.dumps(results, default=str))
        (tmp_path / f"samples_{task}_{stamp}.jsonl").write_text("\n".join(map(json.dumps, samples)))
    assert run("compare", tmp_path, "--json").json["metrics"]["accuracy"]["a"] == 100
    assert list(run("audit", "rooms", tmp_path, "--json").json["scores"]) == ["scene", "blind", "prior"]
    assert run("debias", "--text-only", tmp_path, "-o", tmp_path / "ids").status == 2
