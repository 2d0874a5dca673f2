import datetime
import json

import numpy as np
import pandas as pd
import pytest

from spatial_evals import score
from spatial_evals.errors import InputError, MissingDataError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Pose, Reply
from support import scans
from support.hosts import assert_same_scores, run_inspect, run_lm_eval

QUESTIONS = [
    {"id": 1, "scene_id": "office", "question": "What is on the desk?", "answers": ["lamp", "a lamp"]},
    {
        "id": 2,
        "scene_id": "office",
        "question": "What is on my left?",
        "answer": "couch",
        "choices": ["plant", "couch"],
        "pose": {"x": 0, "y": 0.5, "heading_deg": 0},
        "type": "side",
    },
]
TABLE = (
    "Question ID;Scene;Question;Answers;Choices;x;y;heading_deg;Type\r\n"
    "1;office;What is on the desk?;lamp | a lamp;;;;;\r\n"
    "2;office;What is on my left?;B;['plant', 'couch'];0;0,5;360;side\r\n"
)


@pytest.fixture
def define(tmp_path_factory, monkeypatch):
    def write(content=QUESTIONS, name="questions.json", **entry):
        folder = tmp_path_factory.mktemp("mine")
        (folder / "rooms").mkdir()
        (folder / "rooms" / "office.json").write_text(json.dumps(scans.table_entry()))
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        standard = {
            "splits": {"test": {"files": [name]}},
            "scene_sources": ["folder"],
            "settings": {"scenes": "rooms"},
        }
        (folder / "mine.yaml").write_text(json.dumps({"benchmarks": {"mine": standard | entry}}))
        monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(folder / "mine.yaml"))
        return Evaluation("mine")

    return write


def test_json_json_lines_and_csv_are_one_benchmark(define):
    evaluation = define()
    assert evaluation.items[1].question.pose == Pose(0, 0.5, 0)
    assert "context:graph(viewer=pose,without_pose=1)" in evaluation.signature
    for other in (define("\n".join(map(json.dumps, QUESTIONS)), "q.jsonl"), define(TABLE, "q.csv")):
        assert (other.items, other.signature) == (evaluation.items, evaluation.signature)


def test_a_fragment_is_enough_for_the_command_line(define, run):
    define()
    assert run("check", "mine").status == 0
    shown = run("show", "mine", "2").stdout
    assert "on #6 desk" in shown
    assert "A. plant\nB. couch\nReply with the letter" in shown


@pytest.mark.slow
def test_a_fragment_is_enough_for_both_hosts(define, chat_server):
    define()
    chat_server.reply = lambda request: "Answer: B" if "B. couch" in request.text else "plant"
    first, second = run_lm_eval("mine", chat_server), run_inspect("mine", chat_server)
    assert (first.metrics["em"], first.signature) == (50, second.signature)
    assert_same_scores(first, second, ["em"])


@pytest.mark.parametrize(
    ("reply", "answer"),
    [("b", "B"), ("Couch.", "B"), ("A. plant", "A"), ("The answer is (B).", "B"), ("no idea", None)],
)
def test_a_choice_may_be_named_by_letter_or_text(define, reply, answer):
    assert define().predict(Reply("2", reply)).answer == answer


def test_groups_stand_together_and_can_be_scored_as_rotations(define):
    rows = [QUESTIONS[0] | {"id": number, "group": number % 2} for number in range(8)]
    evaluation = define(rows, settings={"scenes": "rooms", "rotation": True})
    assert [item.id for item in evaluation.items] == list("02461357")
    report = evaluation.report(Reply(str(number), "lamp" if number else "cup") for number in range(8))
    assert (report.metrics["p4"].value, report.metrics["vrs"].value) == (50, 87.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": 1}, "the id 1 is taken by record 1"),
        ({"answer": " "}, "answer is missing"),
        ({"answer": 7}, "none of the choices"),
        ({"answer": 1}, "may be an index from 0, and so mean B"),
        ({"answer": "A", "choices": ["B", "A"]}, "could mean A or B"),
        ({"choices": "plant, couch"}, "choices must list 2 to 10"),
        ({"pose": {"x": 0, "y": 0}}, "heading_deg is missing"),
    ],
)
def test_a_bad_question_is_named(define, change, message):
    with pytest.raises(InputError, match=f"record 2.*{message}"):
        define([QUESTIONS[0], QUESTIONS[1] | change]).check()


