"""Reading what Inspect keeps of a call. These take plain dictionaries, so that logs need no Inspect."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spatial_evals.failures import failure
from spatial_evals.identity import Identity
from spatial_evals.records import Reply
from spatial_evals.runs.responses import failed, of_error, read_response, timed, usage_in

RECORD = "spatial_evals_call"  # in a sample's metadata: its reply's facts, and what was ``sent``
NO_OUTPUT = "the call gave no output"
# How calls are made and logged has no bearing on the replies. A system message is in the signature.
_NOT_GENERATION = {
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "max_connections", "batch"),
    *("adaptive_connections", "cache", "cache_prompt", "extra_headers", "fail_on_refusal", "system_message"),
    *("logprobs", "top_logprobs", "prompt_logprobs", "reasoning_summary"),
}


def reply_of(item_id: str, output: Mapping[str, Any], response: Any = None) -> Reply:
    """From Inspect's output and, if it kept that, the service's own ``response``.

    Inspect hands on a service's error or refusal as the reply's text, and null as an empty text.
    """
    raw, text = read_response(item_id, response), output.get("completion") or ""
    choice = (output.get("choices") or [{}])[0]
    reason, details = choice.get("stop_reason"), choice.get("stop_details") or {}
    has_calls = reason == "tool_calls" or (choice.get("message") or {}).get("tool_calls")
    if raw and not (raw.failure and raw.failure.kind == "empty" and (text or has_calls)):
        # Inspect takes a trace out of a chat's text, but joins a response's commentary to its answer.
        reply = raw if raw.failure or "output" in response else replace(raw, content=text)
    elif reason == "model_length":
        reply = failed(
            item_id, failure("window", output.get("error") or text or "the model's window is full")
        )
    elif reason == "content_filter" or details.get("type") in ("refusal", "content_filter"):
        # With a count of tokens, the text is the start of a reply and not the service's.
        words = details.get("explanation") or ("" if output.get("usage") else text)
        reply = failed(item_id, failure("refusal", words or "finish_reason is content_filter"))
    elif output.get("error"):
        reply = failed(item_id, of_error(output["error"]))
    else:
        reply = Reply(
            item_id, text, reason == "max_tokens", failure=None if choice else failure("empty", NO_OUTPUT)
        )
    return timed(replace(reply, usage=reply.usage or usage_in(output)), output.get("time"))


def recorded_reply(item_id: str, metadata: Mapping[str, Any], output: Mapping[str, Any]) -> Reply:
    """From a sample whose metadata has our record. Release 0.2.0 recorded only the failure."""
    is_cut_off = (output.get("choices") or [{}])[0].get("stop_reason") == "max_tokens"
    return Reply.stored(
        item_id, output.get("completion") or "", {"truncated": is_cut_off, **metadata[RECORD]}
    )


def identity_in(spec: Mapping[str, Any]) -> Identity:
    return Identity.served("inspect", spec["model"], spec.get("model_args") or {}, spec.get("model_base_url"))


def generation_of(config: Mapping[str, Any], model_args: Mapping[str, Any]) -> dict[str, Any]:
    """Inspect's settings, under the names that results give them."""
    settings = {
        "stop" if name == "stop_seqs" else name: value
        for name, value in config.items()
        if name not in _NOT_GENERATION and value not in (None, [], {})
    }
    return settings | ({"temperature": 0.0} if model_args.get("do_sample") is False else {})


def scored_reply(kept: Mapping[str, Any] | None, metadata: Mapping[str, Any] | None) -> Reply | None:
    """From the metadata of a score and of its sample. None for another scorer's."""
    if not kept or not {"id", "truncated"} <= kept.keys():
        return None
    return Reply.stored(kept["id"], kept["content"], {**(metadata or {}).get(RECORD, {}), **kept})
