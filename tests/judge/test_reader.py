"""The option reader, against a loopback model."""

import json
import re

import pytest

import spatial_evals
from spatial_evals import Accumulator, Comparison, Evaluation
from spatial_evals.errors import OptionError, ServiceError
from spatial_evals.judge.holding import holds
from spatial_evals.records import Question, Reply
from spatial_evals.scoring import load_report
from support.hosts import command_line, inspect_command, lm_eval_command
from support.judges import JUDGE as READER
from support.judges import case_in
from support.kitchen import data_in, replies_in
from support.servers import FAULTS

pytestmark = pytest.mark.slow

VAGUE = {
    0: "It might well be two kettles.",
    5: "That sofa practically hugs it.",
}


def copying(request):
    reply = case_in(request)["reply"]
    return {VAGUE[0]: "2", VAGUE[5]: "B"}.get(reply) or re.fullmatch(r"I would call it (.*) myself\.", reply)[
        1
    ]


@pytest.fixture
def server(judge_server):
    judge_server.reply = copying
    return judge_server


@pytest.fixture
def score(run, tmp_path, server):
    data = data_in(tmp_path / "data")

    def scored(source, *flags, name="vsibench"):
        file = replies_in(tmp_path / "replies.jsonl", source) if isinstance(source, dict) else source
        return run("score", name, file, "--data-dir", data, *flags)

    return scored


@pytest.fixture
def forget(monkeypatch, tmp_path, server):
    """As on another machine, which has neither the cache nor the reader."""

    def forgotten():
        monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "other cache"))
        monkeypatch.delenv("REFEREE_BASE_URL")
        monkeypatch.delenv("REFEREE_API_KEY")
        server.requests.clear()

    return forgotten


def test_a_file_is_scored_with_and_without_it_and_opens_again_with_no_call(score, server, forget, tmp_path):
    result = tmp_path / "r.json"
    document = score(VAGUE, "--reader", READER, "--json", "-o", result).json
    assert document["metrics"]["overall_acc"]["value"] == 100
    assert document["without_reader"]["overall_acc"]["value"] == 0
    assert (document["counts"]["from_reader"], document["counts"]["unparsed"]) == (2, 0)
    assert f"|reader:{READER}(prompt=v1)|" in document["signature"]
    assert sorted(map(case_in, server.requests), key=len) == [
        {"question": "How many kettles are there?", "reply": VAGUE[0]},
        {"question": "Which is nearest the piano?", "choices": ["A. kettle", "B. sofa"], "reply": VAGUE[5]},
    ]
    assert "without reader" in score(VAGUE, "--reader", READER).stdout
    assert len(server.requests) == 2  # the cache

    forget()
    of_the_file = {"format": "plain", "usage": {}}  # `score` adds these to the scores
    assert load_report(result).to_dict() | of_the_file == document
    assert score(result, "--json").json | of_the_file == document
    plain = score(result, "--reader", "none", "--json").json
    assert plain | of_the_file == score(VAGUE, "--extract", "answer", "--json").json
    assert not server.requests


def test_a_stored_reading_holds_only_for_its_own_reply_and_reader(score, server, tmp_path):
    result = tmp_path / "r.json"
    score(VAGUE, "--reader", READER, "-o", result)
    server.reply = lambda request: "NO ANSWER"
    other = score(result, "--reader", f"{READER}2", "--json").json
    assert (other["counts"]["unparsed"], other["signature"].count("reader:")) == (2, 1)
    assert "stub2" in other["signature"]
    result.write_text(result.read_text().replace("practically hugs", "is nowhere about"))
    assert score(result, "--json").json["counts"]["from_reader"] == 1


