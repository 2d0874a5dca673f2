"""3D-scene benchmarks for lm-evaluation-harness and Inspect."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from spatial_evals.old_names import OldNames

__version__ = "0.1.0"

# A checkout without symbolic links, or an unpacked sdist, keeps three subpackages at its root.
if not (Path(__file__).parent / "tasks").is_dir():
    __path__.append(str(Path(__file__).resolve().parents[2]))

sys.meta_path.append(OldNames())

# The public API. Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "score": "scoring",
    "Evaluation": "evaluation",
    "Accumulator": "accumulator",
    "Report": "report",
    "load_result": "results",
    "register": "plugins.hosts.lm_eval.discovery",
    "SpatialEvalsError": "errors",
    "hookimpl": "extend.hookspecs",
    "Benchmark": "extend.benchmark",
    "Context": "extend.context",
    "MetricPlugin": "extend.metric_plugin",
    "SceneSource": "extend.scene_source",
    "Options": "options",
    "Metric": "scorers.metric",
    "ItemScorer": "scorers.metric",
    "Item": "records",
    "Question": "records",
    "Pose": "records",
    "Hints": "records",
    "Geometry": "records",
    "Scene": "records",
    "SceneObject": "records",
    "Presentation": "records",
    "Prompt": "records",
    "Prediction": "records",
}
__all__ = sorted(_HOMES)
_HOMES["SpatialMetric"] = "plugins.hosts.torchmetrics"  # not in __all__, as it needs torch


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
