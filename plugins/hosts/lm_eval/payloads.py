"""Mending the requests of lm-eval's API back ends, which some services reject and some misstate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

TOKEN_LIMITS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")


def mended(payload: Mapping[str, Any], settings: Mapping[str, Any], is_default: bool) -> dict[str, Any]:
    """The payload was made from ``settings``, where None means unsent. ``is_default`` is of the limit."""
    payload = dict(payload)
    is_anthropic = "stop_sequences" in payload
    if "max_completion_tokens" in payload:  # lm-eval changes these by guessing at the model's name
        payload["temperature"] = settings.get("temperature")
        payload.setdefault("stop", list(settings.get("until") or ())[:4])
    for name in ("stop", "stop_sequences"):
        payload[name] = [stop for stop in payload.get(name) or () if stop] or None
    if is_default and is_anthropic:  # it needs a limit, and one above any budget
        thinking = payload.get("thinking")
        if isinstance(thinking, Mapping) and payload["max_tokens"]:
            payload["max_tokens"] += thinking.get("budget_tokens", 0)
    elif is_default and "messages" in payload:
        payload |= dict.fromkeys(TOKEN_LIMITS)
    optional = ("temperature", "stop", "stop_sequences", *TOKEN_LIMITS)
    return {name: value for name, value in payload.items() if value is not None or name not in optional}


def generation_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """lm-eval's settings, under the names that results give them."""
    own = ("until", "do_sample", "tools", *TOKEN_LIMITS)
    limit = next((settings[name] for name in TOKEN_LIMITS if name in settings), None)
    named = {"max_tokens": limit, "stop": settings.get("until")}
    values = {name: value for name, value in settings.items() if name not in own} | named
    return {name: value for name, value in values.items() if value not in (None, [])}
