"""Files that would give a confident wrong score if their names were taken on trust."""

import json

import pytest

import spatial_evals

ANSWERS = [f"{number}.5" for number in range(12)]


@pytest.fixture(autouse=True)
def own_benchmark(data, tmp_path, monkeypatch):
    rows = [f"{number},room{number // 2:02},How far is it?,{answer}" for number, answer in enumerate(ANSWERS)]
    (tmp_path / "q.csv").write_text("\n".join(["id,scene_id,question,answer", *rows]))
    entry = {"splits": {"test": {"files": ["q.csv"]}}, "contexts": ["blind"]}
    (tmp_path / "mine.yaml").write_text(json.dumps({"benchmarks": {"far": entry}}))
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(tmp_path / "mine.yaml"))


def score(record, answers=ANSWERS, **options):
    return spatial_evals.score(
        "far", [record(number, answer) for number, answer in enumerate(answers)], **options
    )


def warns(report, words):
    return any(words in warning for warning in report.warnings)


def test_a_reference_under_a_reply_s_name_is_refused():
    with pytest.raises(spatial_evals.SpatialEvalsError, match="as in --prediction-field predict or"):
        score(lambda n, a: {"id": n, "output": a, "predict": "7"})
    assert not warns(score(lambda n, a: {"id": n, "output": a, "seed": 7}), "repeats")


def test_a_reference_is_known_in_another_dress():
    with pytest.raises(
        spatial_evals.SpatialEvalsError, match=r"repeats the data set.*as in --prediction-field gpt or"
    ):
        score(lambda n, a: {"id": n, "answer": f"{a}0", "gpt": "7"})


@pytest.mark.parametrize("name", ["ground_truth", "answer"])
def test_row_numbers_show_in_the_copied_answers(name):
    def record(number, answer):
        return {"id": number, name: float(answer), "prediction": answer}

    with pytest.raises(
        spatial_evals.SpatialEvalsError, match=r"12 of 12 records name another.*--id-field id"
    ):
        score(record, ANSWERS[::-1])
    assert warns(score(record, ANSWERS[::-1], id_field="id"), "12 of 12 records name another")
    assert not warns(score(record), "name another")


def test_row_numbers_are_not_advised_as_ids():
    with pytest.raises(spatial_evals.SpatialEvalsError, match="ambiguous") as refusal:
        score(lambda n, a: {"row": n, "scene": f"room{n % 6:02}", "question": "How far is it?", "pred": a})
    assert "--id-field" not in str(refusal.value)


def test_a_saved_exception_is_no_reply():
    report = score(
        lambda n, a: {"id": n, "prediction": a if n % 2 else "Error code: 429 - {'error': {}}"},
        keep_going=True,
    )
    assert (report["em"], report.counts["failed"]) == (50, 6)


def test_bedrock_s_batch_output():
    def record(number, answer):
        message = {"content": [{"type": "text", "text": answer}], "stop_reason": "end_turn"}
        return {"recordId": str(number), "modelOutput": message}

    assert score(record)["em"] == 100


def half(number, answer):
    return answer if number % 2 else "99"


@pytest.mark.parametrize(
    ("own", "record"),
    [
        ("qwen", lambda n, a: {"output": a}),
        ("generation", lambda n, a: {"answer": f"<answer>{a}</answer>"}),
        ("model_response", lambda n, a: {"answer": f"It is {a} away."}),
        ("final_answer", lambda n, a: {"response": f"It is {half(n, a)} away."}),
        ("pred_text", lambda n, a: {"pred": n}),
        ("ans", lambda n, a: {"text": "How far is it? Answer briefly."}),
    ],
)
def test_the_model_s_field_is_not_passed_over_for_one_with_a_known_name(own, record):
    def whole(n, a):
        return {"id": n, **record(n, a), own: half(n, a)}

    with pytest.raises(spatial_evals.SpatialEvalsError, match=f"as in --prediction-field {own} or"):
        score(whole)
    assert score(whole, prediction_field=own)["em"] == 50


def test_a_field_beside_a_sound_one_changes_nothing():
    assert score(lambda n, a: {"id": n, "answer": half(n, a), "first_answer": half(n + 1, a)})["em"] == 50
    assert score(lambda n, a: {"id": n, "answer": half(n, a), "text": "Say: how far is it?"})["em"] == 50

    def raw(n, a):
        return {"id": n, "response": f"Answer: {half(n, a)}", "final_answer": half(n, a)}

    assert score(raw, extract="answer")["em"] == 50


@pytest.mark.parametrize("extract", ["none", "answer"])
@pytest.mark.parametrize("date", ["01. Mai", "2026-05-01 00:00:00", "1-May"])
def test_a_number_that_a_spreadsheet_made_a_date_is_refused(date, extract, tmp_path):
    (path := tmp_path / "p.csv").write_text(f"id,prediction\n0,0.5\n1,{date}\n")
    with pytest.raises(spatial_evals.SpatialEvalsError, match=r"line 3: .*into a date"):
        spatial_evals.score("far", path, partial=True, extract=extract)
    assert spatial_evals.score("far", {"0": "0.5", "1": date}, partial=True)["em"] == 50  # the model's own
