"""Runs at interpreter start and waits for lm-eval, which reads no entry points for tasks.

It imports only ``sys``. Set SPATIAL_EVALS_NO_HOOK=1 to switch it off.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_WATCHED = "lm_eval.tasks"


class _Finder:
    searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name != _WATCHED or self.searching:
            return None
        import os
        from importlib.util import find_spec

        if os.environ.get("SPATIAL_EVALS_NO_HOOK", "") not in ("", "0"):
            return None
        # Walking sys.meta_path by hand would recurse for ever with a second finder like this one.
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: object):
        self._loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        self._loader.exec_module(module)  # type: ignore[attr-defined]
        try:
            from importlib import import_module

            import_module("spatial_evals.plugins.hosts.lm_eval.discovery").register()
        except Exception as error:
            print(f"spatial-evals could not add its tasks to lm-eval: {error!r}", file=sys.stderr)


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
