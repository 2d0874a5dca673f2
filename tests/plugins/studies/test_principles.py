import json

import pytest

from support.judges import JUDGE, case_in
from support.study import object_folder


@pytest.fixture
def audit(run, tmp_path, judge_server):
    def verdicts(request):
        number = int(case_in(request)["question"][-2])
        passes = {"complex_asset": True, "fine_focus": number < 2, "context_specific": number > 0}
        return f"```json\n{json.dumps(passes)}\n```"

    judge_server.reply = verdicts
    flags = ["--data-dir", object_folder(tmp_path), "--only-present", "clouds", "--image-size", 64]
    return lambda *more: run("principles", "mmvet3d", *flags, *more)


def test_pass_rates_from_question_answer_and_picture(audit, judge_server, tmp_path):
    report = audit("--judge", JUDGE, "--json", "-o", tmp_path / "verdicts.jsonl").json
    rates = {name: score["value"] for name, score in report["metrics"].items()}
    assert rates == {"complex_asset": 100, "fine_focus": 50, "context_specific": 75, "all": 25}
    assert {"question": "Question 1?", "correct_answers": ["Truth 1."]} in map(case_in, judge_server.requests)
    assert judge_server.requests[0].images[0].size == (64, 64)
    assert json.loads((tmp_path / "verdicts.jsonl").read_text().splitlines()[3])["fine_focus"] is False
    assert "2 items, 0 judge failures" in audit("--judge", JUDGE, "--sample", 2).stdout
    assert len(judge_server.requests) == 4


@pytest.mark.slow
@pytest.mark.parametrize("bad", ["Sorry.", '{"complex_asset": true}', "{oops}"])
def test_a_failure_is_counted_and_stays_in_the_rates(audit, judge_server, bad):
    good = judge_server.reply
    judge_server.reply = lambda request: bad if "Question 3" in request.text else good(request)
    outcome = audit("--judge", JUDGE, "--judge-retries", 1, "--keep-going", "--json")
    assert outcome.json["counts"] == {"items": 4, "judge_failures": 1}
    assert outcome.json["metrics"]["complex_asset"]["value"] == 75
    assert "25.00 points too low" in outcome.stderr
    assert len(judge_server.requests) == 5
    assert audit("--judge", JUDGE).status == 2


def test_the_judge_must_be_named(audit):
    outcome = audit()
    assert (outcome.status, "--judge" in outcome.stderr) == (2, True)
