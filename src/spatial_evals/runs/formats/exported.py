"""An export's record of its options, and the evaluation under which replies to it are scored.

The options are known from the export itself, from lines of it that come back with a prediction, or from the
stamp in hidden ids. Flags that contradict them are refused.
"""

from __future__ import annotations

import ast
import gzip
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from spatial_evals.controls import names_scene
from spatial_evals.errors import InputError, OptionError, SpatialEvalsError, UnreadError, examples
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions, fields
from spatial_evals.files.opening import read_records
from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import Row
from spatial_evals.joining.records import Record
from spatial_evals.options import EXTERNAL, NO_CONTROL, Settings, Shapes
from spatial_evals.recipe import differing
from spatial_evals.records import Reply
from spatial_evals.run import Run
from spatial_evals.runs import hidden_ids
from spatial_evals.runs.hidden_ids import HIDDEN, asking
from spatial_evals.runs.responses import pictured
from spatial_evals.scene.proposals.options import ObjectOptions

FIELD = "export"  # of each line, and the option that names the file

_PLAIN = {"context": EXTERNAL, "extract": "none"}
_ALTERED_SCENE = re.compile(r"(.+)-[0-9a-f]{12}")
_MAX_LINE = 1 << 23
_SAMPLE = 200  # replies


def describe_export(evaluation: Evaluation, folder: Path) -> dict[str, Any]:
    """What each line records. Paths lead from the export's folder, and null is a value that is withheld."""
    scene_ids = evaluation.scenes.ids if hidden_ids.hides_ids(evaluation) else ()
    given = {name: getattr(part, name) for part in evaluation.option_sets for name in type(part).model_fields}
    options: dict[str, Any] = {}
    files: dict[str, str | None] = {}
    for name, value in evaluation.options.items():
        is_idle = name in Settings.model_fields and not evaluation.shapes(name) and name != "data_dir"
        if is_idle or name == "subset":  # the lines themselves are the subset
            continue
        is_path = isinstance(given[name], Path)
        value = Path(os.path.relpath(value, folder)).as_posix() if is_path else value
        is_free_text = isinstance(value, str | list) and name not in ("context", "control", "split")
        if is_free_text and any(names_scene(str(value), scene_id) for scene_id in scene_ids):
            files[name] = None
        elif is_path:
            files[name] = value
        else:
            options[name] = value
    signature = evaluation.signature_fields(evaluation.benchmark.items)
    return {"benchmark": evaluation.entry.name, "options": options, "files": files, "signature": signature}


@dataclass(frozen=True)
class Export:
    """What one line records."""

    path: Path = field(compare=False)
    benchmark: str
    options: Mapping[str, Any] = field(compare=False)
    files: Mapping[str, Path | None] = field(compare=False)
    signature: Mapping[str, str]

    @classmethod
    def of(cls, record: Any, path: Path) -> Export | None:
        """None for a field of that name that is not ours."""
        with suppress(LookupError, TypeError, ValueError, AttributeError, SyntaxError, RecursionError):
            if isinstance(record, str):  # a table's cell, as JSON or as pandas writes it
                record = (
                    parse_json(record) if record.startswith('{"') else ast.literal_eval(record[: 1 << 20])
                )
            options = {name: value for name, value in record["options"].items() if value is not None}
            files = {
                name: place and Path(os.path.abspath(path.parent / place))  # noqa: PTH100 (keeps links)
                for name, place in record["files"].items()
            }
            signature = {name: text for name, text in record["signature"].items() if isinstance(text, str)}
            if "context" in options and "data" in signature:
                return cls(path, str(record["benchmark"]), options, files, signature)
        return None

    def evaluation(self, flags: Mapping[str, Any]) -> Evaluation:
        """As it was exported, with those of its files that are here or that the flags name."""
        files = {name: path for name, path in self.files.items() if path and os.path.exists(path)}  # noqa: PTH110
        files |= {name: flags[name] for name in (*self.files, "data_dir") if name in flags}
        return Evaluation(self.benchmark, **{**self.options, **files})


