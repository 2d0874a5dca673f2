"""Results gathered into a paper table's rows: one for each model and input, with its seeds together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import PurePath

from spatial_evals.analysis.naming import described, differences, input_name, seed_name, unused
from spatial_evals.analysis.result import Result
from spatial_evals.analysis.tables.columns import Subject, subject_of
from spatial_evals.errors import examples, warn_once
from spatial_evals.options import EXTERNAL
from spatial_evals.runs.suites import grouped, own_folder

_TOLD_BY_CELLS = ("benchmark", "data", "extract", "protocol", "subset")  # their footnotes name these
# Runs of one model on one benchmark and split that differ in nothing but their seeds.
Experiment = list[Result]


@dataclass
class Entrant:
    """One row. It has at most one experiment for each benchmark and split."""

    subject: str
    experiments: dict[Subject, Experiment] = field(default_factory=dict)
    difference: str = ""  # from the other rows of this model and input

    @property
    def input(self) -> str:
        inputs = dict.fromkeys(input_name(runs[0]) for runs in self.experiments.values())
        return " / ".join(name or EXTERNAL for name in inputs) if any(inputs) else ""


def entrants(results: Sequence[Result]) -> list[Entrant]:
    """In the order given. Results that would share a cell, and are not seeds, get rows of their own."""
    rows = []
    for members in grouped(results, _row_key):
        by_subject = grouped(members, lambda result: subject_of(result.report))
        rows += _rows(members[0].name.subject, [experiments(alike) for alike in by_subject])
    taken: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        peers = taken[row.input + row.difference]
        row.subject = unused(row.subject, peers)
        peers.append(row.subject)
    return rows


def has_own_seeds(runs: Experiment) -> bool:
    return len({run.seeds for run in runs}) == len(runs)


def _row_key(result: Result) -> Hashable:
    name = result.name
    if name.is_label:
        return name.subject
    return name.subject, input_name(result), result.report.model or name.source


def experiments(results: Sequence[Result]) -> list[Experiment]:
    """Repeats together, and each run once."""
    found: list[Experiment] = []
    # Of a log and an old result file of it, the log knows the model.
    for result in sorted(results, key=lambda result: result.report.identity.key is None):
        if twin := next((run for runs in found for run in runs if _is_copy(result, run)), None):
            warn_once(
                f"{result.name.source} has the seed and the replies of {twin.name.source}, and counts once."
            )
        elif runs := next((runs for runs in found if all(_are_repeats(result, run) for run in runs)), None):
            runs.append(result)
        else:
            found.append([result])
    for runs in found:
        if not has_own_seeds(runs):
            warn_once(
                f"{examples(run.name.source for run in runs)} have one model, input and signature, so they "
                "are averaged, though no seed tells them apart. If they are not repeats of one experiment, "
                "name them with --label."
            )
    return found


def _apart(one: Result, other: Result) -> list[str]:
    return differences(one, other) + ["model"] * (one.report.model != other.report.model)


def _are_repeats(one: Result, other: Result) -> bool:
    """Only what is known to be one model is averaged, or what the user has named alike."""
    identity = one.report.identity
    # Other replies without chance to explain them mean other weights behind the name.
    may_vary = identity.is_named or one.seeds != other.seeds or one.report.generation.get("temperature") != 0
    is_one_model = identity.key is not None and identity.key == other.report.identity.key and may_vary
    return (one.name.is_label or is_one_model) and not _apart(one, other)


def _is_copy(one: Result, other: Result) -> bool:
    """A log and its result file are one run, and would pass for two that agree."""
    if one.seeds != other.seeds or _apart(one, other):
        return False
    replies = [[(item.id, item.prediction.reply) for item in result.items] for result in (one, other)]
    return replies[0] == replies[1]


def _place(runs: Experiment, rivals: Sequence[Experiment]) -> str:
    """By preference a folder, which a checkpoint's logs of all benchmarks share."""
    source, sources = runs[0].name.source, [other[0].name.source for other in rivals]
    folder = own_folder(source, sources)
    is_its_own = [own_folder(other, sources) for other in sources].count(folder) == 1
    return folder if folder and is_its_own else PurePath(source).name


def _rows(subject: str, by_subject: Sequence[Sequence[Experiment]]) -> list[Entrant]:
    """Experiments share a row if they were asked alike, and by preference if they were also scored alike."""
    pairs = [(one[0], other[0]) for rivals in by_subject for one, other in combinations(rivals, 2)]
    names = list(dict.fromkeys(name for pair in pairs for name in _apart(*pair)))
    # Models that only share a name may have nothing but their seeds to tell them apart.
    namesakes = [run for pair in pairs if not _apart(*pair) for run in pair]
    rows: list[Entrant] = []
    for runs, rivals in ((one, some) for some in sorted(by_subject, key=len, reverse=True) for one in some):
        asking = described(runs[0], [name for name in names if name not in _TOLD_BY_CELLS])
        seed = seed_name(runs[0], namesakes)
        file = f"the replies in {_place(runs, rivals)}" if runs[0] in namesakes else ""
        difference = ", ".join(filter(None, [asking, seed or (file if runs[0].report.identity.host else "")]))
        place, own = subject_of(runs[0].report), described(runs[0], names)
        free = [row for row in rows if row.difference == difference and place not in row.experiments]
        if not free:
            rows.append(Entrant(subject, difference=difference))
        alike = [row for row in free if own in (described(e[0], names) for e in row.experiments.values())]
        (alike or free or rows[-1:])[0].experiments[place] = runs
    if names:
        warn_once(f"The results of {subject} differ in {', '.join(names)}, so they have {len(rows)} rows.")
    if namesakes:
        warn_once(
            f"The results called {subject} may be of different models. To average them, "
            "give them one --label."
        )
    return rows
