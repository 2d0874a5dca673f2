"""The same replies give the same report, whichever way they come in."""

import json

import pytest

from spatial_evals import Accumulator, Evaluation, SpatialEvalsError, evaluate, load_result, score
from spatial_evals.scoring import load_report
from support.grounding import write_grounding
from support.hosts import inspect_command, lm_eval_command
from support.predictions import save
from support.results import rooms_items
from support.servers import Response

TRUTH = {item.id: item.references[0] for item in rooms_items()[:24]}
IDS = list(TRUTH)
ASKED = {"context": "graph", "extract": "answer", "subset": IDS}


def chat(text, reason="stop", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "finish_reason": reason,
    }
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": "stub",
        "choices": [choice],
        "usage": usage,
    }


RESPONSES = {key: chat(f"The answer is {answer}.") for key, answer in TRUTH.items()} | {
    IDS[4]: chat("nothing"),
    IDS[5]: chat(f"{TRUTH[IDS[5]]}\n\nTo see why, consider the", "length"),
    IDS[6]: chat(None, "length"),
    IDS[7]: chat(None, refusal="I will not."),
    IDS[8]: chat(TRUTH[IDS[8]], "content_filter"),
    IDS[9]: chat(TRUTH[IDS[9]], "recitation"),
    IDS[10]: chat(TRUTH[IDS[10]], "tool_calls"),
    IDS[11]: chat(TRUTH[IDS[11]], "COMPLETE"),
    IDS[12]: chat(None),
    IDS[13]: chat(TRUTH[IDS[13]], "abort"),
    IDS[14]: chat(None) | {"choices": [], "error": {"message": "The provider is overloaded"}},
}
ENDINGS = {
    5: "cut_off",
    6: "cut_off",
    7: "refused",
    8: "refused",
    9: "refused",
    12: "failed",
    13: "failed",
    14: "failed",
}


def in_a_host(command, flags):
    def way(server, folder, keep_going):
        rooms = Evaluation("rooms", **ASKED)
        bodies = {rooms.prompt(item).text: json.dumps(RESPONSES[item.id]).encode() for item in rooms.items}
        server.reply = lambda request: Response(bodies[request.text], content_type="application/json")
        status, output = command(
            server, folder, *flags(str(save(folder / "ids.txt", "\n".join(IDS))), keep_going)
        )
        if status:
            raise SpatialEvalsError(output)
        report = load_report(folder)
        assert (
            f"accuracy {report['accuracy']:7.2f}" in output and f"Signature: {report.signature}\n" in output
        )
        return report

    return way


def by_function(server, folder, keep_going):
    return evaluate("rooms", lambda request: RESPONSES[request.id], keep_going=keep_going, **ASKED)


def from_its_journal(server, folder, keep_going):
    evaluate("rooms", lambda request: RESPONSES[request.id], keep_going=True, log_dir=folder, **ASKED)
    return score("rooms", folder, keep_going=keep_going)


def accumulated(server, folder, keep_going):
    accumulator = Accumulator("rooms", keep_going=keep_going, **ASKED)
    accumulator.update(RESPONSES)
    return accumulator.report()


def from_a_batch_file(server, folder, keep_going):
    lines = [
        {"custom_id": key, "response": {"status_code": 200, "body": body}} for key, body in RESPONSES.items()
    ]
    return score("rooms", save(folder / "batch.jsonl", lines), keep_going=keep_going, **ASKED)


WAYS = {
    "inspect": in_a_host(inspect_command, lambda ids, on: ["-T", f"subset={ids}", "-T", f"keep_going={on}"]),
    "lm_eval": in_a_host(
        lm_eval_command, lambda ids, on: ["--metadata", f"spatial_subset={ids},spatial_keep_going={on}"]
    ),
    "evaluate": by_function,
    "journal": from_its_journal,
    "accumulator": accumulated,
    "batch": from_a_batch_file,
}


def test_one_report(chat_server, no_pauses, tmp_path):
    documents = []
    for name, way in WAYS.items():
        way(chat_server, tmp_path / name, True).save(path := tmp_path / f"{name}.json")
        for report in (load_result(path), score("rooms", path)):
            replies = [item.prediction.as_reply() for item in report.items]
            assert [reply.ending for reply in replies] == [ENDINGS.get(at, "complete") for at in range(24)], (
                name
            )
            assert (replies[0].usage.input_tokens, replies[0].usage.output_tokens) == (7, 3), name
            assert (replies[0].usage.seconds is None) == (name in ("accumulator", "batch")), name
            warnings = [
                text
                for text in report.warnings
                if not text.startswith("Scored over") and "unfinished" not in text
            ]
            documents.append((report.to_dict() | {"warnings": warnings}, report.items))
            assert documents[-1][0] == documents[0][0], name
            assert documents[-1][1] == documents[0][1], name
    counts = {
        "items": 24,
        "predicted": 18,
        "missing": 6,
        "unparsed": 2,
        "failed": 6,
        "truncated": 2,
        "refused": 3,
    }
    assert report.counts.items() >= counts.items() and report["accuracy"] == 100 * 15 / 24


