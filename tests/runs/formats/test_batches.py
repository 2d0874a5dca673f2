import pytest

from spatial_evals import score
from support.predictions import ANSWERS, replies_of, save

FIRST, SECOND, *_ = ANSWERS


def chat(text, reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}
    return {
        "id": "b1",
        "response": {"status_code": 200, "body": {"id": "c1", "choices": [choice]}},
        "error": None,
    }


def claude(text, reason="end_turn"):
    content = [{"type": "thinking", "thinking": "lamp?"}, {"type": "text", "text": text}]
    return {
        "result": {"type": "succeeded", "message": {"id": "m1", "content": content, "stop_reason": reason}}
    }


def gemini(text, reason="STOP"):
    parts = [{"text": "lamp?", "thought": True}, {"text": text[:2]}, {"text": text[2:]}]
    return {"response": {"candidates": [{"content": {"parts": parts}, "finishReason": reason}]}}


def responses(text):
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": text}]}]
    return {
        "response": {"status_code": 200, "body": {"status": "completed", "error": None, "output": output}}
    }


FAILURES = [
    {"response": None, "error": {"code": "batch_expired", "message": "lamp"}},
    {"response": {"status_code": 429, "body": {"error": {"message": "lamp"}}}, "error": None},
    {"response": "Too many lamps", "status_code": 429},
    chat(None, refusal="No lamp."),
    chat("lamp", "content_filter"),
    {"result": {"type": "errored", "error": {"type": "error", "error": {"message": "lamp"}}}},
    {"result": {"type": "expired"}},
    claude("lamp", "refusal"),
    gemini("lamp", "SAFETY"),
    {"response": {"promptFeedback": {"blockReason": "SAFETY"}}},
    {"error": {"code": 500, "message": "lamp"}},
    {"status": "Bad Request: lamp", "request": {}, "response": {}},
    {"prediction": "", "error": "timeout"},
    {"prediction": "Failed to obtain answer via API."},
]


@pytest.mark.parametrize(
    ("shape", "key"), [(chat, "custom_id"), (responses, "custom_id"), (claude, "custom_id"), (gemini, "key")]
)
def test_a_reply_is_the_text_without_the_thinking(shape, key, tmp_path):
    lines = [{key: item_id, **shape(answer)} for item_id, answer in ANSWERS.items()]
    assert replies_of(score("sqa3d", save(tmp_path / "out.jsonl", lines))) == ANSWERS


@pytest.mark.slow
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_request_is_never_a_reply(failure):
    report = score(
        "sqa3d", [{"custom_id": SECOND, **failure}, {"custom_id": FIRST, **chat("sink")}], keep_going=True
    )
    assert replies_of(report) == {FIRST: "sink", SECOND: None}
    assert (report.counts["failed"], report["em_refined"]) == (1, 25)


def test_a_retry_replaces_a_failure(tmp_path):
    errors = save(tmp_path / "errors.jsonl", [{"id": "b", "custom_id": FIRST, **FAILURES[0]}])
    assert score("sqa3d", errors, keep_going=True).counts["failed"] == 1
    retry = save(tmp_path / "retry.jsonl", [{"custom_id": FIRST, **chat("sink")}])
    assert replies_of(score("sqa3d", [errors, retry])) == {FIRST: "sink"}


@pytest.mark.parametrize(
    "cut", [chat("si", "length"), claude("si", "max_tokens"), gemini("si", "MAX_TOKENS")]
)
def test_a_reply_that_was_cut_off_says_so(cut):
    assert score("sqa3d", [{"custom_id": FIRST, **cut}], extract="answer").counts["truncated"] == 1


def test_a_reply_that_never_began_earns_nothing():
    report = score("sqa3d", [{"custom_id": FIRST, **chat("", "length")}])
    assert (report.counts["truncated"], report["em_refined"]) == (1, 0)


def test_a_field_named_error_does_not_undo_an_answer():
    assert replies_of(score("sqa3d", [{"id": FIRST, "pred": "bed", "error": "wrong object"}])) == {
        FIRST: "bed"
    }


def test_a_failure_does_not_hide_the_other_records_answers():
    records = [{"id": FIRST, "answer": "bed"}, {"id": SECOND, "answer": "", "error": "timeout"}]
    assert replies_of(score("sqa3d", records, keep_going=True)) == {FIRST: "bed", SECOND: None}


def test_a_request_is_known_by_its_metadata_or_its_text():
    request = {"contents": [{"role": "user", "parts": [{"text": "Can I reach the shelf?"}]}]}
    assert replies_of(score("sqa3d", [{"request": request, **gemini("yes")}])) == {"990602000003": "yes"}
    inline = {"inlinedResponses": [{"metadata": {"key": FIRST}, **gemini("sink")}]}
    assert replies_of(score("sqa3d", inline)) == {FIRST: "sink"}