def test_what_the_fragment_lacks_is_named(define):
    with pytest.raises(MissingDataError, match=r"other\.json is neither in"):
        define(splits={"test": {"files": ["other.json"]}}).check()
    with pytest.raises(MissingDataError, match=r"scene_sources: \[folder\]"):
        define(scene_sources=[]).check()
    with pytest.raises(MissingDataError, match=r"elsewhere as SCENE_ID\.json"):
        define(settings={"scenes": "elsewhere"}).check()


@pytest.mark.slow
def test_a_split_without_answers_writes_its_predictions(define, chat_server, tmp_path):
    define(QUESTIONS[:1], splits={"test": {"files": ["questions.json"], "answers": False}})
    run_inspect("mine", chat_server, submission=str(tmp_path / "answers.json"))
    assert json.loads((tmp_path / "answers.json").read_text()) == [{"id": "1", "prediction": "yes"}]


def table(*answers):
    return "id,scene_id,question,answers\n" + "".join(
        f"{n},office,What?,{a}\n" for n, a in enumerate(answers)
    )


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(["左边", "красный", "ランプ"], ["右边", "синий", "本"]), (["1.5", "2.5 m", "-2"], ["15", "25 m", "2"])],
)
def test_the_default_protocol_respects_scripts_signs_and_decimals(define, right, wrong):
    define(table(*right), "q.csv")
    for answers, value in ((right, 100), (wrong, 0)):
        report = score("mine", dict(enumerate(answers)))
        assert [report[name] for name in ("em", "em_refined", "em_guarded")] == [value] * 3
        assert "protocol:unicode" in report.signature and not any("cleans" in w for w in report.warnings)
    assert score("mine", dict(enumerate(right)))["rouge_l"] == pytest.approx(100)
    assert score("mine", dict(enumerate(wrong)), protocol="leo", credit_blanks=True)["em"] > 50


def test_a_protocol_that_empties_a_reference_warns(define):
    define(table("lamp", "черно-белый"), "q.csv", protocols=["leo"])
    warnings = " ".join(score("mine", {0: "lamp", 1: "синий"}).warnings)
    assert "The protocol leo cleans away every letter and digit of a reference in 1 of 2 items" in warnings


def test_warnings_of_sentences_loopholes_and_few_items(define):
    define(table("north", "lamp"), "q.csv")
    warnings = " ".join(score("mine", {0: "no", 1: "It is a lamp."}, protocol="leo").warnings)
    assert "1 of 2 answers are sentences" in warnings
    assert "Under the protocol leo, em_refined owes" in warnings
    assert "CIDEr over fewer than" in warnings
    assert not any("sentences" in warning for warning in score("mine", {0: "trash can", 1: "lamp"}).warnings)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("id,scene_id,question,A,B,C,D,answer\n1,office,What?,cup,lamp,2,,B\n", "q.csv"),
        ("id;scene_id;question;Option C;Option B;Option A;answer\n1;office;What?;2;lamp;cup;lamp\n", "q.csv"),
        ([QUESTIONS[0] | {"answers": ["B"], "A": "cup", "B": "lamp", "C": 2, "D": None}], "q.json"),
        ([QUESTIONS[0] | {"answers": ["B"], "options": {"A": "cup", "B": "lamp", "C": "2"}}], "q.json"),
    ],
)
def test_choices_under_their_letters(define, content, name):
    evaluation = define(content, name)
    (item,) = evaluation.items
    assert (item.question.choices, item.references) == (("cup", "lamp", "2"), ("B",))
    assert "C. 2\nReply with the letter" in evaluation.prompt(item).text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [({"A": "plant", "B": "", "C": "couch"}, "B is blank but C is not"), ({"A": "x", "B": "y"}, "Keep one")],
)
def test_unclear_choices_are_refused(define, change, message):
    with pytest.raises(InputError, match=message):
        define([QUESTIONS[1] | change]).check()


@pytest.mark.parametrize("protocol", ["unicode", "leo"])
@pytest.mark.parametrize("extract", ["none", "answer"])
def test_letters_are_scored_by_equality(define, protocol, extract):
    rows = "".join(
        f"{n},office,What?,lamp,mug,book,pen {n % 2},{letter}\n" for n, letter in enumerate("ABCD")
    )
    define(f"id,scene_id,question,A,B,C,D,answer\n{rows}", "q.csv")

    def scores(reply):
        return score("mine", dict.fromkeys(range(4), reply), protocol=protocol, extract=extract).metrics

    assert not score("mine", {0: "A"}).breakdown
    assert not any(found.value > 1e-6 for found in scores("A B C D").values())
    assert [scores("(b)")[name].value for name in ("em", "em_refined", "em_guarded")] == [25] * 3


