"""Whether to go by a file's ids or by its texts. Ids that the texts contradict are never used unsaid."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from spatial_evals.errors import InputError
from spatial_evals.evaluation import Evaluation
from spatial_evals.predictions.advice import Flags, MendableError
from spatial_evals.predictions.joining.ids import COMPOSED, Column, agreed_ids, id_columns, other_columns
from spatial_evals.predictions.joining.pairing import AmbiguousError, pair
from spatial_evals.predictions.joining.texts import Finder
from spatial_evals.predictions.records import Record
from spatial_evals.predictions.sources import Reading
from spatial_evals.records import Item

_TOLERATED = 0.02  # the share of records that may contradict the ids which the user has named


def identify(
    evaluation: Evaluation, files: Sequence[Sequence[Record]], reading: Reading, notes: list[str]
) -> None:
    """Give the records their ids. One that has none and describes no item is left without."""
    benchmark = evaluation.benchmark
    finder = Finder(benchmark, {} if reading.inline_references else evaluation.items_by_id)
    by_text: list[Record] = []
    causes: list[str] = []
    for file in files:
        columns = id_columns(file, benchmark, finder.items, reading.id_field)
        if reading.id_field:
            _check_chosen(file, columns[reading.id_field], finder, reading.id_field, evaluation.label, notes)
        elif trusted := _trusted(file, columns, finder):
            columns = trusted
        else:
            by_text += file
            if named := [name for name in columns if name != "source"]:
                causes.append(f"{file[0].row.path}: {named[0]} does not hold the ids of {evaluation.label}")
            continue
        for record, item_id in zip(file, agreed_ids(file, columns), strict=True):
            record.id = item_id
    if not by_text:
        given = [(file[0].row.path, [record.id or "" for record in file]) for file in files]
        for file, ids in zip(files, benchmark.official_ids(given), strict=True):
            for record, item_id in zip(file, ids, strict=True):
                record.id = item_id
    elif not reading.inline_references:
        _join(evaluation, by_text, finder, reading, causes, notes)


def _trusted(file: Sequence[Record], columns: Mapping[str, Column], finder: Finder) -> dict[str, Column]:
    """The columns to go by. With none, the records are found by their texts."""
    # A row number or a data set's name may stand beside the id: the split tells them apart.
    fitting = {name: ids for name, ids in columns.items() if any(map(finder.items.__contains__, ids))}
    if fitting:
        sound = {name: ids for name, ids in fitting.items() if not _contradicted(file, ids, finder)}
        sound = {name: ids for name, ids in sound.items() if not _misplaced(file, ids, finder)}
        whole = {name: ids for name, ids in sound.items() if all(map(finder.items.__contains__, ids))}
        return {name: ids for name, ids in whole.items() if name != COMPOSED} or whole or sound
    if finder.items and all(record.texts for record in file):
        for name, ids in other_columns(file, finder.items).items():
            if all(_confirms(record, item_id, finder) for record, item_id in zip(file, ids, strict=True)):
                return {name: ids}
        is_ignored = any(finder.benchmark.ignores(ids[0] or "") for ids in columns.values())
        found = [record for record in file if finder.match(record).items]
        if not is_ignored and (len(found) == len(file) or any(map(finder.scene_of, found))):
            return {}
    outer = {
        name: ids for name, ids in columns.items() if name not in ("source", COMPOSED) and "." not in name
    }
    if "custom_id" in outer:  # the id beside it is the service's
        return {"custom_id": outer["custom_id"]}
    # Where none fits, one is enough to say so.
    return outer if outer and not finder.items else dict(list((outer or columns).items())[:1])


def _confirms(record: Record, item_id: str | None, finder: Finder) -> bool:
    item = finder.items[item_id or ""]
    is_placed = finder.scene_of(record) in ("", item.scene_id) and finder.benchmark.fits(
        record.unanswered, item
    )
    return is_placed and bool(item.question.text) and finder.agrees(record, item)


def _contradicted(file: Sequence[Record], ids: Column, finder: Finder) -> list[Record]:
    """The records whose text shows that they answer another item than their id names."""
    claimed = set(ids)

    def contradicts(record: Record, item_id: str) -> bool:
        item = finder.items.get(item_id)
        if finder.benchmark.ignores(item_id) or (item and finder.agrees(record, item)):
            return False
        match, scene_id = finder.match(record), finder.scene_of(record)
        if item:
            return bool(match.items) or (scene_id not in item.scene_id and item.scene_id not in scene_id)
        return bool(scene_id) and match.sure and claimed.isdisjoint(found.id for found in match.items)

    return [
        r for r, item_id in zip(file, ids, strict=True) if item_id and r.texts and contradicts(r, item_id)
    ]


def _misplaced(file: Sequence[Record], ids: Column, finder: Finder) -> bool:
    """Whether the same question in another scene was meant. Only a file that fits throughout shows it."""
    pairs = [(record, finder.items.get(item_id or "")) for record, item_id in zip(file, ids, strict=True)]
    is_elsewhere = any(
        item and r.texts and finder.scene_of(r) not in ("", item.scene_id) for r, item in pairs
    )
    return is_elsewhere and all(finder.match(record).sure for record in file)


def _check_chosen(
    file: Sequence[Record], ids: Column, finder: Finder, name: str, label: str, notes: list[str]
) -> None:
    if not any(ids):
        raise MendableError(
            f"{file[0].where}: {name} is empty or missing (its fields: {file[0].listed}).",
            [{"id_field": None}, *id_remedies(file, finder.items)],
            "Every record needs an id.",
        )
    if odd := _contradicted(file, ids, finder) if finder.items else []:
        problem = (
            f"{odd[0].where}: the question is not the one that {label} has for this {name} "
            f"({len(odd):,} of {len(file):,} records)."
        )
        if len(odd) > _TOLERATED * len(file):
            raise MendableError(
                problem, [{"id_field": None}], "Check that these are the benchmark's own ids."
            )
        notes.append(f"{problem} They are scored by their ids.")


def id_remedies(records: Sequence[Record], known: Mapping[str, Item]) -> list[Flags]:
    """The columns that may hold the ids. Row numbers may look like them, but lead to other scenes."""

    def keeps_scenes(ids: Column) -> bool:
        pairs = zip(records, ids, strict=True)
        return all(known[item_id or ""].scene_id in r.scene_id for r, item_id in pairs if r.scene_id)

    return [{"id_field": name} for name, ids in other_columns(records, known).items() if keeps_scenes(ids)]


def _join(
    evaluation: Evaluation,
    records: Sequence[Record],
    finder: Finder,
    reading: Reading,
    causes: Sequence[str],
    notes: list[str],
) -> None:
    answers = [*filter(None, [reading.prediction_field]), *evaluation.benchmark.prediction_fields]
    id_name = (*evaluation.benchmark.id_fields, "id")[0]

    def refusal(record: Record, problem: str) -> InputError:
        remedies = [*id_remedies(records, finder.items), {"inline_references": True}]
        lack = "the ids are not the benchmark's" if causes else "there is no id"
        return MendableError(f"{record.where}: {lack}, and {problem}.", remedies, f"Add the field {id_name}.")

    if mute := next((record for record in records if not record.texts), None):
        raise refusal(mute, f"no question to find it by (its fields: {mute.listed})")
    try:
        ids = pair(records, finder, answers, reading.skip_unknown, notes)
    except AmbiguousError as error:
        raise refusal(error.record, str(error)) from None
    for record, item_id in zip(records, ids, strict=True):
        record.id = item_id
    notes += [f"{cause}, so its records are joined on scene and text." for cause in causes[:1]]
