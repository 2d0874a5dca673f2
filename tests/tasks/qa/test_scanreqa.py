import gzip
import json
import math
import re
import shutil

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, score
from spatial_evals.errors import MissingDataError
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.mirror import publish
from support.predictions import SCANQA, save, use_small_data, write_scanqa

# Each id has its reference and a model's answer. Bases and groups: good-good, good-bad, bad-good, none-bad.
RELATIVE = {
    "val-scene9001-0-0": ("the chair", "chair"),
    "val-scene9001-0-1": ("the desk", "a big desk"),
    "val-scene9001-1-0": ("the lamp", "lamp"),
    "val-scene9001-1-1": ("the desk", "sofa"),
    "val-scene9002-0-0": ("the bed", "bed"),
    "val-scene9002-7-0": ("the rug", "sofa"),
}
BASE = {
    "val-scene9001-0": "brown",
    "val-scene9001-1": "on desk",
    "val-scene9002-0": "six",
    "val-scene9002-1": "x",
}
GIVEN = {item_id: answer for item_id, (_, answer) in RELATIVE.items()}
EXPECTED = {"accuracy": 50, "recall": 50, "rate_given_base_wrong": 100, "forward": 75, "backward": 50}

POINTS = [[0.5, 1.0, -2.0], [1.5, 2.0, 0.25], [3.0, 0.0, 1.0], [-1.0, 4.0, 0.5]]
LINES = [f"{letter}. {tuple(point)}" for letter, point in zip("ABCD", POINTS, strict=True)]
ASK = "Where is the bed? Your answer can only be one of A, B, C, and D."
RELEASED = "\n".join([f"{ASK} ", *LINES, ""])


def record(item_id, question, answer, **more):
    objects = {"object_ids": [1], "object_captions": ["A quilted thing."], "referred_obj_id": 1}
    scene_id = f"{item_id.split('-')[1]}_00"
    return (
        {"question_id": item_id, "scene_id": scene_id, "question": question, "answers": [answer]}
        | objects
        | more
    )


def write_absolute(data, question=RELEASED, **more):
    rows = [record(SCANQA[n][0], question, letter, **more) for n, letter in ((0, "B"), (2, "D"))]
    save(data / "scanreqa/Abs_SpatialQA.json", rows)


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    root = use_small_data(tmp_path, monkeypatch)
    rows = [record(item_id, f"What is {item_id}?", truth) for item_id, (truth, _) in RELATIVE.items()]
    save(root / "scanreqa/Rel_SpatialQA.json", rows)
    write_absolute(root)
    things = [{"id": n, "label": "bed", "center_position": [n, 0, 0.5], "size": [1, 1, 1]} for n in range(6)]
    save(root / "scenes/scannet_objects.json", {f"scene900{n}_00": {"objects": things} for n in (1, 2)})
    return root


def prompts(name, **options):
    evaluation = Evaluation(name, **{"context": "blind"} | options)
    return [evaluation.prompt(item).text for item in evaluation.items]


def test_offline_takes_the_whole_scanqa_file_with_the_relative_one(tmp_path):
    report = score("scanreqa_rel", [save(tmp_path / "rel.json", GIVEN), save(tmp_path / "base.json", BASE)])
    assert {name: report[name] for name in EXPECTED} == EXPECTED
    assert [report.counts[name] for name in ("items", "groups", "gg", "gb", "bg", "bb")] == [9, 4, 1, 1, 1, 0]
    assert (report["em"], report.metrics["em"].n) == (50, 6)
    with pytest.raises(SpatialEvalsError, match="has no item val-scene9003-0"):
        score("scanreqa_rel", GIVEN | {"val-scene9003-0": "x"})


@pytest.mark.parametrize("reply", ["e", "chair, desk, lamp, bed, rug"])
def test_the_headline_takes_no_part_of_a_word_and_no_list(reply):
    assert score("scanreqa_rel", GIVEN)["accuracy_guarded"] == 50
    report = score("scanreqa_rel", dict.fromkeys(GIVEN, reply))
    assert report["accuracy_guarded"] == 0 < report["accuracy"]


