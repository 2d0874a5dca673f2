import csv
import json
import pickle
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spatial_evals
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.errors import InputError, OptionError
from spatial_evals.scorers.boxes.geometry import pairwise_ious
from spatial_evals.scorers.captions import dense
from spatial_evals.tasks.scan2cap.located import caption_in, read_box
from support.grounding import SCENES, cube
from support.scan2cap import IDS, descriptions, write_scan2cap
from support.tables import first_column, notes_of

FIRST, SCENE = IDS[0], SCENES[0]


def records(width=1.0):
    """Each object's first description, with a box whose IoU is ``width``."""
    return [{"id": key, "prediction": descriptions(key)[0], "box": cube(int(key[13:]), width)} for key in IDS]


def score(data, predictions, **options):
    return spatial_evals.score("scan2cap", predictions, data_dir=data, **options)


def missed(report):
    return report.counts.get("missed_0.25"), report.counts.get("missed_0.5")


def warned(report, words):
    return any(words in warning for warning in report.warnings)


def test_a_miss_is_the_two_marker_words(data):
    report = score(data, records(0.4))
    assert missed(report) == (0, 9) and warned(report, "0 at IoU 0.25 and 9 at IoU 0.5")
    assert report["rouge_l_0.25"] == report["rouge_l"] == 100 and report["cider_0.5"] == 0
    # Precision is 1, and recall 2 of the shorter reference's 11 or 10 words.
    by_hand = [2.44 * recall / (recall + 1.44) for recall in (2 / 11, 2 / 10, 2 / 10)]
    assert report["rouge_l_0.5"] == pytest.approx(100 * sum(by_hand) / 3)


@pytest.mark.parametrize(
    ("protocol", "misses"), [("chatscene", 0), ("video3d", 0), ("leo", 0), ("scan2cap", 9)]
)
def test_an_iou_equal_to_the_threshold(data, protocol, misses):
    report = score(data, records(0.5), protocol=protocol)
    assert missed(report) == (0, misses)
    assert warned(report, "attached punctuation") == (protocol == "scan2cap")


def test_captions_without_boxes_have_no_score_at_a_threshold(data):
    captions = {key: descriptions(key)[0] for key in IDS}
    report = score(data, captions)
    assert (
        report["rouge_l"] == 100 and missed(report) == (None, None) and warned(report, "No caption has a box")
    )
    assert {report[f"{name}_0.5"] for name in ("bleu4", "meteor", "rouge_l", "cider")} == {None}
    told = score(data, captions, context="graph")
    assert told["rouge_l_0.5"] == 100 and "candidates:ground-truth" in told.signature


def test_absent_null_flat_and_unboxed_records_are_misses(data):
    rows = records()[1:]
    rows[0]["box"], rows[1]["box"] = None, [[0, 0, 0], [0, 0, 0]]
    del rows[2]["box"]
    report = score(data, rows)
    assert (
        missed(report) == (4, 4)
        and report.counts["missing"] == 1
        and warned(report, "1 captions have no box")
    )


def test_every_way_to_write_a_record_scores_alike(data, tmp_path):
    rows = records(0.4)
    with (tmp_path / "table.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(
            [["ID", "Caption", "BBox"], *(row.values() for row in rows)]
        )

    def boxed(write):
        return [row | {"box": write(*row["box"])} for row in rows]

    def center_size(low, high):
        pairs = list(zip(low, high, strict=True))
        return [(a + b) / 2 for a, b in pairs] + [b - a for a, b in pairs]

    ways = [
        (tmp_path / "table.csv", {}),
        ({row["id"]: {"caption": row["prediction"], "box": row["box"]} for row in rows}, {}),
        ([row | {"prediction": f"sos {row['prediction']} eos"} for row in rows], {}),
        ([{"scene_id": row["id"][:12], "object_id": row.pop("id")[13:], **row} for row in records(0.4)], {}),
        (boxed(lambda low, high: list(product(*zip(low, high, strict=True)))), {}),
        (boxed(lambda low, high: low + high), {"box_format": "corners"}),
        (boxed(center_size), {"box_format": "center-size"}),
    ]
    expected = score(data, rows).metrics
    for predictions, options in ways:
        assert score(data, predictions, **options).metrics == expected


def test_batches_keep_their_boxes(data):
    accumulator = spatial_evals.Accumulator("scan2cap", data_dir=data, strict=True)
    for row in records(0.4):
        accumulator.update({row["id"]: {"caption": row["prediction"], "box": row["box"]}})
    assert accumulator.report().metrics == score(data, records(0.4)).metrics
    with pytest.raises(InputError, match="already has a different prediction"):
        accumulator.update({FIRST: {"caption": descriptions(FIRST)[0], "box": cube(0)}})