def asking(answer, question="How far?", **more):
    return [{"id": 0, "scene_id": "office", "question": question, "answer": answer, **more}]


@pytest.mark.parametrize(
    ("answer", "tolerance", "right", "wrong"),
    [
        (1.5, 0.1, ["1.48", "1.6", "1.4 m", "1,45", 1.55], ["1.61", "-1.5", "15", "1.5 or 3", "", "far"]),
        (200, "5%", ["190", "210", "two hundred"], ["189", "211"]),
        (-2, "10%", ["-2.1", "−1.9"], ["2"]),
        ("0,750", "0,005", ["0.754"], ["750", "0.76"]),
        (0, "10%", ["0.0"], ["0.01"]),
        (
            "1.5 m",
            "5cm",
            ["148 cm", "1.55", "5 ft", "148 см"],
            ["1.5 cm", "148", "1.5 m²", "1.5 km", "1.5°", "1.5 deg"],
        ),
        ("150 cm", 2, ["1.52 m", "149"], ["1.53 m", "1.5"]),
        ("90°", 5, ["88 degrees", "95°", "-270"], ["96", "90 cm", "90 radians"]),
        (350, "15°", ["2", "-10°"], ["6", "170"]),
        ("40%", 5, ["42%", "42", "42 percent"], ["46%", "42 m"]),
        ("12 kg", 1, ["12.5 kilograms", "12"], ["12 lbs", "12 g"]),
        ("1.5 m3", "10%", ["1.4 m³", "1.6 cubic meters"], ["1.5 m", "1.5 cubic feet"]),
        (-1.5, 0.1, ["–1.5", "minus 1.45"], ["1.5"]),
        (1.5, 0.1, ["1.5 km"], ["–1.5", "negative 1.5", "1–1.5"]),
        ("3 chairs", 1, ["3 chairs"], ["3 tables", "4 chairs"]),
    ],
)
def test_a_number_is_right_within_the_tolerance(define, answer, tolerance, right, wrong):
    evaluation = define(asking(answer))
    for extract in ("none", "answer"):
        evaluation = Evaluation("mine", tolerance=tolerance, extract=extract)
        for reply in (*right, *wrong):
            report = evaluation.report([Reply("0", reply)])
            scores = {report[name] for name in ("em", "em_refined", "em_guarded")}
            assert scores == {100 * (reply in right)}, reply


def test_a_bare_number_is_in_the_unit_that_the_question_asks_for(define):
    evaluation = define(asking("1.5 m", "How far, in centimeters?", tolerance=0.05))
    for reply, value in (("It is about 146.", 100), ("Answer: 1.54 m", 100), ("1.5", 0), ("156", 0)):
        assert evaluation.report([Reply("0", reply)])["em"] == value


@pytest.mark.parametrize("question", ["How wide is it (cm)?", "Width [cm]", "How many centimetres wide?"])
def test_a_question_may_name_its_unit_in_other_ways(define, question):
    evaluation = define(asking(150, question, tolerance=5))
    for reply, value in (("1.48 m", 100), ("148", 100), ("150 m", 0)):
        assert evaluation.report([Reply("0", reply)])["em"] == value


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("How far is it in km?", "1.48 km", "1.5 m"),
        ("How many liters does it hold?", "1.5 liters", "1.5 kg"),
        ("How tall is it? Use meters.", "148 cm", "1.5 feet"),
        ("How wide are the chair(s) in L-shaped rooms (unit: m)?", "148 cm", "1.5 km"),
        ("桌子有多少米高?", "148厘米", "1.5厘米"),
    ],
)
def test_a_reply_may_name_the_unit_that_was_asked_for(define, question, right, wrong):
    evaluation = define(asking(1.5, question, tolerance=0.1))
    assert [evaluation.report([Reply("0", reply)])["em"] for reply in (right, wrong)] == [100, 0]


