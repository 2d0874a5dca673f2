"""A reply that repeats the prompt, or goes on with it, holds no answer."""

import pytest

from spatial_evals import Evaluation
from spatial_evals.records import Reply

ROOMS = Evaluation("rooms")
ITEM = ROOMS.items[0]
QUESTION, SITUATION, FORM = ITEM.question.text, ITEM.question.situation, ITEM.question.details["answer_form"]


@pytest.mark.parametrize(
    "reply",
    [
        ROOMS.prompt(ITEM).text,
        QUESTION,
        f"Situation: {SITUATION}",
        f"\n\n{FORM}\n\n{FORM}",
        f"\n\nSituation: I sit on a bed.\nQuestion: Where is the lamp?\n{FORM}",
        f"\nQuestion: Where is the lamp?\n{FORM}\nAnswer: left",
    ],
)
def test_an_echo_is_unparsed(reply):
    assert ROOMS.predict(Reply(ITEM.id, reply)).status == "unparsed"


@pytest.mark.parametrize(
    "reply",
    [f"Question: {QUESTION}\nAnswer: left", f"{SITUATION} The answer is left.", "It is **left** of me."],
)
def test_an_answer_after_the_question_is_read(reply):
    assert ROOMS.predict(Reply(ITEM.id, reply)).answer == "left"
