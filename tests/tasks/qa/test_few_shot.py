import re

import pytest

from spatial_evals import Evaluation, SpatialEvalsError
from support.lines import write_lines
from support.study import scanqa_folder


@pytest.fixture
def evaluation(tmp_path):
    scanqa_folder(scanqa_folder(tmp_path), 8, "train")
    return lambda **options: Evaluation("scanqa", context="blind", data_dir=tmp_path, **options)


def prompt(evaluation, item_id="q1"):
    return evaluation.prompt(evaluation.items_by_id[item_id]).text


def asked(text):
    return re.findall(r"^Example question: (.*)", text, re.M)


def test_examples_are_of_the_question_s_type_and_change_nothing_else(evaluation):
    plain, text = prompt(evaluation()), prompt(evaluation(shots=3))
    assert [question.split()[0] for question in asked(text)] == ["Where"] * 3
    opening, _, ending = text.split("\n\n")
    assert f"{opening}\n\n{ending}" == plain
    assert "shots" not in evaluation().signature


def test_other_types_make_up_the_number(evaluation):
    questions = asked(prompt(evaluation(shots=6, examples="train")))
    assert [question.split()[0] for question in questions] == ["What"] * 2 + ["Where"] * 4
    assert len(set(questions)) == 6 and all("train" in question for question in questions)


def test_the_seed_chooses_and_the_subset_does_not(evaluation):
    assert prompt(evaluation(shots=3)) == prompt(evaluation(shots=3, subset="q1"))
    assert prompt(evaluation(shots=3)) != prompt(evaluation(shots=3, seed=1))
    assert evaluation(shots=3).signature != evaluation(shots=3, seed=1).signature


def test_a_file_counts_by_its_content(evaluation, tmp_path):
    records = [{"question": f"Why {n}?", "answer": n} for n in range(9)]
    files = {"a.jsonl": records, "b.json": [records[::-1]], "c.jsonl": records[1:]}
    a, b, c = (
        evaluation(shots=2, examples=write_lines(tmp_path / name, rows)) for name, rows in files.items()
    )
    assert (prompt(a), a.signature) == (prompt(b), b.signature)
    assert a.signature != c.signature


def test_what_overlaps_the_whole_split_is_dropped(evaluation, tmp_path, caplog):
    records = [
        {"question": "where is VAL object 11", "answer": "leak"},
        {"question": "Why?", "answer": "leak", "scene_id": "val4"},
        {"question": "When?", "answers": ["now"], "situation": "I sit.\nQuestion: no"},
    ]
    text = prompt(evaluation(shots=1, subset="q1", examples=write_lines(tmp_path / "e.jsonl", records)))
    assert "Example situation: I sit. Question: no\nExample question: When?\nExample answer: now" in text
    assert "2 of its 3 examples" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 1, "examples": "val"}, "the split being evaluated"),
        ({"shots": 1, "examples": "scanqa/ScanQA_v1.0_val.json"}, "12 of its 12 examples"),
        ({"shots": 1, "examples": "test_w_obj"}, "one of: builtin, train"),
        ({"shots": 1, "examples": "absent.json"}, "Cannot read"),
        ({"shots": 9, "examples": "train"}, "Ask for fewer"),
        ({"examples": "train"}, "needs shots"),
    ],
)
def test_refusals(evaluation, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpatialEvalsError, match=message):
        prompt(evaluation(**options))
