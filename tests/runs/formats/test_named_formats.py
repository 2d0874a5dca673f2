"""The table of formats: which one is read, what a plugin can add, and files that are known by their place."""

import json
import random
import shutil
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from spatial_evals import Evaluation, Format, Row, SpatialEvalsError, evaluate, score
from spatial_evals.extend import extensions
from support import grounding
from support.predictions import ANSWERS, SQA3D, own_format, replies_of, save

DATA = Path(__file__).parent / "cases" / "data"
FIRST, SECOND, *_ = ANSWERS
SCENE = "scene9100_00"
PIANO, WINDOW = "the stool beside the piano", "the stool under the window"
CUBE = [list(corner) for corner in product((0.0, 1.0), repeat=3)]


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("plain", {"prediction": "sink"}),
        ("leo", {"response_gt": ["sink"], "response_pred": "sink"}),
        ("chat-scene", {"ref_captions": ["sink"], "pred": "sink"}),
        ("video-3d-llm", {"sample_id": FIRST, "pred_response": "sink"}),
        ("scanqa", {"answer_top10": ["sink", "bed"]}),
        ("sqa3d-script", {"agent_pos": [0, 0, 0], "answer": "sink"}),
        ("llava", {"prompt": "?", "answer_id": "x", "text": "sink"}),
        ("lmms-eval", {"resps": [["bed"]], "filtered_resps": ["sink"]}),
        ("batch", {"custom_id": FIRST, "response": {"choices": [{"message": {"content": "sink"}}]}}),
        ("plain", {"prompt": "?", "answer_id": "x", "text": "bed", "prediction": "sink"}),
        ("plain", {"agent_pos": [0, 0, 0], "answer": "bed", "result": {"prediction": "sink"}}),
    ],
)
def test_each_format_is_named(name, record):
    report = score("sqa3d", [{"id": FIRST, **record}], partial=True)
    assert (report.format, report["em"]) == (name, 100)


@pytest.mark.slow
def test_the_command_says_which_format_it_read(run, tmp_path):
    plain = save(tmp_path / "a.jsonl", own_format()[:2])
    leo = save(tmp_path / "b.jsonl", [{"id": SQA3D[2][0], "response_gt": None, "response_pred": "no"}])
    assert "Format: plain" in run("score", "sqa3d", plain, "-o", tmp_path / "r.json").stdout
    assert run("score", "sqa3d", plain, leo, "--json").json["format"] == "leo, plain"
    assert run("score", "sqa3d", plain, "--protocol", "all", "--json").json["format"] == "plain"
    assert run("score", "sqa3d", tmp_path / "r.json", "--json").json["format"] == "result"


class Mine(Format):
    benchmarks = ("sqa3d", "nr3d")
    marks = ("run", "final")
    id = "uid"
    scene = "room"
    question = "asked"
    answer = "final.text"


@pytest.fixture
def plug(monkeypatch):
    def add(**formats):
        supplied, real = {n: ("mine", kind) for n, kind in formats.items()}, extensions._components
        monkeypatch.setattr(extensions, "_components", lambda k: supplied if k == "formats" else real(k))

    return add


def test_a_plugin_adds_a_format_to_one_of_our_benchmarks(plug):
    plug(mine=Mine)
    records = [{"Run": 1, "UID": i, "final": {"text": a}, "prediction": "raw"} for i, a in ANSWERS.items()]
    report = score("sqa3d", records)
    assert (report.format, replies_of(report)) == ("mine", ANSWERS)
    assert score("sqa3d", own_format()).format == "plain"
    with pytest.raises(SpatialEvalsError, match="there is no id"):
        score("scanqa", records)


def test_a_plugins_format_is_joined_by_the_benchmarks_own_rules(plug, nr3d):
    plug(mine=Mine)
    record = {"run": 1, "room": SCENE, "asked": "a stool", "target_id": 2, "final": {"text": 2}}
    report = score("nr3d", [record], data_dir=nr3d((1, "a stool"), (2, "a stool")), partial=True)
    assert ([item.id for item in report.items], report["all"]) == (["1"], 100)