class Provenance:
    """Where a set of replies comes from. ``evaluation`` is final once ``settle`` has seen them."""

    def __init__(self, benchmark: str, flags: Mapping[str, Any]):
        self._benchmark = benchmark
        self._flags = {name: value for name, value in flags.items() if name != FIELD}
        self._export: Export | None = None
        self._ids: list[str] = []  # of the export that the user named
        self._pictures: dict[str, int] = {}  # how many each of those has
        self._stamps: dict[str, str] = {}  # of hidden ids, each with the place of its first
        if FIELD in flags:
            path = Path(str(flags[FIELD])).expanduser()
            rows = read_records(path, ["id", FIELD])
            exports = [self._echoed(row) for row in rows]
            if not rows or not all(exports):
                raise InputError(
                    f"{path} does not record an export's options. Give the file that `export` wrote or, for "
                    "an earlier release's, give its options as flags."
                )
            self._ids = [row.id("id") for row in rows]
            shown = ((row.id("id"), row.fields.get("images")) for row in rows)
            self._pictures = {key: len(images) for key, images in shown if isinstance(images, list)}
            self._note(self._ids[0], str(path))
        self.evaluation = self._as_exported(self._export) if self._export else self._with({})

    def _with(self, options: Mapping[str, Any]) -> Evaluation:
        return Evaluation(self._benchmark, **{**_PLAIN, **options, **self._flags})

    def settle(self, rows: Sequence[Row]) -> None:
        """``rows`` are those that may show their origin."""
        for row in rows:
            self._echoed(row)
            for text in _texts(row.fields):
                self._note(text, f"{row.path}, {row.place}")
        if len(self._stamps) > 1:
            raise _several(*list(self._stamps.values())[:2])
        if self._export and self._ids and self._stamps and not HIDDEN.search(self._ids[0]):
            raise _several(self._export.path, *self._stamps.values())
        if self._export:
            self.evaluation = self.evaluation if self._ids else self._as_exported(self._export)
        elif any(self._stamps):
            self.evaluation = self._as_stamped(*next(iter(self._stamps.items())))

    def _echoed(self, row: Row) -> Export | None:
        export = Export.of(row.fields[FIELD], row.path) if FIELD in row.fields else None
        if export and self._export and export.options != self._export.options:
            # Shards of one run differ in what they select, and in nothing else.
            alike = {n: v for n, v in export.options.items() if self._export.options.get(n) == v}
            self._export = replace(self._export, options=alike)
        if export and (self._export or export) != export:
            raise _several(self._export and self._export.path, f"{row.path}, {row.place}")
        self._export = self._export or export
        return export

    def _note(self, text: str, where: str) -> None:
        if found := HIDDEN.search(text):
            self._stamps.setdefault(found[2] or "", where)

    def _as_exported(self, export: Export) -> Evaluation:
        source, flags = export.path, self._flags
        if export.benchmark != self._benchmark:
            raise InputError(f"{source} is of an export of {export.benchmark}. Score it as that benchmark.")
        _refuse_contradiction({"control": NO_CONTROL, **export.options}, flags, source)
        asked, is_external = export.evaluation(flags), flags.get("context") == EXTERNAL
        options = asked.options
        if is_external:
            kept = asking(asked, deciding=True)
            options = {n: v for n, v in options.items() if n in kept or Shapes.PROMPT not in asked.shapes(n)}
        if "context" in flags and not self._ids and not asked.settings.cot:  # flags say how, as for any file
            options["extract"] = _PLAIN["extract"]
        evaluation = self._with(options)
        for change in differing(asking(asked, is_external), asking(evaluation, is_external)):
            name = change.name
            if not hidden_ids.is_blind(asked) or name not in ObjectOptions.model_fields:
                raise _contradiction(source, name, asked.values.get(name), flags.get(name))
        here = evaluation.signature_fields([], export.signature) | evaluation.benchmark.signature()
        for name in ("candidates",) if is_external else ("data", "candidates"):
            if export.signature.get(name, here.get(name)) != here.get(name):
                raise InputError(
                    f"{source} was exported with the {name} {export.signature[name]}, and here it is "
                    f"{here.get(name)}. Give the export's own files, as with --data-dir or --object-table."
                )
        return evaluation

    def _as_stamped(self, stamp: str, where: str) -> Evaluation:
        options = hidden_ids.stamped_options(stamp, self.evaluation)
        if options is None:
            raise InputError(f"{where}: the id is of no export of {self._benchmark}. Check the benchmark.")
        _refuse_contradiction(options, self._flags, where)
        # Bare replies to the true run are external, and a control's must pair with them. Blind ones say so.
        contexts = [options["context"]] * (options["control"] == NO_CONTROL) + [EXTERNAL]
        given = {name: value for name, value in options.items() if value not in (NO_CONTROL, 0)}
        for context in contexts:
            if hidden_ids.has_stamp(evaluation := self._with(given | {"context": context}), stamp):
                return evaluation
        raise OptionError(
            f"{where} answers an export with the context {options['context']}, the control "
            f"{options['control']} and other options than these. Name that export with --export FILE."
        )

    def restored(self, value: Any) -> Any:
        """An id, or a record's fields, with the items' own ids for hidden ones."""
        if isinstance(value, str):
            return HIDDEN.sub(lambda found: self._own_ids.get(found[1], found[0]), value)
        if not isinstance(value, Mapping):
            return value
        return {
            name: part if name in fields.ANSWERS and isinstance(part, str) else self.restored(part)
            for name, part in value.items()
        }

    def restored_row(self, row: Row, names: Sequence[str]) -> Row:
        given = {name: value for name, value in row.fields.items() if name != FIELD or not self._export}
        is_bare = (
            self._stamps and (self._ids or any(self._stamps)) and not any(map(HIDDEN.search, _texts(given)))
        )
        if is_bare and any(str(given.get(name)) in self.evaluation.items_by_id for name in names):
            raise _several(next(iter(self._stamps.values())), f"{row.path}, {row.place}")
        return replace(row, fields=self.restored(given) if self._stamps else given)

    @property
    def is_known(self) -> bool:
        return bool(self._export or self._stamps)

    @cached_property
    def _own_ids(self) -> dict[str, str]:
        return {hidden_ids.opaque_id(item_id): item_id for item_id in self.evaluation.items_by_id}

    def restore_scenes(self, records: Sequence[Record]) -> None:
        """An export names the scene that was shown, and a record is checked against its item's own."""
        items, control = self.evaluation.items_by_id, self.evaluation.control
        for record in records:
            if not (scene_id := record.scene_id):
                continue
            shown = _ALTERED_SCENE.fullmatch(scene_id)
            if shown and shown[1] in extensions.component_names("controls"):  # earlier exports tell only so
                stated = {"control": self.evaluation.settings.control}
                _refuse_contradiction({"control": shown[1]}, stated, record.where)
            if not control:
                continue
            given = (str(record.row.fields.get(name)).strip() for name in record.format.id)
            if item := next((items[text] for text in given if text in items), None):
                own = dict.fromkeys(filter(record.row.has, record.format.scene), item.scene_id)
                record.row = replace(record.row, fields={**record.row.fields, **own})
            elif not control.alters and "images" in record.row.fields:  # a line of an export
                raise record.row.error(
                    f"there is no item's id, and under the control {control.name} the scene is not the "
                    "item's own. Keep the export's id."
                )

    def confirmed(self, run: Run, paths: Sequence[Path], partial: bool) -> Run:
        """The run with all that the export knows of it. Raises if the replies may be to another export."""
        evaluation, export, given = self.evaluation, self._export, {reply.id for reply in run.replies}
        is_cut = not partial and not given.issuperset(run.asked)
        if is_cut and not self._ids and (export or any(self._stamps)):
            raise OptionError(
                f"These replies to an export answer {len(given):,} of {len(run.asked):,} items, and do not "
                "tell which were asked. Give --export FILE, or score them alone with --partial."
            )
        if export is None:
            if not any(self._stamps) and self._flags.get("context") != EXTERNAL:
                self._check_nearby_exports(paths, given, is_cut)
            self._refuse_wrong_defaults(run)
            return run
        if self._ids:
            exported = set(map(self.restored, self._ids))
            if foreign := sorted(given - exported):
                raise InputError(
                    f"{export.path} did not ask {examples(foreign)}. Give the export that the replies answer."
                )
            run = replace(run, asked=[item_id for item_id in run.asked if item_id in exported])
        if evaluation.context is None:
            return run
        counts = {self.restored(key): count for key, count in self._pictures.items()}
        replies = [
            pictured(r, counts[r.id]) if isinstance(r, Reply) and r.id in counts else r for r in run.replies
        ]
        lost = {name: str(path) for name, path in export.files.items() if path and name != "data_dir"}
        is_scored_alike = all(
            export.options.get(n) == evaluation.values.get(n) for n in {*self._flags, "extract"}
        )
        recorded = export.signature if is_scored_alike else evaluation.scored_otherwise(export.signature)
        return replace(run, replies=replies, options={**lost, **run.options}, recorded=recorded)

    def _refuse_wrong_defaults(self, run: Run) -> None:
        """Raise if most replies hold no answer under a plain file's defaults, but do under other options."""
        evaluation = self.evaluation
        if self._flags.get("extract") == "none" or evaluation.settings.keep_going:
            return
        sample = run.replies[:: len(run.replies) // _SAMPLE + 1]
        texts = [reply for reply in sample if isinstance(reply, Reply) and isinstance(reply.content, str)]
        unread: list[Reply] = []
        with suppress(SpatialEvalsError):  # scoring says what is wrong, and where
            unread = [p.as_reply() for p in map(evaluation.predict, texts) if not (p.ok or p.foreign)]
        if 2 * len(unread) <= len(sample):
            return
        for options in _other_readings(evaluation):
            read = []
            with suppress(SpatialEvalsError):  # these options do not suit this run
                wording = self._with(evaluation.options | options).wording
                read = [
                    reply for reply in unread if wording.predict(reply, evaluation.items_by_id[reply.id]).ok
                ]
            if 2 * len(read) > len(sample):
                flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
                raise UnreadError(
                    f"{run.places[read[0].id]}: most replies, like {read[0].content[:60]!r}, hold no answer "
                    f"as they stand. Give {flags} to read them or, if they answer an export, --export FILE. "
                    "With --extract none they count as wrong."
                )

    def _check_nearby_exports(self, paths: Sequence[Path], given: set[str], is_cut: bool) -> None:
        """Bare replies tell no options, but the exports near them may contradict the flags."""
        is_external, others = self.evaluation.context is None, []
        folders = {path.parent for path in paths}
        if not is_external:  # a context is signed on the user's word alone, so look further
            folders = {near for folder in (*folders, Path()) for near in (folder, *folder.glob("*/"))}
        for item_id, export in _exports_in(folders):
            found = HIDDEN.fullmatch(item_id)
            has_such_ids = not found[2] and bool(self._stamps) if found else not self._stamps
            if export.benchmark == self._benchmark and has_such_ids and self.restored(item_id) in given:
                with suppress(SpatialEvalsError):
                    asked = export.evaluation(self._flags)
                    changes = differing(asking(asked, is_external), asking(self.evaluation, is_external))
                    if not changes:
                        return
                    others.append((export.path, changes[0].name, asked.values.get(changes[0].name)))
        if others:
            path, name, value = others[0]
            raise OptionError(
                f"The export {path} has these replies' ids and was made with {name} {value}, unlike these "
                f"options. Give --export {path}, or the export that they do answer. If they answer none, "
                "move that one away."
            )
        if self._stamps and is_cut and self._flags.keys().isdisjoint(("context", "control")):
            raise OptionError(
                f"{self._stamps['']} has an export's id, and some items have no reply, as under the control "
                "mirrored. Name the export with --export FILE, or its control with --control."
            )


def _texts(record: Mapping[str, Any]) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _texts(value)
        elif isinstance(value, str) and name not in fields.ANSWERS:
            yield value


def _exports_in(folders: set[Path]) -> Iterator[tuple[str, Export]]:
    """Each one's first id and record."""
    for path in sorted(path for folder in folders for path in folder.glob("*.jsonl*")):
        with suppress(OSError, EOFError, zlib.error, ValueError, LookupError, TypeError):
            if not path.is_file():  # a pipe would block
                continue
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
                line = file.readline(_MAX_LINE)
            record = parse_json(line.decode()) if b'"export"' in line else {}
            if export := Export.of(record[FIELD], path):
                yield str(record["id"]), export


def _refuse_contradiction(options: Mapping[str, Any], flags: Mapping[str, Any], where: object) -> None:
    for name in ("context", "control", "split", "seed"):
        if name in options and str(flags.get(name, EXTERNAL)) not in (EXTERNAL, str(options[name])):
            raise _contradiction(where, name, options[name], flags[name])


def _contradiction(where: object, name: str, exported: Any, given: Any) -> OptionError:
    return OptionError(
        f"{where} was exported with the {name} {'unset' if exported is None else exported}, so it cannot be "
        f"scored with {given}. Give the export's own {name}, or name the export with --export FILE alone."
    )


def _several(one: object, other: object) -> InputError:
    return InputError(f"{one} and {other} are not of one export. Score the replies to each export alone.")


def _other_readings(evaluation: Evaluation) -> Iterator[dict[str, str]]:
    """Taking answers out of replies, alone and then with each choice that the benchmark's options offer."""
    yield {"extract": "answer"}
    for name, option in evaluation.benchmark.options_model.model_fields.items():
        for kind in (option.annotation, *get_args(option.annotation)):
            if get_origin(kind) is Literal:
                yield from ({name: value, "extract": "answer"} for value in get_args(kind))
