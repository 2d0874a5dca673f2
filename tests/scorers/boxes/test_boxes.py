import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from spatial_evals.scorers.answers.box_replies import find_answer, whole_reply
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
    assert whole_reply(show(box)) == find_answer(show(box)) == box


def test_overlap_does_not_depend_on_size():
    tiny = ((0, 0, 0), (0.004, 0.004, 0.004))
    targets = [[bar(0, 1)], [tiny], [bar(0, 1)], [bar(0, 0)]]
    answers = [[bar(0, 0.5)], [tiny], [bar(1, 2)], [bar(0, 0)]]
    assert matched_ious(targets, answers)[0].tolist() == [0.5, 1, 0, 0]


def test_the_largest_sum_wins_over_the_most_hits():
    assert matched_ious([[bar(0, 10), bar(5, 15)]], [[bar(0, 10), bar(-5, 5)]])[0].tolist() == [1, 0]


bars = st.lists(st.builds(lambda a, b: bar(a, a + b), st.integers(0, 5), st.integers(1, 4)), max_size=5)


@given(st.lists(st.tuples(bars, bars), max_size=6))
def test_batched_matching_equals_one_padded_assignment_for_each_item(pairs):
    matched, item_of = matched_ious([targets for targets, _ in pairs], [answer for _, answer in pairs])
    for index, (targets, answer) in enumerate(pairs):
        square = np.zeros((max(len(targets), len(answer)),) * 2)
        for row, column in np.ndindex(len(targets), len(answer)):
            square[row, column] = overlap(targets[row], answer[column])
        expected = square[linear_sum_assignment(square, maximize=True)][: len(targets)]
        assert matched[item_of == index].tolist() == expected.tolist()


BOX = [[0, 0, 0], [1, 1.5, 1]]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("7", [7]),
        ("**7**.", [7]),
        ("Object 7", [7]),
        ("#3 office chair and #5 chair", [3, 5]),
        ("#7 lamp: at (6.50, 0.50, 0.50), size 1.00 x 1.00 x 1.00", [7]),
        ("Objects 3 and 5 fit the description.", [3, 5]),
        ("Object 7, at [1.0, 2.0, 0.5].", [7]),
        ("[3, 5]. They stand beside object 2.", [3, 5]),
        ("3, 5 and 7", [3, 5, 7]),
        ("7 office chair", [7]),
        ("3 chair\n5 chair", [3, 5]),
        ("[3 chair, 5 shoes]", [3, 5]),
        ("- #3 chair\n- #5 chair", [3, 5]),
        ("7\nIt is next to #3 table.", [7]),
        ("These fit:\n3\n5", [3, 5]),
        ("Answer:\n3\n5\nBoth are near #2.", [3, 5]),
        ("The answer is #7 chair, next to #3 table.", [7]),
        ("[3]\nIf none fitted I would reply []", [3]),
        ("Candidates:\n[3, 5]\nSo it is [5].", [5]),
        ("[3, 5] are not red, so: []", []),
        ("No objects fit the description.", []),
        ("[3], [5]", [3, 5]),
        ("[#3, #5]", [3, 5]),
        ('["3", "5"]', [3, 5]),
        ('{"object_id": 7}', [7]),
        ('{"ids": [3, 5]}', [3, 5]),
        ("The chair by the door is object 7.", [7]),
        ("It stands at [1.0, 2.0, 0.5], so it is object 7.", [7]),
        ("Object 2 is too far.\n\n7", [7]),
        ("<think>perhaps [2]</think>[3]", [3]),
        ("[1] is wrong.\nAnswer: 7\nSee also [2].", [7]),
        ("Answer: [3, 5]\nI left out [2].", [3, 5]),
        ("The answer is 7, since it is near the door.", [7]),
        ("\\boxed{7}", [7]),
        ("<answer>[]</answer>", []),
        ("[]", []),
        ("None.", []),
        ("No object fits, so: []", []),
        ("**Answer:**\n```json\n[[0, 0, 0],\n [1, 1.5, 1]]\n```", BOX),
        ("[(0, 0, 0), (1, 1.5, 1)]", BOX),
        (f"{BOX}\n{BOX}", [BOX, BOX]),
    ],
)
def test_finds_the_answer(reply, answer):
    assert find_answer(reply) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot see the scene.",
        "There are 2 chairs.",
        "Object 3 or object 5.",
        "The answer is 3 or 5.",
        "Object 3 or 5.",
        "#3 chair or #5 chair",
        "It is not object 3.",
        "2.5",
        "2 chairs",
        "#7 next to #3",
        "The list is [3, 5]. It is not [].",
        "- [ ] look at the chairs",
        "()",
        "[,]",
        "7 a" * 30_000,
        "[" + "1 " * 30_000 + "+]",
        "[3, 5",
        "[] or rather [[0, 0, 0], [1, 1",
        "You said to use [] if unsure, but I need more detail.",
        "None of this makes sense to me.",
        "<think>[]",
        "[" * 100_000,
        "9" * 100_000,
        "[" + "9" * 100_000 + "]",
        "answer: " * 50_000,
        "object " * 50_000,
    ],
    ids=lambda reply: reply[:30],
)
def test_no_answer_is_not_an_empty_list(reply):
    assert find_answer(reply) is None


@given(st.lists(st.sampled_from([*'[](),.-+e# \n19{}"', "answer:", "NaN", "object", "none", "\ud800", "²"])))
def test_any_reply_gives_a_list_or_nothing(parts):
    whole_reply("".join(parts))
    assert isinstance(find_answer("".join(parts)), list | None)