def test_runs_that_differ_in_their_reader_are_not_ranked(score, run, tmp_path):
    paths = [tmp_path / "with.json", tmp_path / "without.json"]
    score(VAGUE, "--reader", READER, "--model", "one", "-o", paths[0])
    score(VAGUE, "--extract", "answer", "--model", "other", "-o", paths[1])
    comparison = Comparison(list(map(load_report, paths)))
    assert any("reader" in obstacle for obstacle in comparison.obstacles("overall_acc"))
    table = run("report", *paths, "--table", "paper", "--data-dir", tmp_path / "data")
    assert "Without it, overall_acc is 0.00" in " ".join(table.stdout.split())


@pytest.mark.parametrize(
    "reply",
    [
        Reply("5", "B"),
        Reply("5", "The sofa is nearest the piano."),
        Reply("5", VAGUE[5], truncated=True),
        Reply("5", "<think>The sofa hugs it, or"),
        Reply("5", "<think>The sofa hugs it.</think> ..."),
        Reply("5", "Question: Which is nearest the piano?"),
        Reply("5", None),
    ],
)
def test_it_is_not_asked_about_a_reply_that_is_read_cut_off_blank_or_an_echo(reply, server, tmp_path):
    evaluation = Evaluation("vsibench", context="external", reader=READER, data_dir=data_in(tmp_path))
    assert "from_reader" not in evaluation.report([reply], partial=True).counts
    assert not server.requests


def test_an_answer_of_its_own_is_not_taken(score, server):
    server.reply = lambda request: "B" if "choices" in case_in(request) else "2"
    replies = {0: "I cannot tell if there are 2.", 5: "<think>The sofa?</think>What a nice room."}
    document = score(replies, "--reader", READER, "--json").json
    assert (document["metrics"]["overall_acc"]["value"], document["counts"]["reader_rejected"]) == (0, 2)
    assert any("does not hold" in warning for warning in document["warnings"])


@pytest.mark.parametrize(
    ("kind", "question", "reply", "said", "is_held"),
    [
        ("letter", "Which?", "That sofa hugs it.", "B", True),
        ("letter", "Which?", "That sofa hugs it.", "A", False),
        ("letter", "Which?", "It is the kettle or the sofa.", "B", False),
        ("letter", "Which?", "It is not the sofa.", "B", False),
        ("phrase", "What colour is it?", "The desk isn't brown.", "brown", False),
        ("boxes", "the stool", "Stool #4 is not near it.", "4", False),
        ("letter", "Which?", "A B", "B", False),
        ("letter", "Which?", "A. kettle\nB. sofa", "B", False),
        ("number", "How many kettles?", "Two, give or take.", "2", True),
        ("number", "How many kettles?", "It is 2 or 3.", "2", False),
        ("number", "How many kettles?", "At least 2.", "2", False),
        ("number", "How many kettles?", "1 2 3 4", "2", False),
        ("number", "How many kettles?", "I make it 12.", "2", False),
        ("number", "How many kettles?", "The kettles are none.", "0", True),
        ("number", "How long is it (in centimeters)?", "Call it 1.5 m.", "1.5 m", True),
        ("number", "How long is it (in centimeters)?", "Call it 1.5 m.", "1.5", False),
        ("phrase", "What colour is it?", "The desk is dark brown.", "Dark brown", True),
        ("phrase", "What colour is it?", "The desk is brownish.", "brown", False),
        ("phrase", "What colour is it?", "The desk is black or brown.", "brown", False),
        ("phrase", "What colour is it?", "It is red, black, brown, white.", "brown", False),
        ("phrase", "What colour is it?", "red black brown white grey blue green pink tan", "brown", False),
        ("phrase", "How many chairs?", "There are two chairs.", "2", True),
        ("phrase", "Is the door open?", "The door is shut.", "no", True),
        ("phrase", "Is the door open?", "What a nice room this is.", "no", False),
        ("phrase", "Is the door open?", "I cannot tell from here whether the door is open.", "no", False),
        ("phrase", "Is the door open?", "The door is open right now.", "yes", True),
        ("phrase", "Is the door open?", "The door is open right now.", "no", False),
        ("phrase", "Is the door open?", "The door is not open.", "yes", False),
        ("phrase", "Is the door open?", "The door is not open.", "no", True),
        ("phrase", "Is the door open?", "The door is made of wood.", "yes", False),
        ("phrase", "Is the door open?", "There is no way of knowing that.", "no", False),
        ("phrase", "Is the door open?", "From what is shown I would say no.", "no", True),
        ("phrase", "Where is the sofa?", "The sofa is not on the left.", "left", False),
        ("phrase", "Where is the sofa?", "It is not ahead, but on the left.", "left", True),
        ("phrase", "Where is the sofa?", "It is neither left nor right.", "left", False),
        ("phrase", "Where is the sofa?", "It is left and right and front and back.", "left", False),
        ("phrase", "Where is the sofa?", "It is to your front-left.", "left", False),
        ("phrase", "Where is the sofa?", "It is to your front-left.", "front left", True),
        ("phrase", "Where is the sofa?", "It is on your left-hand side.", "left", True),
        ("phrase", "What colour is it?", "The desk is black and white.", "black and white", True),
        ("phrase", "What is on the desk?", "There is no lamp on the desk.", "lamp", False),
        ("number", "How many kettles?", "There are not 3 kettles here.", "3", False),
        ("number", "How many kettles?", "1; 2; 3", "2", False),
        ("letter", "Which?", "A; B", "B", False),
        ("boxes", "the stool", "1; 2; 3", "2", False),
        ("boxes", "the stool", "Stool #4 hugs the piano.", "4", True),
        ("boxes", "the stool", "Stool #14 hugs the piano.", "4", False),
        ("boxes", "the stool", "Stool #4 hugs the piano.", "[]", False),
        ("boxes", "the stool", "x 0 to 1, y 0 to 2, z 0 to 0.5", "[[0, 0, 0], [1, 2, 0.5]]", True),
        ("boxes", "the stool", "x 0 to 1, y 0 to 2, z 0 to 0.5", "[[0, 0, 0], [1, 2, 0.7]]", False),
    ],
)
def test_a_reply_holds_an_answer_that_it_names_by_itself(kind, question, reply, said, is_held):
    choices = ("A. kettle", "B. sofa") if kind == "letter" else ()
    assert holds(reply, said, kind, Question("0", "room", question, choices=choices)) is is_held