def test_two_formats_that_match_are_not_guessed_between(plug):
    plug(mine=Mine, other=type("Other", (Mine,), {"answer": "draft"}))
    records = [{"run": 1, "uid": FIRST, "final": {"text": "sink"}, "draft": "bed"}]
    with pytest.raises(SpatialEvalsError, match="--prediction-format mine or --prediction-format other"):
        score("sqa3d", records)
    assert replies_of(score("sqa3d", records, prediction_format="other")) == {FIRST: "bed"}
    with pytest.raises(SpatialEvalsError, match="lmms-eval"):
        score("sqa3d", records, prediction_format="unheard")


def test_a_format_may_open_files_that_hold_no_records(plug, tmp_path):
    class Lines(Format):
        def open(self, path):
            pairs = [line.split(" => ") for line in path.read_text().splitlines()]
            return [Row({"id": key, "prediction": answer}, path, key) for key, answer in pairs]

    plug(lines=Lines)
    report = score("sqa3d", save(tmp_path / "p.txt", f"{FIRST} => sink\n"))
    assert (report.format, replies_of(report)) == ("lines", {FIRST: "sink"})
    assert score("sqa3d", own_format()).format == "plain"
    assert score("sqa3d", [{"id": FIRST, "response_gt": ["sink"], "response_pred": "sink"}]).format == "leo"


def test_a_broken_or_clashing_format_is_skipped(plug, caplog):
    plug(leo=Mine, odd=dict, lost="nowhere:Format")
    assert score("sqa3d", [{"id": FIRST, "response_gt": ["sink"], "response_pred": "sink"}])["em"] == 25
    assert all(name in caplog.text for name in ("'leo' is skipped", "odd is skipped", "'lost'"))


LOADER = """
from spatial_evals import Format, Item, Question, QuestionAnswering

class Colours(QuestionAnswering):
    def load(self):
        return [Item(Question("a_1", "a", "Which?"), ("red",))]

class Files(Format):
    id_parts = ("scene", "number")
    answer = "colour"

def spatial_evals_formats():
    return {"plain": Files}
"""


def test_a_loaders_module_supplies_its_own_formats(tmp_path, monkeypatch):
    (tmp_path / "colour_loader.py").write_text(LOADER)
    entry = {"splits": {"test": {}}, "contexts": ["blind"], "loader": "colour_loader:Colours"}
    (tmp_path / "mine.yaml").write_text(json.dumps({"benchmarks": {"colours": entry}}))
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(tmp_path / "mine.yaml"))
    monkeypatch.syspath_prepend(tmp_path)
    assert score("colours", [{"scene": "a", "number": 1, "colour": "red"}])["em"] == 100
    del sys.modules["colour_loader"]


# Queries that the data set repeats, and papers' lists of queries.


@pytest.fixture
def nr3d(tmp_path):
    def write(*queries):
        rows = [f'{SCENE}-stool-2-{t}-{3 - t},{text},{t},"{text.split()}"' for t, text in queries]
        (tmp_path / "nr3d").mkdir(exist_ok=True)
        save(tmp_path / "nr3d/nr3d_test.csv", "\n".join(["stimulus_id,utterance,target_id,tokens", *rows]))
        return tmp_path

    return write


def query(target, text, **others):
    return {"scan_id": SCENE, "target_id": target, "caption": text, **others}


def test_a_repeated_query_takes_a_row_for_each_of_its_records(nr3d):
    options = {"data_dir": nr3d((1, PIANO), (2, WINDOW), (1, PIANO.capitalize())), "partial": True}
    records = [query(1, PIANO, pred_id=1), query(2, WINDOW, pred_id=1)]
    report = score("nr3d", records, **options)
    assert (report["all"], report.counts["items"], report.warnings) == (50, 2, [])
    assert score("nr3d", [*records, query(1, PIANO, pred_id=2)], **options)["all"] == pytest.approx(100 / 3)
    assert score("nr3d", records, data_dir=options["data_dir"], subset="1,2")["all"] == 50
    with pytest.raises(SpatialEvalsError, match="Conflicting duplicate"):
        score("nr3d", [query(1, PIANO, pred_id=number) for number in range(3)], **options)


