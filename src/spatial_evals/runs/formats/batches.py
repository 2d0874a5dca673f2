"""The envelopes in which batch APIs and SDKs save a service's response, or its failure, in a record."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from spatial_evals.extend import fields
from spatial_evals.failures import failure
from spatial_evals.records import Reply
from spatial_evals.runs.responses import failed, of_error, read_response, text_of

REQUEST_IDS = ("custom_id", "key", "recordId")
WRAPPERS = ("response", "result", "body", "message", "modelOutput", "model_output", "output", "completion")
# A record with none of these holds no response and no failure.
_ENVELOPE = frozenset(
    {*WRAPPERS, "choices", "candidates", "content", "promptFeedback", "prompt_feedback", "usageMetadata"}
    | {"error", "status", "status_code", "type"}
)
_FAILED = ("error", "errored", "failed", "canceled", "cancelled", "expired")
_FAILURE_TEXT = "Failed to obtain answer via API"  # VLMEvalKit saves this in place of a reply
_SDK_ERROR = re.compile(r"(?:[\w\[\] ]{1,30}: )?Error code: [45]\d\d - ")  # an SDK's exception, saved as text


def reply_in(record: Mapping[str, Any], named: Sequence[str] = ()) -> Reply | None:
    """Without its id. None for a record that holds its prediction plainly, perhaps in a ``named`` field."""
    if _ENVELOPE.isdisjoint(record) and not any(map(is_failure_text, record.values())):
        return None
    clear = [record[name] for name in (*named, *fields.CLEAR) if name in record]
    given = clear or [record[name] for name in fields.VAGUE if name in record]
    if _status(record):
        return _failure(record)
    if error := next((value for value in given if _is_error_text(value, record)), None):
        return failed("", of_error(error, otherwise="server"))
    # A record's own field named error may be a remark on its answer.
    own = read_response("", {name: value for name, value in record.items() if name != "error"})
    is_plain = any(not _is_blank(value) and not isinstance(value, Mapping) for value in clear)
    if is_plain and not (own and isinstance(record.get("output"), list)):
        return None
    inner = _layers(record)[1:]
    if broken := next(filter(_is_failure, inner), None):
        return _failure(broken)
    if reply := own or next(filter(None, (read_response("", layer) for layer in inner)), None):
        return reply
    is_request = inner or given or any(name in record for name in REQUEST_IDS)
    return _failure(record) if is_request and _is_failure(record) and all(map(_is_blank, given)) else None


def model_in(record: Mapping[str, Any]) -> str | None:
    """The model that a service names in its response."""
    names = (layer.get("model", layer.get("modelVersion")) for layer in reversed(_layers(record)))
    return next((name for name in names if isinstance(name, str)), None)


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


def _status(layer: Mapping[str, Any]) -> int | None:
    """The HTTP status, if it is an error's."""
    return code if type(code := layer.get("status_code")) is int and code >= 400 else None


def _is_failure(layer: Mapping[str, Any]) -> bool:
    error, status = layer.get("error"), layer.get("status")
    return bool(
        _status(layer)
        or (isinstance(error, str | dict) and error)
        or any(isinstance(word, str) and word in _FAILED for word in (layer.get("type"), status))
        or (isinstance(status, dict) and status.get("code"))
        or (isinstance(status, str) and status and "request" in layer)
    )


def _failure(layer: Mapping[str, Any]) -> Reply:
    causes = (layer.get(name) for name in ("error", "body", "response", "status", "type"))
    if (cause := next(filter(None, causes), None)) is None:
        return failed("", failure("server", f"HTTP {_status(layer)}"))
    return failed("", of_error(cause, _status(layer), otherwise="rejected" if _status(layer) else "other"))


def asked_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """The request's id and, where the service repeats it, its text, under our names."""
    holders = [part for part in (record, record.get("metadata")) if isinstance(part, Mapping)]
    ids = [holder[name] for holder in holders for name in REQUEST_IDS if holder.get(name) is not None]
    request = record.get("request")
    turns = request.get("contents") if isinstance(request, dict) else None
    prompt = text_of(turns[-1]) if isinstance(turns, list) and turns else None
    found = {"custom_id": next(iter(ids), None), "prompt": prompt}
    return {name: value for name, value in found.items() if value is not None}