def test_a_centre_and_a_size_are_converted_once(data, tmp_path):
    rows, options = [[0.5, 0.5, 0.5], [1, 1, 1]], {"box_format": "center-size"}
    accumulator = spatial_evals.Accumulator("scan2cap", data_dir=data, **options)
    accumulator.update({FIRST: {"caption": "a chair", "box": rows[0] + rows[1]}})
    for report in (
        accumulator.report(),
        score(data, [{"id": FIRST, "caption": "a chair", "box": rows}], **options),
        score(data, [{"scene_id": SCENE, "caption": "a chair", "box": rows}], **options),
    ):
        report.save(tmp_path / "result.json")
        assert [
            one.items[0].statistics["iou"] for one in (report, score(data, tmp_path / "result.json"))
        ] == [1, 1]


@pytest.mark.parametrize(
    ("place", "option"), [({"box": [0, 0, 0, 1, 1, 1]}, "box_format"), ({"hit": 1}, "threshold")]
)
def test_a_batch_says_what_its_boxes_and_hits_mean(data, place, option):
    accumulator = spatial_evals.Accumulator("scan2cap", data_dir=data, malformed="wrong")
    with pytest.raises(OptionError, match=option):
        accumulator.update({FIRST: {"caption": "a chair", **place}})


def test_a_result_file_scores_again_with_its_boxes(data, tmp_path):
    score(data, records(0.4)).save(tmp_path / "result.json")
    again = score(data, tmp_path / "result.json", protocol="video3d")
    assert again.metrics == score(data, records(0.4), protocol="video3d").metrics


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"box": [0, 0, 0, 1, 1, 1]}, "record 1: the record has a box of six numbers.*--box-format"),
        ({"box": [[1, 1, 1], [0, 0, 0]]}, "record 1: .*swapped corners"),
        ({"box": "here"}, "record 1: .*not JSON"),
        ({"prediction": ["one", "two"]}, "record 1: .*not one caption"),
    ],
)
def test_a_bad_record_is_named(data, change, message):
    with pytest.raises(InputError, match=message):
        score(data, [records()[0] | change])


def test_a_proposal_goes_to_the_box_that_it_overlaps_most(data):
    proposals = [
        {"caption": "worse", "box": cube(0, 0.6)},
        {"caption": "best", "box": cube(0, 0.9)},
        {"caption": "as good, but later", "box": cube(0, 0.9)},
        {"caption": "the lamp's, though it overlaps the table", "box": [[4.1, 0, 0], [7, 1, 1]]},
    ]
    for predictions in ({SCENE: proposals}, [{"scene_id": SCENE, **proposal} for proposal in proposals]):
        report = score(data, predictions, partial=True)
        assert [item.prediction.answer for item in report.items] == ["best", "", ""]
        assert missed(report) == (2, 2)
    assert missed(score(data, {SCENE: []})) == (9, 9)
    with pytest.raises(OptionError, match="matched in the true rooms"):
        score(data, {SCENE: proposals}, control="turned")
    with pytest.raises(InputError, match="describes no object of scene0009_00"):
        score(data, {SCENE: proposals, "scene0009_00": proposals})


def leo_record(key, hit=True):
    text = descriptions(key)[0]
    return {
        "source": "scannet",
        "scene_id": key[:12],
        "response_gt": text,
        "response_pred": text,
        "iou_flag": hit,
    }


def test_files_that_decided_their_hits_have_one_threshold(data):
    texts = {key: descriptions(key)[0] if key != FIRST else "" for key in IDS}
    layouts = [
        [leo_record(key, key != FIRST) for key in reversed(IDS)],
        [{"sample_id": row, "pred_response": texts[key]} for row, key in enumerate(IDS)],
        {f"{key[:12]}|{key[13:]}|thing": [" ".join(f"sos {texts[key]} eos".split())] for key in IDS},
    ]
    expected = score(data, records()[1:])["cider_0.25"]
    for predictions in layouts:
        with pytest.raises(InputError, match=r"not at what IoU.*--threshold"):
            score(data, predictions)
        report = score(data, predictions, threshold=0.25)
        assert report["cider_0.25"] == expected and report["cider_0.5"] is report["cider"] is None
        assert missed(report) == (1, None) and "hits:decided-0.25" in report.signature
        assert warned(report, "use --protocol")
    with pytest.raises(OptionError, match=r"choose 0\.25 or 0\.5"):
        score(data, layouts[0], threshold=0.3)


