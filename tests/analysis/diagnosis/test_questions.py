"""Skills, and answers in one spelling."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_evals.analysis.diagnosis.questions import (
    opposite,
    option_text,
    side_asked,
    skill_of,
    usual_wordings,
    value_of,
)


@pytest.mark.parametrize(
    ("question", "reference", "skill"),
    [
        ("How many mugs stand on the red tray?", "two", "counting"),
        ("Is the number of mugs odd or even?", "odd", "counting"),
        ("Where is the kettle?", "left", "direction"),
        ("Where is the kettle?", "on the tray", "place"),
        ("Is there a kettle to my left?", "no", "existence"),
        ("Can I see the kettle from where I am?", "no", "visibility"),
        ("What colour is the kettle?", "dark red", "colour"),
        ("What is left of the multi-coloured rug?", "kettle", "object"),
        ("Is the lid open or closed?", "open", "state"),
        ("Which is closer to me, the kettle or the mug?", "mug", "distance"),
        ("What is the size of this room (in square meters)?", "12.5", "area"),
        ("水壶在哪里", "桌子上", "other"),
    ],
)
def test_a_question_has_a_skill(question, reference, skill):
    assert skill_of(question, value_of(reference)) == skill


@pytest.mark.parametrize(
    ("text", "value", "kind"),
    [
        ("Two.", "2", "number"),
        ("none", "0", "number"),
        ("3 chairs", "3", "number"),
        ("-3", "3", ""),
        ("2.5", "2.5", ""),
        ("2 or 3", "2 or 3", ""),
        ("Behind", "back", "direction"),
        ("front left", "front-left", "direction"),
        ("left or right", "left or right", ""),
        ("left of the bed", "left of bed", ""),
        ("Gray", "grey", "colour"),
    ],
)
def test_an_answer_has_one_spelling(text, value, kind):
    assert value_of(text)[:2] == (value, kind)


def test_a_phrase_is_a_direction_only_where_the_references_word_it_so():
    assert value_of("turn left", usual_wordings(["Turn Left", "Turn Right"])).text == "left"
    assert value_of("turn left", usual_wordings(["left", "right"])).kind == ""


def test_a_letter_stands_for_its_option():
    assert option_text("(b)", ["A. left", "B. back"]) == "back"
    assert option_text("A", ["a chair", "b"]) == "a chair"
    assert option_text("C", ["left", "back"]) == "C"


def test_words_put_a_target_on_one_side_or_on_none():
    assert abs(side_asked("What is behind me?", value_of("bed"))) == 180
    assert side_asked("Where is the bed?", value_of("right")) == -90
    assert str(side_asked("What is behind me to my left?", value_of("bed"))) == "nan"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["left", "right", "bright", "two", "-", "9" * 5000]) | st.text(max_size=4)))
def test_any_text_is_read_and_mirrored_back(parts):
    text = " ".join(parts)
    assert skill_of(text, value_of(text))
    assert opposite(opposite(text, "left", "right"), "left", "right") == text
