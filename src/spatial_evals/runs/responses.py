"""The one reader of what model services send back, for both hosts, the judge and batch files.

The shapes are those of OpenAI (chat, completions and responses), Anthropic and Gemini.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spatial_evals.failures import failure
from spatial_evals.records import Failure, Reply, Usage

# The causes that only an error's words tell, as services put them under any status.
_CREDIT = re.compile(
    r"credit balance|insufficient[ _](quota|balance|credits?|funds)|balance is insufficient|arrearage"
    r"|billing_hard_limit|\b(any|available|prepayment) credits|(spending|specified API usage) limit"
    r"|budget has been exceeded|余额不足",
    re.I,
)
_WINDOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) (is )?too long|(input|prompt) (length|token count)"
    r"|max_model_len|model (length|token limit)|max_\w*tokens\W+ ?must be at least 1|length of the messages"
    r"|`inputs` (tokens|must have less)|tokens in the prompt|prompt exceeds",
    re.I,
)
_NO_IMAGES = re.compile(r"image input|mmproj|not (an? |support )?multi-?modal", re.I)
_FLAGGED = re.compile(r"input was flagged|content violates", re.I)  # one prompt, though with status 403
_WRAPPED = re.compile(r"BadRequestError|UnsupportedParams|ValueError")  # the request's fault, as a 500
# These count only where the status blames the request. The first that matches holds.
_REJECTIONS = {
    "temperature": r"temperature|greedy sampling",
    "token_limit": r"max(imum)?[ _]?(completion|output|new|gen)?[ _]?(tokens|len)|number of output tokens",
    "refusal": r"content[ _](filter|polic|management|exists risk)|invalid_prompt|usage polic|safety system"
    r"|(?<!-)moderation(?!-)|data_?inspection_?failed|(inappropriate|prohibited|sensitive)[ _]?content"
    r"|敏感内容",
    "key": r"api[ _-]key(_| is | )(not valid|not found|invalid|expired)"
    r"|(invalid|incorrect)[ _](x-)?api[ _-]key",
    "limit": r"rate[ _]limit|tokens per min",
    "images": r"(?<![\w-])(images?|vision)(?![\w-])|image_url|data-uri|content must be a string",
}
# Why a service stopped writing. With any other reason than these, the model had finished.
_STOP_FIELDS = ("finish_reason", "stop_reason", "finishReason")
_CUT_OFF = re.compile(r"^(model_)?length$|^max_(output_)?tokens$|context_window_exceeded", re.I)
_FILTERED = re.compile(r"content_filter|safety|sensitive|refusal|recitation|prohibited|blocklist|spii", re.I)
_BROKEN_OFF = re.compile(r"error|abort|insufficient_system_resource|^(other|failed|cancell?ed)$", re.I)
_ANTHROPIC_CACHE = ("cache_read_input_tokens", "cache_creation_input_tokens")
_INPUT_TOKENS = (
    *("prompt_tokens", "promptTokenCount", "input_tokens"),
    *_ANTHROPIC_CACHE,  # Anthropic counts these apart
    *("input_tokens_cache_read", "input_tokens_cache_write"),  # as does Inspect
)
_OUTPUT_TOKENS = ("completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount")


def read_response(item_id: str, body: Any) -> Reply | None:
    """The reply in a service's response. None if this is no such response."""
    if not isinstance(body, Mapping):
        return None
    if isinstance(body.get("error"), str | Mapping) and body["error"]:
        # Not the whole body, which may also hold a reply or the prompt.
        return failed(
            item_id, of_error({"error": body["error"], "message": body.get("message")}, otherwise="other")
        )
    choices = _objects(body.get("choices")) or _objects(body.get("candidates"))
    blocks = [part for part in _objects(body.get("output")) if part.get("type") in ("message", "reasoning")]
    feedback = body.get("promptFeedback", body.get("prompt_feedback"))
    if choices and not choices[0].keys().isdisjoint(("message", "content", "index", *_STOP_FIELDS)):
        holder: Mapping[str, Any] = choices[0]
        content = holder.get("message", holder.get("content", holder.get("text")))
    elif blocks:
        details = body.get("incomplete_details")
        holder = {"finish_reason": details.get("reason") if isinstance(details, dict) else body.get("status")}
        said = [block for block in blocks if block["type"] == "message"]
        said = [block for block in said if block.get("phase") == "final_answer"] or said
        content = [part for block in said for part in _objects(block.get("content"))]
    elif "content" in body and ("stop_reason" in body or body.get("role") == "assistant"):
        holder = content = body
    elif isinstance(feedback, dict):
        return failed(item_id, failure("refusal", f"the prompt was blocked: {feedback.get('blockReason')}"))
    elif (
        "choices" in body and not body["choices"] and body.keys() & {"usage", "object"}
    ) or "usageMetadata" in body:
        return failed(item_id, failure("empty", "the response has no choices"))
    else:
        return None
    return replace(_reply(item_id, holder, content), usage=usage_in(body))


