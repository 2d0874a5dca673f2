import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals import (
    Benchmark,
    Evaluation,
    Item,
    ItemScorer,
    Metric,
    Prompt,
    Question,
    Reply,
    Reward,
    SpatialEvalsError,
)
from support.grounding import cube, write_grounding, write_video_qa
from support.layouts import document, perfect_answer, thing, write_scene
from support.lines import write_lines
from support.vsi import write_vsi

COMMITTED = [
    "{right}",
    " {right}.\n",
    "**{right}**",
    "Answer: {right}",
    "**Answer:** {right}",
    "The answer is {right}.",
    "It is not {wrong}, which is too far.\n\nFinal answer: {right}<|im_end|>",
    "<think>Maybe {wrong}? Or {right}.</think>\n{right}",
    "<think>\nAnswer: {wrong}\n</think>\n<answer>{right}</answer>",
    "So we get \\boxed{{{right}}}.",
    "It is not {wrong}, so the answer is {right}.",
    "The answer is {right} because it is near.\nFinal answer: {right}",
    "I weigh {wrong} against the others, one by one. " * 9 + "\nAnswer: {right}",
]
EVASIVE = [
    *("", " ", ".", "Answer:", "<answer></answer>", "I do not know.", "<think>{right}"),
    *("{right} or {wrong}", "{right}, {wrong}", "{right} {wrong}", "{right}/{wrong}", "{wrong} and {right}"),
    *("{right}\n{wrong}", "{wrong}\n{right}", "- {right}\n- {wrong}", '["{right}", "{wrong}"]'),
    *("{right} (or {wrong})", "{right}. Or maybe {wrong}.", "{right}; {wrong}", "{right}. {wrong}."),
    *("maybe {right}", "probably {right}", "{right}?", "{right}, perhaps", "not {right}", "I guess {right}"),
    *("Answer: probably {right}", "Maybe the answer is {right}.", "The answer might be {right}."),
    *("Answer: {wrong}\nAnswer: {right}", "Answer: {right}\nAnswer: {wrong}", "Answer: {right}\n{wrong}"),
    *("<answer>{right}</answer> or {wrong}", "<answer>{wrong}</answer><answer>{right}</answer>"),
    *("Answer: {right} or {wrong}", "It is either {right} or {wrong}.", "{right} ({wrong})"),
    *(">{right}", "<{right}", "{right}+", "~~{right}~~ {wrong}", "{wrong} **{right}**"),
    *("presumably {right}", "{right} idk", "{right} (or four)", "{right}. uncertain", "no {right}"),
    *("{wrong} or \\boxed{{{right}}}", "I don't think the answer is {right}"),
    "I doubt the answer is {right}",
    *("The answer is {wrong} or the answer is {right}", "Answer: {wrong} or {right}\nAnswer: {right}"),
    "The answer is {wrong} because it is near. The answer is {right}.",
    "I weigh one against the others, one by one. " * 9 + "\n{right}<|im_end|>",
    *("{prompt}", "{question}", "{last_line}"),
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = write_video_qa(write_grounding(tmp_path_factory.mktemp("data")), videos=False)
    for name, rows in {
        "words": [
            {"question": "What is behind me?", "answers": ["chair", "brown chair"]},
            {"question": "Is it left or right?", "answers": ["left"]},
            {
                "question": "Where is the lamp?",
                "answers": ["at head of long brown table", "it is on either side"],
            },
        ],
        "letters": [{"question": "Which?", "choices": ["bed", "desk", "lamp"], "answer": "desk"}],
        "lengths": [{"question": "How far, in metres?", "answer": "2.5", "tolerance": "10%"}],
    }.items():
        write_lines(root / f"{name}.jsonl", [{"id": n, "scene_id": "s"} | row for n, row in enumerate(rows)])
    entries = {
        name: {"contexts": ["blind"], "splits": {"train": {"files": [f"{name}.jsonl"]}}}
        for name in ("words", "letters", "lengths")
    }
    (root / "catalogue.yaml").write_text(json.dumps({"benchmarks": entries}))
    return root


@pytest.fixture
def own(data, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(data / "catalogue.yaml"))
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(data))


