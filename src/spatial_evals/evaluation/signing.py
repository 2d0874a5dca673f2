"""Putting a run's signature together from what each component says of itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from spatial_evals.evaluation.prompting import Prompting
from spatial_evals.options import (
    EXTERNAL,
)
from spatial_evals.records import Item
from spatial_evals.scorers.answers import extraction
from spatial_evals.signature import format_signature, interleaved, short_hash, with_options

_DATA_FIELDS = ("benchmark", "split", "data")


class Signing(Prompting):
    @cached_property
    def _score_fields(self) -> dict[str, str]:
        extract = extraction.describe(self.entry.extractor) if self.settings.extract == "answer" else "none"
        fields = {"extract": extract, "protocol": self.settings.protocol}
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
        data = (f"{self.entry.name}-v{self.entry.version}", self.settings.split, self.benchmark.data_hash())
        fields = dict(zip(_DATA_FIELDS, data, strict=True)) | {"context": self.settings.context}
        if self.context is None and self.scenes.replaced:  # the user's word for what the model was given
            fields["objects"] = self.scenes.whose
        fields |= self._control_field | self.wording.signature()
        return fields | self._score_fields | self.benchmark.signature()

    @property
    def _control_field(self) -> dict[str, str]:
        # A context that always has its control is signed by its own name.
        own = self.context is not None and self.context.implied_control
        return {"control": self.control.signature} if self.control and not own else {}

    @property
    def prompt_version(self) -> str:
        """The signature's ``prompt``, which rises with the benchmark's wording and with the context's."""
        own, added = self.benchmark.prompt_version, self.asking_context.wording_version - 1
        # A sum hides which of the two rose. That is known only of a benchmark that ships with its contexts.
        is_plain = not added or (own == 1 and type(self.benchmark).__module__.startswith("spatial_evals."))
        return with_options(f"v{own + added}", {} if is_plain else {"benchmark": own})

    @cached_property
    def _asking_fields(self) -> dict[str, str]:
        if self.context is None:
            return self.fixed_fields
        privilege = {"privileged": True} if self.context.privileged else {}
        shown = {"context": with_options(self.settings.context, self.context.describe() | privilege)}
        shown |= self._control_field | self.context.signature() | {"prompt": self.prompt_version}
        rest = {name: value for name, value in self.fixed_fields.items() if name != "context"}
        return {name: rest[name] for name in _DATA_FIELDS} | shown | rest

    def signature_fields(
        self, items: Sequence[Item] | None = None, recorded: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """The signature of a score over these items, by default the run's.

        ``recorded`` is the signature from when the model was asked, which holds for all but the scoring.
        """
        recorded = {name: value for name, value in (recorded or {}).items() if name != "subset"}
        if recorded.get("context", EXTERNAL) == EXTERNAL:
            fields = self._asking_fields | {n: v for n, v in recorded.items() if n not in self._asking_fields}
        else:
            scoring = {name: self.fixed_fields[name] for name in self.scoring_fields}
            fields = interleaved(recorded, self.fixed_fields) | scoring
        items = self.items if items is None else items
        if len(items) < len(self.items_by_id):
            fields["subset"] = f"{len(items)}-{short_hash(sorted(item.id for item in items))}"
        return fields

    @property
    def signature(self) -> str:
        """One line that names all that decides a score, other than the model."""
        return format_signature(self.signature_fields())