def test_one_text_for_two_targets_needs_its_target(nr3d):
    options = {"data_dir": nr3d((1, PIANO), (2, PIANO)), "partial": True}
    assert (
        score("nr3d", [{"Scan Id": SCENE, "TARGET_ID": 2, "caption": PIANO, "Pred Id": 2}], **options)["all"]
        == 100
    )
    with pytest.raises(SpatialEvalsError, match="ambiguous: they fit 0, 1"):
        score("nr3d", [{"scan_id": SCENE, "caption": PIANO, "pred_id": 1}], **options)
    # A row number agrees with the text here, and only the target shows that it is no id.
    assert score("nr3d", [query(2, PIANO, id=0, pred_id=2)], **options)["all"] == 100


def test_row_numbers_without_a_text_show_in_the_targets(nr3d):
    folder = nr3d(*[(1 + number % 2, f"stool {number}") for number in range(12)])
    with pytest.raises(SpatialEvalsError, match="12 of 12 records name another"):
        score("nr3d", [{"id": n, "gt_id": 2 - n % 2, "pred_id": 1} for n in range(12)], data_dir=folder)


@pytest.mark.parametrize("seed", range(5))
def test_any_list_of_queries_scores_as_its_own_targets_say(nr3d, tmp_path, seed):
    dice = random.Random(seed)
    queries = [(dice.randint(1, 2), f"stool {dice.randint(1, 4)}") for _ in range(16)]
    records = [query(*one, id=n, pred_id=dice.randint(1, 2)) for n, one in enumerate(dice.sample(queries, 8))]
    subset = save(tmp_path / "list.json", [query(r["target_id"], r["caption"]) for r in records])
    report = score("nr3d", records, data_dir=nr3d(*queries), subset=subset)
    right = sum(record["pred_id"] == record["target_id"] for record in records)
    assert (report["all"], report.counts["items"], report.counts["missing"]) == (100 * right / 8, 8, 0)


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("nr3d", f"stimulus_id,utterance,scan_id,target_id\n{SCENE}-stool-2-2-1,{WINDOW},{SCENE},2\n", ["1"]),
        ("nr3d", [query(2, WINDOW)], ["1"]),
        ("nr3d", [query(2, WINDOW, id=0)], ["1"]),
        ("nr3d", {"name": "mine", "queries": [query(2, WINDOW), query(2, WINDOW)]}, ["1"]),
        ("nr3d", {"description": "the hard ones", "ids": [1]}, ["1"]),
        ("nr3d", "id,description\n1,a hard one\n", ["1"]),
        ("scanrefer", [{"scene_id": SCENE, "object_id": "2", "ann_id": "0"}], [f"{SCENE}_2_0"]),
        ("scanrefer", [query(2, WINDOW)], [f"{SCENE}_2_0"]),
        ("vsibench", "question\nWhich is nearest the piano?\n", ["5"]),
    ],
)
def test_a_list_of_queries_is_a_subset(name, content, ids, tmp_path):
    evaluation = Evaluation(
        name, context="blind", subset=save(tmp_path / "list.json", content), data_dir=DATA
    )
    assert [item.id for item in evaluation.items] == ids


def test_a_subset_never_loses_a_query_unsaid(tmp_path):
    subset = save(tmp_path / "list.json", [query(2, WINDOW), query(1, "a harp")])
    with pytest.raises(SpatialEvalsError, match="record 2: nr3d test has no question 'a harp'"):
        _ = Evaluation("nr3d", context="blind", subset=subset, data_dir=DATA).items