def reply_to(item_id: str, body: Any) -> Reply:
    """From what answered a call with status 200, which may be a proxy's page."""
    if isinstance(body, Mapping) and body.get("choices") == []:
        body = {"usage": None, **body}
    if isinstance(body, Mapping) and isinstance(body.get("content"), list):
        body = {"stop_reason": None, **body}
    garbled = f"the response is no model's reply: {body!s:.1000}"
    return read_response(item_id, body) or failed(item_id, failure("garbled", garbled))


def failed(item_id: str, why: Failure) -> Reply:
    return Reply(item_id, None, failure=why)


def _reply(item_id: str, holder: Mapping[str, Any], content: Any) -> Reply:
    reason = next((holder[name] for name in _STOP_FIELDS if isinstance(holder.get(name), str)), "")
    parts = [content] if isinstance(content, Mapping) else _objects(content)
    refusal = next((part["refusal"] for part in parts if part.get("refusal")), None)
    if refusal or _FILTERED.search(reason):
        return failed(item_id, failure("refusal", str(refusal or f"finish_reason is {reason}")))
    if holder.get("error") or _BROKEN_OFF.search(reason):
        return failed(
            item_id, of_error(holder.get("error") or f"finish_reason is {reason}", otherwise="server")
        )
    text, is_cut_off = text_of(content), bool(_CUT_OFF.search(reason))
    if text is None and not is_cut_off:
        return failed(item_id, failure("empty", "the response's content is null"))
    return Reply(item_id, text, is_cut_off)


def text_of(content: Any) -> str | None:
    """The text of a message or of its parts, without the model's thinking."""
    if isinstance(content, Mapping):
        content = content.get("content", content.get("parts"))
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    texts = [
        part["text"]
        for part in _objects(parts)
        if isinstance(part.get("text"), str)
        and not part.get("thought")
        and part.get("type") in (None, "text", "output_text")
    ]
    return "".join(texts) if texts else None


def usage_in(body: Mapping[str, Any]) -> Usage | None:
    usage = body.get("usage") or body.get("usageMetadata")
    if not isinstance(usage, Mapping):
        return None
    # A proxy may give one count under two services' names.
    twins = {"prompt_tokens": _INPUT_TOKENS[1:], "completion_tokens": _OUTPUT_TOKENS[1:]}
    repeated = {other for name, others in twins.items() if name in usage for other in others}
    counts = [
        [usage[name] for name in names if type(usage.get(name)) is int and name not in repeated]
        for names in (_INPUT_TOKENS, _OUTPUT_TOKENS)
    ]
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    cached = details.get("cached_tokens") if isinstance(details, Mapping) else None
    own = sum(count for name in _ANTHROPIC_CACHE if type(count := usage.get(name)) is int)
    cached = max(own, cached if type(cached) is int else 0)
    total = usage.get("total_tokens", usage.get("totalTokenCount"))
    rest = total - sum(map(sum, counts)) if type(total) is int and all(counts) else 0
    if cached > sum(counts[0]) or 0 < cached == rest:  # then this server counts them apart
        counts[0].append(cached)
        rest -= cached
    if rest > 0:  # xAI, and Gemini in OpenAI's shape, count reasoning only in the total
        counts[1].append(rest)
    return Usage(*(sum(some) if some else None for some in counts)) if any(counts) else None


