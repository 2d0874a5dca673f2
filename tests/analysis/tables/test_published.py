import csv

from spatial_evals.analysis.conventions import load_conventions
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import FRAGMENTS_VARIABLE, load_catalogue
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
    sheet = paper_table(standard_reports("a"), published=True)
    rows = sheet.blocks[1].rows
    assert not any(cell.bold or cell.underlined for row in rows for cell in row.cells if cell)
    assert all("From " in notes_of(sheet, row) and row.stubs[1] for row in rows)
    bleu = {row.cells[5].text for row in rows if row.stubs[0] == "Video-3D LLM (uniform 32 frames)"}
    assert bleu == {"41.3", "42.4"}
    grounding = paper_table(standard_reports("a"), columns=["scanrefer"], published=True)
    assert {row.stubs[1] for row in grounding.blocks[1].rows} == {"unknown"}


def test_a_fragment_supplies_its_own_rows_and_they_keep_to_their_split(tmp_path, monkeypatch):
    (tmp_path / "fragment.yaml").write_text("tables: [mine.yaml]")
    (tmp_path / "mine.yaml").write_text(
        "published: [{source: A report, rows: [{model: Old, scores: {rooms/train: {accuracy: 12.25}}}]}]"
    )
    monkeypatch.setenv(FRAGMENTS_VARIABLE, str(tmp_path / "fragment.yaml"))
    assert len(paper_table({"a": rooms_report(share(50))}, published=True).blocks) == 1
    (row,) = paper_table({"a": rooms_report(share(50), split="train")}, published=True).blocks[1].rows
    assert (row.stubs, row.cells[0].text) == (["Old", "unknown"], "12.3")
