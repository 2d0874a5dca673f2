"""3D-scene benchmarks for lm-evaluation-harness and Inspect."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.3.0"

# A checkout without symbolic links, or an unpacked sdist, keeps three subpackages at its root.
if not (Path(__file__).parent / "tasks").is_dir():
    __path__.append(str(Path(__file__).resolve().parents[2]))


# The public API. Names load on first use, so that importing the package costs nothing.
_API = {
    "Running and scoring": {
        "evaluate": "runs.python_model",
        "Request": "runs.request",
        "audit": "auditing.auditor",
        "Audit": "analysis.audit.findings",
        "score": "scoring",
        "load_result": "results",
        "Report": "report",
        "Recipe": "recipe",
        "Comparison": "analysis.comparison",
        "Accumulator": "runs.accumulator",
        "Reward": "runs.reward",
        "Evaluation": "evaluation",
        "register": "plugins.hosts.lm_eval.discovery",
        "SpatialEvalsError": "errors",
    },
    "Records": {
        "Item": "records",
        "Question": "records",
        "Pose": "records",
        "Hints": "records",
        "Asset": "records",
        "Scene": "records",
        "SceneObject": "records",
        "Geometry": "records",
        "Presentation": "records",
        "Prompt": "records",
        "Reply": "records",
        "Failure": "records",
        "Prediction": "records",
        "Run": "run",
    },
    "Writing a plugin": {
        "hookimpl": "extend.hookspecs",
        "Benchmark": "extend.benchmark",
        "QuestionAnswering": "tasks.qa.base",
        "Plan": "extend.plan",
        "Outline": "extend.plan",
        "Format": "extend.format",
        "Row": "files.rows",
        "SceneSource": "scene.source",
        "Context": "extend.context",
        "Control": "extend.control",
        "Options": "options",
        "Shapes": "options",
        "Metric": "scorers.metric",
        "Reason": "scorers.metric",
        "Scorer": "scorers.metric",
        "ItemScorer": "scorers.metric",
        "MetricPlugin": "extend.metric_plugin",
        "LogReader": "runs.log",
        "Log": "runs.log",
    },
}
_HOMES = {name: home for names in _API.values() for name, home in names.items()}
__all__ = sorted(_HOMES)
_HOMES["SpatialMetric"] = "plugins.hosts.torchmetrics"  # not in __all__, as it needs torch


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