def timed(reply: Reply, seconds: float | None) -> Reply:
    if seconds is None:
        return reply
    return replace(reply, usage=replace(reply.usage or Usage(), seconds=round(seconds, 4)))


def pictured(reply: Reply, count: int) -> Reply:
    """With the number of pictures that it answers, unless that is known already."""
    usage = reply.usage or Usage()
    if usage.pictures is not None or (reply.failure and reply.failure.is_mendable):
        return reply
    return replace(reply, usage=replace(usage, pictures=count))


def given_reply(item_id: str, value: Any) -> Reply:
    """What a program hands in for an item: a Reply, a service's response, or the content itself."""
    if isinstance(value, Reply):
        return replace(value, id=item_id)
    return (type(value) is dict and read_response(item_id, value)) or Reply(item_id, value)


def of_error(body: Any, status: int | None = None, otherwise: str = "rejected") -> Failure:
    """``body`` is an error's text or its JSON."""
    whole, said = body if isinstance(body, str) else json.dumps(body, default=str), _said(body)
    if status is None and (stated := re.search(r"Error code: ([45]\d\d)\b", said)):  # as the SDKs word it
        status = int(stated[1])
    if status == 402 or _CREDIT.search(said):
        kind = "credit"
    elif status in (401, 429):
        kind = "key" if status == 401 else "limit"
    elif _WINDOW.search(said):
        kind = "window"
    elif _NO_IMAGES.search(said):
        kind = "images"
    elif status == 403:  # even if it speaks of a filter, which may be a proxy's
        kind = "refusal" if _FLAGGED.search(said) else "key"
    else:
        is_down = status and (status in (404, 408) or status >= 500)
        causes = _REJECTIONS.items() if not is_down or _WRAPPED.search(said) else ()
        named = (kind for kind, words in causes if re.search(words, said, re.I))
        kind = next(named, "server" if is_down else otherwise)
    return failure(kind, f"HTTP {status}: " * bool(status) + (_message(body) or whole))


def of_exception(error: BaseException) -> Failure:
    """From whatever an HTTP client raised. The first cause that has a status knows the most."""
    cause: BaseException | None = error
    names = []
    while cause is not None:
        response = getattr(cause, "response", None)
        if isinstance(status := getattr(response, "status_code", None), int):
            found = of_error(getattr(cause, "body", None) or _decoded(response) or str(cause), status)
            wait = str(getattr(response, "headers", {}).get("Retry-After", ""))
            return replace(found, retry_after=int(wait)) if wait.isdecimal() else found
        if isinstance(cause, json.JSONDecodeError):
            return failure("garbled", f"the response is no model's reply: {cause.doc}")
        names.append(type(cause).__name__)
        error, cause = cause, cause.__cause__
    unreachable = re.search("Connect|Timeout|Protocol|Chunked|Retry", " ".join(names))
    name = next((name for name in names if "Timeout" in name), type(error).__name__)
    words = f"{name}: {error}"
    return of_error(words, getattr(error, "status_code", None), "server" if unreachable else "rejected")


def _objects(value: Any) -> list[dict[str, Any]]:
    return [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []


def _decoded(response: Any) -> Any:
    try:
        return response.json()
    except Exception:  # whatever its library raises for a body that is no JSON, or was never read
        return getattr(response, "text", None)


def _said(body: Any) -> str:
    """An error's words and codes. Its keys, and the request that it repeats, do not tell the cause."""
    if isinstance(body, Mapping):
        body = [part for key, part in body.items() if key not in ("input", "request")]
    return " ".join(map(_said, body)) if isinstance(body, list) else str(body)


def _message(body: Any) -> str | None:
    if isinstance(body, list) and body:  # as Gemini's are
        return _message(body[0])
    if isinstance(body, Mapping):
        return next(
            (text for key in ("error", "message", "detail") if (text := _message(body.get(key)))), None
        )
    return body if isinstance(body, str) else None