def test_the_tolerance_of_a_question_comes_before_the_option_and_that_before_the_catalogues(define):
    def scored(rows, settings, **options):
        define(rows, settings={"scenes": "rooms", **settings})
        return score("mine", {0: "1.48"}, **options)

    reports = [
        scored(asking(1.5), {}),
        scored(asking(1.5), {"tolerance": "2%"}),
        scored(asking(1.5), {"tolerance": "2%"}, tolerance=0.01),
        scored(asking(1.5, tolerance=0.02), {}, tolerance=0.01),
        scored(asking(1.5, tolerance=0.001), {}, tolerance=0.01),
    ]
    assert [report["em"] for report in reports] == [0, 100, 0, 100, 0]
    assert len({report.signature for report in reports}) == len(reports)
    assert "tolerance:2%" in reports[1].signature


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (asking(1.5, tolerance="some"), {}, "record 1: tolerance is 'some'"),
        (asking("lamp", tolerance=0.1), {}, "'lamp' is no number"),
        (asking(1.5, tolerance="5 cm"), {}, "a unit that the answer lacks"),
        (asking(1.5), {"tolerance": "5 cm"}, "a unit that does not fit"),
        (asking(1.5), {"tolerance": -1}, "settings.tolerance -1"),
        (asking(1.5), {"breakdown": "level"}, "level under settings.breakdown"),
    ],
)
def test_an_unclear_tolerance_or_breakdown_is_refused(define, rows, settings, message):
    with pytest.raises(InputError, match=message):
        define(rows, settings={"scenes": "rooms", **settings}).check()


@pytest.mark.slow
def test_a_percentage_in_a_workbook_is_relative(define):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["id", "scene_id", "question", "answer", "tolerance"])
    book.active.append([0, "office", "How far?", 200, 0.05])
    book.active["E2"].number_format = "0%"
    book.save(define("", "q.xlsx").benchmark.files()[0])
    assert score("mine", {0: "209"})["em"] == 100


LEVELS = "id,scene_id,question,answer,difficulty,range,note\n" + "".join(
    f"{n},office,How far is {n}?,{n}.5,{'easy' if n < 3 else 'hard'},{'<>'[n % 2]}2m,seen {n}\n"
    for n in range(4)
)


def test_a_column_of_categories_is_a_breakdown_and_any_other_can_be(define):
    answers = {0: "0.5", 1: "1.5", 2: "9", 3: "9"}
    define(LEVELS, "q.csv")
    report = score("mine", answers)
    assert list(report.breakdown) == ["difficulty", "range"]
    parts = {part: scores["em"].value for part, scores in report.breakdown["difficulty"].items()}
    assert parts == pytest.approx({"easy": 200 / 3, "hard": 0})
    define(LEVELS, "q.csv", settings={"scenes": "rooms", "breakdown": ["Note", "scene_id"]})
    chosen = score("mine", answers)
    assert (list(chosen.breakdown), chosen.signature) == (["note", "scene_id"], report.signature)


@pytest.mark.slow
def test_both_hosts_take_a_tolerance_and_give_the_breakdowns(define, chat_server):
    define(LEVELS, "q.csv")
    chat_server.reply = lambda request: "It is 0.48 m away."
    for host in (run_lm_eval, run_inspect):
        result = host("mine", chat_server, tolerance="5%")
        names = ("em", "em_difficulty_easy", "em_difficulty_hard", "em_range__2m", "em_range__2m_2")
        assert [result.metrics[name] for name in names] == pytest.approx([25, 100 / 3, 0, 50, 0])
        assert "tolerance:5%" in result.signature


def test_another_benchmarks_protocol_is_refused_by_this_ones_name(define, run):
    define(protocols=["vsibench"])
    outcome = run("check", "mine")
    message = outcome.stdout + outcome.stderr
    assert outcome.status == 2 and "mine lists the protocol 'vsibench'" in message and "sqa3d" not in message


def test_a_warning_about_a_metric_goes_only_with_that_metric(define):
    define(table("lamp", "mug"), "q.csv")
    report = score("mine", {0: "lamp", 1: "cup"})
    assert not report.warnings_beside(["em"]) and "CIDEr" in report.warnings_beside(["em", "cider"])[0]


def test_a_name_that_is_taken_gives_no_score_on_the_other_benchmark(tmp_path, monkeypatch, run):
    (tmp_path / "mine.yaml").write_text("benchmarks: {rooms: {splits: {test: {files: [q.csv]}}}}")
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(tmp_path / "mine.yaml"))
    outcome = run("show", "rooms")
    assert outcome.status == 2 and "Rename it" in outcome.stderr
    assert Evaluation("sqa3d").entry.name == "sqa3d"


def test_an_array_that_pandas_wrote_to_csv_is_a_list(define):
    row = QUESTIONS[0] | {"answers": np.array(["lamp", "desk lamp"]), "object_ids": np.array([1, 12])}
    frame = pd.DataFrame([row | {"pose": np.array([1, 0.5, 90])}])
    (item,) = define(frame.to_csv(), "q.csv").items
    assert (item.references, item.hints.target_ids) == (("lamp", "desk lamp"), (1, 12))
    assert item.question.pose == Pose(1, 0.5, 90)
    assert score("mine", {1: "lamp"})["em"] == 100