@pytest.mark.parametrize("fault", [FAULTS["401"][0], FAULTS["refusal"][0], "", "B\nor A", ("B", "length")])
def test_a_failed_call_gives_no_score_and_no_guess(fault, score, server):
    server.reply = lambda request: fault if "choices" in case_in(request) else "2"
    flags = ["--reader", READER, "--reader-retries", "0", "--json"]
    outcome = score(VAGUE, *flags)
    assert outcome.status != 0
    assert "1 call to the reader failed" in outcome.stderr
    document = score(VAGUE, *flags, "--keep-going").json
    assert document["metrics"]["overall_acc"]["value"] == 50
    assert (document["counts"]["reader_failures"], document["counts"]["unparsed"]) == (1, 1)

    server.reply, asked = copying, len(server.requests)
    assert score(VAGUE, *flags).json["metrics"]["overall_acc"]["value"] == 100
    assert len(server.requests) == asked + 1


def test_it_reads_an_id(score, server):
    server.reply = lambda request: "1"
    replies = {0: "Stool #1 hugs the piano and #2 keeps its distance."}
    document = score(replies, "--reader", READER, "--partial", "--json", name="nr3d").json
    assert (document["metrics"]["all"]["value"], document["without_reader"]["all"]["value"]) == (100, 0)


def test_options_that_cannot_work_are_refused_before_any_call(server):
    with pytest.raises(OptionError, match="extract=none"):
        Evaluation("rooms", reader=READER, extract="none")
    with pytest.raises(OptionError, match="reader_retries needs a reader"):
        Evaluation("rooms", reader_retries=1)
    with pytest.raises(OptionError, match="must not hold api_key"):
        Evaluation("rooms", reader=READER, reader_args="api_key=x")
    with pytest.raises(OptionError, match="Cannot set up the reader"):
        spatial_evals.evaluate("rooms", lambda request: pytest.fail("asked"), reader="openai-api/unset/x")


