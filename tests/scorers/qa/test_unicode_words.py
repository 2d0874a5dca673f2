import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.scorers.qa.guarded import guarded_unicode_match
from spatial_evals.scorers.qa.matching import UNICODE


def scores(answer, reference):
    return (*UNICODE.compare(answer, [reference]), guarded_unicode_match(answer, (reference,)))


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("左边。", "左边"),
        ("Красный!", "красный"),
        ("ﾗﾝﾌﾟ", "ランプ"),
        ("cafe\u0301", "Café"),
        ("The lamp.", "lamp"),
        ("twenty-three", "23"),
        ("2.50m", "2.5 m"),
        ("1,5", "1.5"),
        ("1,200", "1200"),
        ("(1,2)", "(1, 2)"),
        ("−2", "-2"),
        ("minus two", "-2"),
        ("٣", "3"),
        ("a", "A"),
        ("?", "?"),
    ],
)
def test_the_same_answer(answer, reference):
    assert scores(answer, reference) == (True, True, True)


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("右边", "左边"),
        ("синий", "красный"),
        ("कताब", "किताब"),
        ("15", "1.5"),
        ("5", "1.5"),
        ("25 m", "2.5 m"),
        ("2", "-2"),
        ("+x", "-x"),
        ("102", "10²"),
        ("1:2", "1/2"),
        ("north", "no"),
        ("", "lamp"),
        ("!", "?"),
    ],
)
def test_another_answer(answer, reference):
    assert scores(answer, reference) == (False, False, False)


@pytest.mark.parametrize(
    ("answer", "reference", "guarded"),
    [
        ("It is 1.5 m away.", "1.5 m", True),
        ("brown", "dark brown", True),
        ("m", "1.5 m", False),
        ("1.5 or 2.5", "1.5", False),
        ("left or right", "left", False),
        ("不是", "是", False),
        ("не красный", "красный", False),
    ],
)
def test_an_overlap(answer, reference, guarded):
    assert scores(answer, reference) == (False, True, guarded)


@given(st.text().filter(str.strip))
def test_any_reference_matches_itself(text):
    assert scores(text, text) == (True, True, True)
