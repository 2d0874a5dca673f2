"""Any benchmark as a TorchMetrics metric."""

from __future__ import annotations

import copy
import json
from typing import Any

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.records import Reply
from spatial_evals.report import Report
from spatial_evals.runs.accumulator import Accumulator, refuse_second_epoch, replies_of

try:
    import torch
    from torchmetrics import Metric
    from torchmetrics.utilities import dim_zero_cat
except ImportError as error:
    raise SpatialEvalsError(
        f"SpatialMetric needs {error.name}. Install the extra: pip install '.[torchmetrics]'"
    ) from error


class SpatialMetric(Metric):
    """An ``Accumulator`` that gathers the predictions of all processes before it scores them.

    Gathering predictions, not sums, keeps corpus metrics such as CIDEr and mAP exact, and lets an item
    that a distributed sampler repeats count once. The arguments are ``Accumulator``'s, and
    ``metric_args`` goes to ``torchmetrics.Metric``.
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    batches: Any  # lines of JSON as bytes, since only tensors can be gathered

    def __init__(self, benchmark: str, /, *, metric_args: dict[str, Any] | None = None, **options: Any):
        super().__init__(**metric_args or {})
        self._empty = Accumulator(benchmark, **options)
        self._in_forward = False
        self.add_state("batches", default=[], dist_reduce_fx="cat")
        self.reset()

    @property
    def ids(self) -> list[str]:
        """The id of every item to predict, in the benchmark's order."""
        return self._empty.ids

    def reset(self) -> None:
        """Forget every prediction, as between epochs."""
        super().reset()
        # For a process without batches TorchMetrics would send floats, which cannot be gathered with bytes.
        self._append({})

    def update(self, ids: Any, predictions: Any = None) -> None:
        """Add a batch: a mapping from id to prediction, or the ids and then the predictions."""
        batch: dict[str, Reply] = {}
        for reply in replies_of(ids, predictions):
            batch.setdefault(reply.id, reply)
        copy.copy(self._empty).update(batch)  # so that a fault shows at its batch, not after the epoch
        self._append(batch)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Add a batch, and return the scores of that batch alone."""
        self._in_forward = True  # one batch is not the whole split, even in strict mode
        try:
            return super().forward(*args, **kwargs)
        finally:
            self._in_forward = False

    def compute(self) -> dict[str, torch.Tensor]:
        """Each metric from 0 to 100, NaN where it is undefined."""
        values = self._accumulated().compute()
        return {name: torch.tensor(value, dtype=torch.float64) for name, value in values.items()}

    def report(self) -> Report:
        """The full report, with intervals and the signature. Like ``compute``, call it in every process."""
        with self.sync_context(self.dist_sync_fn, should_sync=self.sync_on_compute):
            return self._accumulated().report()

    def _append(self, batch: dict[str, Reply]) -> None:
        records = [(reply.id, reply.content, reply.facts) for reply in batch.values()]
        line = bytearray(json.dumps(records, default=repr).encode() + b"\n")
        self.batches.append(torch.frombuffer(line, dtype=torch.uint8).to(self.device))

    def _accumulated(self) -> Accumulator:
        # Processes come in order of rank, and a sampler puts an item on a lower rank than its repeats.
        predictions: dict[str, Any] = {}
        repeated, has_changed = set(), False
        for line in dim_zero_cat(self.batches).to("cpu", torch.uint8).numpy().tobytes().splitlines():
            for reply in (Reply.stored(*record) for record in json.loads(line)):
                if (first := predictions.setdefault(reply.id, reply)) is not reply:
                    repeated.add(reply.id)
                    has_changed |= first != reply
        if has_changed:
            refuse_second_epoch(self._empty.evaluation.label, len(repeated), len(predictions))
        accumulator = copy.copy(self._empty)
        accumulator.strict &= not self._in_forward
        accumulator.update(predictions)
        return accumulator
