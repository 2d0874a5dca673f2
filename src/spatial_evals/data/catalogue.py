"""A catalogue file, such as registry.yaml: its format, and reading one."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from spatial_evals.errors import ControlError, InputError, OptionError
from spatial_evals.files.reading import read_yaml
from spatial_evals.signature import file_hash

_QUESTION_FILES = "spatial_evals.tasks.qa.custom:CustomQuestions"

# Modules of `tasks` that a stored catalogue of release 0.1.0 may name, and where their loaders are now.
_MOVED_LOADERS = {
    "custom": "qa.custom",
    "detection": "grounding.detection",
    "ideal_bench": "ideal.benchmark",
    "mmvet3d": "objects.mmvet3d",
    "multi3drefer": "grounding.multi3drefer",
    "nr3d": "grounding.nr3d",
    "objaverse_caption": "objects.objaverse_caption",
    "real3dqa": "qa.real3dqa",
    "rooms": "generated.rooms",
    "scanqa": "qa.scanqa",
    "scanrefer": "grounding.scanrefer",
    "scanreqa": "qa.scanreqa",
    "sqa3d": "qa.sqa3d",
    "vigil3d": "grounding.vigil3d",
    "vsibench": "video",
}

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]


def _inside_data_folder(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("must be a relative path inside the data folder")
    return path


def blob_id(content: bytes) -> str:
    """Git's name for a file."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Origin(_Strict):
    """Where to download a file: a URL, a member of a zip at a URL, or a hub data set's file or table."""

    url: str | None = None
    member: str | None = None
    hub: str | None = None
    path: str | None = None
    split: str | None = None
    config: str | None = None
    revision: str | None = Field(default=None, pattern=r"^[0-9a-f]{40}$")  # a commit of the hub data set
    git_blob: str | None = Field(default=None, pattern=r"^[0-9a-f]{40}$")  # `git hash-object` of this copy

    @model_validator(mode="after")
    def _one_kind(self) -> Origin:
        if (self.url is None) == (self.hub is None) or (self.hub is None) == bool(self.path or self.split):
            raise ValueError("give either url, or hub and path, or hub and split")
        if self.revision and not self.hub:
            raise ValueError("revision goes with hub")
        return self


class DataFile(_Strict):
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    origins: tuple[Origin, ...] = ()  # tried in order, until one gives a file with the known hashes
    instructions: str = ""  # how to get the file by hand

    def mismatch(self, path: Path, git_blob: str | None = None) -> str | None:
        """Which hash this file does not have, of the known one and that of its origin's copy."""
        if self.sha256 and (found := file_hash(path)) != self.sha256:
            return f"SHA-256 {found[:12]}..., expected {self.sha256[:12]}..."
        if git_blob and (found := blob_id(path.read_bytes())) != git_blob:
            return f"git blob {found[:12]}..., expected {git_blob[:12]}..."
        return None


class Split(_Strict):
    items: int | None = None  # the published count, where it is known
    files: tuple[str, ...] = ()
    answers: bool = True


class Alias(_Strict):
    """A split that is scored as part of another benchmark."""

    benchmark: Name
    split: str


class Generation(_Strict):
    max_tokens: int = 8192  # room for a reasoning trace before the answer
    temperature: float = 0.0


