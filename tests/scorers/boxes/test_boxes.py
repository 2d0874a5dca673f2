import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.answers.kinds.lists import whole_reply
from spatial_evals.scorers.boxes.geometry import as_box, matched_ious


def bar(start, end):
    return ((start, 0, 0), (end, 1, 1))


def overlap(one, other):
    shared = max(0, min(one[1][0], other[1][0]) - max(one[0][0], other[0][0]))
    return shared / (one[1][0] - one[0][0] + other[1][0] - other[0][0] - shared)


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        ([[0, 0, math.nan], [1, 1, 1]], "NaN"),
        ([[0, 0, 0], [1, math.inf, 1]], "infinite"),
        ([[0, 0, 0], [1, 1, 10**400]], "beyond"),
        ([[1, 1, 1], [0, 0, 0]], "swapped corners"),
        ([[0, 0, 0], [1, 1, 0]], "flat"),
        ([0, 0, 0, 1, 1, 1], "two corners"),
        ([[0, 0], [1, 1]], "two corners"),
        ([[0, 0, 0], ["1,5", 1, 1]], "two corners"),
        ([[0, 0, 0], ["nan", 1, 1]], "NaN"),
        (["000", "111"], "two corners"),
        ([[False, 0, 0], [True, 1, 1]], "two corners"),
        ([[1, 0, 0], [0, None, 1]], "two corners"),
        (None, "two corners"),
    ],
)
def test_a_malformed_box_names_its_fault(value, fault):
    with pytest.raises(ValueError, match=fault):
        as_box(value)


def test_coordinates_may_be_text_or_numpy_numbers():
    box = as_box([["-1", " 0.5", "9"], [np.float32(1), np.int64(1), "1e1"]])
    assert json.dumps(box) == "[[-1.0, 0.5, 9.0], [1.0, 1, 10.0]]"


@pytest.mark.parametrize(
    "show", [str, lambda box: str(np.array(box)), lambda box: str(tuple(map(tuple, box)))]
)
def test_a_box_may_be_printed_by_python_or_numpy(show):
    box = [[-1e-5, 0.0, 2.0], [1.0, 10.5, 300.0]]
    assert whole_reply(show(box)) == box
    assert np.array_equal(read_boxes(show(box)), [box])


def test_overlap_does_not_depend_on_size():
    tiny = ((0, 0, 0), (0.004, 0.004, 0.004))
    targets = [[bar(0, 1)], [tiny], [bar(0, 1)], [bar(0, 0)]]
    answers = [[bar(0, 0.5)], [tiny], [bar(1, 2)], [bar(0, 0)]]
    assert matched_ious(targets, answers)[0].tolist() == [0.5, 1, 0, 0]


def test_the_largest_sum_wins_over_the_most_hits():
    assert matched_ious([[bar(0, 10), bar(5, 15)]], [[bar(0, 10), bar(-5, 5)]])[0].tolist() == [1, 0]


bars = st.lists(st.builds(lambda a, b: bar(a, a + b), st.integers(0, 5), st.integers(1, 4)), max_size=5)


@pytest.mark.slow
@given(st.lists(st.tuples(bars, bars), max_size=6))
def test_batched_matching_equals_one_padded_assignment_for_each_item(pairs):
    matched, item_of = matched_ious([targets for targets, _ in pairs], [answer for _, answer in pairs])
    for index, (targets, answer) in enumerate(pairs):
        square = np.zeros((max(len(targets), len(answer)),) * 2)
        for row, column in np.ndindex(len(targets), len(answer)):
            square[row, column] = overlap(targets[row], answer[column])
        expected = square[linear_sum_assignment(square, maximize=True)][: len(targets)]
        assert matched[item_of == index].tolist() == expected.tolist()
