import json
import random

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, score
from support.lines import read_lines
from support.predictions import ANSWERS, SQA3D, own_format, replies_of, save, write_sqa3d

FIRST, SECOND, THIRD, _ = ANSWERS


def asked(item, text="{situation} {question}", **others):
    item_id, scene, situation, question, reference = item
    prompt = text.format(situation=situation, question=question)
    return {"scene_id": scene, "prompt": prompt, "pred": ANSWERS.get(str(item_id), reference), **others}


def test_a_question_is_found_within_a_longer_prompt():
    text = "<image>\nLook closely. Situation: {situation}\nQuestion: {question}\nBe brief."
    assert replies_of(score("sqa3d", [asked(item, text, qid=n) for n, item in enumerate(SQA3D)])) == ANSWERS


def test_a_column_of_any_name_is_the_id_where_each_question_confirms_it():
    records = [{"index": item[0], "question": item[3], "pred": ANSWERS[str(item[0])]} for item in SQA3D]
    assert replies_of(score("sqa3d", records * 2)) == ANSWERS


def test_part_of_a_sentence_is_not_the_question():
    with pytest.raises(SpatialEvalsError, match="has no question"):
        score("sqa3d", [asked(SQA3D[2], "Can I reach the shelf by the door?")])


def test_an_unknown_wording_of_the_situation_is_joined_only_to_a_sole_question_and_said():
    report = score("sqa3d", [asked(SQA3D[2], "I sit. {question}")])
    assert replies_of(report) == {THIRD: "no"} and "joined on their question" in report.warnings[0]
    with pytest.raises(SpatialEvalsError, match="ambiguous"):
        score("sqa3d", [asked(SQA3D[0], "I sit. {question}")])


def test_the_same_question_in_another_situation_is_of_another_split():
    records = [asked(SQA3D[0]), asked(SQA3D[2], "I sit. {question}")]
    report = score("sqa3d", records, skip_unknown=True)
    assert (replies_of(report), report.counts["unknown"]) == ({FIRST: "sink"}, 1)


def test_twins_are_paired_by_order_only_in_a_file_that_keeps_the_order(data):
    items = [(n, "scene9001_00", "I am here.", f"What is {min(n, 10)}?", f"thing {n}") for n in range(12)]
    write_sqa3d(data, items)
    records = [asked(item) for item in items]
    report = score("sqa3d", records)
    assert report["em"] == 100 and "paired in order" in report.warnings[0]
    with pytest.raises(SpatialEvalsError, match="ambiguous"):
        score("sqa3d", records[::-1])


@pytest.mark.parametrize(
    "content",
    [
        [{"meta": {"question_id": i}, "result": {"prediction": a}} for i, a in ANSWERS.items()],
        [{"id": i, "output": {"answer": a, "reason": "It is there."}} for i, a in ANSWERS.items()],
        [{"doc_id": 0, "filtered_resps": a, "em": {"question_id": i}} for i, a in ANSWERS.items()],
        {"summary": {"em": 1}, "results": {"all": 3}, "details": own_format()},
        {"config": {"prompt": "?"}, "eval": {"samples": own_format()}, "em": 1},
        {"what": own_format()[:2], "others": own_format()[2:]},
        [*own_format(), {"accuracy": 0.75}],
        [*(record | {"accuracy": 1} for record in own_format()), {"accuracy": 0.75}],
        [
            {"scene_id": item[1], "questions": [{"question": item[3], "id": item[0], "pred": answer}]}
            for item, answer in zip(SQA3D, ANSWERS.values(), strict=True)
        ],
        {"columns": ["id", "pred"], "data": list(ANSWERS.items())},
        "doc.id,result.prediction\n" + "".join(f"{i},{a}\n" for i, a in ANSWERS.items()),
    ],
)
def test_nested_records(content, tmp_path):
    assert replies_of(score("sqa3d", save(tmp_path / "p", content))) == ANSWERS


def test_json_that_breaks_off_within_a_letter_is_never_read_in_a_code_page(tmp_path):
    text = f'{{"id": {FIRST}, "pred": "café"}}\n{{"id": {SECOND}, "pred": "椅'
    (path := tmp_path / "cut.jsonl").write_bytes(text.encode()[:-1])
    with pytest.raises(SpatialEvalsError, match="breaks off within a letter"):
        score("sqa3d", path, skip_damaged=True)


@pytest.mark.slow
def test_real_questions_in_any_of_their_wordings_keep_their_score(reference_data):
    path = reference_data / "sqa3d/v1_balanced_questions_test_scannetv2.json"
    questions, dice = json.loads(path.read_text())["questions"], random.Random(0)
    items = Evaluation("sqa3d", context="external", data_dir=reference_data).items_by_id
    real = read_lines(reference_data / "predictions/llava3d_7b_sqa3d_test.jsonl")
    answers = {str(row["question_id"]): row["prediction"] for row in real}
    records = [
        {
            "scene_id": row["scene_id"],
            "qid": 0,
            "prompt": f"{dice.choice([row['situation'], *row['alternative_situation']])} {row['question']} "
            "Answer the question using a single word or phrase.",
            "pred": answers[str(row["question_id"])],
            "ref_captions": items[str(row["question_id"])].references,
        }
        for row in dice.sample(questions, len(questions))
    ]
    report = score("sqa3d", records, data_dir=reference_data, protocol="sqa3d_strict")
    assert report["em"] == pytest.approx(100 * 1848 / 3519)  # Real-3DQA's script on the same answers


@pytest.mark.parametrize(
    "told",
    [
        lambda situation, question: {"situation": situation, "question": question},
        lambda situation, question: {"prompt": f"{situation} {question} Answer briefly."},
    ],
)
def test_a_situation_shows_that_an_id_is_anothers(told):
    records = [
        {"id": other[0], "scene_id": scene, **told(situation, question), "prediction": answer}
        for (_, scene, situation, question, answer), other in zip(SQA3D[:2], SQA3D[1::-1], strict=True)
    ]
    assert score("sqa3d", records, partial=True)["em"] == 100


@pytest.mark.parametrize("first", [0, 990602000001])
def test_other_questions_are_refused_where_ids_may_fit_by_chance(first, tmp_path):
    write_sqa3d(
        tmp_path, [(first + n, "scene9001_00", "I sit.", f"Is box {n} red?", "no") for n in range(12)]
    )
    records = [{"id": first + n, "question": "Welche Farbe?", "prediction": "no"} for n in range(13)]
    with pytest.raises(SpatialEvalsError, match=r"12 of 12 records .* ask another question"):
        score("sqa3d", records, data_dir=tmp_path, skip_unknown=True)
    if first:  # a translation, as such ids do not all fit by chance
        assert score("sqa3d", records[:12], data_dir=tmp_path)["em"] == 100
    else:
        with pytest.raises(SpatialEvalsError, match="--id-field id"):
            score("sqa3d", records[:12], data_dir=tmp_path)
    assert score("sqa3d", records[:12], data_dir=tmp_path, id_field="id")["em"] == 100