def test_likelihood_has_the_letters_of_a_question_that_lists_its_own_options():
    evaluation = Evaluation("scanreqa_abs", likelihood=True)
    assert [evaluation.benchmark.possible_answers(item.question) for item in evaluation.items] == [
        tuple("ABCD")
    ] * 2


def test_without_base_answers_recall_is_undefined():
    report = score("scanreqa_rel", GIVEN)
    assert (report["accuracy"], report["recall"], report["rate_given_base_wrong"]) == (50, None, None)


def test_a_missing_question_fails_its_group_unless_partial_leaves_the_group_out():
    given = BASE | {item_id: answer for item_id, answer in GIVEN.items() if item_id != "val-scene9001-0-1"}
    assert score("scanreqa_rel", given)["accuracy"] == 25
    partial = score("scanreqa_rel", given, partial=True)
    assert (partial["accuracy"], partial.counts["incomplete_groups"]) == (pytest.approx(100 / 3), 1)
    assert score("scanreqa_rel", BASE, partial=True)["accuracy"] is None


@pytest.mark.slow
def test_one_run_in_either_host_asks_the_bases_too(chat_server):
    answers = {f"What is {i}?": answer for i, answer in GIVEN.items()} | {q[2]: BASE[q[0]] for q in SCANQA}
    chat_server.reply = lambda request: answers[re.search("Question: (.*)", request.text)[1]]
    first, second = run_lm_eval("scanreqa_rel", chat_server), run_inspect("scanreqa_rel", chat_server)
    assert len(chat_server.requests) == 2 * 9
    assert {name: first.metrics[name] for name in EXPECTED} == EXPECTED
    assert_same_scores(first, second, [*EXPECTED, "cider"])
    offline = score("scanreqa_rel", BASE | GIVEN, context="graph", extract="answer")
    assert first.signature == second.signature == offline.signature


def test_captions_are_a_privileged_option():
    assert not any("quilted" in text for text in prompts("scanreqa_rel", context="graph"))
    assert all("quilted" in text for text in prompts("scanreqa_rel", context="graph", item_captions=True))
    assert "privileged=yes" in Evaluation("scanreqa_rel", item_captions=True).signature


@pytest.mark.parametrize(
    ("reply", "as_it_is", "extracted"),
    [
        ("b", 100, 100),
        ("B.", 0, 100),
        (" B", 0, 100),
        ("Answer: (B), closer than C", 0, 100),
        ("B or C", 0, 0),
    ],
)
def test_absolute_is_scored_without_coordinates(data, reply, as_it_is, extracted):
    shutil.rmtree(data / "scenes")
    given = {SCANQA[0][0]: reply}
    assert score("scanreqa_abs", given, partial=True)["accuracy"] == as_it_is
    assert (
        score("scanreqa_abs", given, partial=True, extract="answer", context="graph")["accuracy"] == extracted
    )


def test_the_options_become_choices_and_are_shown_once():
    assert Evaluation("scanreqa_abs").items[0].question.choices == tuple(LINES)
    assert all(f"{ASK}\n" + "\n".join(LINES) + "\nReply" in text for text in prompts("scanreqa_abs"))
    assert [[text.count(line) for line in LINES] for text in prompts("scanreqa_abs")] == [[1] * 4] * 2


@pytest.mark.parametrize("inline", [False, True])
def test_a_record_that_quotes_the_whole_question_may_answer_with_coordinates(inline):
    row = {
        "scene_id": "scene9001_00",
        "question": RELEASED,
        "response_gt": ["B"],
        "response_pred": "1.5, 2, .25",
    }
    assert (
        score("scanreqa_abs", [row], partial=True, extract="answer", inline_references=inline)["accuracy"]
        == 100
    )


def test_generated_options_are_not_mistaken_for_the_official_ones():
    def accuracy(reply):
        given = {SCANQA[0][0]: reply}
        return score("scanreqa_abs", given, partial=True, extract="answer", choices="generated")["accuracy"]

    assert (accuracy("(1.0, 0, 0.5)"), accuracy(LINES[1][3:])) == (100, 0)


