import csv
import io

import pytest

import spatial_evals
from support.predictions import SCANQA, save, write_scanqa
from support.results import rooms_items
from support.tables import rooms_report, share


@pytest.fixture
def saved(tmp_path):
    def write(name, *arguments, **options):
        rooms_report(*arguments, **options).save(tmp_path / name)
        return tmp_path / name

    return write


def records(outcome):
    return list(csv.DictReader(io.StringIO(outcome.stdout)))


def test_the_paper_table_with_labels(run, saved, tmp_path):
    first, second = saved("lr=1.json", share(80), "big"), saved("b.json", share(20), "small")
    outcome = run(
        "report", first, second, "--table", "paper", "--label", f"{first}=Ours, k=2", "--format", "csv"
    )
    assert [(row["model"], row["input"], row["Rooms Acc"]) for row in records(outcome)] == [
        ("Ours, k=2", "blind", "80.0"),
        ("small", "blind", "20.0"),
    ]
    assert "table*" not in run("report", first, "--intervals", "--format", "tex", "--bare").stdout
    document = run("report", first, "--table", "paper", "--json").json
    assert document["results"][str(first)]["label"] == "big, blind" and document["table"]["columns"]
    for wrong in (["--label", "other.json=A"], ["--label", f"{first}="], ["--table", "items", "--published"]):
        assert run("report", first, *wrong).status == 2


def test_the_items_table_has_the_question_reference_and_type(run, saved):
    row, item = (
        records(run("report", saved("a", share(0), count=4), "--table", "items", "--format", "csv"))[0],
        rooms_items()[0],
    )
    assert (row["question"], row["type"]) == (item.question.text, item.tags["type"])
    assert row["reference"].split(" | ") == list(item.references) and row["result"] == "m, blind"


@pytest.mark.slow
def test_a_difference_is_found_in_the_type_that_has_it(run, saved):
    kinds = [item.tags["type"] for item in rooms_items()[:200]]
    base = saved("base", lambda at: kinds[at] != kinds[0], "base")
    full = saved("full", share(100), "full", generation={"temperature": 1})
    parts = run("compare", full, base, "--json").json["breakdown"]["type"]
    assert {kind: part["accuracy"]["value"] for kind, part in parts.items()} == {
        kind: 100 * (kind == kinds[0]) for kind in kinds
    }
    assert parts[kinds[0]]["accuracy"]["n"] == kinds.count(kinds[0])
    assert "accuracy by type" in run("compare", full, base).stdout
    assert f"Acc, type: {kinds[0]}" in run("compare", full, base, "--format", "md").stdout


@pytest.mark.slow
def test_runs_against_a_baseline_are_corrected(run, saved, tmp_path):
    base = saved("base", share(50), "base", generation={"temperature": 0})
    runs = [saved(f"{p}", share(p), f"run{p}", generation={"temperature": p}) for p in (51, 80)]
    document = run("compare", *runs, "--baseline", base, "--json").json
    near, far = (one["metrics"]["accuracy"] for one in document["comparisons"])
    assert document["baseline"] == "base, blind" and (near["value"], far["value"]) == pytest.approx((1, 30))
    assert (near["p_corrected"], far["p_corrected"]) == (near["p_value"], 2 * far["p_value"])
    assert run("compare", *runs, base, "--baseline", "base, blind", "--json").json == document
    rows = records(run("compare", *runs, "--baseline", base, "--format", "csv"))
    assert [row["Δ"] for row in rows] == ["", "1.0", "30.0"] and "temperature" in rows[0]["legend"]
    assert "p (Holm)" in run("compare", *runs, "--baseline", base).stdout
    assert run("compare", base, *runs, "-o", tmp_path / "board.tex").status == 0
    assert run("compare", *runs, "--baseline", "absent").status == 2


def test_a_leaderboard_names_its_files_and_a_privileged_input(run, saved):
    told = saved("told", share(90), "told", count=20, fields={"candidates": "ground-truth"})
    files = [told, *(saved(f"{percent}", share(percent), count=20) for percent in (50, 10))]
    outcome = run("compare", *files, "--json")
    assert [(row["file"], row["rank"]) for row in outcome.json["leaderboard"]] == [
        (str(files[1]), 1),
        (str(files[2]), 2),
        (str(told), None),
    ]
    assert "(candidates)" in outcome.stderr


@pytest.mark.slow
def test_without_the_data_cider_has_no_value_on_fewer_items(run, tmp_path):
    write_scanqa(tmp_path / "data")
    for name, rows in (("all", SCANQA), ("some", SCANQA[:2])):
        answers = save(tmp_path / "answers.json", {row[0]: row[3][0] for row in rows})
        run("score", "scanqa", answers, "--data-dir", tmp_path / "data", "--partial", "-o", tmp_path / name)
    command = ["compare", tmp_path / "all", tmp_path / "some", "--intersect", "--json"]
    assert run(*command).json["metrics"]["cider"]["value"] == 0
    (tmp_path / "data").rename(tmp_path / "moved")
    metrics = run(*command).json["metrics"]
    assert (metrics["cider"]["value"], metrics["em"]["value"]) == (None, 0)


@pytest.mark.slow
def test_each_type_is_a_corpus_of_its_own_for_cider(run, tmp_path):
    write_scanqa(tmp_path / "data")
    answers = save(tmp_path / "answers.json", {row[0]: row[3][0] for row in SCANQA})
    result = tmp_path / "result.json"
    stored = run("score", "scanqa", answers, "--data-dir", tmp_path / "data", "-o", result, "--json").json
    assert stored["metrics"]["cider"]["value"] > 0 == stored["breakdown"]["type"]["Color"]["cider"]["value"]
    found = run("compare", result, result, "--metric", "cider", "--json").json["breakdown"]["type"]
    assert {kind: part["cider"]["a"] for kind, part in found.items()} == pytest.approx(
        {kind: part["cider"]["value"] for kind, part in stored["breakdown"]["type"].items()}
    )


@pytest.mark.slow
def test_an_ablation_for_a_page_has_one_breakdown_and_a_label(run, tmp_path):
    for answer in ("left", "right"):
        report = spatial_evals.evaluate("rooms", lambda _, answer=answer: answer, limit=80, name=answer)
        report.save(tmp_path / f"{answer}.json")
    flags = ["compare", tmp_path / "left.json", "--baseline", tmp_path / "right.json", "-o"]
    for name in ("my {ablation}.tex", "all.csv"):
        assert run(*flags, tmp_path / name).status == 0
    page = (tmp_path / "my {ablation}.tex").read_text()
    assert "by type" in page and "by room" not in page
    assert r"\label{tab:my--ablation-}" in page
    assert "by room" in (tmp_path / "all.csv").read_text(encoding="utf-8")
