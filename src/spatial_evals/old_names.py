"""Import paths that a release showed in its docs, catalogue or task files, and where they lead now."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "plugins.hosts.lm_task": "plugins.hosts.lm_eval.task",
    "scene.geometry_files": "scene.formats.geometry_files",
    "tasks.custom": "tasks.qa.custom",
    "tasks.detection": "tasks.grounding.detection",
    "tasks.ideal_bench": "tasks.ideal.benchmark",
    "tasks.mmvet3d": "tasks.objects.mmvet3d",
    "tasks.multi3drefer": "tasks.grounding.multi3drefer",
    "tasks.nr3d": "tasks.grounding.nr3d",
    "tasks.objaverse_caption": "tasks.objects.objaverse_caption",
    "tasks.real3dqa": "tasks.qa.real3dqa",
    "tasks.rooms": "tasks.generated.rooms",
    "tasks.scanqa": "tasks.qa.scanqa",
    "tasks.scanrefer": "tasks.grounding.scanrefer",
    "tasks.scanreqa": "tasks.qa.scanreqa",
    "tasks.sqa3d": "tasks.qa.sqa3d",
    "tasks.vigil3d": "tasks.grounding.vigil3d",
    "tasks.vsibench": "tasks.video",
}
MOVED = {f"spatial_evals.{old}": f"spatial_evals.{new}" for old, new in _MOVED.items()}


class OldNames:
    """An import hook under which an old name is the same module as its new one."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