@pytest.mark.parametrize("flags", [{}, {"box_format": "center-size"}, {"prediction_field": "pred_box"}])
def test_nr3d_says_that_a_box_is_no_answer(flags):
    records = [{"case": 0, "scene_id": SCENE, "obj_id": 1, "caption": PIANO, "pred_box": [0.5] * 3 + [1] * 3}]
    with pytest.raises(SpatialEvalsError, match="pred_box is a box, and nr3d takes ids"):
        score("nr3d", records, data_dir=DATA, **flags)
    assert score("nr3d", [records[0] | {"pred_id": 1}], data_dir=DATA)["all"] == 50


# Records that are known by where they lie.


def test_a_file_for_each_scene(tmp_path):
    (folder := tmp_path / "val").mkdir()
    file = save(folder / f"{SCENE}.json", [{"object_id": n, "ann_id": 0, "aabb": [CUBE]} for n in (1, 2)])
    save(folder / "metrics.json", {"accuracy": 0.5})
    for given in (file, folder):
        report = score("scanrefer", given, data_dir=DATA)
        assert (report["all_0.25"], report["all_0.5"], report.format) == (50, 50, "m3dref-clip")
    assert "not read: metrics.json" in report.warnings[0]
    other = shutil.move(file, folder / "scene9200_00.json")
    for given in (other, folder):
        with pytest.raises(SpatialEvalsError, match=r"no id|no file named after a scene"):
            score("scanrefer", given, data_dir=DATA)


def test_a_records_own_scene_beats_its_files_name(tmp_path):
    _, scene, situation, question, reference = SQA3D[2]
    record = {"scene": scene, "question": question, "situation": situation, "pred": reference}
    assert scene != SQA3D[0][1]
    assert score("sqa3d", save(tmp_path / f"{SQA3D[0][1]}.json", [record]), partial=True)["em"] == 100


@pytest.mark.parametrize("wrap", [lambda scene: scene, lambda scene: [scene]])
@pytest.mark.parametrize("own", [{}, {"scene_name": SCENE}])
def test_a_scenes_questions_with_the_answer_under_a_models_name(wrap, own, tmp_path):
    questions = [
        {**own, "question": "How many kettles are there?", "mymodel_answer": "2"},
        {**own, "question": "Which is nearest the piano?", "options": ["A. x"], "mymodel_answer": "B. sofa"},
    ]
    path = save(tmp_path / "p.json", wrap({"scene_name": SCENE, "num_questions": 2, "questions": questions}))
    with pytest.raises(SpatialEvalsError, match=r"as in --prediction-field mymodel_answer\.$"):
        score("vsibench", path, data_dir=DATA)
    assert score("vsibench", path, data_dir=DATA, prediction_field="mymodel_answer")["overall_acc"] == 100


@pytest.mark.slow
def test_scan2cap_without_its_data_set(tmp_path):
    options = {"data_dir": tmp_path / "empty", "inline_references": True, "protocol": "video3d"}
    records = [
        {"sample_id": n, "pred_response": text, "gt_response": [text, "a low wooden stool"], "scene": SCENE}
        for n, text in enumerate((PIANO, WINDOW))
    ]
    report = score("scan2cap", records, **options)
    # Each caption is one of its two references, and the other shares no word that has any weight.
    assert (report["rouge_l_0.5"], report["cider_0.5"]) == pytest.approx((100, 500))
    with pytest.raises(SpatialEvalsError, match="not at what IoU"):
        score("scan2cap", [records[0], records[1] | {"pred_response": ""}], **options)
    leo = [{"scene_id": SCENE, "response_gt": PIANO, "response_pred": PIANO, "iou_flag": True}]
    assert score("scan2cap", leo, threshold=0.25, **options)["rouge_l_0.25"] == 100
    chat = [{"scene_id": SCENE, "gt_id": 1, "pred_id": 0, "pred": PIANO, "ref_captions": [PIANO]}]
    assert score("scan2cap", chat, **options)["rouge_l"] == 100
    with pytest.raises(SpatialEvalsError, match="ScanRefer"):  # a box needs the true one
        score("scan2cap", [chat[0] | {"box": CUBE}], **options)


