"""Mending the requests of lm-eval's API back ends, which some services reject and some misstate."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

TOKEN_LIMITS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
_FIXED_TEMPERATURE = re.compile(r"(?<![a-z0-9])(o[134]|gpt-?5)", re.I)  # OpenAI's reasoning models


def mended(payload: Mapping[str, Any], settings: Mapping[str, Any], unlimited: bool) -> dict[str, Any]:
    """The payload was made from ``settings``. ``unlimited`` means that nobody chose a token limit."""
    payload = dict(payload)
    is_anthropic = "stop_sequences" in payload
    wanted = settings.get("temperature")
    # lm-eval takes any name with a 5 in it for one of OpenAI's reasoning models.
    if "max_completion_tokens" in payload and not _FIXED_TEMPERATURE.search(str(payload.get("model"))):
        payload["temperature"] = payload.get("temperature") if wanted is None else wanted
        payload.setdefault("stop", list(settings.get("until") or ())[:4])
    for name in ("stop", "stop_sequences"):
        if stops := [stop for stop in payload.pop(name, None) or () if stop]:
            payload[name] = stops
    thinking = payload.get("thinking")
    if is_anthropic and isinstance(thinking, Mapping) and thinking.get("type") != "disabled":
        payload.pop("temperature", None)
        if unlimited:  # Anthropic needs a limit, and one above the budget
            payload["max_tokens"] += thinking.get("budget_tokens", 0)
    elif unlimited and "messages" in payload and not is_anthropic:
        for name in TOKEN_LIMITS:
            payload.pop(name, None)
    return payload


def generation_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """lm-eval's settings, under the names that results give them."""
    own = ("until", "do_sample", "tools", *TOKEN_LIMITS)
    limit = next((settings[name] for name in TOKEN_LIMITS if name in settings), None)
    named = {"max_tokens": limit, "stop": settings.get("until")}
    values = {name: value for name, value in settings.items() if name not in own} | named
    return {name: value for name, value in values.items() if value not in (None, [])}
