"""The host-neutral evaluation: one benchmark with its options, from prompts to a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from spatial_evals.data.catalogue import load_catalogue
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.context import Context
from spatial_evals.judge.verdicts import judge_all
from spatial_evals.options import EXTERNAL, Options, Settings, choose, take
from spatial_evals.records import Hints, Item, Prediction, Presentation, Prompt, Reply
from spatial_evals.report import Report, build_report
from spatial_evals.scene.store import Scenes
from spatial_evals.scorers.metric import Metric, Scorer
from spatial_evals.selection import shard_of, subset_of
from spatial_evals.signature import format_signature, short_hash, with_options


class Evaluation:
    """A benchmark with validated options. Data is read only when first needed."""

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

        self.settings = settings = self._take(Settings)
        choose("split", settings.split, [*entry.splits, *entry.split_aliases], entry.name)
        choose("protocol", settings.protocol, entry.protocols, entry.name)
        if settings.context != EXTERNAL:
            choose("context", settings.context, entry.contexts or [EXTERNAL], entry.name)
        self.data = DataFolder(settings.data_dir, catalogue.files)

        sources = {
            name: source(entry, self._take(source.options_model), self.data)
            for name, source in extensions.working("scene_sources", entry.scene_sources).items()
        }
        self.scenes = Scenes(sources, entry, lambda: [item.question for item in self.benchmark.items])

        loader = extensions.load_object(entry.loader, f"the benchmark {entry.name}")
        self.benchmark: Benchmark = loader(
            entry, settings, self._take(loader.options_model), self.data, self.scenes
        )

        self.context: Context | None = None
        if settings.context != EXTERNAL:
            context = extensions.component("contexts", settings.context)
            self.context = context(entry, settings, self._take(context.options_model), self.scenes)

        self._plugins: list[Scorer] = []
        for name in dict.fromkeys(entry.metrics + settings.metrics):
            plugin = extensions.component("metrics", name)
            self._plugins.append(plugin(entry, self._take(plugin.options_model)))
        self._refuse_unknown_options()

    def _take(self, model: Any) -> Any:
        self.option_sets.append(take(model, self._given))
        return self.option_sets[-1]

    def _refuse_unknown_options(self) -> None:
        known = self.option_fields
        for name in self._given:
            if name in known:
                continue
            # lm-eval gives every task of a run the same options, so another context's are no error.
            contexts = extensions.working("contexts", self.entry.contexts)
            owners = [key for key, context in contexts.items() if name in context.options_model.model_fields]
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
        values = {
            name: value for part in self.option_sets for name, value in part.model_dump(mode="json").items()
        }
        return {name: value for name, value in values.items() if name in main or name in self._given}

    @property
    def has_answers(self) -> bool:
        return self.entry.splits[self.settings.split].answers

    @property
    def missing_files(self) -> list[str]:
        return self.benchmark.missing_files

    @property
    def label(self) -> str:
        return f"{self.entry.name} {self.settings.split}"

    @cached_property
    def items_by_id(self) -> dict[str, Item]:
        """The whole split, in order."""
        items = self.benchmark.items
        by_id = {item.id: item for item in items}
        if not items or len(by_id) < len(items):
            repeated = [key for key, count in Counter(item.id for item in items).items() if count > 1]
            problem = f"repeats the ids {examples(repeated)}" if items else "has no items"
            raise InputError(f"{self.label} {problem}. Check its files under {self.data.root}.")
        return by_id

    @cached_property
    def selection(self) -> Sequence[Item]:
        """The split, cut down by ``subset``, the benchmark's own options and ``shard``."""
        items: Sequence[Item] = list(self.items_by_id.values())
        if self.settings.subset:
            items = subset_of(items, self.settings.subset, self.label)
        items = self.benchmark.selected(items)
        return shard_of(items, self.settings.shard) if self.settings.shard else items

    @cached_property
    def items(self) -> Sequence[Item]:
        """The items of this run: the selection, less any that cannot be asked in this context."""
        return self.selection if self.context is None else self.benchmark.askable(self.selection)

    @cached_property
    def scorers(self) -> list[Scorer]:
        if not self.has_answers:
            return []
        return [scorer for scorer in (*self.benchmark.scorers(), *self._plugins) if scorer.metrics]

    @property
    def metrics(self) -> list[Metric]:
        return [metric for scorer in self.scorers for metric in scorer.metrics]

    @property
    def headline(self) -> str | None:
        """The metric that best sums the benchmark up under this protocol."""
        names = [metric.name for metric in self.metrics]
        return self.entry.headline if self.entry.headline in names else next(iter(names), None)

    @property
    def asking_context(self) -> Context:
        if self.context is None:
            choices = ", ".join(self.entry.contexts)
            remedy = f"Choose a context from: {choices}" if choices else "Use `spatial-evals score`"
            raise OptionError(f"{self.entry.name} has no prompts for external predictions. {remedy}.")
        return self.context

    def _hints(self, item: Item) -> Hints:
        return item.hints if self.asking_context.privileged else Hints()

    def check(self, items: Sequence[Item] | None = None) -> None:
        """Raise now, before any model call, if the run would lack anything."""
        self.asking_context.check([item.question for item in items or self.items])
        for scorer in self.scorers:
            scorer.check()

    def prepare(self, items: Sequence[Item]) -> None:
        """Download and render in bulk what these items' prompts need. Optional: prompts do it one by one."""
        self.benchmark.prepare(items)
        self.asking_context.prepare([(item.question, self._hints(item)) for item in items])

    def presentation(self, item: Item) -> Presentation:
        return self.asking_context.present(item.question, self._hints(item))

    def prompt(self, item: Item) -> Prompt:
        return self.benchmark.prompt(item.question, self.presentation(item))

    def predict(self, reply: Reply) -> Prediction:
        return self.benchmark.predict(reply, self.items_by_id[reply.id])

    @cached_property
    def _split_signature(self) -> dict[str, str]:
        settings = self.settings
        fields = {
            "benchmark": f"{self.entry.name}-v{self.entry.version}",
            "split": settings.split,
            "data": self.benchmark.data_hash(),
            "context": settings.context,
        }
        if self.context is not None:
            privilege = {"privileged": True} if self.context.privileged else {}
            fields["context"] = with_options(settings.context, self.context.describe() | privilege)
            fields |= self.context.signature()
            fields["prompt"] = f"v{self.benchmark.prompt_version}"
        fields["extract"] = f"answer({self.entry.extractor})" if settings.extract == "answer" else "none"
        fields["protocol"] = settings.protocol
        for scorer in self.scorers:
            fields |= scorer.signature()
        return fields | self.benchmark.signature()

    def signature_fields(self, items: Sequence[Item] | None = None) -> dict[str, str]:
        """The signature of a score over these items, by default the run's."""
        items = self.items if items is None else items
        if len(items) == len(self.items_by_id):
            return dict(self._split_signature)
        return self._split_signature | {"subset": f"{len(items)}-{short_hash(sorted(i.id for i in items))}"}

    @property
    def signature(self) -> str:
        return format_signature(self.signature_fields())

    def predictions(
        self, replies: Iterable[Reply], partial: bool = False
    ) -> tuple[list[Item], list[Prediction]]:
        """The items to score, in the split's order, and a prediction for each.

        An item without a reply is missing, or with ``partial`` left out.
        """
        by_id = {reply.id: reply for reply in replies}
        if unknown := [item_id for item_id in by_id if item_id not in self.items_by_id]:
            raise InputError(
                f"{len(unknown):,} predictions have ids that are not in {self.label}: {examples(unknown)}. "
                f"Its ids look like {next(iter(self.items_by_id))}. Check the benchmark and the split."
            )
        items = [item for item in self.items if item.id in by_id or not partial]
        self.benchmark.prepare_scoring(items)
        return items, [
            self.benchmark.predict(by_id[item.id], item)
            if item.id in by_id
            else Prediction(item.id, "missing")
            for item in items
        ]

    def report(
        self, replies: Iterable[Reply], partial: bool = False, recorded: Mapping[str, str] | None = None
    ) -> Report:
        """Score the replies. ``recorded`` holds signature fields from the run that made them."""
        items, predictions = self.predictions(replies, partial)
        predictions = judge_all(self.scorers, items, predictions)
        fields = self.signature_fields(items) | dict(recorded or {})
        for scorer in self.scorers:
            fields |= scorer.signature() | scorer.signature_of(predictions)
        return build_report(self.entry.name, self.options, fields, self.scorers, items, predictions)