OLD_HOOKS = """id_fields tool_layouts read_predictions translate prediction_fields record_id wordings
situations fits convert restate has_lax_scorer official_ids adopt ignores"""


@pytest.mark.parametrize("hook", OLD_HOOKS.split())
def test_a_loader_with_a_removed_hook_runs_but_reads_no_file(tmp_path, monkeypatch, hook):
    source = LOADER.partition("class Files")[0] + f"    def {hook}(self, *given): ...\n"
    (tmp_path / f"old_{hook}.py").write_text(source)
    entry = {"splits": {"test": {}}, "contexts": ["blind"], "loader": f"old_{hook}:Colours"}
    save(tmp_path / "mine.yaml", json.dumps({"benchmarks": {"colours": entry}}))
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(tmp_path / "mine.yaml"))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SpatialEvalsError, match=rf"removed: {hook} \(now .*spatial_evals_formats"):
        score("colours", {"a_1": "red"})
    assert evaluate("colours", lambda request: "red")["em"] == 100


def test_a_tools_field_that_holds_the_truth_yields_to_the_models():
    truths = {item.id: item.references[0] for item in Evaluation("sqa3d", context="external").items}
    script = [{"id": i, "agent_pos": [0, 0, 0], "answer": truth} for i, truth in truths.items()]
    assert score("sqa3d", [record | {"text": "sink"} for record in script])["em"] == 25
    with pytest.raises(SpatialEvalsError, match="--prediction-field gpt_answer"):
        score("sqa3d", [record | {"gpt_answer": "sink"} for record in script])
    record = {"scene_id": SCENE, "object_id": 1, "ann_id": 0, "aabb": CUBE}
    options = {"data_dir": DATA, "partial": True}
    assert score("scanrefer", [record], **options)["all_0.5"] == 100
    for name in ("pred_bbox", "pred_aabb"):
        assert score("scanrefer", [record | {name: [[8, 8, 8], [9, 9, 9]]}], **options)["all_0.5"] == 0
    assert score("scanrefer", [record | {"pred_id": 2}], answer="ids", **options)["all_0.5"] == 0
    beside = score("scanrefer", [record | {"pred_label": "stool"}], **options)
    assert any("the answers repeat the data set" in warning for warning in beside.warnings)


def test_a_named_field_is_read_whatever_stands_beside_it():
    sample = {"doc": {"question_id": FIRST}, "resps": [["sink"]], "filtered_resps": ["bed"]}
    assert replies_of(score("sqa3d", [sample], prediction_field="resps")) == {FIRST: "sink"}
    record = {"row": 0, "result": {"chosen": 1}, "pred_box": [1] * 6}
    assert score("nr3d", [record], prediction_field="result.chosen", data_dir=DATA)["all"] == 50


def test_an_object_id_of_zero_names_no_target_where_there_may_be_many(tmp_path):
    grounding.write_grounding(tmp_path)
    items = Evaluation("multi3drefer", context="external", data_dir=tmp_path).benchmark.items
    records = [
        {"scene_id": i.scene_id, "object_id": 0, "ann_id": i.id.rpartition("_")[2], "aabb": i.truth.boxes}
        for i in items
    ]
    report = score("multi3drefer", records, data_dir=tmp_path)
    assert report["all_0.5"] == 100 and not any("name another" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    "cell", ["['sink' 'bed']", "[np.str_('sink')]", "('sink',)", r"['sink', 'a\nb']", 'c("sink", "bed")']
)
def test_a_list_in_a_cell_is_read_however_it_was_printed(tmp_path, cell):
    quoted = '"{}"'.format(cell.replace('"', '""'))
    ranked = save(tmp_path / "a.csv", f"id,answer_top10\n{FIRST},{quoted}\n")
    assert score("sqa3d", ranked, partial=True)["em"] == 100
    own = save(tmp_path / "b.csv", f"id,response_pred,response_gt\n{FIRST},sink,{quoted}\n")
    assert score("sqa3d", own, inline_references=True)["em"] == 100


