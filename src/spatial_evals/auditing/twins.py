"""An audit's twins: made in the audited benchmark's scenes, and shown as those are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spatial_evals.analysis.audit.roles import RELATIVE, TWINS
from spatial_evals.errors import ControlError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions

# These are about the audited benchmark's own questions and answers.
_NOT_PASSED_ON = ("split", "protocol", "subset", "sample", "shard", "metrics", "instruction", "submission")
_ON_TWINS = ("pairs", "skills", "level", "source")


def split_options(benchmark: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of the audited benchmark, and those that are for the twins alone."""
    names = options.keys() & _ON_TWINS
    names -= Evaluation(benchmark).option_fields.keys() if names else set()
    return {n: v for n, v in options.items() if n not in names}, {n: options[n] for n in names}


def shared_options(true: Evaluation) -> dict[str, Any]:
    """Those of its options that say where the scenes lie, how they are shown, and how the model is asked."""
    plugins = extensions.working("metrics", [*true.entry.metrics, *true.settings.metrics]).values()
    own = {name for owner in (true.benchmark, *plugins) for name in owner.options_model.model_fields}
    return {name: value for name, value in true.options.items() if name not in {*own, *_NOT_PASSED_ON}}


def source_of(true: Evaluation) -> str:
    if lent := true.benchmark.options.changed().get(true.entry.scenes_from or ""):
        return str(lent)
    name, split = true.entry.name, true.settings.split
    return name if split == next(iter(true.entry.splits)) else f"{name}/{split}"


def _own_scenes(true: Evaluation) -> dict[str, Any]:
    """The options that name its scenes: those of its items, as far as they are here."""
    if not true.entry.scene_sources:
        raise ControlError(f"{true.entry.name} has no 3D scenes to make twins of.")
    if true.entry.privileged_scenes and not true.asking_context.uses_scenes:
        raise ControlError(f"The context {true.settings.context} shows no 3D scene to make twins of.")
    here = sorted(true.scenes.present({item.scene_id for item in true.items}))
    is_whole = here == true.scenes.ids and not true.benchmark.options.changed()
    return {"source": source_of(true)} | ({} if is_whole else {"scene_ids": here})


def twins_of(true: Evaluation, given: Mapping[str, Any], /, **changes: Any) -> Evaluation:
    """Their graph has no relations or directions, whatever the audited one has: those could be copied."""
    scenes = {} if "source" in given else _own_scenes(true)
    shown = {
        n: v for n, v in shared_options(true).items() if n != "relations" and (n, v) != ("viewer", RELATIVE)
    }
    return Evaluation(TWINS, **shown | scenes | dict(given) | changes)