@pytest.mark.slow
def test_the_released_questions(reference_data, data):
    shutil.copy(path := reference_data / "released/scanreqa/Abs_SpatialQA.json", data / "scanreqa")
    shutil.rmtree(data / "scenes")
    (data / "scenes").symlink_to(reference_data / "scenes")
    evaluation = Evaluation("scanreqa_abs")
    assert evaluation.data.files["scanreqa/Abs_SpatialQA.json"].mismatch(path) is None
    right, nearest = {}, {}
    for row, item in zip(json.loads(path.read_text()), evaluation.items, strict=True):
        points = [json.loads(f"[{line[4:-1]}]") for line in row["question"].splitlines()[-4:]]
        things = evaluation.scenes.get(item.scene_id).objects
        (centre,) = (thing.center for thing in things if thing.id == row["referred_obj_id"])
        right[item.id] = str(points["ABCD".index(row["answers"][0])])
        nearest[item.id] = item.question.choices[min(range(4), key=lambda n: math.dist(points[n], centre))][0]
    assert score("scanreqa_abs", right, extract="answer").counts["correct"] == 2673
    assert score("scanreqa_abs", nearest).counts["correct"] == 2664


@pytest.mark.parametrize(
    ("captions", "expected"),
    [
        (None, {}),
        ([None, "A desk."], {2: "A desk."}),
        ([["A bed.", None, ["It is red."]], "A desk."], {1: "A bed. It is red.", 2: "A desk."}),
        ([[], {"text": "A desk."}], {}),
        ([["A bed.", "A desk."]], {}),
        ({"1": "A bed."}, {}),
    ],
)
def test_odd_captions_cost_only_themselves(data, captions, expected):
    write_absolute(data, object_ids=[1, 2], object_captions=captions)
    assert Evaluation("scanreqa_abs").selection[0].hints.captions == expected


def test_without_coordinates_a_run_stops_and_offers_generated_ones(data, run):
    write_absolute(data, ASK)
    outcome = run("show", "scanreqa_abs")
    assert outcome.status == 2
    assert "choices=generated" in outcome.stderr


@pytest.mark.slow
def test_generated_options_hold_the_true_centre_under_the_official_letter(chat_server):
    texts = prompts("scanreqa_abs", choices="generated")
    assert all(len(set(re.findall(r"^[A-D]\. (.*)", text, re.M))) == 4 for text in texts)
    assert (
        texts
        == prompts("scanreqa_abs", choices="generated")
        != prompts("scanreqa_abs", choices="generated", seed=1)
    )
    chat_server.reply = lambda request: (
        "Answer: " + re.search(r"([A-D])\. \(1.00, 0.00, 0.50\)", request.text)[1]
    )
    for host in (run_lm_eval, run_inspect):
        result = host("scanreqa_abs", chat_server, choices="generated")
        assert result.metrics["accuracy"] == 100
        assert "not-comparable" in result.signature


def test_no_options_are_generated_without_a_referred_object(data, run):
    write_absolute(data, referred_obj_id=[])
    outcome = run("show", "scanreqa_abs", "--choices", "generated")
    assert outcome.status == 2 and "No options can be generated for 2 of 2 questions" in outcome.stderr


def test_a_room_with_one_object_still_gets_four_generated_options(data):
    things = [{"id": 1, "label": "bed", "center_position": [1, 0, 0.5], "size": [1, 1, 1]}]
    save(data / "scenes/scannet_objects.json", {f"scene900{n}_00": {"objects": things} for n in (1, 2)})
    for text, letter in zip(prompts("scanreqa_abs", choices="generated"), "BD", strict=True):
        assert len(set(re.findall(r"^[A-D]\. (.*)", text, re.M))) == 4
        assert f"{letter}. (1.00, 0.00, 0.50)" in text