@pytest.mark.parametrize("way", WAYS)
def test_no_score_while_a_failure_can_be_mended(way, chat_server, no_pauses, tmp_path):
    with pytest.raises(SpatialEvalsError, match=r"no score: 18 of 24(.|\n)*provider is overloaded"):
        WAYS[way](chat_server, tmp_path, False)


@pytest.mark.slow
@pytest.mark.parametrize("command", [inspect_command, lm_eval_command])
def test_no_score_for_replies_in_another_numbering(command, chat_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(write_grounding(tmp_path / "data")))
    chat_server.reply = lambda request: "<OBJ002>"
    status, output = command(chat_server, tmp_path / "logs", task="nr3d")
    assert status == 2 and "Chat-Scene's numbering" in " ".join(output.split()) and "Traceback" not in output


def test_refusals_alone_stay_in_a_score():
    refusing = {key: body for key, body in RESPONSES.items() if key not in IDS[13:15]}
    report = evaluate("rooms", lambda request: refusing[request.id], subset=list(refusing))
    assert (report.counts["refused"], report["accuracy"]) == (3, pytest.approx(100 * 15 / 22))


@pytest.mark.parametrize(
    "dead", [lambda request: {IDS[0]: "left"}[request.id], lambda request: {IDS[0]: "left"}.get(request.id)]
)
def test_a_model_that_dies_has_no_score(dead):
    with pytest.raises(SpatialEvalsError, match="no score: 1 of 200"):
        evaluate("rooms", dead, limit=200)


def test_a_saved_accumulator_keeps_its_replies(tmp_path):
    accumulator = Accumulator("rooms")
    accumulator.update({key: [answer, "x"] for key, answer in TRUTH.items()})
    accumulator.report().save(tmp_path / "result.json")
    assert score("rooms", tmp_path / "result.json")["accuracy"] == 100


def test_a_cut_off_reply_that_was_scored_as_it_stood_is_still_known_for_one(tmp_path):
    score("rooms", [{"custom_id": IDS[5], "response": RESPONSES[IDS[5]]}], partial=True).save(
        tmp_path / "a.json"
    )
    assert score("rooms", tmp_path / "a.json", extract="answer").counts["truncated"] == 1


def test_the_context_swapped_is_the_control():
    assert (
        Evaluation("rooms", context="swapped").signature == Evaluation("rooms", control="swapped").signature
    )


def test_a_result_opens_where_it_was_saved(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    score("rooms", TRUTH, partial=True).save("~/result.json")
    assert load_result("~/result.json")["accuracy"] == 100


@pytest.mark.parametrize("flags", [{}, {"extract": "answer"}, {"subset": IDS[:4], "metrics": []}])
def test_rescoring_builds_one_evaluation(flags, monkeypatch, tmp_path):
    paths = [tmp_path / "0.json", tmp_path / "1.json"]
    for path, ids in zip(paths, (IDS[:12], IDS[12:]), strict=True):
        score("rooms", {key: TRUTH[key] for key in ids}, partial=True, context="graph").save(path)
    built, build = [], Evaluation.__init__
    monkeypatch.setattr(Evaluation, "__init__", lambda *a, **k: built.append(1) or build(*a, **k))
    assert score("rooms", paths, **flags)["accuracy"] == 100 and len(built) == 1


def test_what_qualifies_a_score_is_stored_with_it(run, tmp_path):
    for _ in range(2):  # also where it was printed before
        report = evaluate("rooms", lambda request: "left", sample=6)
        assert any("sample=6 gives 4 items" in warning for warning in report.warnings)
    report.save(tmp_path / "result.json")
    assert set(report.warnings) <= set(
        run("score", "rooms", tmp_path / "result.json", "--json").json["warnings"]
    )


def test_a_cut_off_reply_that_is_scored_as_it_stands_is_pointed_out():
    accumulator = Accumulator("rooms")
    accumulator.update({IDS[5]: RESPONSES[IDS[5]]})
    batch = score("rooms", [{"custom_id": IDS[5], "response": RESPONSES[IDS[5]]}], partial=True)
    for report in (accumulator.report(), batch):
        assert any("scored as they stand: 1" in warning for warning in report.warnings)
