import random

import pytest

from spatial_evals import Evaluation
from spatial_evals.analysis.audit import floor
from spatial_evals.analysis.audit.floor import blind_floor
from spatial_evals.errors import MissingDataError, OptionError
from spatial_evals.plugins.baselines.fitted import LearnedBaseline
from spatial_evals.records import Item, Question
from spatial_evals.runs.blind_models import Classifier

pytestmark = pytest.mark.slow


def items(rows):
    return [
        Item(Question(str(at), "den", text, situation), (answer,))
        for at, (situation, text, answer) in enumerate(rows)
    ]


def test_late_words_and_the_situation_decide():
    rows = [
        ("", "What colour is the big towel?", "white"),
        ("", "What colour is the big door?", "brown"),
        ("I am cooking.", "What is here?", "stove"),
        ("I am sleeping.", "What is here?", "bed"),
    ]
    situations, questions, answers = zip(*rows, strict=True)
    assert Classifier(items(rows * 5)).answers(situations, questions) == list(answers)


def test_the_order_of_the_items_changes_no_answer():
    dice = random.Random(0)
    rows = [("", " ".join(dice.choices("abcdefgh", k=4)), dice.choice("xyz")) for _ in range(200)]
    asked = [""] * 200, [text for _, text, _ in rows]
    assert Classifier(items(rows)).answers(*asked) == Classifier(items(rows[::-1])).answers(*asked)


def test_questions_without_words_get_the_commonest_answer():
    fitted = Classifier(items([("", "?", "yes")] * 5 + [("", "?", "no")] * 2))
    assert fitted.answers(["", "\ud800"], ["", "Unheard of?"]) == ["yes", "yes"]


def test_a_split_too_small_for_a_classifier_leaves_the_prior_as_the_floor(monkeypatch):
    few = items([("", "Why?", "so"), ("", "Why?", "so"), ("", "Who?", "me")])
    with pytest.raises(OptionError, match="larger split"):
        Classifier(few)
    monkeypatch.setattr(floor, "items_like", lambda *_: few)
    run = Evaluation("rooms")
    name, replies = blind_floor(run, run.items)
    assert (name, {reply.content for reply in replies}) == ("spatial/prior, fitted on train", {"so"})


def test_the_floor_is_the_model_of_the_hosts_fitted_on_the_other_split():
    run = Evaluation("rooms", shard="0/20")
    (name, replies), model = blind_floor(run, run.items), LearnedBaseline("rooms")
    assert name == "spatial/learned, fitted on train"
    assert {reply.id: reply.content for reply in replies} == {
        item.id: model(run.prompt(item).full_text) for item in run.items
    }
    assert blind_floor(Evaluation("rooms", split="train"), [])[0].endswith("fitted on test")


def test_there_is_no_floor_without_another_split():
    with pytest.raises(MissingDataError, match="no other split"):
        blind_floor(Evaluation("sqa3d"), [])


@pytest.mark.parametrize(("before", "asked"), [([], 40), (["Question: Is this another task?"], 200)])
def test_the_model_refuses_the_split_it_was_fitted_on(before, asked):
    run, model = Evaluation("rooms", context="blind"), LearnedBaseline("rooms", "test")
    with pytest.raises(OptionError, match="spatial/learned was fitted on rooms test"):
        list(map(model, before + [run.prompt(item).full_text for item in run.items[:asked]]))


def test_fitted_on_val_it_gets_36_on_sqa3d(reference_data):
    run = Evaluation("sqa3d", context="blind", data_dir=reference_data)
    name, replies = blind_floor(run, run.items)
    right = [reply.content in run.items_by_id[reply.id].references for reply in replies]
    assert name.endswith("fitted on val") and len(right) == 3519 and sum(right) >= 0.36 * len(right)
