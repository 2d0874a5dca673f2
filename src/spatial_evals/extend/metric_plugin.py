"""The base of metrics that plugins add to any benchmark."""

from __future__ import annotations

from typing import ClassVar

from spatial_evals.data.catalogue import Entry
from spatial_evals.options import Options
from spatial_evals.scorers.metric import ItemScorer


class MetricPlugin(ItemScorer):
    """A scorer that the catalogue or the ``metrics`` option names. With no metrics it is idle."""

    options_model: ClassVar[type[Options]] = Options
    """Its fields are this component's options. They arrive as ``self.options``: annotate that alike."""

    def __init__(self, entry: Entry, options: Options):
        self.entry = entry
        self.options = options
