import pytest

from spatial_evals import Evaluation
from spatial_evals.errors import OptionError
from spatial_evals.records import Item, Question
from spatial_evals.runs.blind_models import Prior, other_split

ASKED = [
    *[("How many chairs are here?", "four")] * 3,
    *[("How many doors are here?", "one")] * 4,
    ("How many cats are here?", "nine"),
    *[("Is it dark?", "yes")] * 5,
]


def fitted(pairs):
    return Prior(Item(Question(str(at), "den", text), (answer,)) for at, (text, answer) in enumerate(pairs))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("how many CHAIRS?", "four"),
        ("How many cats?", "one"),
        ("How big?", "one"),
        ("Why?", "yes"),
        ("", "yes"),
    ],
)
def test_a_rare_opening_backs_off_to_a_shorter_one(question, answer):
    assert fitted(ASKED).answer(question) == answer


def test_ties_do_not_depend_on_order():
    pairs = [("Where?", "left"), ("Where?", "right")]
    assert fitted(pairs).answer("Where?") == fitted(pairs[::-1]).answer("Where?")


def test_blank_answers_fit_nothing():
    with pytest.raises(OptionError, match="has none"):
        fitted([("Where?", " ")])


def test_another_split_is_chosen_only_if_it_is_at_hand():
    assert other_split(Evaluation("rooms")) == "train"
    assert other_split(Evaluation("rooms", split="train")) == "test"
    assert other_split(Evaluation("sqa3d")) is None
