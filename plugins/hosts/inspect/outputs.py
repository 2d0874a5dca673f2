"""Reading what Inspect keeps of a call. These take plain dictionaries, so that logs need no Inspect."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spatial_evals.runs.responses import Failure, failure, of_error, of_response

RECORD = "spatial_evals_call"  # in a sample's metadata: its ``failure``, and the outline of what was ``sent``
# How calls are made and logged has no bearing on the replies. A system message is in the signature.
_NOT_GENERATION = {
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "max_connections", "batch"),
    *("adaptive_connections", "cache", "cache_prompt", "extra_headers", "fail_on_refusal", "system_message"),
    *("logprobs", "top_logprobs", "prompt_logprobs", "reasoning_summary"),
}


def output_failure(output: Mapping[str, Any], response: Any = None) -> Failure | None:
    """Inspect hands on a service's error or refusal as the reply's text, and null as an empty text.

    Only the raw ``response`` tells null from a model that wrote nothing, or a reply that was broken off.
    """
    if not output.get("choices"):
        found = of_error(output["error"]) if output.get("error") else of_response(response)
        return found or failure("empty", "the call gave no output")
    choice, text = output["choices"][0], output.get("completion") or ""
    if choice.get("stop_reason") == "model_length":
        return failure("window", output.get("error") or text or "the model's window is full")
    details = choice.get("stop_details") or {}
    if choice.get("stop_reason") == "content_filter" or details.get("type") in ("refusal", "content_filter"):
        # With a count of tokens, the text is the start of a reply and not the service's.
        words = details.get("explanation") or ("" if output.get("usage") else text)
        return failure("refusal", words or "finish_reason is content_filter")
    if output.get("error"):
        return of_error(output["error"])
    found = of_response(response)
    has_reply = text or choice.get("stop_reason") == "tool_calls"
    return None if found and found.kind == "empty" and has_reply else found


def recorded_failure(metadata: Mapping[str, Any] | None) -> Failure | None:
    stored = ((metadata or {}).get(RECORD) or {}).get("failure")
    return Failure(*stored) if stored else None


def generation_of(config: Mapping[str, Any], model_args: Mapping[str, Any]) -> dict[str, Any]:
    """Inspect's settings, under the names that results give them."""
    settings = {
        "stop" if name == "stop_seqs" else name: value
        for name, value in config.items()
        if name not in _NOT_GENERATION and value not in (None, [], {})
    }
    return settings | ({"temperature": 0.0} if model_args.get("do_sample") is False else {})