@pytest.mark.parametrize("column", ["answer", "answers"])
@pytest.mark.parametrize(
    ("cell", "references"),
    [
        ("['lamp' 'desk lamp']", ("lamp", "desk lamp")),
        ("('lamp', 'desk lamp')", ("lamp", "desk lamp")),
        ("lamp|desk lamp", ("lamp", "desk lamp")),
        ("lamp, desk", ("lamp, desk",)),
        ("(1, 2)", ("(1, 2)",)),
        ("[1, 2]|[1, 3]", ("[1, 2]", "[1, 3]")),
        ('["10:30:00"]', ("10:30:00",)),
    ],
)
def test_a_cell_of_answers(define, column, cell, references):
    frame = pd.DataFrame([{"id": 1, "scene_id": "office", "question": "What?", column: cell}])
    assert define(frame.to_csv(), "q.csv").items[0].references == references


def test_a_list_that_went_through_csv_into_json_is_a_list(define):
    assert define(asking("['lamp' 'desk lamp']")).items[0].references == ("lamp", "desk lamp")
    assert define(asking("[1, 2]")).items[0].references == ("[1, 2]",)


@pytest.mark.parametrize("cell", ["[lamp, desk lamp]", "{lamp,mug}", "['a' 'b' ... 'z']", "('lamp', 'de"])
def test_a_list_that_cannot_be_read_is_never_one_answer(define, cell):
    with pytest.raises(InputError, match="line 2: answers is no list"):
        define(table(f'"{cell}"'), "q.csv").check()


def counting(*answers):
    return [asking(answer, choices=[2, 3, 1, 7])[0] | {"id": n} for n, answer in enumerate(answers)]


@pytest.mark.parametrize("answers", [[2], ["2"], [1, 3], [1, "A"]])
def test_a_number_that_may_be_an_index_or_a_choice_is_refused(define, answers):
    with pytest.raises(InputError, match=r"record 1: .* may be an index.*answers_by"):
        define(counting(*answers)).check()


@pytest.mark.parametrize(
    ("answers", "told", "letters"),
    [
        ([2, 7], None, "AD"),  # 7 is no index, so the file has none
        ([2, 3], "text", "AB"),
        ([2, 3], "index_from_0", "CD"),
        ([2, 3, "a"], "index_from_1", "BCA"),
    ],
)
def test_the_file_or_the_entry_says_what_a_number_means(define, answers, told, letters):
    evaluation = define(counting(*answers), settings={"scenes": "rooms", "answers_by": told})
    assert [item.references for item in evaluation.items] == [(letter,) for letter in letters]


def test_an_index_beyond_the_choices_is_not_taken_for_a_text(define):
    with pytest.raises(InputError, match="'7' is none of the choices"):
        define(counting(7), settings={"scenes": "rooms", "answers_by": "index_from_0"}).check()


@pytest.mark.slow
@pytest.mark.parametrize("column", [3, 4])
@pytest.mark.parametrize("value", [datetime.date(2024, 1, 2), datetime.time(1, 30)])
def test_an_answer_or_a_choice_that_a_workbook_made_a_date_of_is_refused(define, column, value):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["id", "scene_id", "question", "answer", "A", "B"])
    book.active.append([0, "office", "How much?", "A", "half", "all"])
    book.active.cell(2, column + 1, value)
    book.save(define("", "q.xlsx").benchmark.files()[0])
    with pytest.raises(InputError, match=r"row 2: .* a date or a time"):
        Evaluation("mine").check()


def test_a_date_that_reached_csv_or_json_is_refused(define):
    for arguments in ((table("2-Jan"), "q.csv"), (asking("2024-01-02T00:00:00.000"),)):
        with pytest.raises(InputError, match="a date or a time"):
            define(*arguments).check()


def test_questions_in_another_code_page_are_refused(define):
    path = define("", "q.csv").benchmark.files()[0]
    path.write_bytes("id,scene_id,question,answer\n1,office,Какого цвета стол?,красный\n".encode("cp1251"))
    with pytest.raises(InputError, match="another code page"):
        Evaluation("mine").check()


def test_ids_that_pandas_wrote_as_floats_are_whole(define):
    (item,) = define("id,scene_id,question,answer\n7.0,41069025.0,How far?,2.0\n", "q.csv").items
    assert (item.id, item.scene_id, item.references) == ("7", "41069025", ("2.0",))
