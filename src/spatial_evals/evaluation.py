"""The host-neutral evaluation: one benchmark with its options, from prompts to a report."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from itertools import dropwhile
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic.fields import FieldInfo

from spatial_evals import controls, migrations, prompt_changes
from spatial_evals.controls import ControlledScenes
from spatial_evals.cut_prompts import cut_in
from spatial_evals.data.catalogue import Entry, Split
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import (
    ControlError,
    InputError,
    MissingDataError,
    OptionError,
    SpatialEvalsError,
    collecting,
    examples,
    inform,
    own_warnings,
    warn_once,
)
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark, is_built_in
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.failures import failure, may_be_scored, no_score
from spatial_evals.judge import reader
from spatial_evals.judge.options import ReaderOptions
from spatial_evals.judge.verdicts import for_each, judge_all
from spatial_evals.options import (
    EXTERNAL,
    NO_CONTROL,
    PRESENT,
    SHADOWABLE,
    Options,
    Settings,
    Shapes,
    choose,
    declared_shapes,
    take,
)
from spatial_evals.recipe import Part, Recipe, Side
from spatial_evals.records import Failure, Hints, Item, Prediction, Presentation, Prompt, Question, Reply
from spatial_evals.report import Report, ScoredItem, build_report, estimates, measure
from spatial_evals.run import Run
from spatial_evals.scene.opening import open_scenes
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.scorers.answers import extraction
from spatial_evals.scorers.metric import Metric, Scorer
from spatial_evals.scorers.resampling import Estimate
from spatial_evals.selection import sample_of, shard_of, subset_of
from spatial_evals.signature import interleaved, short_hash, with_options
from spatial_evals.wording import Wording

_Model = TypeVar("_Model", bound=Options)
_Method = TypeVar("_Method", bound=Callable[..., Any])
_SIDES: dict[Shapes, Side] = {Shapes.ALL: "questions", Shapes.SCORE: "scoring", Shapes.SELECTION: "selection"}
_DATA_FIELDS = ("benchmark", "split", "data")


def _noting(method: _Method) -> _Method:
    """Whatever a component warns of during this method goes into the evaluation's reports."""

    @wraps(method)
    def noting(self: Evaluation, /, *arguments: Any, **named: Any) -> Any:
        with collecting(vars(self).setdefault("notes", {})):
            return method(self, *arguments, **named)

    return cast(_Method, noting)


