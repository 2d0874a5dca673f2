"""Failed calls: the one rule on whether a run may be scored, what mends each cause, and retrying."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from spatial_evals.errors import ServiceError
from spatial_evals.records import Failure, Reply

FIRST_PAUSE = 1.0  # seconds before the first retry; it doubles each time
_LONGEST_PAUSE = 60
_LONGEST_WORDS = 300
_HELPERS = ("judge", "reader")
_REMEDIES = {
    "key": "Check the API key, and that it may use this model.",
    "limit": "Send fewer requests at a time, or raise the account's limit.",
    "credit": "The account has no credit left. Add some.",
    "images": "The server takes no pictures, or not so many or so large ones. Serve a vision model and raise "
    "its limit (vLLM's --limit-mm-per-prompt), or send one picture, as with frame_layout=tiled.",
    "temperature": "The model takes no such temperature. Leave yours out.",
    "token_limit": "The model takes no such limit on replies. Lower yours, or leave it out.",
    "server": "Check that the server is up, and its address and the model's name.",
    "garbled": "Check the server's address, and any proxy before it.",
    "window": "Give the server a larger window (Ollama's is OLLAMA_CONTEXT_LENGTH), or shorten the prompts "
    "(the option max_objects) or the replies' token limit.",
    "rejected": "Check the model's name and the generation settings.",
    "refusal": "The service refused or filtered the request; try another deployment or context.",
    "judge": "Check the judge, or name another. The grades that it gave are kept.",
    "reader": "Check the reader, or name another. What it has read is kept.",
}


def failure(kind: str, words: str) -> Failure:
    """With the words as one short line that a terminal shows as text."""
    line = " ".join("".join(c if c.isprintable() else " " for c in words[: 10 * _LONGEST_WORDS]).split())
    return Failure(kind, line if len(line) <= _LONGEST_WORDS else f"{line[:_LONGEST_WORDS]}...")


def explained(failures: Collection[Failure]) -> list[str]:
    """A line for each kind of cause: how often, its first words, and the remedy."""
    words = {found.kind: found.words for found in reversed(list(failures))}
    return [
        f"{count:,} {'call' if count == 1 else 'calls'}{f' to the {kind}' * (kind in _HELPERS)} failed: "
        f'"{words[kind]}". {_REMEDIES.get(kind, "")}'.strip()
        for kind, count in Counter(found.kind for found in failures).most_common()
    ]


def may_be_scored(failures: Collection[Failure], answered: int) -> bool:
    """Not while a failure that can be mended is left, nor if the model has hardly been heard.

    A service's refusals stay in a score, as wrong.
    """
    empty = sum(found.kind == "empty" for found in failures)
    return not failures or (answered >= max(empty, 1) and not any(found.is_mendable for found in failures))


def no_score(
    label: str, failures: Collection[Failure], answered: int, asked: int, rerun: str
) -> ServiceError:
    """The error for a run that may not be scored. ``rerun`` says how to ask what is left."""
    lines = [
        f"{label} has no score: {answered:,} of {asked:,} questions were answered.",
        *explained(failures),
        f"{rerun} The option keep_going gives a score despite failed calls.",
    ]
    return ServiceError("\n".join(lines))


def retry_policy(tries: int, is_worth_it: Callable[[Failure], bool] = lambda f: f.may_pass) -> dict[str, Any]:
    """Tenacity's arguments for a function that returns a Reply. The last try's is returned as it is."""
    import tenacity

    def pause(state: Any) -> float:
        found = state.outcome.result().failure
        doubled = FIRST_PAUSE * 2 ** (state.attempt_number - 1) if found.may_pass else 0
        return min(doubled if found.retry_after is None else found.retry_after, _LONGEST_PAUSE)

    def has_failed(reply: Reply) -> bool:
        return reply.failure is not None and is_worth_it(reply.failure)

    return {
        "retry": tenacity.retry_if_result(has_failed),
        "stop": tenacity.stop_after_attempt(tries),
        "wait": pause,
        "retry_error_callback": lambda state: state.outcome.result(),
    }