def test_records_that_fit_no_object_or_two_are_refused(data, tmp_path):
    with pytest.raises(InputError, match="sample_id 9 is not the row"):
        score(data, [{"sample_id": 9, "pred_response": "a chair"}])
    with pytest.raises(InputError, match="sample_id 1 is not the row"):
        score(data, [{"sample_id": 1, "pred_response": "a chair", "gt_response": descriptions(FIRST)}])
    with pytest.raises(InputError, match="has no question 'a sofa'"):
        score(data, [leo_record(FIRST) | {"response_gt": "a sofa"}])

    path = write_scan2cap(tmp_path) / "scanrefer/ScanRefer_filtered_val.json"
    path.write_text(path.read_text().replace(descriptions(IDS[1])[0], descriptions(FIRST)[0]))
    with pytest.raises(InputError, match=f"fit {FIRST}, {IDS[1]}"):
        score(tmp_path, [leo_record(FIRST)])
    other = leo_record(FIRST, hit=False) | {"response_pred": "a sofa"}
    report = score(tmp_path, [leo_record(FIRST), other], partial=True, threshold=0.5)
    assert [item.statistics["missed_0.5"] for item in report.items] == [0, 1]
    assert warned(report, "paired in order")


def test_chatscenes_boxes_come_from_a_json_file(data, tmp_path):
    rows = [{"scene_id": SCENE, "gt_id": n, "pred_id": 2 - n, "qid": 0, "pred": "a chair"} for n in (0, 1, 2)]
    without = score(data, rows, partial=True)
    assert without["cider_0.5"] is None and warned(without, "--locs")

    locs = tmp_path / "locs.json"
    locs.write_text(json.dumps({SCENE: [[0] * 6, [2.2, 0.5, 0.5, 0.4, 1, 1], [0.5, 0.5, 0.5, 1, 1, 1]]}))
    assert missed(score(data, rows, partial=True, locs=locs)) == (1, 2)
    llava = [{"question_id": n, "text": row.pop("pred"), **row} for n, row in enumerate(map(dict, rows))]
    assert score(data, llava, locs=locs).metrics == score(data, rows, locs=locs).metrics
    with pytest.raises(InputError, match="has no proposal -1"):
        score(data, [rows[0] | {"pred_id": -1}], locs=locs)
    locs.write_bytes(pickle.dumps({SCENE: []}))
    with pytest.raises(InputError, match="is a pickle, which is never run"):
        score(data, rows, locs=locs)


_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=8),
    max_leaves=24,
)


@given(_VALUES, st.sampled_from([None, "corners", "center-size"]))
def test_any_value_is_a_box_or_is_refused(value, box_format):
    try:
        box = read_box(value, box_format)
    except ValueError:
        return
    assert box is None or pairwise_ious([box], [box])[0, 0] in (0, pytest.approx(1))


@given(st.text())
def test_the_marker_words_come_off_once(text):
    assert caption_in(f"sos {text} eos") == text


def test_a_file_on_the_true_objects_is_signed_and_never_ranked_against_a_detector(data, monkeypatch):
    monkeypatch.setattr(dense, "_ENOUGH_BOXES", 8)
    monkeypatch.setattr(dense, "_ENOUGH_VERDICTS", 9)

    def decided(hits):
        return [
            {"id": key, "prediction": descriptions(key)[0], "hit": at < hits} for at, key in enumerate(IDS)
        ]

    files = {
        "true boxes": [records()[0] | {"box": None}, *records()[1:]],
        "true masks": decided(9),
        "own verdicts": decided(6),
        "detector": [*records()[:3], *records(0.1)[3:]],
    }
    reports = {name: score(data, rows, threshold=0.5) for name, rows in files.items()}
    candidates = [report.signature_fields.get("candidates") for report in reports.values()]
    assert candidates == ["ground-truth", "all-hit", None, None]
    assert warned(reports["true boxes"], "true object") and warned(reports["true masks"], "Every object")
    sheet = paper_table(reports, data)
    assert [text.endswith("*") for text in first_column(sheet)] == [False, False, True, False]
    for row, words in zip(sheet.rows, ["Privileged", "No object was missed", "own tool"], strict=False):
        assert words in notes_of(sheet, row)


def test_results_are_compared_on_a_score_that_all_have(data, run, tmp_path):
    bare = [{"id": key, "prediction": descriptions(key)[0]} for key in IDS]
    files = {"boxes": records(0.4), "bare": bare, "decided": [row | {"hit": True} for row in bare]}
    boxes, unboxed, decided = paths = [tmp_path / f"{name}.json" for name in files]
    for path, rows in zip(paths, files.values(), strict=True):
        score(data, rows, threshold=0.5).save(path)
    assert run("compare", unboxed, "--baseline", boxes, "--json").json["metric"] == "cider"
    refused = run("compare", unboxed, decided)
    assert refused.status == 2 and "No metric has a value in all" in refused.stderr
    board = run("compare", *paths, "--metric", "cider_0.5", "--json").json["leaderboard"]
    assert [row["tied_with"] for row in board] == [["boxes"], ["decided"], []]