@pytest.mark.parametrize("cell", ["()", "(2)", "[3]", "{sink}", "(a)", "[sink]"])
def test_other_brackets_in_a_cell_are_text(tmp_path, cell):
    assert replies_of(score("sqa3d", save(tmp_path / "a.csv", f"id,pred\n{FIRST},{cell}\n"))) == {FIRST: cell}


@pytest.fixture
def targets(tmp_path):
    grounding.write_grounding(tmp_path)
    return Evaluation("scanrefer", context="external", data_dir=tmp_path).benchmark.items


@pytest.mark.parametrize("extract", ["none", "answer"])
@pytest.mark.parametrize(("form", "told"), [("[{}, {}]", None), ("{} {}", "corners")])
def test_text_boxes_of_the_other_format_are_refused(tmp_path, targets, form, told, extract):
    replies = {}
    for item in targets:
        low, high = np.array(item.truth.boxes[0])
        text = form.format(((low + high) / 2).tolist(), (high - low).tolist())
        replies[item.id] = text.replace("] [", ", ")
    options = {"data_dir": tmp_path, "extract": extract}
    with pytest.raises(SpatialEvalsError, match="Use --box-format center-size"):
        score("scanrefer", replies, box_format=told, **options)
    assert score("scanrefer", replies, box_format="center-size", **options)["all_0.5"] == 100
    nonsense = dict.fromkeys(replies, "[[1, 1, 1], [-1, 2, 2]]")
    assert score("scanrefer", nonsense, **options).counts["unparsed"] == len(replies)


@pytest.mark.parametrize("name", ["scanrefer", "nr3d"])
def test_a_file_in_chat_scenes_numbering_is_refused_under_a_context_too(tmp_path, targets, name):
    options = {"data_dir": tmp_path, "context": "graph", "extract": "answer"}
    ids = [item.id for item in Evaluation(name, **options).items]
    with pytest.raises(SpatialEvalsError, match="Chat-Scene's numbering"):
        score(name, dict.fromkeys(ids, "<OBJ001>"), **options)
    assert score(name, dict.fromkeys(ids, "1") | {ids[0]: "<OBJ001>"}, **options).counts["unparsed"] == 1


def test_a_key_that_is_a_scene_is_the_scene_of_its_records():
    boxes = {SCENE: [{"object_id": number, "ann_id": 0, "aabb": [CUBE]} for number in (1, 2)]}
    assert score("scanrefer", boxes, data_dir=DATA)["all_0.5"] == 50
    nested = {SCENE: {"val-scene9100-0": "green", "val-scene9100-1": "nothing"}}
    assert score("scanqa", nested, data_dir=DATA)["em"] == 50


def test_row_numbers_are_caught_by_the_names_of_their_videos(tmp_path):
    grounding.write_grounding(tmp_path)
    items = Evaluation("nr3d", context="external", data_dir=tmp_path).items
    records = [{"id": n, "video": f"scannet/{i.scene_id}.mp4", "pred": 0} for n, i in enumerate(items)]
    assert not score("nr3d", records, data_dir=tmp_path).warnings
    shuffled = [record | {"id": n} for n, record in enumerate(reversed(records))]
    from_one = [record | {"id": record["id"] + 1} for record in records[:-1]]
    for misnumbered, problem in ((shuffled, "6 of 9"), (from_one, "2 of 8")):
        with pytest.raises(SpatialEvalsError, match=f"{problem} records name another scene.*--id-field id"):
            score("nr3d", misnumbered, data_dir=tmp_path, partial=True)
    assert "6 of 9" in score("nr3d", shuffled, data_dir=tmp_path, id_field="id").warnings[0]


