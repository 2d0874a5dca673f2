"""The items of a run, and the prompt for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from spatial_evals.controlling import rules
from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.evaluation.assembly import Assembly
from spatial_evals.evaluation.sampling import sample_of
from spatial_evals.evaluation.selection import shard_of, subset_of
from spatial_evals.extend.context import Context
from spatial_evals.records import Hints, Item, Presentation, Prompt, Question
from spatial_evals.scorers.metric import Metric, Scorer


class Prompting(Assembly):
    @property
    def has_answers(self) -> bool:
        """False for a split whose answers are secret. It is run to write a submission."""
        return self.entry.splits[self.settings.split].answers

    @property
    def missing_files(self) -> list[str]:
        """The split's files that would have to be downloaded or supplied."""
        return self.benchmark.missing_files

    @property
    def label(self) -> str:
        """The benchmark and the split, for messages."""
        return f"{self.entry.name} {self.settings.split}"

    @cached_property
    def items_by_id(self) -> dict[str, Item]:
        """The whole split, in order, with references and true boxes as they are under the control."""
        items = self.benchmark.items
        by_id = {item.id: item for item in items}
        if not items or len(by_id) < len(items):
            repeated = [key for key, count in Counter(item.id for item in items).items() if count > 1]
            problem = f"repeats the ids {examples(repeated)}" if items else "has no items"
            raise InputError(f"{self.label} {problem}. Check its files under {self.data.root}.")
        return by_id | self._controlled

    @cached_property
    def _controlled(self) -> dict[str, Item]:
        return rules.controlled_items(self.control, self.benchmark) if self.control else {}

    @cached_property
    def left_out(self) -> frozenset[str]:
        """The ids of the whole split's items that the control cannot take."""
        return frozenset(self.items_by_id.keys() - self._controlled.keys() if self.control else ())

    @cached_property
    def selection(self) -> Sequence[Item]:
        """The split, cut by ``subset``, the benchmark's options, ``sample``, the control and ``shard``."""
        items: Sequence[Item] = list(self.items_by_id.values())
        if self.settings.subset:
            items = subset_of(items, self.settings.subset, self.label)
        items = self.benchmark.selected(items)
        if size := self.settings.sample:  # ahead of the control, so that its run pairs with the true one
            cause = "there are no more" if size >= len(items) else "groups stay whole"
            items = sample_of(items, size, self.settings.seed)
            if (kept := sum(item.id not in self.left_out for item in items)) != size:
                cause = "the control takes no more of them" if kept < len(items) else cause
                warn_once(f"sample={size} gives {kept:,} items of {self.label}: {cause}.")
        if self.control and not (items := [item for item in items if item.id not in self.left_out]):
            raise rules.none_qualify(self.control, "the selection")
        return shard_of(items, self.settings.shard) if self.settings.shard else items

    @cached_property
    def items(self) -> Sequence[Item]:
        """The items of this run: the selection, less any that cannot be asked in this context."""
        return self.selection if self.context is None else self.benchmark.askable(self.selection)

    @cached_property
    def scorers(self) -> list[Scorer]:
        """The benchmark's scorers, then those of metric plugins."""
        if not self.has_answers:
            return []
        return [scorer for scorer in (*self.benchmark.scorers(), *self._plugins) if scorer.metrics]

    @property
    def metrics(self) -> list[Metric]:
        """Every metric that a report will have."""
        return [metric for scorer in self.scorers for metric in scorer.metrics]

    @property
    def headline(self) -> str | None:
        """The metric that best sums the benchmark up under this protocol."""
        names = [metric.name for metric in self.metrics]
        return self.entry.headline if self.entry.headline in names else next(iter(names), None)

    @property
    def asking_context(self) -> Context:
        """The context. Raises for predictions that were made elsewhere, which have none."""
        if self.context is None:
            choices = ", ".join(self.entry.contexts)
            remedy = f"Choose a context from: {choices}" if choices else "Use `spatial-evals score`"
            raise OptionError(f"{self.entry.name} has no prompts for external predictions. {remedy}.")
        return self.context

    def _hints(self, item: Item) -> Hints:
        return item.hints if self.asking_context.privileged else Hints()

    def check(self, items: Sequence[Item] | None = None) -> None:
        """Raise now, before any model call, if the run would lack anything."""
        self.check_prompts(items or self.items)
        for scorer in self.scorers:
            scorer.check()

    def check_prompts(self, items: Sequence[Item]) -> None:
        """The part of ``check`` that concerns what the model is given."""
        self._require_true_ids(items)
        if self.control:
            scene_ids = sorted({item.scene_id for item in items})
            self.scenes.require(scene_ids)
            self.control.check(scene_ids)
        self.asking_context.check([self.shown.show(item.question) for item in items])
        for item in items:
            self.question(item)
        if self.wording.can_fail:
            for item in items[:1] if self.benchmark.fetches_on_demand else items:
                self.prompt(item)

    def prepare(self, items: Sequence[Item]) -> None:
        """Download and render in bulk what these items' prompts need. Optional: prompts do it one by one."""
        self.benchmark.prepare(items)
        self.asking_context.prepare(
            [(self.shown.show(self.question(item)), self._hints(item)) for item in items]
        )

    def presentation(self, item: Item) -> Presentation:
        """The item's scene as the context gives it."""
        return self.asking_context.present(self.shown.show(self.question(item)), self._hints(item))

    def question(self, item: Item) -> Question:
        """The item's question as it is put in this context, with the true scene's id and pose."""
        return self.benchmark.in_context(item.question, self.asking_context)

    def prompt(self, item: Item) -> Prompt:
        """What the model is sent for this item."""
        question = self.question(item)
        if self.control:  # a benchmark's own wording may state the pose
            question = replace(question, pose=self.shown.pose(question))
        return self.wording.prompt(question, self.presentation(item))
