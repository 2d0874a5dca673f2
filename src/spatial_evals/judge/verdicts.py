"""Asking the scorers that need a judge model for their verdicts."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.metric import Scorer


async def judge_one(scorers: Sequence[Scorer], item: Item, prediction: Prediction) -> Prediction:
    for scorer in scorers:
        if scorer.wants_judgement(prediction):
            prediction = replace(prediction, judgement=await scorer.judge(item, prediction))
    return prediction


def judge_all(
    scorers: Sequence[Scorer], items: Sequence[Item], predictions: list[Prediction]
) -> list[Prediction]:
    if not any(scorer.wants_judgement(prediction) for scorer in scorers for prediction in predictions):
        return predictions
    return for_each(partial(judge_one, scorers), items, predictions)


def for_each(
    ask: Callable[[Item, Prediction], Awaitable[Prediction]],
    items: Sequence[Item],
    predictions: Sequence[Prediction],
) -> list[Prediction]:
    """All at once, from code that is not asynchronous."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def gather() -> list[Prediction]:
        return await asyncio.gather(*(ask(*pair) for pair in zip(items, predictions, strict=True)))

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(gather())
    with ThreadPoolExecutor(1) as pool:  # a notebook's loop is already running
        return pool.submit(asyncio.run, gather()).result()
