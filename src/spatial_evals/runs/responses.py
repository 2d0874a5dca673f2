"""Failed calls: their cause in the service's own words, and what mends it."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

_LONGEST_WORDS = 300
_REMEDIES = {
    "key": "Check the API key, and that it may use this model.",
    "limit": "Send fewer requests at a time, or raise the account's limit.",
    "server": "Check that the server is up, and its address and the model's name.",
    "window": "Give the server a larger window, or shorten the prompts (the option max_objects) or the "
    "replies' token limit.",
    "rejected": "Check the model's name and the generation settings.",
    "refusal": "The service refused or filtered the request; try another deployment or context.",
    "empty": "See the server's own log for why.",
    "other": "The sample's log has the whole error.",
}
_WINDOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) (is )?too long|input (length|token count)"
    r"|max_model_len|model length|max_\w*tokens\W+ ?(is too large|must be at least 1)",
    re.I,
)
_REFUSAL = re.compile(r"content[ _](filter|polic|management)|invalid_prompt|usage polic|moderation", re.I)
# Values of finish_reason with which a service breaks a reply off. What text there is, is no answer.
_FILTERED = re.compile(r"content_filter|safety|sensitive", re.I)
_BROKEN_OFF = re.compile(r"error|abort|insufficient_system_resource", re.I)


class Failure(NamedTuple):
    """Why a call gave no reply. Logs store the pair."""

    kind: str
    words: str

    @property
    def hits_every_call(self) -> bool:
        """Whether the cause lies with the service and not with one prompt."""
        return self.kind in ("key", "limit", "server")

    @property
    def is_mendable(self) -> bool:
        """Whether the user can mend it. Otherwise it is how the model's service treats that prompt."""
        return self.kind not in ("refusal", "empty")


def failure(kind: str, words: str) -> Failure:
    """With the words as one short line that a terminal shows as text."""
    line = " ".join("".join(c if c.isprintable() else " " for c in words[: 10 * _LONGEST_WORDS]).split())
    return Failure(kind, line if len(line) <= _LONGEST_WORDS else f"{line[:_LONGEST_WORDS]}...")


def of_error(body: Any, status: int | None = None, otherwise: str = "rejected") -> Failure:
    """``body`` is an error's text or its JSON."""
    whole = body if isinstance(body, str) else json.dumps(body, default=str)
    if status in (401, 402, 429):
        kind = "key" if status == 401 else "limit"
    elif _WINDOW.search(whole):
        kind = "window"
    elif _REFUSAL.search(whole):
        kind = "refusal"
    elif status and (status in (403, 404, 408) or status >= 500):
        kind = "key" if status == 403 else "server"
    else:
        kind = otherwise
    return failure(kind, f"HTTP {status}: " * bool(status) + (_message(body) or whole))


def of_exception(error: BaseException) -> Failure:
    """From whatever an HTTP client raised. The first cause that has a status knows the most."""
    cause: BaseException | None = error
    names = []
    while cause is not None:
        response = getattr(cause, "response", None)
        if isinstance(status := getattr(response, "status_code", None), int):
            return of_error(getattr(cause, "body", None) or _decoded(response) or str(cause), status)
        names.append(type(cause).__name__)
        error, cause = cause, cause.__cause__
    unreachable = re.search("Connect|Timeout|Protocol|Chunked", " ".join(names))
    words = f"{type(error).__name__}: {error}"
    return of_error(words, getattr(error, "status_code", None), "server" if unreachable else "rejected")


def of_response(body: Any) -> Failure | None:
    """What is wrong with an answer of status 200 in OpenAI's or Anthropic's form, if anything."""
    if not isinstance(body, Mapping):
        return None
    if body.get("error"):
        return of_error(body)
    if body.get("stop_reason") == "refusal":
        return failure("refusal", "stop_reason is refusal")
    if body.get("content") == [] and body.get("stop_reason") != "max_tokens":
        return failure("empty", "the response has no content")
    if "choices" not in body:
        return None
    choice = body["choices"][0] if isinstance(body["choices"], list) and body["choices"] else None
    if not isinstance(choice, Mapping):
        return failure("empty", "the response has no choices")
    message = choice["message"] if isinstance(choice.get("message"), Mapping) else {}
    reason = str(choice.get("finish_reason"))
    if message.get("refusal") or _FILTERED.search(reason):
        return failure("refusal", str(message.get("refusal") or f"finish_reason is {reason}"))
    if choice.get("error") or _BROKEN_OFF.search(reason):
        return of_error(choice.get("error") or f"finish_reason is {reason}", otherwise="server")
    is_null = message.get("content") is None and choice.get("text") is None
    if is_null and reason != "length":  # else the reasoning used up the token limit
        return failure("empty", "the response's content is null")
    return None


def explained(failures: Iterable[Failure]) -> list[str]:
    """A line for each kind of cause: how often, the service's words, and the remedy."""
    failures = list(failures)
    words = {found.kind: found.words for found in reversed(failures)}
    return [
        f'{count:,} {"call" if count == 1 else "calls"} failed: "{words[kind]}". {_REMEDIES.get(kind, "")}'
        for kind, count in Counter(found.kind for found in failures).most_common()
    ]


def _decoded(response: Any) -> Any:
    try:
        return response.json()
    except Exception:  # whatever its library raises for a body that is no JSON, or was never read
        return getattr(response, "text", None)


def _message(body: Any) -> str | None:
    if isinstance(body, Mapping):
        return next(
            (text for key in ("error", "message", "detail") if (text := _message(body.get(key)))), None
        )
    return body if isinstance(body, str) else None
