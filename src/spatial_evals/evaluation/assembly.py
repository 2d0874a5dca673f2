"""From a benchmark's name and options to its components, each with the options that are its own."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from spatial_evals.controlling import rules
from spatial_evals.controlling.shown import ShownScenes
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import own_warnings, warn_once
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.options import (
    EXTERNAL,
    YIELDING,
    Options,
    Settings,
    Shapes,
    choose,
    declared_shapes,
    take,
)
from spatial_evals.records import Item
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.scene.proposals.store import open_scenes
from spatial_evals.scorers.metric import Scorer
from spatial_evals.wording.rewording import Wording

_Model = TypeVar("_Model", bound=Options)


class Assembly:
    @own_warnings()
    def __init__(self, benchmark: str, /, **options: Any):
        catalogue = load_catalogue()
        benchmark, options = catalogue.unaliased(benchmark, options)
        self.entry = entry = catalogue.entry(benchmark)
        defaults = {
            "context": next(iter(entry.contexts), EXTERNAL),
            "split": next(iter(entry.splits)),
            "protocol": entry.protocols[0],
        }
        self._given = defaults | {name: value for name, value in options.items() if value is not None}
        self.option_sets: list[Options] = []
        self._shapes: dict[str, Shapes] = {}

        self.settings = settings = self._take(Settings, Shapes.SCORE, self._plugins_names())
        choose("split", settings.split, [*entry.splits, *entry.split_aliases], entry.name)
        choose("protocol", settings.protocol, entry.protocols, entry.name)
        if settings.context != EXTERNAL:
            choose("context", settings.context, entry.contexts or [EXTERNAL], entry.name)
        self.data = DataFolder(settings.data_dir, catalogue.files)

        objects = ObjectOptions()
        if entry.scene_sources:
            objects = self._take(ObjectOptions, Shapes.NOTHING, self._plugins_names())
        sources = {
            name: source(entry, self._take(source.options_model, Shapes.NOTHING), self.data)
            for name, source in extensions.working("scene_sources", entry.scene_sources).items()
        }
        self.scenes = open_scenes(
            sources, objects, self.data, entry, lambda: [item.question for item in self.benchmark.items]
        )

        loader = extensions.load_object(entry.loader, f"the benchmark {entry.name}")
        self.benchmark: Benchmark = loader(
            entry, settings, self._take(loader.options_model, Shapes.SCORE), self.data, self.scenes
        )

        context = (
            None
            if settings.context == EXTERNAL
            else extensions.component("contexts", settings.context).for_benchmark(entry)
        )
        self.control: Control | None = None
        if name := rules.control_name(settings, context):
            control = extensions.component("controls", name)
            own = self._take(control.options_model, Shapes.ALL)
            self.control = control(name, entry, settings, own, self.scenes)
        self.shown = ShownScenes(self.control) if self.control else self.scenes  # what the context gets
        self.context: Context | None = None
        if context:
            own = self._take(context.options_model, Shapes.PROMPT)
            self.context = context(entry, settings, own, self.shown)
        if self.control:
            rules.refuse_misfit(self.control, self.benchmark, self.context)
        self.wording = Wording(self.benchmark, bool(self.context and self.context.sends_points))

        self._plugins: list[Scorer] = []
        for name in dict.fromkeys(entry.metrics + settings.metrics):
            plugin = extensions.component("metrics", name)
            self._plugins.append(plugin(entry, self._take(plugin.options_model, Shapes.SCORE)))
        self._refuse_unknown_options()
        self._require_true_ids()

    def _require_true_ids(self, items: Sequence[Item] = ()) -> None:
        """Refuse other objects where ids must be the true ones. With items, a user's table is examined."""
        if not self.scenes.replaced:
            return
        parts = {self.entry.name: self.benchmark, f"The context {self.settings.context}": self.context}
        for name, part in parts.items():
            if part and (reason := part.needs_true_ids):
                self.scenes.require_true_ids(f"{name} {reason}", (item.scene_id for item in items))

    def _plugins_names(self) -> set[str]:
        """The given settings that a component takes as options of its own."""
        entry, names = self.entry, self._given.keys() & {*YIELDING, *ObjectOptions.model_fields}
        if not names:
            return names
        owners = [
            extensions.load_object(entry.loader, f"the benchmark {entry.name}"),
            *extensions.working("contexts", set(entry.contexts) & {str(self._given["context"])}).values(),
            *extensions.working("scene_sources", entry.scene_sources).values(),
            *extensions.working("metrics", entry.metrics).values(),
        ]
        return {name for owner in owners for name in names if name in owner.options_model.model_fields}

    def _take(self, model: type[_Model], undeclared: Shapes, but: Collection[str] = ()) -> _Model:
        options = take(model, {name: value for name, value in self._given.items() if name not in but})
        self.option_sets.append(options)
        for name, field in model.model_fields.items():
            shapes = Shapes.NOTHING if name in but else declared_shapes(field, undeclared)
            self._shapes[name] = self._shapes.get(name, Shapes.NOTHING) | shapes
        return options

    def _refuse_unknown_options(self) -> None:
        known = self.option_fields
        for name in self._given:
            if name in known:
                continue
            # lm-eval gives every task of a run the same options, so another context's are no error.
            contexts = extensions.working("contexts", self.entry.contexts)
            owners = [
                key
                for key, context in contexts.items()
                if name in context.for_benchmark(self.entry).options_model.model_fields
            ]
            if not owners:
                choose("option", name, known, f"{self.entry.name} with the context {self.settings.context}")
            warn_once(
                f"The option {name} has no effect with the context {self.settings.context}. "
                f"It belongs to: {', '.join(owners)}."
            )

    @property
    def option_fields(self) -> dict[str, Any]:
        """Every option that applies, with its pydantic description."""
        return {name: field for part in self.option_sets for name, field in type(part).model_fields.items()}

    @property
    def options(self) -> dict[str, Any]:
        """The JSON options that rebuild this evaluation: the main settings and all that was given."""
        main = ("context", "split", "protocol", "extract")
        return {name: value for name, value in self.values.items() if name in main or name in self._given}

    @cached_property
    def values(self) -> Mapping[str, Any]:
        """Every option's value as JSON, given or not."""
        return {
            name: value for part in self.option_sets for name, value in part.model_dump(mode="json").items()
        }

    def shapes(self, option: str) -> Shapes:
        """What an option shapes. One that does not apply here is another context's, so the prompt."""
        return self._shapes.get(option, Shapes.PROMPT)