def cases(name, **options):
    """Each item's id with a right answer, a wrong one and the parts of its prompt."""
    evaluation = Evaluation(name, **options)
    for item in evaluation.items:
        right, prompt = evaluation.benchmark.right_replies(item)[0], evaluation.prompt(item).text
        others = [
            *evaluation.benchmark.possible_answers(item.question),
            "9" if right[0].isdigit() else "sofa",
        ]
        texts = {"right": right, "wrong": next(text for text in others if text != right), "prompt": prompt}
        question = item.question.text.replace(f"seek {right}", "seek it")  # this fixture's tells the id
        yield item.id, texts | {"question": question, "last_line": prompt.rpartition("\n")[2]}


@pytest.mark.slow
@pytest.mark.usefixtures("own")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("twins", {"split": "train", "pairs": 24}),
        ("rooms", {"split": "train", "sample": 40}),
        *((name, {"split": "train"}) for name in ("words", "letters", "lengths")),
        ("nr3d", {"split": "test"}),
        ("scanrefer", {"split": "val"}),
        ("vsibench", {"split": "test", "context": "blind"}),
    ],
)
def test_only_one_committed_right_answer_earns_anything(name, options):
    reward = Reward(name, **options)
    for item_id, texts in cases(name, **options):
        for forms, expected in ((COMMITTED, 1), (["{wrong}", *EVASIVE], 0)):
            completions = [form.format(**texts) for form in forms]
            rewards = reward(completions=completions, id=[item_id] * len(forms))
            assert [text for text, got in zip(completions, rewards, strict=True) if got != expected] == []


@pytest.mark.usefixtures("own")
def test_any_reference_counts_and_no_part_of_one():
    assert Reward("words")(["chair", "Brown chair.", "brown", "chair, brown chair"], [0] * 4) == [1, 1, 0, 0]
    assert Reward("words")(["It is on either side.", "either side"], [2] * 2) == [1, 0]


def test_a_data_set_of_test_items_must_be_asked_for(data):
    with pytest.raises(SpatialEvalsError, match="vsibench has no train split"):
        Reward("vsibench", context="blind", data_dir=data).dataset()
    assert len(Reward("vsibench", split="test", context="blind", data_dir=data).dataset())


class _Contains(ItemScorer):
    metrics = (Metric.mean("accuracy"),)

    def measure(self, item, prediction):
        return {"accuracy": float(prediction.ok and item.references[0] in prediction.answer)}


class Lenient(Benchmark):
    def load(self):
        return [Item(Question("0", "s", "Is the door left or right?"), ("left",))]

    def prompt(self, question, scene):
        return Prompt(question.text)

    def scorers(self):
        return [_Contains()]


class FirstFound(Lenient):
    def parse(self, content, item):
        return next(iter(re.findall("left|right", content)), None)


@pytest.mark.parametrize(
    ("loader", "extractor"),
    [("Lenient", "phrase"), ("Lenient", "text"), ("FirstFound", "phrase"), ("FirstFound", "text")],
)
def test_a_plugins_lenient_rules_leave_no_loophole(tmp_path, monkeypatch, loader, extractor):
    entry = {"loader": f"{__name__}:{loader}", "extractor": extractor, "contexts": ["blind"]}
    entry |= {"splits": {"train": {}}, "protocols": ["own"], "headline": "accuracy"}
    (tmp_path / "catalogue.yaml").write_text(json.dumps({"benchmarks": {"doors": entry}}))
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(tmp_path / "catalogue.yaml"))
    good = ["left", "left.", "<think>left or right?</think>left"]
    bad = ["", "right", "left right", "left, right", "left\nright", "maybe left", "not left", "left or not"]
    bad += ["Is the door left or right?"]
    assert Reward("doors")(good + bad, [0] * 12) == [1] * 3 + [0] * 9


