"""Giving each kind of request its own way through a back end's ``generate_until``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

_IMAGE_REQUESTS_PER_CALL = 128
_ADAPTED = "_spatial_evals_adapted"
_SENDER = "spatial_evals_sender"
Sender = Callable[[Sequence[Any]], list[str]]


def send_with(sender: Sender, requests: Sequence[Any]) -> None:
    """Have a routed back end leave these requests to ``sender``."""
    for request in requests:
        setattr(request, _SENDER, sender)


def route(backend: Any) -> None:
    """Requests with images go apart from the others, and a few at a time. The rest go through in one call.

    Back ends look only at their first request to decide whether there are images, and hold all in memory.
    """
    original = backend.generate_until
    if getattr(original, _ADAPTED, False):
        return
    # With data parallelism, vLLM's back ends load the model anew for each call.
    loads_anew = getattr(backend, "data_parallel_size", 1) > 1

    def generate_until(requests: list[Any], *args: Any, **kwargs: Any) -> list[Any]:
        ways: dict[tuple[Sender | None, bool], list[int]] = {}
        for index, request in enumerate(requests):
            ways.setdefault((getattr(request, _SENDER, None), len(request.args) > 2), []).append(index)
        replies: dict[int, Any] = {}
        for (sender, has_images), indices in ways.items():
            size = _IMAGE_REQUESTS_PER_CALL if has_images and not (sender or loads_anew) else len(indices)
            for start in range(0, len(indices), size):
                part = indices[start : start + size]
                some = [requests[index] for index in part]
                replies.update(
                    zip(part, sender(some) if sender else original(some, *args, **kwargs), strict=True)
                )
        return [replies[index] for index in range(len(requests))]

    setattr(generate_until, _ADAPTED, True)
    backend.generate_until = generate_until
