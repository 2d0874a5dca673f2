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
        ('"5"', "'5'"),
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
        ("\u20115", "5"),
        ("1e3", "1e-3"),
        ("5'6", "56"),
        ("5'", '5"'),
        ("1/2", "2"),
        ("二十一", "二十"),
        ("不是", "是"),
        ("不在左边", "左边"),
        ("子", "椅子"),
        ("ไม่ใช่", "ใช่"),
        ("右側ではない", "右側"),
        ("не красный", "красный"),
        ("not open", "open"),
        ("open", "not open"),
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
        ("一把椅子", "椅子", False),
    ],
)
def test_an_overlap(answer, reference, guarded):
    assert scores(answer, reference) == (False, True, guarded)


def test_a_letter_in_a_list_is_no_article():
    assert not UNICODE.compare("A, C", ["C"]).exact
    assert not UNICODE.compare("A and C", ["and C"]).exact


@given(st.text().filter(str.strip))
def test_any_reference_matches_itself(text):
    assert scores(text, text) == (True, True, True)
