"""A model service's own answer inside a record, as batch APIs and SDKs save it.

The shapes are those of OpenAI (chat, completions and responses), Anthropic and Gemini.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spatial_evals.runs.formats import fields

REQUEST_IDS = ("custom_id", "key", "recordId")
WRAPPERS = ("response", "result", "body", "message", "modelOutput", "model_output", "output", "completion")

_STOP_FIELDS = ("finish_reason", "stop_reason", "finishReason")
_FINISHED = ("", "stop", "end_turn", "stop_sequence", "eos", "eos_token")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_FAILED = ("error", "errored", "failed", "canceled", "cancelled", "expired")
_FAILURE_TEXT = "Failed to obtain answer via API"  # VLMEvalKit saves this in place of a reply
_SDK_ERROR = re.compile(r"(?:[\w\[\] ]{1,30}: )?Error code: [45]\d\d - ")  # an SDK's exception, saved as text


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of a request. Without a text it failed."""

    text: str | None = None
    truncated: bool = False
    model: str | None = None


def outcome_of(record: Mapping[str, Any], named: Sequence[str] = ()) -> Outcome | None:
    """None for a record that holds its prediction plainly. ``named`` are further fields that may do so."""
    clear = [record[name] for name in (*named, *fields.CLEAR) if name in record]
    given = clear or [record[name] for name in fields.VAGUE if name in record]
    if _has_bad_status(record) or any(_is_error_text(value, record) for value in given):
        return Outcome()
    if any(not _is_blank(value) and not isinstance(value, Mapping) for value in clear) and not _blocks(
        record
    ):
        return None
    layers = _layers(record)
    if any(map(_is_failure, layers[1:])):
        return Outcome()
    for layer in layers:
        if outcome := _reply(layer):
            return outcome
    is_request = len(layers) > 1 or given or any(name in record for name in REQUEST_IDS)
    return Outcome() if is_request and _is_failure(record) and all(map(_is_blank, given)) else None


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | Mapping) and not value)


def is_failure_text(value: Any) -> bool:
    return isinstance(value, str) and (_FAILURE_TEXT in value or bool(_SDK_ERROR.match(value)))


def _is_error_text(value: Any, record: Mapping[str, Any]) -> bool:
    if not isinstance(value, str):
        return False
    error = record.get("error")
    return is_failure_text(value) or (isinstance(error, str) and " " in error.strip() and error in value)


def _layers(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    layers = [record]
    for layer in layers:
        layers += [layer[name] for name in WRAPPERS if isinstance(layer.get(name), dict) and len(layers) < 20]
    return layers


def _has_bad_status(layer: Mapping[str, Any]) -> bool:
    return type(code := layer.get("status_code")) is int and code >= 400


def _is_failure(layer: Mapping[str, Any]) -> bool:
    error, status = layer.get("error"), layer.get("status")
    feedback = layer.get("promptFeedback", layer.get("prompt_feedback"))
    return (
        _has_bad_status(layer)
        or (isinstance(error, str | dict) and bool(error))
        or any(isinstance(word, str) and word in _FAILED for word in (layer.get("type"), status))
        or (isinstance(status, dict) and bool(status.get("code")))
        or (isinstance(status, str) and bool(status) and "request" in layer)
        or (isinstance(feedback, dict) and not layer.get("candidates"))
    )


def _objects(value: Any) -> list[dict[str, Any]]:
    return [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []


def _blocks(layer: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The items of OpenAI's responses API."""
    return [item for item in _objects(layer.get("output")) if item.get("type") in ("message", "reasoning")]


def _reply(layer: Mapping[str, Any]) -> Outcome | None:
    choices = _objects(layer.get("choices")) or _objects(layer.get("candidates"))
    if choices and not choices[0].keys().isdisjoint(("message", "content", "finish_reason", *_STOP_FIELDS)):
        holder: Mapping[str, Any] = choices[0]
        content = holder.get("message", holder.get("content", holder.get("text")))
    elif blocks := _blocks(layer):
        details = layer.get("incomplete_details")
        holder = {"finish_reason": details.get("reason")} if isinstance(details, dict) else {}
        content = [
            part for item in blocks if item["type"] == "message" for part in _objects(item.get("content"))
        ]
    elif "content" in layer and ("stop_reason" in layer or layer.get("role") == "assistant"):
        holder, content = layer, layer["content"]
    else:
        is_empty = layer.get("choices") == [] and "usage" in layer
        return Outcome() if is_empty or "usageMetadata" in layer else None
    reason = next((holder[name].lower() for name in _STOP_FIELDS if isinstance(holder.get(name), str)), "")
    text, model = _text(content), layer.get("model", layer.get("modelVersion"))
    # A filter's or a refusal's remains are no reply, nor is a blank that the token limit left.
    is_reply = reason in _FINISHED or (reason in _CUT_OFF and bool(text))
    return Outcome(text if is_reply else None, reason in _CUT_OFF, model if isinstance(model, str) else None)


def _text(content: Any) -> str | None:
    """The text of a message or of its parts, without the model's thinking."""
    if isinstance(content, dict):
        content = None if content.get("refusal") else content.get("content", content.get("parts"))
    if isinstance(content, str):
        return content
    texts = [
        part["text"]
        for part in _objects(content)
        if isinstance(part.get("text"), str)
        and not part.get("thought")
        and part.get("type") in (None, "text", "output_text")
    ]
    return "".join(texts) if texts else None


def asked_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """The request's id and, where the service repeats it, its text, under our names."""
    holders = [part for part in (record, record.get("metadata")) if isinstance(part, Mapping)]
    ids = [holder[name] for holder in holders for name in REQUEST_IDS if holder.get(name) is not None]
    request = record.get("request")
    turns = _objects(request.get("contents")) if isinstance(request, dict) else []
    found = {"custom_id": next(iter(ids), None), "prompt": _text(turns[-1]) if turns else None}
    return {name: value for name, value in found.items() if value is not None}
