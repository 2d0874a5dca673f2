"""Choices that are coordinates, given by their values."""

import random

import pytest

from spatial_evals.scorers.answers.kinds.letters import read_letter

CHOICES = (
    "A. (-1.08, 0.48, 0.55)",
    "B. (-0.35, 2.00, 0.56)",
    "C. (1.68, 1.76, 0.70)",
    "D. (2.05, -0.00, 1.34)",
)
QUESTION = "The chair is by the table. What's the central coordinate of the chair? Select the closest option."
SPELLINGS = [
    "({0:.2f}, {1:.2f}, {2:.2f})",
    "[{0}, {1}, {2}]",
    "{0:.3f} {1:.3f} {2:.3f}",
    "({0:g},{1:g},{2:g}) meters",
    "x = {0} m, y = {1} m, and z = {2} m",
    "X: {0}\nY: {1}\nZ: {2}",
    '{{"x": {0}, "y": {1}, "z": {2}}}',
    '{{"answer": {{"x": {0}, "y": {1}, "z": {2}}}}}',
    '```json\n{{"coordinates": [{0}, {1}, {2}]}}\n```',
    r"\boxed{{({0},\ {1},\ {2})}}",
    "The chair is located at ({0}, {1}, {2}).",
    "The central coordinate of the chair is **({0}, {1}, {2})**.",
    "Chair #9 is at (9.33, 2.01, 0.50), which is closest to ({0}, {1}, {2}).",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_an_options_values_is_that_option(spelling):
    dice = random.Random(spelling)
    for _ in range(8):
        points = [[dice.randint(-400, 400) / dice.choice([100, 50]) for _ in "xyz"] for _ in "ABCD"]
        choices = [f"{c}. ({x:.2f}, {y:.2f}, {z:.2f})" for c, (x, y, z) in zip("ABCD", points, strict=True)]
        at = dice.randrange(4)
        assert read_letter(spelling.format(*points[at]), choices, QUESTION) == "ABCD"[at]


def test_zero_has_no_sign_and_a_minus_may_be_typeset():
    assert [read_letter(text, CHOICES) for text in ("(2.05, 0, 1.34)", "(−0.35, 2, 0.56)")] == ["D", "B"]


@pytest.mark.parametrize(
    "reply",
    [
        "A. [-0.35, 2, 0.56]",
        "[-0.35, 2, 0.56] or [1.68, 1.76, 0.7]",
        "\n".join(CHOICES),
        "(0.35, 2.00, 0.56)",
        "(-0.35, 2.00, 0.561)",
        "(-0.35, 2.00, 0.56, 1, 1, 1)",
        "y=-0.35, x=2.00, z=0.56",
        "It is not (-0.35, 2.0, 0.56).",
        "The table is at (1.68, 1.76, 0.70). The chair stands beside it.",
    ],
)
def test_other_numbers_and_undecided_replies_choose_nothing(reply):
    assert read_letter(reply, CHOICES, QUESTION) is None
