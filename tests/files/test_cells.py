import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.files.cells import is_date, structure

TEXTS = st.lists(st.text(st.sampled_from("ab ,|'\"\\\n[])é左"), max_size=30), max_size=6)


@given(TEXTS)
def test_texts_come_back_however_a_list_was_printed(texts):
    array = np.array(texts, object)
    for printed in (json.dumps(texts), str(texts), str(tuple(texts)), str(array), repr(array)):
        assert structure(printed) == texts
    assert structure(str(list(np.array(texts, str)))) == texts


@given(st.lists(st.integers(-999, 999), min_size=1, max_size=30), st.sampled_from([1, 4]))
def test_numbers_come_back_from_numpy(whole, parts):
    array = np.array(whole) if parts == 1 else np.array(whole) / parts
    for printed in (str(array), str(list(array))):
        assert structure(printed) == pytest.approx(array.tolist())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('c("a", "b c")', ["a", "b c"]),
        ("{'a'}", ["a"]),
        ("{'x': 1}", {"x": 1}),
        *[(text, None) for text in ("lamp", "(a) lamp (b)", "[a, b]", "['a' ... 'z']", "[1 2", "[--1]")],
    ],
)
def test_other_spellings(text, value):
    assert structure(text) == value


def test_dates_are_told_from_what_was_typed():
    dates = ["2024-01-02 00:00:00", "2024-01-02", "01:30:00", "1:30:00 AM", "1/2/2024", "01.05.24"]
    assert all(map(is_date, [*dates, "2-Jan", "Mar-04", "01. Mai", "1 day, 1:00:00"]))
    assert not any(map(is_date, ["1/2", "3-4", "1.5", "1:30", "2 m", "1.200.000", "2-marble", "May"]))