class Evaluation:
    """A benchmark with validated options. Data is read only when first needed."""

    notes: dict[str, None]  # the warnings so far, in order

    @own_warnings()
    @_noting
    def __init__(self, benchmark: str, /, **options: Any):
        catalogue = load_catalogue()
        benchmark, options = catalogue.unaliased(benchmark, options)
        self.entry = entry = catalogue.entry_with(benchmark, options)
        defaults = {
            "context": next(iter(entry.contexts), EXTERNAL),
            "split": next(iter(entry.splits)),
            "protocol": entry.protocols[0],
        }
        self._given = defaults | options
        self.option_sets: list[Options] = []
        self._shapes: dict[str, Shapes] = {}

        self.settings = settings = self._take(Settings, Shapes.SCORE, self._shadowed_names())
        choose("split", settings.split, [*entry.splits, *entry.split_aliases], entry.name)
        choose("protocol", settings.protocol, entry.protocols, entry.name)
        if settings.context != EXTERNAL:
            valid = dict.fromkeys([*entry.contexts, *entry.context_names])
            choose("context", settings.context, valid or [EXTERNAL], entry.name)
        self.data = DataFolder(settings.data_dir, catalogue.files)

        objects = ObjectOptions()
        if entry.scene_sources:
            objects = self._take(ObjectOptions, Shapes.NOTHING, self._shadowed_names())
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
        self.scenes = self.benchmark.scenes  # it may make scenes of its own out of those

        context = (
            None
            if settings.context == EXTERNAL
            else extensions.component("contexts", settings.context).for_benchmark(entry)
        )
        self.control: Control | None = None
        if (name := settings.control) != NO_CONTROL:
            choose("control", name, [NO_CONTROL, *extensions.component_names("controls")], "spatial-evals")
            control = extensions.component("controls", name)
            own = self._take(control.options_model, Shapes.ALL)
            self.control = control(name, entry, settings, own, self.scenes)
        self.shown = ControlledScenes(self.control) if self.control else self.scenes  # what the context gets
        holds = self.benchmark.holds_coordinates
        self.shown.holds_coordinates = None if holds is None else bool(holds)
        self.context: Context | None = None
        if context:
            own = self._take(context.options_model, Shapes.PROMPT)
            self.context = context(entry, settings, own, self.shown)
        if self.control:
            controls.refuse_misfit(self.control, self.benchmark, self.context)
        viewer = self.context and self.context.uses_scenes and getattr(self.context.options, "viewer", True)
        self.scenes.shows_viewer = bool(viewer) and viewer != "none"
        self._unmoved: dict[str, MissingDataError] = {}  # by id, why a control cannot move an item's truth
        self.wording = Wording(self.benchmark, bool(self.context and self.context.sends_points))
        self.reader = self._reader(self._take(ReaderOptions, Shapes.SCORE, self._shadowed_names()))

        self._plugins: list[Scorer] = []
        for name in dict.fromkeys(entry.metrics + settings.metrics):
            plugin = extensions.component("metrics", name)
            self._plugins.append(plugin(entry, self._take(plugin.options_model, Shapes.SCORE)))
        self._refuse_unknown_options()
        self._require_true_ids()

    def _reader(self, options: ReaderOptions) -> reader.Reader | None:
        if not options.is_named:
            return None
        if self.entry.extractor not in reader.KINDS:  # lm-eval gives every task of a run the same options
            inform(f"The option reader has no effect on {self.entry.name}, whose answers are whole replies.")
            return None
        if self.settings.extract == "none":
            raise OptionError(
                "A reader takes answers out of replies, and extract=none scores replies as they are. "
                "Set extract to answer, or leave out the reader."
            )
        return reader.Reader(options, self.entry.extractor, self._by_rules, self.wording.is_echo)

    def _require_true_ids(self, items: Sequence[Item] = ()) -> None:
        """Refuse other objects where ids must be the true ones. With items, a user's table is examined."""
        if not self.scenes.replaced:
            return
        parts = {self.entry.name: self.benchmark, f"The context {self.settings.context}": self.context}
        for name, part in parts.items():
            if part and (reason := part.needs_true_ids):
                self.scenes.require_true_ids(f"{name} {reason}", (item.scene_id for item in items))

    def _shadowed_names(self) -> set[str]:
        """The given options that a component defines too, and which then are that component's alone."""
        names = self._given.keys() & {*SHADOWABLE, *ObjectOptions.model_fields}
        return names and names & _own_options(self.entry, self._given["context"]).keys()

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
            contexts = extensions.working("contexts", self.entry.context_names)
            owners = [
                key
                for key, context in contexts.items()
                if name in context.for_benchmark(self.entry).options_model.model_fields
            ]
            if not owners:
                for key, control in extensions.working("controls").items():
                    if name in control.options_model.model_fields:
                        raise OptionError(f"The option {name} belongs to a control. Add control={key}.")
                choose("option", name, known, f"{self.entry.name} with the context {self.settings.context}")
            inform(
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
    @_noting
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
        return controls.controlled_items(self.control, self.benchmark, self._unmoved) if self.control else {}

    @cached_property
    def left_out(self) -> frozenset[str]:
        """The ids of the whole split's items that the control cannot take."""
        return frozenset(self.items_by_id.keys() - self._controlled.keys() if self.control else ())

    @cached_property
    @_noting
    def selection(self) -> Sequence[Item]:
        """The split, cut by ``subset``, the benchmark's options, ``sample``, the control and ``shard``."""
        items: Sequence[Item] = list(self.items_by_id.values())
        if self.settings.subset == (PRESENT,) and self.entry.scene_sources:
            present = self.scenes.present({item.scene_id for item in items})
            items = [item for item in items if item.scene_id in present]
        elif self.settings.subset:
            items = subset_of(self.benchmark, items, self.label)
        items = self.benchmark.selected(items)
        if size := self.settings.sample:  # ahead of the control, so that its run pairs with the true one
            cause = "there are no more" if size >= len(items) else "groups stay whole"
            items = sample_of(items, size, self.settings.seed)
            if (kept := sum(item.id not in self.left_out for item in items)) != size:
                cause = "the control takes no more of them" if kept < len(items) else cause
                warn_once(f"sample={size} gives {kept:,} items of {self.label}: {cause}.")
        if self.control and not (items := [item for item in items if item.id not in self.left_out]):
            raise controls.none_qualify(self.control, "the selection")
        return shard_of(items, self.settings.shard) if self.settings.shard else items

    @cached_property
    @_noting
    def items(self) -> Sequence[Item]:
        """The items of this run: the selection, less any that nobody could ask in this context."""
        return self.selection if self.context is None else self.benchmark.askable(self.selection)

    @cached_property
    def _unaskable(self) -> set[str]:
        """The ids of the selected items that nobody could ask. Empty if telling them needs absent files."""
        try:
            with without_downloads():
                return {item.id for item in self.selection} - {item.id for item in self.items}
        except SpatialEvalsError:
            return set()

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

    @_noting
    def check(self, items: Sequence[Item] | None = None) -> None:
        """Raise now, before any model call, if the run would lack anything."""
        self.check_prompts(items or self.items)
        self.check_scoring()

    def check_scoring(self) -> None:
        """The part of ``check`` that concerns the scorers and the reader."""
        for scorer in self.scorers:
            scorer.check()
        if self.reader:
            self.reader.client.check()

    @_noting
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

    @_noting
    def prepare(self, items: Sequence[Item]) -> None:
        """Download and render in bulk what these items' prompts need. Optional: prompts do it one by one."""
        self.benchmark.prepare(items)
        self.asking_context.prepare(
            [(self.shown.show(self.question(item)), self._hints(item)) for item in items]
        )

    def presentation(self, item: Item) -> Presentation:
        """The item's scene as the context gives it."""
        return self.asking_context.sendable(self.shown.show(self.question(item)), self._hints(item))

    def question(self, item: Item) -> Question:
        """The item's question as it is put in this context, with the true scene's id and pose."""
        return self.benchmark.in_context(item.question, self.asking_context)

    @_noting
    def prompt(self, item: Item) -> Prompt:
        """What the model is sent for this item."""
        question = self.question(item)
        if self.control:  # a benchmark's own wording may state the pose
            question = replace(question, pose=self.shown.pose(question))
        return self.wording.prompt(question, self.presentation(item))

    @cached_property
    def _score_fields(self) -> dict[str, str]:
        extract = extraction.describe(self.entry.extractor) if self.settings.extract == "answer" else "none"
        read_by = {"reader": self.reader.name} if self.reader else {}
        fields = {"extract": extract, **read_by, "protocol": self.settings.protocol}
        for scorer in self.scorers:
            fields |= scorer.signature()
        return fields

    @property
    def scoring_fields(self) -> list[str]:
        """The signature's fields that scoring decides. For the others, a run's own record counts."""
        return [*_DATA_FIELDS, *self._score_fields]

    @cached_property
    def fixed_fields(self) -> dict[str, str]:
        """The signature's fields that need neither scenes nor replies."""
        return self._data_fields | self._given_fields | self._score_fields | self.benchmark.signature()

    @cached_property
    def _data_fields(self) -> dict[str, str]:
        data = (f"{self.entry.name}-v{self.entry.version}", self.settings.split, self.benchmark.data_hash())
        return dict(zip(_DATA_FIELDS, data, strict=True))

    @property
    def _given_fields(self) -> dict[str, str]:
        fields = {"context": self.settings.context}
        if self.context is None and self.scenes.replaced:  # the user's word for what the model was given
            fields["objects"] = self.scenes.object_origin
        return fields | self._control_field | self.wording.signature()

    @property
    def _control_field(self) -> dict[str, str]:
        return {"control": self.control.signature} if self.control else {}

    @property
    def prompt_version(self) -> str:
        """The signature's ``prompt``, which rises with the benchmark's wording and with the context's."""
        own, added = self.benchmark.prompt_version, self.asking_context.wording_version - 1
        # A sum hides which of the two rose. That is known only of a benchmark that ships with its contexts.
        is_plain = not added or (own == 1 and is_built_in(type(self.benchmark)))
        options = ({} if is_plain else {"benchmark": own}) | ({"cue": True} if self.settings.cue else {})
        return with_options(f"v{own + added}", options)

    @property
    def _is_privileged(self) -> bool:
        is_given_away = self.entry.privileged_scenes and not self.scenes.predicted
        return bool(
            self.context and (self.context.privileged or (is_given_away and self.context.uses_scenes))
        )

    @cached_property
    def _asking_fields(self) -> dict[str, str]:
        if self.context is None:
            return self.fixed_fields
        privilege = {"privileged": True} if self._is_privileged else {}
        shown = {"context": with_options(self.settings.context, self.context.describe() | privilege)}
        shown |= self._control_field | self.context.signature() | {"prompt": self.prompt_version}
        rest = {name: value for name, value in self.fixed_fields.items() if name != "context"}
        return {name: rest[name] for name in _DATA_FIELDS} | shown | rest

    @_noting
    def signature_fields(
        self, items: Sequence[Item] | None = None, recorded: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """The signature of a score over these items, by default the run's.

        ``recorded`` is the signature from when the model was asked, which holds for all but the scoring.
        """
        recorded = {name: value for name, value in (recorded or {}).items() if name != "subset"}
        if recorded.get("context", EXTERNAL) == EXTERNAL:
            sent = {name: value for name, value in recorded.items() if name not in self._asking_fields}
            fields = self._asking_fields | sent
        else:
            now = self._data_fields | self._score_fields | self._own_fields
            fields = interleaved(recorded, now) | {name: now[name] for name in self._score_fields}
            fields |= {name: now[name] for name in ("benchmark", "data")}
        items = self.items if items is None else items
        if len(items) < len(self.items_by_id):
            fields["subset"] = f"{len(items)}-{short_hash(sorted(item.id for item in items))}"
        return fields

    @cached_property
    def _own_fields(self) -> dict[str, str]:
        """The benchmark's fields. A finished run is scored without the files that only its prompts needed."""
        try:
            with without_downloads():
                return self.benchmark.signature()
        except SpatialEvalsError:
            return {}

    def scored_otherwise(self, recorded: Mapping[str, str]) -> dict[str, str]:
        """A run's recorded signature without the fields that its scoring, under other options, added."""
        if recorded.get("context", EXTERNAL) == EXTERNAL:
            return {"context": EXTERNAL}  # nothing was recorded of its prompts
        asking = [n for n in self.benchmark.options_model.model_fields if Shapes.PROMPT in self.shapes(n)]
        kept = {"extract", "protocol", prompt_changes.FIELD, *asking}
        stale = set(dropwhile(lambda name: name != "extract", recorded)) - kept  # scoring's fields come last
        return {name: value for name, value in recorded.items() if name not in stale}

    def recipe(
        self, fields: Mapping[str, str] | None = None, predictions: Sequence[Prediction] = ()
    ) -> Recipe:
        """This evaluation's recipe or, given its signature's ``fields``, that of a run with these options."""
        seed = self.settings.seed
        fields = self.signature_fields() if fields is None else migrations.signature_fields(fields, seed)
        unsigned = [scorer.signature_before(predictions) for scorer in self.scorers]
        fields = migrations.with_later_fields(fields, unsigned)
        parts = {name: Part(text, self._side(name)) for name, text in fields.items()}
        for scorer in self.scorers:
            for name in parts.keys() & {*scorer.signature(), *scorer.signature_of(predictions)}:
                metrics = {*(parts[name].metrics or ()), *(metric.name for metric in scorer.metrics)}
                parts[name] = Part(fields[name], "scoring", frozenset(metrics))
        chosen = {name for part in self.option_sets for name in part.changed()} - {"seed"}
        options = {n: self.values[n] for n in sorted(chosen) if Shapes.PROMPT in self.shapes(n)}
        generated = "seed" in fields or fields.get("split", self.settings.split) != self.settings.split
        return Recipe(
            parts,
            options,
            seed,
            self._is_privileged,
            generated,
            self.settings.sample,
            len(predictions) or None,
        )

    def _side(self, name: str) -> Side:
        if name == "control":  # a mirror changes the right answers
            mirrors = self.control and self.control.rigid and not self.control.keeps_relations
            return "questions" if mirrors else "asking"
        shapes = Shapes.ALL if name in _DATA_FIELDS else self.shapes(name)
        return _SIDES.get(shapes, "asking")

    @property
    def signature(self) -> str:
        """One line that names all that decides a score, other than the model."""
        return str(self.recipe())

    def for_plain_text(self) -> Evaluation:
        """The evaluation for a model without a chat template: with the cue, unless the user has decided."""
        if self.settings.cue is not None:
            return self
        other = Evaluation(self.entry.name, **self.options | {"cue": True})
        other.notes |= self.notes
        return other

    def with_items(self, items: Sequence[Item]) -> Evaluation:
        """Another evaluation, in which these items take the place of the split's files."""
        if self.settings.control != NO_CONTROL:
            raise ControlError(
                "A file's own references may or may not be those of the control, so they cannot be used with "
                "one. Leave out --inline-references."
            )
        other = Evaluation(self.entry.name, **self.options)
        other.notes |= self.notes
        other.benchmark.items = tuple(items)
        other.benchmark.entry = self.entry.model_copy(update={"splits": {self.settings.split: Split()}})
        truths = sorted(json.dumps([item.id, item.references]) for item in items)
        other.fixed_fields = other.fixed_fields | {"data": f"inline-{short_hash(truths)}"}
        return other

    def predict(self, reply: Reply, malformed: str = "raise") -> Prediction:
        """The reply with its answer taken out. A value that cannot be an answer raises, or is ``wrong``."""
        prediction = self._by_rules(reply, malformed)
        if not (self.reader and reply.reading):
            return prediction
        read = self.reader.with_stored(self.items_by_id[reply.id], prediction, reply.reading)
        return replace(read, judgement=reply.judgement) if read.ok else read

    def with_readings(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        """After asking the reader, if there is one, about the replies that are left for it."""
        items = [self.items_by_id[prediction.id] for prediction in predictions]
        if not (self.reader and any(map(self.reader.wants, items, predictions))):
            return list(predictions)
        return for_each(self.reader.read, items, predictions)

    def _by_rules(self, reply: Reply, malformed: str = "raise") -> Prediction:
        try:
            prediction = self.wording.predict(reply, self.items_by_id[reply.id])
        except InputError:
            if malformed == "raise":
                raise
            prediction = Prediction(reply.id, "unparsed", reply.content)
        if reply.truncated or reply.failure or reply.usage:
            return replace(prediction, call=replace(reply, judgement=None, reading=None))
        return prediction

    def run(self, replies: Iterable[Reply | Prediction], partial: bool = False, **others: Any) -> Run:
        """The replies as a run of this evaluation's items or, with ``partial``, of those with a reply."""
        by_id = {reply.id: reply for reply in replies}
        asked = [item.id for item in self.items if item.id in by_id or not partial]
        return Run(self.options, asked, list(by_id.values()), **others)

    def read(self, run: Run) -> tuple[list[Item], list[Prediction]]:
        """The run's items, in the split's order, and a prediction for each."""
        by_id = {reply.id: reply for reply in run.replies}
        by_id |= cut_in({key: reply for key, reply in by_id.items() if isinstance(reply, Reply)})
        if unknown := [key for key in dict.fromkeys([*by_id, *run.asked]) if key not in self.items_by_id]:
            raise InputError(
                f"{len(unknown):,} predictions have ids that are not in {self.label}: {examples(unknown)}. "
                f"Its ids look like {next(iter(self.items_by_id))}. Check the benchmark and the split."
            )
        asked = set(run.asked) - self.left_out
        if not run.recorded and asked - by_id.keys() and self._unaskable.isdisjoint(by_id):
            asked -= self._unaskable  # an export has none of them
        if unmoved := self._unmoved.keys() & asked:
            raise self._unmoved[min(unmoved)]
        items = [item for item_id, item in self.items_by_id.items() if item_id in asked]
        if self.entry.privileged_scenes:  # what those cannot answer has no score, even with a reply
            items = list(self.benchmark.askable(items))
        self.benchmark.prepare_scoring(items)
        predictions = []
        for item in items:
            reply = by_id.get(item.id) or Prediction(item.id, "missing")
            try:
                predictions.append(self.predict(reply, run.malformed) if isinstance(reply, Reply) else reply)
            except (InputError, OptionError) as error:
                place = run.places.get(item.id)
                raise type(error)(f"{place}: {error}") if place else error from None
        return items, predictions

    @_noting
    def measure(self, run: Run) -> tuple[list[Item], list[ScoredItem]]:
        """The first half of ``score``: the run's items, and each one's prediction and statistics."""
        items, predictions = self.read(run)
        failures = [found for p in predictions if p.call and (found := p.call.failure)]
        self._require_scorable(failures, predictions, "Ask those items again.")
        self._refuse_foreign_replies(predictions)
        predictions = self.with_readings(predictions)
        self._require_answers_from("reader", [p.reading for p in predictions], predictions)
        predictions = judge_all(self.scorers, items, predictions)
        self._require_answers_from("judge", [p.judgement for p in predictions], predictions)
        return items, measure(self.scorers, items, predictions)

    def _refuse_foreign_replies(self, predictions: list[Prediction]) -> None:
        """A few replies that only another set-up could read are wrong. A run of mostly such has no score."""
        if not (foreign := [p.foreign for p in predictions if p.foreign]):
            return
        answered = sum(prediction.reply is not None for prediction in predictions)
        problem = f"{len(foreign):,} of {answered:,} replies are {foreign[0]}"
        if 2 * len(foreign) > answered and not self.settings.keep_going:
            raise InputError(f"{self.label} has no score: {problem} The option keep_going counts them wrong.")
        warn_once(f"{problem} They are unparsed.")

    def _require_answers_from(self, role: str, records: list[Any], predictions: list[Prediction]) -> None:
        failures = [failure(role, str(one["error"])) for one in records if one and "error" in one]
        self._require_scorable(failures, predictions, "Score the replies again to retry them.")

    def _without_reader(self, items: Sequence[Item], scored: Sequence[ScoredItem]) -> dict[str, Estimate]:
        read = [item.prediction for item in scored]
        plain = [self._by_rules(p.as_reply(), "wrong") if p.source == "reader" else p for p in read]
        scorers = [scorer for scorer in self.scorers if not any(map(scorer.wants_judgement, plain))]
        return estimates(scorers, items, [item.statistics for item in measure(scorers, items, plain)])

    def _require_scorable(self, failures: list[Failure], predictions: list[Prediction], rerun: str) -> None:
        answered = sum(prediction.reply is not None for prediction in predictions) if failures else 0
        if not self.settings.keep_going and not may_be_scored(failures, answered):
            raise no_score(self.label, failures, answered, len(predictions), rerun)

    @_noting
    def score(self, run: Run) -> Report:
        """Score a run. Raises while it has a failed call that can be mended, unless ``keep_going`` is set."""
        run = self._with_own_options(run)
        items, scored = self.measure(run)
        fields = self.signature_fields(items, run.recorded)
        for scorer in self.scorers:
            fields |= scorer.signature_of([item.prediction for item in scored])
            revealed = scorer.signature_from([item.statistics for item in scored])
            fields |= {name: value for name, value in revealed.items() if name not in fields}
        # Ahead of the notes, as the benchmark says in one why it leaves these out.
        is_whole = len(items) >= len(self.selection)
        unaskable = 0 if is_whole else len(self._unaskable - {item.id for item in items})
        run = replace(run, notes=list(dict.fromkeys([*run.notes, *self.notes])))
        report = build_report(self.entry.name, run, fields, self.scorers, items, scored)
        if self.reader:
            report = replace(report, without_reader=self._without_reader(items, scored))
        return self._with_left_out(report, unaskable, is_recorded="benchmark" in run.recorded)

    def _with_left_out(self, report: Report, unaskable: int, is_recorded: bool) -> Report:
        """The report with the count of the items that could not be asked, and why it covers fewer."""
        asked, selected, notes = len(report.items), len(self.selection), []
        if self.control and self.left_out:
            notes.append(
                f"The control {self.control.name} leaves out {len(self.left_out):,} of "
                f"{len(self.items_by_id):,} items. It takes only {self.control.takes}."
            )
        if is_recorded and asked + unaskable < selected:
            notes.append(f"Scored over the {asked:,} items that were asked, of {selected:,}.")
        counts = {"left_out": count} if (count := len(self.left_out) + unaskable) else {}
        return replace(report, counts={**report.counts, **counts}, warnings=[*notes, *report.warnings])

    def _with_own_options(self, run: Run) -> Run:
        """The run with this evaluation's options. Without a recorded signature, its prompts must fit."""
        if not run.recorded and "context" in run.options and run.options != self.options:
            asked = Evaluation(self.entry.name, **run.options).values
            for name, value in self.values.items():
                if Shapes.PROMPT in self.shapes(name) and asked.get(name) != value:
                    raise OptionError(
                        f"The run was made with {name} {asked.get(name)}, and this evaluation has {value}. "
                        "Score it with an Evaluation of the run's own options."
                    )
        return replace(run, options={**run.options, **self.options})

    def predictions(
        self, replies: Iterable[Reply], partial: bool = False
    ) -> tuple[list[Item], list[Prediction]]:
        """The items to score, in the split's order, and a prediction for each.

        An item without a reply is missing, or with ``partial`` left out.
        """
        return self.read(self.run(replies, partial))

    def report(
        self, replies: Iterable[Reply], partial: bool = False, recorded: Mapping[str, str] | None = None
    ) -> Report:
        """Score the replies. ``recorded`` holds signature fields that replace this evaluation's."""
        report = self.score(self.run(replies, partial))
        return replace(report, signature_fields={**report.signature_fields, **(recorded or {})})

    def submission(self, report: Report) -> Any:
        """The JSON document that the benchmark's server takes for a split without answers."""
        items = [self.items_by_id[item.id] for item in report.items]
        return self.benchmark.submission(items, [item.prediction for item in report.items])


def _own_options(entry: Entry, context: Any) -> dict[str, FieldInfo]:
    """The options of a benchmark and its components."""
    owners = [
        extensions.load_object(entry.loader, f"the benchmark {entry.name}"),
        *extensions.working("contexts", set(entry.context_names) & {str(context)}).values(),
        *extensions.working("scene_sources", entry.scene_sources).values(),
        *extensions.working("metrics", entry.metrics).values(),
    ]
    return {name: field for owner in owners for name, field in owner.options_model.model_fields.items()}


def evaluation_of(benchmark: str, stored: Mapping[str, Any], /, **changes: Any) -> Evaluation:
    """A stored run's evaluation on this machine, over the whole split: its ids say what was asked."""
    fields = Settings.model_fields | _own_options(load_catalogue().entry(benchmark), stored.get("context"))
    options = {
        name: value
        for name, value in stored.items()
        if name not in fields or declared_shapes(fields[name], Shapes.SCORE) is not Shapes.SELECTION
    }
    changes = {name: value for name, value in changes.items() if value is not None}
    if (folder := options.pop("data_dir", None)) and "data_dir" not in changes and Path(folder).is_dir():
        there = Evaluation(benchmark, **options | changes, data_dir=folder)
        if not there.missing_files:
            return there
    return Evaluation(benchmark, **options | changes)
