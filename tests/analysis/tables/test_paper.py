from dataclasses import replace
from statistics import stdev

import pytest

from spatial_evals import score
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.errors import SpatialEvalsError, own_warnings
from spatial_evals.scorers.resampling import Estimate
from support.predictions import ANSWERS, write_sqa3d
from support.tables import first_column, notes_of, rooms_report, share


def table(*reports, labels=None, **options):
    with own_warnings():
        return paper_table(
            named([(f"{at}.json", r) for at, r in enumerate(reports)], labels or {}), **options
        )


def test_the_best_is_bold_and_ties_are_found_by_pairing():
    # Each scene is all right or all wrong but for a few items, so unpaired intervals overlap.
    best = rooms_report(lambda at: at < 120 or at % 10 == 0, "best")
    close = rooms_report(lambda at: 0 < at < 120 or (at % 10 == 0 and at > 0), "close")
    worse = rooms_report(lambda at: at < 120 and at % 10 != 0, "worse")
    sheet = table(worse, best, close, intervals=True)
    assert first_column(sheet) == ["54.0", "64.0*", "63.5_"]
    assert float(sheet.rows[0].cells[0].interval[1]) > 64
    assert first_column(table(best, replace(best, model="twin"))) == ["64.0*", "64.0*"]
    assert first_column(table(best)) == ["64.0"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "note"),
    [
        ({"fields": {"protocol": "other"}}, "protocol=other"),
        ({"fields": {"data": "0123"}}, "data=0123"),
        ({"fields": {"benchmark": "rooms-v9"}}, "rooms-v9"),
        ({"context": "graph", "item_captions": True}, "Privileged"),
        ({"fields": {"candidates": "ground-truth"}}, "true objects"),
        ({"fields": {"candidates": "all-hit"}}, "No object was missed"),
        ({"count": 100}, "100 of 1,000 items"),
        ({"seed": 1}, "seed=1"),
    ],
)
def test_nothing_is_ranked_across_rules_or_items(other, note):
    odd, low, high = (
        rooms_report(share(90), "odd", **other),
        rooms_report(share(20)),
        rooms_report(share(60), "b"),
    )
    assert first_column(table(odd, low)) == ["90.0", "20.0"]
    sheet = table(odd, low, high)
    assert first_column(sheet) == ["90.0", "20.0", "60.0*"]
    assert note in notes_of(sheet, sheet.rows[0])


@pytest.mark.slow
def test_a_plain_file_is_ranked_against_a_hosts_run():
    plain = [rooms_report(share(percent), f"file{percent}", extract="none") for percent in (20, 60)]
    sheet = table(*plain, rooms_report(share(90), "hosted"))
    assert first_column(sheet) == ["20.0", "60.0", "90.0*"]
    assert ["as they stand" in notes_of(sheet, row) for row in sheet.rows] == [True, True, False]
    older = rooms_report(share(20))
    sheet = table(replace(older, signature_fields={**older.signature_fields, "extract": "v0"}), older)
    assert "extract=v0" in notes_of(sheet, sheet.rows[0])