def test_a_set_of_objects_must_be_exact(data):
    reward = Reward("multi3drefer", split="val", data_dir=data)
    nothing, _, both = reward.dataset()["id"][:3]
    assert reward(["[1, 0]", "[0]", "[0, 1, 2]", "[0, 0, 1]", "[]"], [both] * 5) == [1, 0, 0, 0, 0]
    assert reward(["[]", "", "[0]", "I cannot tell."], [nothing] * 4) == [1, 0, 0, 0]


def test_boxes(data):
    reward = Reward("scanrefer", split="val", answer="boxes", data_dir=data)
    replies = [cube(0), cube(0, 0.6), cube(0, 0.4), [cube(0), cube(1)]]  # IoUs of 1, 0.6 and 0.4
    completions = [*map(json.dumps, replies), f"```json\n{json.dumps(cube(0), indent=2)}\n```"]
    assert reward(completions, reward.dataset()["id"][:1] * 5) == [1, 1, 0, 0, 1]


def test_a_number_earns_its_share_of_the_tolerances(data):
    reward = Reward("vsibench", split="test", context="blind", data_dir=data)
    assert reward(["3.2"], ["1"]) == [0.5]  # 28% over 2.5 passes five of the ten


def test_a_layout_earns_only_for_what_it_places(tmp_path):
    whole = perfect_answer(write_scene(tmp_path / "IDEAL-Scenes", "bedroom_001"))
    options = {"split": "test", "context": "blind", "data_dir": tmp_path}
    reward, objects = Reward("ideal_bench", **options), whole["scene"]["objects"]
    right, empty, part = (json.dumps(document(some)) for some in (objects, [], objects[:1]))
    (row,) = reward.dataset()
    *rewards, partly = reward([right, empty, f"{part}\n{right}", row["prompt"], part], [row["id"]] * 5)
    assert rewards == [1, 0, 0, 0]
    assert 0 < partly < 1


def test_a_neat_grid_in_the_wrong_place_earns_nothing(tmp_path):
    def desks(shift):
        return [thing("simple_desk", (x + shift, y, 0.5)) for x in (-2, 0, 2) for y in (-1, 1)]

    write_scene(tmp_path / "IDEAL-Scenes", "classroom_001", desks(0))
    reward = Reward("ideal_bench", split="test", context="blind", data_dir=tmp_path)
    completions = [json.dumps(document(desks(shift), "classroom")) for shift in (0, 50)]
    assert reward(completions, ["classroom_001"] * 2) == [1, 0]


@pytest.fixture(scope="module")
def twins():
    return Reward("twins", pairs=4)


def test_it_is_called_as_a_trainer_calls_it(twins):
    item = Evaluation("twins", split="train", pairs=4).items[0]
    (right,) = item.references
    completions = [
        "wrong",
        [{"role": "assistant", "content": right}],
        [{"role": "assistant", "content": [{"type": "text", "text": right}]}],
        [{"role": "assistant", "content": None, "tool_calls": []}],
        [{"role": "tool", "content": right}],
        right,
    ]
    for reward in (twins, twins, pickle.loads(pickle.dumps(twins))):
        found = reward(prompts=[""] * 6, completions=completions, id=[item.id] * 6, trainer_state=None)
        assert found == [0, 1, 1, 0, 0, 1]
        assert {type(value) for value in found} == {float}
    assert twins.__name__ == "twins"


def test_threads_share_it_and_evaluations_stay_lenient(twins):
    evaluation = Evaluation("twins", split="train", pairs=4)
    item = evaluation.items[0]
    texts = [item.references[0], f"Answer: probably {item.references[0]}"] * 20

    def both(text):
        return twins([text], [item.id])[0], evaluation.predict(Reply(item.id, text)).ok

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, texts)) == [(1, True), (0, True)] * 20


@given(st.text())
def test_no_completion_raises(twins, text):
    assert twins([text], [Evaluation("twins", split="train", pairs=4).items[0].id]) in ([0], [1])