ROOMS = Evaluation("rooms", sample=4)
RIGHT = {ROOMS.prompt(item).text: item.references[0] for item in ROOMS.items}


def chatty(prompt):
    """Always right: in a sentence, but for one reply that has its answer in bold."""
    is_first = prompt == next(iter(RIGHT))
    return f"I would call it {'**' * is_first}{RIGHT[prompt]}{'**' * is_first} myself."


def test_a_python_model_and_the_accumulator(server, tmp_path):
    def model(request):
        return chatty(request.prompt.text)

    report = spatial_evals.evaluate("rooms", model, sample=4, reader=READER)
    assert (report["accuracy"], report.without_reader["accuracy"].value) == (100, 25)
    accumulator = Accumulator("rooms", sample=4, reader=READER)
    accumulator.update({item.id: item.prediction.reply for item in report.items})
    assert accumulator.compute()["accuracy"] == 100

    server.reply = lambda request: FAULTS["401"][0]
    with pytest.raises(ServiceError, match="to the reader failed"):
        spatial_evals.evaluate("rooms", model, sample=4, reader=f"{READER}2", reader_retries=0)


def test_the_judge_grades_what_the_reader_read(server):
    server.reply = lambda request: "70" if "references" in case_in(request) else copying(request)
    replies = [Reply(item.id, chatty(ROOMS.prompt(item).text)) for item in ROOMS.items]
    report = Evaluation("rooms", sample=4, reader=READER, judge=READER).report(replies)
    graded = [case for case in map(case_in, server.requests) if "references" in case]
    assert graded
    assert all(case["answer"] in case["references"] for case in graded)
    assert (report["judge"], "judge" in report.without_reader) == (pytest.approx(70), False)


def hosted(host, chat_server, folder):
    chat_server.reply = lambda request: chatty(request.text)
    if host == "inspect":
        options = ["-T", "sample=4", "-T", f"reader={READER}", "-T", "reader_retries=0"]
        return inspect_command(chat_server, folder, *options)
    options = {"spatial_sample": 4, "spatial_reader": READER, "spatial_reader_retries": 0}
    return lm_eval_command(chat_server, folder, "--metadata", json.dumps(options))


@pytest.mark.parametrize("host", ["inspect", "lm_eval"])
def test_a_host_reads_once_and_its_log_keeps_it(host, chat_server, server, forget, tmp_path):
    status, output = hosted(host, chat_server, tmp_path / "logs")
    assert status == 0, output
    assert "1 from prose, 3 from reader" in output
    assert "without the reader 25.00" in output
    assert len(server.requests) == len({request.text for request in server.requests}) <= 3

    forget()
    report = load_report(tmp_path / "logs")
    assert (report["accuracy"], report.counts["from_prose"], report.counts["from_reader"]) == (100, 1, 3)
    assert report.signature in "".join(output.split())
    if host == "inspect":
        (log,) = (tmp_path / "logs").glob("*.eval")
        status, output = command_line("inspect", "score", log, "--action", "overwrite", "--overwrite")
        assert status == 0, output
        assert load_report(log).to_dict() == report.to_dict()
    assert not server.requests


@pytest.mark.parametrize("host", ["inspect", "lm_eval"])
def test_a_host_gives_no_score_while_the_reader_fails(host, chat_server, server, tmp_path):
    server.reply = lambda request: FAULTS["401"][0]
    _, output = hosted(host, chat_server, tmp_path / "logs")
    assert "has no score" in output
    assert "to the reader failed" in " ".join(output.split())
    assert len(server.requests) <= 3


def test_check_names_a_reader_that_cannot_be_set_up(run):
    outcome = run("check", "rooms", "--context", "blind", "--sample", 8, "--reader", "nobody/x")
    assert outcome.status == 2 and "the reader nobody/x" in outcome.stderr
