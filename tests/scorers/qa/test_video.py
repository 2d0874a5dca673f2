import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.scorers.qa import video as video_qa
from spatial_evals.scorers.qa.video import first_number, first_word_number, relative_accuracy


def test_the_tolerances_are_numpys():
    assert list(video_qa.NUMPY_TOLERANCES) == (1 - np.linspace(0.5, 0.95, 10)).tolist()


def test_an_error_of_a_fifth_tells_the_tolerances_apart():
    assert relative_accuracy(4, 5) == 0.6
    assert relative_accuracy(4, 5, video_qa.TORCH_TOLERANCES) == 0.7
    assert relative_accuracy(0, 0) == 0


@pytest.mark.parametrize(
    ("reply", "by_first_word", "anywhere"),
    [
        (" 12. Or so", 12, 12),
        ("12\nchairs", None, 12),
        ("1.5m", None, 1.5),
        (".25", 0.25, 25),
        ("-3", -3, -3),
        ("about twenty-one", None, 21),
        ("two thousand three hundred and five or 6", None, 2305),
        ("a hundred", None, 100),
        ("someone", None, None),
    ],
)
def test_the_two_number_rules(reply, by_first_word, anywhere):
    assert (first_word_number(reply), first_number(reply)) == (by_first_word, anywhere)


@given(st.text() | st.sampled_from(["nan", "inf", "9" * 5000, "hundred " * 500]))
def test_any_reply_scores_from_zero_to_one(reply):
    for number in (first_word_number(reply), first_number(reply)):
        assert number is None or 0 <= relative_accuracy(number, 3) <= 1
