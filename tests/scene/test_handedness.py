import pytest

from spatial_evals.records import Item, Question
from spatial_evals.scene.handedness import mirror_item, names_axes


def item(text="Where is the door?", references=("left",), situation="", choices=()):
    return Item(Question("1", "s", text, situation, choices=choices), references)


@pytest.mark.parametrize(
    "text",
    [
        "Which way is the clock?",
        "Where is the bright, upright piano?",
        "Is the door to my left or right?",
        "Is the red block left or right of me?",
        "Is it on the RIGHT, or on the left?",
        "Is it on my left-hand side or my right?",
        "Is the sink left, right, ahead or behind?",
    ],
)
def test_a_question_that_names_no_side_is_mirrored(text):
    assert mirror_item(item(text)).references == ("right",)


@pytest.mark.parametrize(
    "text",
    [
        "Where is the leftmost chair?",
        "If I turn right, where is the door?",
        "Is the chair on my left to the left or right of the desk?",
        "Is the desk on my left or right behind me?",
        "Is it front-left or right?",
        "Where is the handle of the door at my 3 o’clock?",
        "Where is the handle of the door in my 11 clock direction?",
        "Where is the handle of the door at my nine?",
        "After a clockwise turn, where is the door?",
        "If I face north, where is the door?",
        "From (1.5, -2), where is the door?",
        "Facing +x, where is the door?",
    ],
)
def test_a_text_that_a_mirror_makes_false_is_left_out(text):
    assert mirror_item(item(text)) is None
    assert mirror_item(item(situation=text)) is None


@pytest.mark.parametrize(
    ("references", "mirrored"),
    [
        (("Right",), ("Left",)),
        (("left", "on left of desk"), ("right", "on right of desk")),
        (("left", "right"), None),
        (("left", "by window"), None),
        (("back left",), None),
        (("behind",), None),
        ((), None),
    ],
)
def test_the_answer_must_be_one_side(references, mirrored):
    found = mirror_item(item(references=references))
    assert (found and found.references) == mirrored


def test_with_choices_the_letter_changes():
    assert mirror_item(item(references=("C",), choices=("Right", "behind", "Left"))).references == ("A",)
    for choices in (("A. left", "B. right"), ("(a) left", "(b) right")):
        assert mirror_item(item(references=("A",), choices=choices)).references == ("B",)
    assert mirror_item(item(references=("B",), choices=("right", "behind", "left"))) is None
    assert mirror_item(item(references=("A",), choices=("left", "behind"))) is None
    assert mirror_item(item(references=("A",), choices=("left", "right", "back left"))) is None


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        (item("What is at x = 2?"), True),
        (item("What has the largest y?"), True),
        (item(references=("[1.0, 2.5, 0.4]",)), True),
        (item(choices=("north", "south")), True),
        (item("Is the 2 x 3 rug at least 1.5 m from the Xbox at my 3 o'clock?"), False),
    ],
)
def test_axes_are_noticed_in_questions_choices_and_answers(asked, named):
    assert names_axes(asked) == named
