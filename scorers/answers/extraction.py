"""Taking the answer out of a chatty or reasoning reply, by the name that the catalogue gives its kind."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.scorers.answers.traces import is_cut_off, without_reasoning, without_tokens

__all__ = ["VERSION", "describe", "extract", "is_cut_off", "without_reasoning"]

VERSION = 3  # raise it whenever some reply is read differently, and say so in the changelog


def extract(kind: str, reply: str, choices: Sequence[str] = (), question: str = "") -> str | None:
    """The answer as text, or None if the reply has none. Other kinds than these only lose their reasoning.

    ``number`` is a letter where the question has choices.
    """
    # Compiling the readers' patterns is a waste where answers are taken as they stand.
    from spatial_evals.scorers.answers.kinds.letters import read_letter
    from spatial_evals.scorers.answers.kinds.numbers import read_number
    from spatial_evals.scorers.answers.kinds.phrases import read_phrase

    if kind == "phrase":
        return read_phrase(reply, question)
    if kind == "letter" or (kind == "number" and choices):
        return read_letter(reply, choices, question)
    if kind == "number":
        number = read_number(reply, question)
        return None if number is None else repr(number).removesuffix(".0")
    return without_tokens(without_reasoning(reply)) or None


def describe(kind: str) -> str:
    """The signature's name for this reading."""
    return f"answer({kind})-v{VERSION}"