def assert_matches(document, expected):
    got = document["counts"] | {name: metric["value"] for name, metric in document["metrics"].items()}
    expected = {name: value for name, value in expected.items() if name != "n"}
    assert {name: got[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--inline-references"]])
def test_golden_sets(reference_data, data, run, flags):
    golden = reference_data / "golden"
    sets = json.loads((golden / "expected.json").read_text())["sets"]
    paths = {name: golden / f"scanreqa.{name}.json.gz" for name in ("base", "relative", "absolute")}
    items = {
        name: [
            (row["source"], row["scene_id"], row["instruction"], row["response_gt"])
            for row in json.loads(gzip.decompress(path.read_bytes()))
        ]
        for name, path in paths.items()
    }
    write_scanqa(data, items["base"])
    for name, file in (("relative", "Rel"), ("absolute", "Abs")):
        fields = ("question_id", "scene_id", "question", "answers")
        save(
            data / f"scanreqa/{file}_SpatialQA.json", [dict(zip(fields, i, strict=True)) for i in items[name]]
        )
    if flags:
        shutil.rmtree(data)
    for name, arguments in {
        "base": ["scanqa", paths["base"], "--protocol", "scanreqa"],
        "relative": ["scanreqa_rel", paths["base"], paths["relative"]],
        "absolute": ["scanreqa_abs", paths["absolute"]],
    }.items():
        assert_matches(
            run("score", *arguments, *flags, "--credit-blanks", "--json").json,
            sets[f"scanreqa.{name}.json"]["scanreqa"],
        )


def test_golden_edge_cases(reference_data, run, tmp_path):
    cases = json.loads((reference_data / "golden/edge_cases.json").read_text())
    where_upstream_fails = {
        "no base answer wrong": {"accuracy": 50, "recall": 50, "rate_given_base_wrong": None},
        "no base answer right": {"accuracy": 100, "recall": None, "rate_given_base_wrong": 100},
    }
    for case in (case for case in cases if case["metric"] == "scanreqa_relative"):
        files = [save(tmp_path / f"{name}.json", records) for name, records in case["input"].items()]
        outcome = run("score", "scanreqa_rel", *files, "--inline-references", "--credit-blanks", "--json")
        if case["name"] == "source is the constant scannet":
            assert outcome.status == 2
        else:
            assert_matches(outcome.json, where_upstream_fails.get(case["name"], case["expected"]))


def test_the_authors_example_records_load(reference_data, data):
    for kind in ("Rel", "Abs"):
        shutil.copy(
            reference_data / f"scanreqa/{kind}_SpatialQA.example.json",
            data / f"scanreqa/{kind}_SpatialQA.json",
        )
    shutil.copy(reference_data / "scanqa/ScanQA_v1.0_val.json", data / "scanqa")
    base, forward = Evaluation("scanreqa_rel").items
    assert (base.id, forward.id) == ("val-scene0011-2", "val-scene0011-2-0")
    assert forward.hints.captions[9] == "Caption for object 9"
    with pytest.raises(SpatialEvalsError, match="do not end in their coordinates"):
        prompts("scanreqa_abs")


def test_the_authors_relative_file_is_taken_whatever_the_copys_hash(mirror, tmp_path):
    name = "scanreqa/Rel_SpatialQA.json"
    data = Evaluation("scanreqa_rel", data_dir=tmp_path).data
    hub, copy = data.files[name].origins
    mirror.files[copy.url.removeprefix("https:/")] = b"[]"
    with pytest.raises(MissingDataError, match="git blob"):
        data.require(name)
    publish(mirror, hub.hub, {hub.path: b"[]"})
    assert data.require(name).read_bytes() == b"[]"


def test_coordinates_that_are_scored_as_they_stand_say_how_to_have_them_read(tmp_path):
    options = "".join(f"\n{letter}. ({n}.0, 1.0, 0.5)" for n, letter in enumerate("ABCD"))
    row = {"question_id": "a", "scene_id": "scene9001_00", "question": f"Where?{options}", "answers": ["B"]}
    save(tmp_path / "scanreqa/Abs_SpatialQA.json", [row])
    with pytest.raises(SpatialEvalsError, match=r"1 of 1 replies are coordinates.* --extract answer"):
        score("scanreqa_abs", {"a": "(1.0, 1.0, 0.5)"}, data_dir=tmp_path)
    for extract, accuracy in (("none", 0), ("answer", 100)):
        report = score(
            "scanreqa_abs", {"a": "(1.0, 1.0, 0.5)"}, extract=extract, keep_going=True, data_dir=tmp_path
        )
        assert report["accuracy"] == accuracy
        assert any("--extract answer" in warning for warning in report.warnings) == (not accuracy)