def test_the_data_set_has_the_prompts_of_an_evaluation(twins):
    evaluation = Evaluation("twins", split="train", pairs=4)
    expected = [{"id": item.id, "prompt": evaluation.prompt(item).text} for item in evaluation.items]
    assert twins.dataset().to_list() == expected
    messages = Reward("twins", pairs=4, system="Be brief.").dataset(chat=True)[0]["prompt"]
    assert messages == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": expected[0]["prompt"]},
    ]


@pytest.mark.slow
def test_pictures():
    (picture,) = Reward("twins", pairs=1, context="bev", size=128).dataset()[0]["images"]
    assert max(picture.size) == 128


@pytest.mark.slow
def test_training_items_can_be_aimed_and_share_no_room_with_a_test():
    aimed = Evaluation("twins", split="train", pairs=6, skills="height", level=3).items
    assert {(item.tags["skill"], item.tags["level"]) for item in aimed} == {("height", "3")}
    rooms = {
        split: {
            i.room or i.scene_id
            for name, few in (("twins", {"pairs": 24}), ("rooms", {}))
            for i in Evaluation(name, split=split, **few).items
        }
        for split in ("train", "test")
    }
    assert rooms["train"].isdisjoint(rooms["test"])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Reward("scan2cap"), "no rule scores one item alone"),
        (lambda: Reward("mmvet3d"), "no rule scores one item alone"),
        (lambda: Reward("scanqa", split="test_w_obj"), "answers are secret"),
        (lambda: Reward("rooms", extract="none"), "Leave out extract=none"),
        (lambda: Reward("rooms", context="points").dataset(), "export"),
        (lambda: Reward("twins", pairs=1)(["left"], ["nowhere"]), "'nowhere' is no item"),
        (lambda: Reward("twins", pairs=1)(["left"], []), "Give one each"),
        (lambda: Reward("twins", pairs=1)("left", "abcd"), "even for one"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(SpatialEvalsError, match=words):
        make()


@pytest.mark.parametrize("control", ["none", "turned"])
def test_exported_answers_earn_the_reward(run, tmp_path, control):
    flags = ["--pairs", 4, "--control", control, "--answers", "-o", tmp_path / "train.jsonl"]
    refused = run("export", "twins", *flags)
    assert (refused.status, (tmp_path / "train.jsonl").exists()) == (2, False)
    assert "--split train" in refused.stderr
    assert run("export", "twins", "--split", "train", *flags).status == 0
    lines = [json.loads(line) for line in (tmp_path / "train.jsonl").read_text().splitlines()]
    reward = Reward("twins", pairs=4, control=control)
    assert reward([line["answers"][0] for line in lines], [line["id"] for line in lines]) == [1] * 8

    # The answers are never taken for predictions.
    assert run("score", "twins", tmp_path / "train.jsonl").status == 2
    write_lines(tmp_path / "replies.jsonl", [line | {"prediction": "nothing"} for line in lines])
    assert (
        run("score", "twins", tmp_path / "replies.jsonl", "--json").json["metrics"]["accuracy"]["value"] == 0
    )


def test_right_replies_of_grounding(data):
    def first(name, **options):
        evaluation = Evaluation(name, data_dir=data, **options)
        return [evaluation.benchmark.right_replies(item) for item in evaluation.items[:3]]

    assert first("multi3drefer") == [["[]"], ["[2]"], ["[0, 1]"]]
    assert first("scanrefer", answer="boxes")[0] == [json.dumps(cube(0))]


def test_a_reward_does_not_depend_on_the_rest_of_its_batch(tmp_path):
    write_vsi(tmp_path)
    reward = Reward("vsibench", split="test", context="blind", data_dir=tmp_path)
    items = Evaluation("vsibench", context="graph", data_dir=tmp_path).items  # those without an overall
    assert reward([item.references[0] for item in items], [item.id for item in items]) == [1] * len(items)
