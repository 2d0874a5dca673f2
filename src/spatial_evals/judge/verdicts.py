"""Asking the scorers that need a judge model for their verdicts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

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
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def gather() -> list[Prediction]:
        pairs = zip(items, predictions, strict=True)
        return await asyncio.gather(*(judge_one(scorers, *pair) for pair in pairs))

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(gather())
    with ThreadPoolExecutor(1) as pool:  # a notebook's loop is already running
        return pool.submit(asyncio.run, gather()).result()