def test_a_harness_reply_in_a_cell_is_read_as_in_json(tmp_path):
    path = save(tmp_path / "samples.csv", f"id,resps\n{FIRST},[['sink']]\n")
    assert score("sqa3d", path, partial=True)["em"] == 100
    with pytest.raises(SpatialEvalsError, match="takes text, or a ranked list"):
        score("sqa3d", save(path, f"id,prediction\n{FIRST},[['sink']]\n"), partial=True)


def test_scenes_with_their_questions_may_lie_under_keys():
    scene = {
        "scene_name": SCENE,
        "questions": [{"question": "What colour is the kettle?", "m_answer": "green"}],
    }
    for document in ({"model": "m", "scenes": [scene]}, {SCENE: scene}):
        with pytest.raises(SpatialEvalsError, match="--prediction-field m_answer"):
            score("scanqa", document, data_dir=DATA)
        assert score("scanqa", document, data_dir=DATA, prediction_field="m_answer")["em"] == 50


def test_a_lists_own_numbers_do_not_choose_other_items(tmp_path):
    grounding.write_grounding(tmp_path)

    def chosen(**record):
        path = save(tmp_path / "chosen.jsonl", [{"scan_id": grounding.SCENES[1], **record}])
        return [
            i.id for i in Evaluation("nr3d", context="external", data_dir=tmp_path, subset=path).selection
        ]

    assert chosen(id=5) == chosen(text="seek 2") == chosen(id=0, text="seek 2") == ["5"]
    with pytest.raises(SpatialEvalsError, match="row numbers"):
        chosen(id=0)


def test_letters_of_shuffled_options_are_not_scored():
    item = next(
        i for i in Evaluation("vsibench", context="external", data_dir=DATA).items if i.question.choices
    )
    texts = [choice[3:] for choice in item.question.choices]
    record = {"id": item.id, "pred": item.references[0]}
    assert score("vsibench", [record | {"options": texts}], data_dir=DATA, partial=True).counts["items"] == 1
    shuffled = [f"{letter}. {text}" for letter, text in zip("ABCD", reversed(texts), strict=False)]
    with pytest.raises(SpatialEvalsError, match="options are in another order"):
        score("vsibench", [record | {"options": shuffled}], data_dir=DATA, partial=True)


def test_row_numbers_are_not_said_to_be_of_another_split():
    with pytest.raises(SpatialEvalsError, match="look like row numbers") as refusal:
        score("vsibench", [{"id": number, "pred": "A"} for number in range(12)], data_dir=DATA)
    assert "--skip-unknown" not in str(refusal.value)


@pytest.mark.parametrize(("name", "own"), [("output", "result"), ("response", "box"), ("bbox", "estimate")])
def test_true_boxes_are_not_scored_beside_a_model_s(name, own):
    items = Evaluation("scanrefer", context="external", data_dir=DATA).items
    records = [{"id": item.id, name: (np.array(item.truth.boxes[0]) + 0.004).tolist()} for item in items]
    assert score("scanrefer", records, data_dir=DATA)["all_0.5"] == 100
    records = [record | {own: [[7, 7, 7], [8, 8, 8]]} for record in records]
    with pytest.raises(SpatialEvalsError, match="repeat the data set"):
        score("scanrefer", records, data_dir=DATA)
    assert score("scanrefer", records, data_dir=DATA, prediction_field=own)["all_0.5"] == 0


@pytest.mark.parametrize("name", ["answer", "output"])
def test_true_ids_are_not_scored_beside_a_model_s(reference_data, name):
    options = {"data_dir": reference_data / "grounding", "partial": True}
    items = Evaluation("nr3d", context="external", data_dir=options["data_dir"]).items[:20]
    records = [{"id": item.id, name: item.truth.id, "seed": 999} for item in items]
    assert score("nr3d", records, **options)["all"] == 100
    records = [record | {"result": record[name] if n % 2 else 999} for n, record in enumerate(records)]
    with pytest.raises(SpatialEvalsError, match="repeat the data set"):
        score("nr3d", records, **options)
    assert score("nr3d", records, prediction_field="result", **options)["all"] == 50