class Entry(_Strict):
    """One benchmark. The first split, context and protocol are its defaults."""

    name: Name
    version: int = 1
    title: str = ""
    citation: str = ""
    url: str = ""
    licence: str = ""
    loader: str = _QUESTION_FILES
    splits: dict[str, Split] = Field(min_length=1)
    split_aliases: dict[str, Alias] = {}
    contexts: tuple[Name, ...] = ("graph", "blind", "swapped")  # none: scored offline only
    protocols: tuple[str, ...] = Field(default=("leo",), min_length=1)
    extractor: Literal["phrase", "letter", "number", "text", "layout", "boxes"] = "phrase"
    headline: str = "em"
    main_metrics: tuple[str, ...] = ()  # those that a summary shows beside the headline
    metrics: tuple[str, ...] = ()  # metric plugins
    scene_sources: tuple[str, ...] = ()  # in order of preference
    scenes_from: str | None = None  # an option that may name another benchmark, whose scenes it then uses
    privileged_scenes: bool = False  # its answers were made from them, and its authors show a model none
    default_scenes: bool = False  # `fetch scenes` gets its scenes when no benchmark is named or present
    poses: Literal["none", "confirmed", "unconfirmed"] = "none"
    generation: Generation = Generation()
    settings: dict[str, Any] = {}  # for the loader and its scene sources
    folder: Path | None = None  # where the catalogue file lies; filled in on loading

    @model_validator(mode="before")
    @classmethod
    def _with_loader(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        loader = str(given.get("loader", _QUESTION_FILES))
        for old, new in _MOVED_LOADERS.items():
            loader = loader.replace(f"spatial_evals.tasks.{old}:", f"spatial_evals.tasks.{new}:")
        defaults = {"protocols": ("unicode", "leo")} if loader == _QUESTION_FILES else {}
        return defaults | given | {"loader": loader}

    @property
    def is_question_file(self) -> bool:
        return self.loader == _QUESTION_FILES

    @property
    def context_names(self) -> list[str]:
        """The contexts that are components. ``swapped`` only spells ``graph`` with that control."""
        return list(dict.fromkeys("graph" if name == "swapped" else name for name in self.contexts))

    @property
    def task_names(self) -> dict[str, str]:
        """lm-eval's task names for this benchmark, each with its context."""
        default = {self.name: self.contexts[0]} if self.contexts else {}
        sendable = (context for context in self.contexts if context != "points")  # no host takes a cloud
        return default | {f"{self.name}_{context}": context for context in sendable}


class Extension(_Strict):
    """What a fragment adds to a benchmark that is defined elsewhere."""

    contexts: tuple[Name, ...] = ()
    scene_sources: tuple[str, ...] = ()


class Catalogue(_Strict):
    benchmarks: dict[str, Entry] = {}
    files: dict[Annotated[str, AfterValidator(_inside_data_folder)], DataFile] = {}
    extend: dict[str, Extension] = {}
    suites: dict[Name, tuple[Name, ...]] = {}  # lm-eval's groups, each with its benchmarks
    tables: list[Path] = []  # files of headings and published rows, from the catalogue's folder
    _contested: dict[str, str] = PrivateAttr(default_factory=dict)

    def contest(self, name: str, message: str) -> None:
        """Refuse this benchmark from now on, as its name may mean another."""
        self._contested[name] = message

    def entry(self, name: str) -> Entry:
        if name in self._contested:
            raise OptionError(self._contested[name])
        if name in self.benchmarks:
            return self.benchmarks[name]
        for entry in self.benchmarks.values():
            if name in entry.task_names:
                raise OptionError(
                    f"{name!r} is an lm-eval task name. Here, use the benchmark {entry.name} "
                    f"with the context {entry.task_names[name]}."
                )
        raise OptionError(f"Unknown benchmark {name!r}. Choose from: {', '.join(self.benchmarks)}.")

    def entry_with(self, name: str, options: Mapping[str, Any]) -> Entry:
        """The entry, with the scene sources and contexts of any benchmark in whose scenes it is asked."""
        entry = self.entry(name)
        wanted = str(options.get(entry.scenes_from or "")).partition("/")[0]
        owners = (other for other in self.benchmarks.values() if other.scene_sources == (wanted,))
        lender = self.benchmarks.get(wanted) or (
            None if wanted in entry.scene_sources else next(owners, None)
        )
        if lender is None or not lender.scene_sources:
            return entry
        # Sources of another family may know other scenes by the same names, so the two are never joined.
        own = () if set(lender.scene_sources).isdisjoint(entry.scene_sources) else entry.scene_sources
        borrowed = {
            "scene_sources": tuple(dict.fromkeys(lender.scene_sources + own)),
            "contexts": tuple(dict.fromkeys(entry.contexts + lender.contexts)),
            "settings": lender.settings | entry.settings,
            "folder": lender.folder,
        }
        return entry.model_copy(update=borrowed)

    def unaliased(self, name: str, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The benchmark and options that are meant, in the one spelling that all other code knows."""
        entry = self.entry(name)
        options = {option: value for option, value in options.items() if value is not None}
        if options.get("context", next(iter(entry.contexts), None)) == "swapped" in entry.contexts:
            if options.get("control", "none") not in ("none", "swapped"):
                raise ControlError(
                    f"The context swapped already has the control swapped, so it cannot take "
                    f"{options['control']}. Choose another context."
                )
            options |= {"context": "graph", "control": "swapped"}
        alias = entry.split_aliases.get(str(options.get("split")))
        return (alias.benchmark, options | {"split": alias.split}) if alias else (name, options)


def read_catalogue(path: Path) -> Catalogue:
    document = read_yaml(path)
    if isinstance(document, dict) and isinstance(document.get("benchmarks"), dict):
        document["benchmarks"] = {
            name: fields | {"name": name, "folder": path.parent} if isinstance(fields, dict) else fields
            for name, fields in document["benchmarks"].items()
        }
    try:
        return Catalogue.model_validate(document)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()]
        raise InputError(f"{path} is not a valid catalogue: {'; '.join(problems[:5])}.") from None
