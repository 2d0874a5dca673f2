import pytest

from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.answers.kinds.ids import read_ids

BOX = ((0, 0, 0), (1, 1.5, 1))
OTHER = ((2, 0, 0), (3, 1, 1))
FIRST, SECOND = "[[0, 0, 0], [1, 1.5, 1]]", "[[2, 0, 0], [3, 1, 1]]"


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
        ("#7 next to #3", [7]),
        ("The list is [3, 5]. It is not [].", [3, 5]),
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
    ],
)
def test_finds_the_answer(reply, answer):
    assert read_ids(reply, many=True) == tuple(answer)


@pytest.mark.slow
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
        "- [ ] look at the chairs",
        "()",
        "[,]",
        "7 a" * 300,
        "[" + "1 " * 300 + "+]",
        "[3, 5",
        "[[[0, 0, 0], [1, 1, 1]], [[0, 0, NaN], [1, 1, 1]]]",
        "So it is [[]].",
        "[] or rather [[0, 0, 0], [1, 1",
        "You said to use [] if unsure, but I need more detail.",
        "None of this makes sense to me.",
        "<think>[]",
        "[" * 5_000,
        "9" * 5_000,
        "[" + "9" * 5_000 + "]",
        "answer: " * 300,
        "object " * 300,
    ],
    ids=lambda reply: reply[:30],
)
def test_no_answer_is_not_an_empty_list(reply):
    assert read_ids(reply, many=True) is None
    assert read_boxes(reply, many=True) is None


@pytest.mark.parametrize(
    ("reply", "boxes"),
    [
        ("**Answer:**\n```json\n[[0, 0, 0],\n [1, 1.5, 1]]\n```", (BOX,)),
        ("[(0, 0, 0), (1, 1.5, 1)]", (BOX,)),
        ("[[0. 0. 0.]\n [1. 1.5 1.]]", (BOX,)),
        (f"{FIRST}\n{SECOND}", (BOX, OTHER)),
        (f"Answer: [{FIRST}, {SECOND}]", (BOX, OTHER)),
        (f"[\n  {FIRST},\n  {SECOND}\n]\nBoth are chairs.", (BOX, OTHER)),
        (f"The boxes are [{FIRST}, {SECOND}].", (BOX, OTHER)),
        (f'[{{"box": {FIRST}}}, {{"box": {SECOND}}}]', (BOX, OTHER)),
        ("Answer: []", ()),
        (f"[{FIRST}, [[2, 0", None),
    ],
)
def test_any_number_of_boxes(reply, boxes):
    assert read_boxes(reply, many=True) == boxes
    assert read_boxes(reply) == (boxes if boxes == (BOX,) else None)


@pytest.mark.parametrize("reply", ["[3, 5]", "Answer: 3, 5", "3 and 5", "3\n5", "[]", FIRST])
def test_several_ids_are_no_answer_where_one_is_asked_for(reply):
    assert read_ids(reply) is None
