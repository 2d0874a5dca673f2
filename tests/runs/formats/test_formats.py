import gzip
import json
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spatial_evals import SpatialEvalsError, score
from support.predictions import ANSWERS, SCANQA, SQA3D, own_format, replies_of, save, write_sqa3d

FIRST, SECOND, *_ = ANSWERS


def records(make):
    return [make(*item, ANSWERS[str(item[0])]) for item in SQA3D]


def second_person(text):
    return (
        text.replace("I am", "you are").replace("I'm", "you 'm").replace(" I ", " you ").replace("my", "your")
    )


def leo(_, scene, situation, question, reference, answer):
    return {
        "source": "scannet",
        "scene_id": scene,
        "situation": f"You are at a selected location in the 3D scene. {second_person(situation)}",
        "instruction": f"USER: {second_person(question)} ASSISTANT:",
        "response_gt": [reference],
        "response_pred": answer,
    }


FORMATS = {
    "own.jsonl": own_format(),
    "torchmetrics.json": ANSWERS,
    "leo.json": records(leo),
    "leo_without_references.json": records(lambda *item: leo(*item) | {"response_gt": None}),
    "scanreqa.json": records(lambda *item: leo(*item) | {"source": str(item[0])}),
    "real3dqa.json": records(
        lambda i, s, _, q, r, a: {"question_id": i, "response_gt": [r], "response_pred": a}
    ),
    "chatscene.json": records(
        lambda i, s, _, q, r, a: {
            "scene_id": s,
            "gt_id": 0,
            "pred_id": 0,
            "qid": i,
            "pred": a,
            "ref_captions": [r],
        }
    ),
    "chatscene_without_ids.json": records(
        lambda i, s, situation, q, r, a: {
            "scene_id": s,
            "qid": 0,
            "prompt": f"{situation} {q} Answer the question using a single word or phrase.",
            "pred": a,
        }
    ),
    "video3d.jsonl": records(lambda i, s, _, q, r, a: {"sample_id": i, "pred_response": a, "gt_response": r}),
    "llava.jsonl": records(
        lambda i, s, _, q, r, a: {"question_id": i, "prompt": q, "text": a, "answer_id": "x", "answer": r}
    ),
    "sqa3d_script.json": records(
        lambda i, s, situation, q, r, a: {
            "scene_id": s,
            "situation": situation,
            "question": q,
            "answer": a,
            "agent_pos": [0, 0, 0],
        }
    ),
    "answer_only.json": records(lambda i, s, _, q, r, a: {"question_id": i, "answer": a}),
    "answer_is_reference.json": records(lambda i, s, _, q, r, a: {"id": i, "answer": r, "response": a}),
    "text_is_question.json": records(lambda i, s, _, q, r, a: {"id": i, "text": q, "answer": a}),
    "row_numbers.json": records(lambda i, s, _, q, r, a: {"id": i % 10, "question_id": i, "pred": a}),
    "other_spelling.json": records(lambda i, s, _, q, r, a: {"questionId": float(i), "Prediction": a}),
    "wrapped.json": {"model": "m", "predictions": own_format()},
    "wrapped_mapping.json": {"results": ANSWERS},
    "keyed_records.json": {item_id: {"pred": answer} for item_id, answer in ANSWERS.items()},
    "columns.json": {"id": dict(enumerate(ANSWERS)), "prediction": dict(enumerate(ANSWERS.values()))},
    "one_key_a_line.jsonl": [{item_id: answer} for item_id, answer in ANSWERS.items()],
    "repeats.jsonl": own_format() * 2,
    "packed.bin": gzip.compress(json.dumps(ANSWERS).encode("utf-16")),
    "sheet.txt": "Run 3;\nQuestion ID;Prediction\n" + "".join(f"{i}.0;{a}\n" for i, a in ANSWERS.items()),
    "long_form.tsv": "id\tpred\n" + "".join(f"{int(i):.11E}\t{a}\n" for i, a in ANSWERS.items()),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_replies(tmp_path, name):
    report = score("sqa3d", save(tmp_path / name, FORMATS[name]))
    assert replies_of(report) == ANSWERS
    assert report["em"] == 75 and all(
        re.search("CIDEr|layout of|official file", warning) for warning in report.warnings
    )


@pytest.mark.parametrize(
    "value",
    [
        ANSWERS,
        {np.int64(item_id): answer for item_id, answer in ANSWERS.items()},
        own_format(),
        iter(own_format()),
        ANSWERS.items(),
    ],
)
def test_python_values(value):
    report = score("sqa3d", value)
    assert replies_of(report) == ANSWERS
    assert "context:external|extract:none" in report.signature


RANKED = {item[0]: ["wrong", item[3][0]] for item in SCANQA}


@pytest.mark.parametrize(
    "content",
    [
        [{"question_id": i, "answer_top10": ranked, "bbox": []} for i, ranked in RANKED.items()],
        [{"question_id": i, "response": ranked} for i, ranked in RANKED.items()],
        [{"source": i, "response_pred": "wrong", "answer_top10": ranked} for i, ranked in RANKED.items()],
        [{"sample_id": f"scanqa_{i}_0", "pred_response": ranked} for i, ranked in RANKED.items()],
        {"scene": {i: {"pred_answers_at10": ranked} for i, ranked in RANKED.items()}},
        "id\tprediction\n" + "".join(f"{i}\t{json.dumps(ranked)}\n" for i, ranked in RANKED.items()),
        "id,answer_top10\n" + "".join(f'{i},"{ranked}"\n' for i, ranked in RANKED.items()),
    ],
)
def test_ranked_lists(tmp_path, content):
    report = score("scanqa", save(tmp_path / "p", content), protocol="scanqa")
    assert (report["em"], report["em_at_10"]) == (0, 100)


def test_missing_null_and_absent_predictions_are_wrong_and_not_blank():
    given = [{"id": FIRST, "prediction": None}, {"id": SECOND}, {"id": "990602000004", "prediction": 2}]
    report = score("sqa3d", given)
    assert report["em_refined"] == 25
    assert report.counts == {"items": 4, "predicted": 1, "missing": 3, "unparsed": 0, "failed": 2}
    assert score("sqa3d", given, partial=True)["em_refined"] == pytest.approx(100 / 3)


def test_doubtful_cells_are_scored_as_they_are_with_a_warning(tmp_path):
    report = score("sqa3d", save(tmp_path / "p.csv", f"id,pred\n{FIRST},\n{SECOND}, lamp\n"), partial=True)
    assert replies_of(report) == {FIRST: "", SECOND: " lamp"}
    assert "Empty cells" in report.warnings[0]
    assert "white space" in report.warnings[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            [{"id": FIRST, "pred": "a"}, {"id": int(FIRST), "pred": "b"}],
            f"{FIRST} has 'a' .*record 1.*record 2",
        ),
        ({"val-scene0011-0": "a"}, "has no item val-scene0011-0.*others: val, train"),
        (
            [{"id": FIRST, "pred": "a", "response": "b"}],
            "--prediction-field pred or --prediction-field response",
        ),
        ([{"id": FIRST, "text": "a", "answer": "b"}], "--prediction-field answer or --prediction-field text"),
        ([{"id": FIRST, "response_pred": "a", "answer_top10": ["b", "a"]}], "different answers"),
        ([{"id": FIRST, "qid": SECOND, "pred": "a"}], "--id-field id or --id-field qid"),
        ([{"id": FIRST, "response_gt": ["sink"]}], "no field with a prediction"),
        ([{"id": FIRST, "question": "?", "answer": "sink"}], "answer repeats the data set"),
        ([{"id": FIRST, "pred": "a"}, {"pred": "b"}], "record 2: id is empty or missing"),
        ([{"key": FIRST, "pred": "a"}], "--id-field"),
        ([{"id": FIRST, "pred": {"x": 1}}], "record 1: The prediction for"),
        ([{"scene_id": "scene9001_00", "question": "Why?", "pred": "a"}], "has no question 'Why\\?'"),
        ([{"scene_id": "scene9001_00", "question": "What is on my left?", "pred": "a"}], "ambiguous"),
        ("id,prediction\n9.90602E+11,sink\n", "line 2: the id 9.90602E\\+11 has lost digits"),
        (b"\x80\x04\x95", "pickle"),
        (b"PK\x03\x04", "zip archive"),
        ("", "is empty"),
        ([], "no records"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(SpatialEvalsError, match=message) as refusal:
        score("sqa3d", save(tmp_path / "mine.json", content))
    assert "mine.json" in str(refusal.value)


def test_flags_name_the_fields():
    given = [{"Key": i, "pred": "x", "final answer": answer} for i, answer in ANSWERS.items()]
    assert replies_of(score("sqa3d", given, id_field="key", prediction_field="final answer")) == ANSWERS


def test_twin_questions_are_joined_only_where_the_pairing_cannot_matter(data):
    twins = [(1, "scene9001_00", "I am here.", "What is it?", "bed"), (2, *SQA3D[0][1:])]
    write_sqa3d(data, [*twins, (3, *twins[0][1:])])
    both = [leo(*twins[0], answer) for answer in ("bed", "sofa")]
    assert score("sqa3d", both, partial=True)["em"] == 50
    assert score("sqa3d", both[:1], partial=True)["em"] == 100
    write_sqa3d(data, [*twins, (3, *twins[0][1:4], "sofa")])
    for records in (both, both[:1]):
        with pytest.raises(SpatialEvalsError, match="ambiguous: they fit 1, 3"):
            score("sqa3d", [record | {"response_gt": None} for record in records], partial=True)


def test_ids_of_another_benchmark_that_happen_to_fit_get_a_warning():
    report = score("sqa3d", [{"id": FIRST, "response_gt": ["piano"], "response_pred": "piano"}], partial=True)
    assert report["em"] == 0
    assert "another scene or reference" in report.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("damaged", [b'{"id": "99060', b"Killed", b"7"])
@pytest.mark.parametrize("position", [0, 2, 4])
def test_a_damaged_line_is_named_and_can_be_skipped(tmp_path, damaged, position):
    lines = [json.dumps(record).encode() for record in own_format()]
    lines.insert(position, damaged)
    path = save(tmp_path / "p.jsonl", b"\n".join(lines))
    with pytest.raises(SpatialEvalsError, match=f"line {position + 1} is damaged.*--skip-damaged"):
        score("sqa3d", path)
    report = score("sqa3d", path, skip_damaged=True)
    assert replies_of(report) == ANSWERS
    assert f"line {position + 1}" in report.warnings[0]


KEYS = st.sampled_from(
    ["id", "pred", "answer", "text", "source", "results", "response_gt", "scene_id", FIRST]
)
LEAVES = st.sampled_from([None, True, 1, 1.5, "", "sink", FIRST, "spatial_evals", "format_version"])


@pytest.mark.slow
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8),
    st.booleans(),
)
def test_any_json_is_scored_or_refused_with_a_message(tmp_path, document, inline):
    path = save(tmp_path / "p.json", json.dumps(document))
    try:
        assert score("sqa3d", path, inline_references=inline).counts["items"] > 0
    except SpatialEvalsError as error:
        assert "p.json" in str(error)


def test_joined_files_may_name_the_prediction_differently(tmp_path):
    mixed = [{"id": FIRST, "pred": "sink"}, {"qid": SECOND, "answer": "door"}]
    assert replies_of(score("sqa3d", save(tmp_path / "p.jsonl", mixed))) == {FIRST: "sink", SECOND: "door"}


@pytest.mark.parametrize("beside", [{}, {"answer": "sink"}])
def test_a_reference_never_stands_in_for_an_absent_prediction(beside):
    given = [{"id": FIRST, "pred": "door", **beside}, {"id": SECOND, "answer": "lamp"}]
    assert score("sqa3d", given)["em"] == 0


def test_numpy_values_and_a_pandas_series():
    answers = {FIRST: np.array(["sink", "door"]), "990602000004": np.int64(2)}
    assert score("sqa3d", answers, partial=True)["em"] == 100
    assert score("sqa3d", pytest.importorskip("pandas").Series(ANSWERS))["em"] == 75


def test_a_no_break_space_is_kept_and_warned_about():
    report = score("scanqa", {SCANQA[1][0]: "on\xa0desk"}, partial=True, protocol="real3dqa")
    assert report["em"] == 0
    assert "no-break space" in report.warnings[0]
