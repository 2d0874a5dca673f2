import csv
import re
from dataclasses import replace

import pytest

from spatial_evals import score
from spatial_evals.analysis.conventions import load_conventions, other_data
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import FRAGMENTS_VARIABLE, load_catalogue
from spatial_evals.records import Prediction
from spatial_evals.report import Report, ScoredItem
from spatial_evals.scorers.resampling import Estimate
from support.predictions import ANSWERS, write_sqa3d
from support.tables import notes_of, rooms_report, share


def test_every_column_and_figure_names_a_real_metric():
    conventions = load_conventions()
    keys = {
        name: {
            *style.columns,
            *style.preset,
            *style.headings,
            *(key for keys in style.instead for key in keys),
        }
        for name, style in conventions.benchmarks.items()
    }
    for row in (row for source in conventions.published for row in source.rows):
        for name, figures in row.scores.items():
            keys[name] |= figures.keys()
    for name, used in keys.items():
        protocols = load_catalogue().entry(name).protocols
        known = {metric.name for metric in Evaluation(name, protocol=protocols[0]).metrics}
        assert {key.partition(":")[0] for key in used} <= known, name


def test_the_figures_are_those_of_the_survey(reference_data):
    held = {
        (source.source, row.model, name, key.removeprefix("all_")): value
        for source in load_conventions().published
        for row in source.rows
        for name, figures in row.scores.items()
        for key, value in figures.items()
    }
    with (reference_data / "published-rows.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            for column, value in row.items():
                name, _, key = column.partition("_")
                if value and name in load_catalogue().benchmarks:
                    key = key.removeprefix("acc_").removeprefix("f1_")
                    assert held[f"{row['repo']} {row['commit']}", row["model"], name, key] == float(value)


def test_published_rows_have_sources_keep_conflicts_and_are_never_ranked(standard_reports):
    sheet = paper_table(standard_reports("a"), published=["all"])
    rows = sheet.blocks[1].rows
    assert not any(cell.bold or cell.underlined for row in rows for cell in row.cells if cell)
    assert all("From " in notes_of(sheet, row) and row.stubs[1] for row in rows)
    bleu = {row.cells[5].text for row in rows if row.stubs[0] == "Video-3D LLM (uniform 32 frames)"}
    assert bleu == {"41.3", "42.4"}
    grounding = paper_table(standard_reports("a"), columns=["scanrefer"], published=True)
    assert {row.stubs[1] for row in grounding.blocks[1].rows} == {"unknown"}


def test_a_dozen_models_have_a_row_each_and_every_figure_names_its_source(standard_reports):
    sheet = paper_table(standard_reports("a"), published=True)
    rows = {re.split(r" \(|-HDM", row.stubs[0])[0]: row for row in sheet.blocks[1].rows}
    assert len(rows) == len(sheet.blocks[1].rows) == 12 and {"LEO", "Chat-Scene", "Ross3D"} <= rows.keys()
    assert "Elsewhere given as" in notes_of(sheet, rows["Video-3D LLM"])
    keys = [column.split(":") for column in load_conventions().presets["standard"]]
    for row in rows.values():
        for (name, key), cell in zip(keys, row.cells, strict=True):
            if cell:
                own = re.findall(r"From source (\d+)", " ".join(map(sheet.notes.get, cell.marks)))
                mark = (own or row.marks)[0]
                sources = [
                    s for s in load_conventions().published if sheet.notes[mark] == f"From {s.source}."
                ]
                given = [
                    r.scores.get(name, {}).get(key)
                    for s in sources
                    for r in s.rows
                    if r.model == row.stubs[0]
                ]
                assert any(value and abs(value - float(cell.text)) < 0.051 for value in given)


@pytest.mark.slow
def test_models_are_named_apart_from_the_flag(standard_reports, run, tmp_path):
    standard_reports("a")["a sqa3d"].save(file := tmp_path / "LEO")

    def models(*words):
        return [row["stubs"][0] for row in run("report", "--json", *words).json["table"]["blocks"][1]["rows"]]

    assert (
        models("--published", file)
        == models(file, "--published")
        == models("--published", "--intervals", file)
    )
    assert models(file, "--published-models", "people, leo") == ["LEO", "People"]
    assert (
        len(models(file, "--published-models", "leading,People"))
        == len(models(file, "--published", "--published-models", "People"))
        == 13
        < len(models(file, "--published-models=all"))
    )
    assert run("report", file, "--published-models", "Nobody").status == 2


def test_a_fragment_supplies_its_own_rows_and_they_keep_to_their_split(tmp_path, monkeypatch):
    (tmp_path / "fragment.yaml").write_text("tables: [mine.yaml]")
    (tmp_path / "mine.yaml").write_text(
        "published: [{source: A report, rows: [{model: Old, scores: {rooms/train: {accuracy: 12.25}}}]}]"
    )
    monkeypatch.setenv(FRAGMENTS_VARIABLE, str(tmp_path / "fragment.yaml"))
    assert len(paper_table({"a": rooms_report(share(50))}, published=True).blocks) == 1
    (row,) = paper_table({"a": rooms_report(share(50), split="train")}, published=True).blocks[1].rows
    assert (row.stubs, row.cells[0].text) == (["Old", "unknown"], "12.3")


def on_ideal(ids, scenes):
    """A result without replies, of which only the ids and the signature matter."""
    items = [ScoredItem(key, Prediction(key, "missing"), {}) for key in ids]
    fields = {"data": "0123", "protocol": "ideal", "scenes": scenes}
    options, scores = {"split": "test", "protocol": "ideal"}, {"overall": Estimate(90.0)}
    return Report("ideal_bench", options, fields, {"items": len(items)}, scores, {}, items=items)


@pytest.mark.parametrize(
    ("ids", "scenes", "is_official"),
    [
        (["kitchen_s1256694276"], "1000", True),
        (["kitchen_g7n000"], "1000", False),
        (["kitchen_s1256694276"], "6", False),
        (["kitchen_s1256694276"], "1000(edited=yes)", False),
    ],
)
def test_only_the_published_scenes_are_ideal_bench(ids, scenes, is_official):
    assert (other_data(on_ideal(ids, scenes)) == "") == is_official


@pytest.mark.slow
def test_generated_scenes_have_their_own_column_and_no_published_rows(run, tmp_path):
    data, result = tmp_path / "fresh", tmp_path / "result.json"
    run("ideal", "generate", "-o", data, "--per-type", 1)
    replies = {folder.name: "{}" for folder in data.glob("*/*")}
    score("ideal_bench", replies, data_dir=data).save(result)
    table = run("report", result, "--published").stdout
    assert "IDEAL-Bench (other data " in table and "IDEAL-Bench test" not in table and "Gemini" not in table
    run("report", result, "--published", "-o", tmp_path / "page.html")
    assert "Gemini" not in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_published_figure_shares_a_column_only_with_the_whole_official_split(reference_data, tmp_path):
    file = reference_data / "predictions" / "llava3d_7b_sqa3d_test.jsonl"
    write_sqa3d(tmp_path)
    inline = [{"response_pred": "yes", "response_gt": ["yes"]}]
    reports = {
        "whole": score("sqa3d", file, data_dir=reference_data),
        "pilot": score("sqa3d", file, data_dir=reference_data, sample=20),
        "small": score("sqa3d", ANSWERS, data_dir=tmp_path),
        "inline": score("sqa3d", inline, inline_references=True),
    }
    sheet = paper_table({name: replace(one, model=name) for name, one in reports.items()}, published=True)
    names = [re.sub(r" [0-9a-f]{8}", "", column.name) for column in sheet.columns]
    assert names == [f"SQA3D{words} EM" for words in ("", " (partial)", " (other data)", " (own references)")]
    own, published = ([[bool(cell) for cell in row.cells] for row in block.rows] for block in sheet.blocks)
    assert own == [[at == row for at in range(4)] for row in range(4)]
    assert all(row == own[0] for row in published)