def test_splits_have_columns_of_their_own():
    sheet = table(rooms_report(share(90), split="train"), rooms_report(share(20)), columns=["accuracy"])
    assert [column.name for column in sheet.columns] == ["Rooms (test) Acc", "Rooms (train) Acc"]
    assert [[(cell.text, cell.bold) for cell in row.cells] for row in sheet.rows] == [
        [("20.0", False), ("90.0", False)]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seeded", [lambda seed: {"seed": seed}, lambda seed: {"generation": {"seed": seed}}])
def test_seeds_give_a_mean_and_a_deviation(seeded):
    runs = [rooms_report(share(40 + 3 * seed), **seeded(seed)) for seed in (0, 1)]
    rival = [rooms_report(share(10), "rival", **seeded(seed)) for seed in (0, 1)]
    sheet = table(*runs, *rival, intervals=True)
    cell = sheet.rows[0].cells[0]
    assert first_column(sheet) == ["41.5*", "10.0"] and cell.deviation == f"{stdev([40, 43]):.1f}"
    assert float(cell.interval[0]) < 41.5 < float(cell.interval[1])
    assert "of 2 seeds" in notes_of(sheet, sheet.rows[0])


def test_the_spread_between_seeds_is_noise_too():
    runs = [rooms_report(share(percent), generation={"seed": percent}) for percent in (30, 90)]
    assert first_column(table(*runs, rooms_report(share(45), "steady"))) == ["60.0*", "45.0_"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "other",
    [
        {"generation": {"seed": 1, "temperature": 0.7}},
        {"generation": {"seed": 1}, "fields": {"sent": "0123"}},
        {"generation": {"seed": 1}, "fields": {"prompt": "v9"}},
        {"generation": {"seed": 1}, "fields": {"protocol": "other"}},
        {"generation": {"seed": 1}, "fields": {"data": "0123"}},
        {"generation": {"seed": 1}, "count": 100},
        {"generation": {"seed": 1}, "cot": True},
        {"generation": {"seed": 1}, "model": "checkpoint-2"},
    ],
)
@pytest.mark.parametrize("labels", [{}, {"0.json": "Ours", "1.json": "Ours"}])
def test_runs_that_differ_in_more_than_the_seed_keep_their_own_rows(other, labels):
    sheet = table(
        rooms_report(share(20), generation={"seed": 0}), rooms_report(share(60), **other), labels=labels
    )
    assert [row.cells[0].text for row in sheet.rows] == ["20.0", "60.0"]
    assert len({(*row.stubs, notes_of(sheet, row)) for row in sheet.rows}) == 2


def test_a_copy_is_no_seed_and_repeats_are_not_called_seeds(caplog):
    one = rooms_report(share(20))
    assert table(one, one).rows[0].cells[0].deviation == "" and "counts once" in caplog.text
    sheet = table(one, rooms_report(share(30)))
    assert "of 2 runs" in notes_of(sheet, sheet.rows[0]) and "--label" in caplog.text


def test_results_without_a_model_are_joined_only_by_a_label():
    runs = [rooms_report(share(percent), None) for percent in (20, 30)]
    assert [row.stubs[0] for row in table(*runs).rows] == ["0", "1"]
    assert first_column(table(*runs, labels={"0.json": "Ours", "1.json": "Ours"})) == ["25.0"]


def test_a_second_protocol_does_not_scatter_the_other_benchmarks(standard_reports):
    reports = standard_reports("m")
    again = replace(reports["m scanqa"], signature_fields={"benchmark": "scanqa-v1", "protocol": "chatscene"})
    sheet = table(*reports.values(), again)
    assert [sum(map(bool, row.cells)) for row in sheet.rows] == [7, 4]  # Scan2Cap's is chatscene too


def test_the_standard_nine_columns_in_the_fields_order(standard_reports):
    sheet = paper_table(standard_reports("a", "b"))
    assert sheet.groups == [
        ("ScanRefer", 2),
        ("Multi3DRefer", 2),
        ("Scan2Cap", 2),
        ("ScanQA", 2),
        ("SQA3D", 1),
    ]
    headings = " ".join(column.heading for column in sheet.columns)
    assert headings == "Acc@0.25 Acc@0.5 F1@0.25 F1@0.5 C@0.5 B-4@0.5 C EM EM"
    assert [row.stubs for row in sheet.rows] == [["a", "multiview"], ["b", "multiview"]]
    assert {cell.text for row in sheet.rows for cell in row.cells} == {"100.3"}
    assert paper_table(standard_reports("a"), columns=["standard"]).columns == sheet.columns


def test_a_caption_without_a_box_never_fills_a_column_with_a_threshold(standard_reports):
    report = standard_reports("a")["a scan2cap"]
    sheet = table(replace(report, metrics={"cider": Estimate(90.0), "cider_0.5": Estimate(None)}))
    cells = {column.heading: cell and cell.text for column, cell in zip(sheet.columns, sheet.rows[0].cells)}  # noqa: B905
    assert cells == {"C@0.5": None, "B-4@0.5": None, "C": "90.0"}


def test_columns_are_chosen_by_preset_metric_or_part(standard_reports):
    reports = standard_reports("a")
    names = [column.name for column in paper_table(reports, columns=["scanqa", "scanrefer:all_0.5"]).columns]
    assert names == [*(f"ScanQA {name}" for name in ("C", "B-4", "M", "R", "EM")), "ScanRefer Acc@0.5"]
    assert [column.name for column in paper_table(reports, columns=["em"]).columns] == [
        "ScanQA EM",
        "SQA3D EM",
    ]
    for word, hint in [("sqa3d:emm", "'em'"), ("standart", "'standard'"), ("nr3d", "the results are on")]:
        with pytest.raises(SpatialEvalsError, match=hint):
            paper_table(reports, columns=[word])


def test_a_part_is_ranked_on_its_own_items():
    some = rooms_report(share(50))
    kind = some.items[0].tags["type"]
    expert = rooms_report(lambda at: some.items[at].tags["type"] == kind, "expert")
    sheet = table(expert, some, columns=[f"rooms:accuracy:type={kind}", "rooms:accuracy"])
    assert first_column(sheet)[0] == "100.0*" and [cell.bold for cell in sheet.rows[1].cells] == [False, True]


def test_answers_in_sentences_have_a_footnote(tmp_path):
    write_sqa3d(tmp_path)
    wordy = {key: f"I think that the answer must be {answer}." for key, answer in ANSWERS.items()}
    sheet = table(*(score("sqa3d", replies, data_dir=tmp_path) for replies in (wordy, ANSWERS)))
    assert ["are sentences" in notes_of(sheet, row) for row in sheet.rows] == [True, False]
