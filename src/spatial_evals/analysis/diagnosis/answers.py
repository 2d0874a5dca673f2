"""What a model does with answers: the confusion tables, and the claims that are tested on them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from spatial_evals.analysis.diagnosis.cases import Cases
from spatial_evals.analysis.diagnosis.evidence import FEWEST, Claim, of
from spatial_evals.analysis.diagnosis.questions import DIRECTIONS, opposite
from spatial_evals.analysis.diagnosis.records import OTHER, Bias, Confusion, Favourite
from spatial_evals.errors import in_words

_PAIRS = (
    ("left", "right"),
    ("front", "back"),
    ("yes", "no"),
    ("odd", "even"),
    ("open", "closed"),
    ("above", "below"),
    ("up", "down"),
)
_TURNS = {1: "a quarter turn to the left", 2: "a half turn", 3: "a quarter turn to the right"}
_COIN = 0.1  # a coin flip is shown to be right 40 to 60% of the time
_UNEVEN = 0.01  # the p-value at which one skill is seen to do better than that
_CONSTANT = 0.95  # the share that makes a favourite of an answer that is never right
_FAVOUR = 0.1  # by which an answer's share must pass that under any way of guessing
_MOST_FAVOURITES = 8


def in_order(text: str) -> float:
    """Sorts counts and directions, with the other answers last."""
    return int(text) if text.isdecimal() else (*DIRECTIONS, OTHER).index(text) + 1e10


def confusion(cases: Cases, among: np.ndarray) -> Confusion:
    cells = defaultdict(list)
    answers = np.where(cases.is_of_kind, cases.answer, OTHER)
    for key, *cell in zip(
        *(one[among].tolist() for one in (cases.ids, cases.reference, answers)), strict=True
    ):
        cells[tuple(cell)].append(key)
    table: dict[str, dict[str, tuple[str, ...]]] = {}
    for reference, answer in sorted(cells, key=lambda cell: [*map(in_order, cell)]):
        table.setdefault(reference, {})[answer] = tuple(cells[reference, answer])
    return table


def favourites(cases: Cases) -> list[Favourite]:
    given = Counter(cases.answer[cases.answer != ""].tolist()).most_common(_MOST_FAVOURITES)
    return [
        Favourite(text, cases.ids_of(cases.answer == text), int((cases.reference == text).sum()))
        for text, times in given
        if times > 1
    ]


def _amounts(cases: Cases) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Counts, sizes, areas and distances: their rows, and the answers' difference or ratio to the truth."""
    truth, given = cases.numbers.T
    if (among := (cases.kind == "number") & cases.is_of_kind).any():
        yield "counts", among, given - truth
    is_measure = (cases.kind == "measure") & (truth > 0) & np.isfinite(given)
    for skill in np.unique(cases.skill[is_measure]):
        yield f"{skill}s", is_measure & (cases.skill == skill), given / np.where(is_measure, truth, 1)


def biases(cases: Cases) -> dict[str, Bias]:
    truth, given = cases.numbers.T
    return {
        name: Bias(
            float(np.median(errors[among])),
            "objects" if name == "counts" else "times",
            int(among.sum()),
            cases.ids_of(among & (given > truth)),
            cases.ids_of(among & (given < truth)),
        )
        for name, among, errors in _amounts(cases)
    }


def habits(cases: Cases) -> Iterator[Claim]:
    for pair in _PAIRS:
        yield from _sides(cases, *pair)
    for four in (DIRECTIONS[::2], DIRECTIONS[1::2]):
        yield from _turns(cases, four)
    yield from _slants(cases)
    yield from _favours(cases)


def _sides(cases: Cases, one: str, other: str) -> Iterator[Claim]:
    """Two opposites are exchanged, or told apart no better than by a coin.

    It goes by the answers that are the reference or its mirror image, as "right of bed" is for "left of bed".
    """
    texts, places = np.unique(cases.reference, return_inverse=True)
    mirrors = np.array([opposite(t, one, other) if one in t or other in t else t for t in texts.tolist()])
    mirror, right = mirrors[places], 1.0 * (cases.answer == cases.reference)
    asked, truly_one = mirror != cases.reference, (mirror < cases.reference) == (other < one)
    wrong = asked & (cases.answer == mirror) & (cases.score < 1)
    among = wrong | (asked & (right == 1))
    if min((among & truly_one).sum(), (among & ~truly_one).sum()) < FEWEST / 2:
        return
    # Errors that ignore the question leave two opposites at least as often right as any other items.
    rivals = [some for some in (~asked, ~asked & np.isin(cases.reference, _PAIRS)) if some.sum() >= FEWEST]
    levels = [cases.score[some].sum() / (some.sum() + 1) for some in rivals]

    def tested(name: str, rows: np.ndarray, p_value: float, claim: str) -> Claim:
        lower = (
            len(rivals) * cases.p_below(rows, right, level, 1 + rows.sum() / some.sum())
            for some, level in zip(rivals, levels, strict=True)
        )
        hits, misses = (rows & ~wrong).sum(), (rows & wrong).sum()
        tally = f"it is right {hits:,} times and says the opposite {misses:,} times"
        family = "left and right" if one == "left" else "opposites"
        gap = max(levels, default=1) - right[rows].mean()
        p_value = max(p_value, min(lower, default=0))
        return Claim(family, f"{name} {one}", p_value, rows, rows & wrong, gap, f"{claim}: {tally}.")

    def p_exchanged(rows: np.ndarray) -> float:
        """Both ways round, or it merely favours one."""
        p_each = max(cases.p_below(rows & half, right, 0.5) for half in (truly_one, ~truly_one))
        return max(cases.p_below(rows, right, 0.5), float(p_each > 0.25))

    claim = f"It exchanges {one} and {other}"
    yield tested("exchanged", among, p_exchanged(among), claim)
    skills = {name: among & (cases.skill == name) for name in np.unique(cases.skill[among]).tolist()}
    skills = {name: rows for name, rows in skills.items() if rows.sum() >= FEWEST}
    if 0 < len(some := [name for name, rows in skills.items() if right[rows].mean() < 0.5]) < len(skills):
        rows = among & np.isin(cases.skill, some)  # one of all the sets of skills that might have been chosen
        claim += f" where the skill is {in_words(some, 'or')}"
        yield tested("partly exchanged", rows, 2 ** len(skills) * p_exchanged(rows), claim)
    if rivals:
        is_bare = among & (cases.kind != "")  # where most are, the numbers are those of the table
        rows = is_bare if 2 * is_bare.sum() > among.sum() else among
        p_coin = max(cases.p_below(rows, value, 0.5 + _COIN) for value in (right, 1 - right))
        # Nor is it a coin if it mostly says one side, or if a sure skill and an exchanged one cancel out.
        says_one = (truly_one == right)[rows].mean()
        p_uneven = min((cases.p_below(part, 1 - right, 0.5 - _COIN) for part in skills.values()), default=1)
        p_coin = max(p_coin, float(abs(says_one - 0.5) > 0.25 or p_uneven < _UNEVEN))
        yield tested("coin", rows, p_coin, f"Between {one} and {other} it does no better than a coin flip")


def _turns(cases: Cases, four: Sequence[str]) -> Iterator[Claim]:
    """Four directions, a quarter turn apart, are all off by the same angle."""
    true, said = (
        np.select([column == name for name in four], range(4), -1)
        for column in (cases.reference, cases.answer)
    )
    among, turn = (true >= 0) & (said >= 0), (said - true) % 4
    if len(np.unique(true[among])) < 4:
        return
    subject = "directions" if "left" in four else "diagonal directions"
    right = (among & (turn == 0)).sum()
    for quarters, words in _TURNS.items():
        is_so = among & (turn == quarters)
        # It must hold on both axes, which an exchange of one pair does not.
        p_value = max(
            cases.p_below(among & (true % 2 == axis) & (is_so | (turn == rival)), 1.0 - is_so, 0.5)
            for rival in {0, 1, 2, 3} - {quarters}
            for axis in (0, 1)
        )
        sentence = f"Its {subject} are off by {words} in {of(is_so, among)} answers, and right in {right:,}."
        gap = (is_so.sum() - right) / among.sum()
        yield Claim("turned", subject + words, p_value, among, is_so, gap, sentence)


def _slants(cases: Cases) -> Iterator[Claim]:
    """Wrong numbers follow the truth, and lie on one side of it. Numbers drawn at random do not follow it."""
    truth, given = cases.numbers.T
    for name, among, errors in _amounts(cases):
        wrong = among & (given != truth) & (cases.score < 1)
        if wrong.sum() < FEWEST:
            continue
        agreement = np.zeros(len(wrong))
        agreement[wrong] = _centred_ranks(truth[wrong]) * _centred_ranks(given[wrong])
        for word, sign in (("high", 1), ("low", -1)):
            is_so = wrong & (np.sign(given - truth) == sign)
            p_value = max(cases.p_positive(wrong, agreement), cases.p_below(wrong, 1.0 - is_so, 0.5))
            tally = f"{of(is_so, among)} are too {word} and {(wrong & ~is_so).sum():,} err the other way"
            sentence = f"Its {name} lean too {word}: {tally}."
            if name == "counts":  # a small one has little room to be too low
                p_value = max(p_value, cases.p_below(wrong & (truth > 1), 1.0 - is_so, 0.5))
                by_one = among & (errors == sign)
                rivals = (by_one | (among & (errors == step * sign)) for step in (0, -1, 2))
                p_by_one = max(cases.p_below(some, 1.0 - by_one, 0.5) for some in rivals)
                if 2 * by_one.sum() > is_so.sum() and by_one.sum() > (among & ~wrong).sum():
                    sentence = f"Its counts are one too {word} in {of(by_one, among)} answers"
                    sentence += f", and right in {(among & ~wrong).sum():,}."
                    p_value = min(p_value, p_by_one)
                p_value *= 2
            else:
                sentence += f" The median is {np.median(errors[among]):.2f} times the truth."
            lean = (2.0 * is_so - wrong).sum() / wrong.sum()  # 1 if all errors are on that side
            gap = lean * (1 - cases.score[is_so]).sum() / among.sum()
            yield Claim("numbers", f"{name} {word}", p_value, among, is_so, gap, sentence)


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / len(values) - 1


def _favours(cases: Cases) -> Iterator[Claim]:
    """One answer is given far more often than it is right, and than any way of guessing would give it."""
    pools = {"questions": (cases.reference != "", cases.reference, cases.answer)}
    pools["multiple-choice questions"] = (cases.letters[:, 0] != "", *cases.letters.T)
    for kind in np.unique(cases.kind[(cases.kind != "") & (cases.kind != "measure")]):
        name = {"polarity": "yes-or-no"}.get(kind, kind)
        pools[f"{name} questions"] = (cases.kind == kind, cases.reference, cases.answer)
    for name, (among, references, answers) in pools.items():
        texts, times = np.unique(references[among], return_counts=True)
        if among.sum() < 3 * FEWEST or len(texts) < 2:
            continue
        given = Counter(answers[among].tolist())
        ((usual, most),) = given.most_common(1)
        if usual and usual not in texts and most >= _CONSTANT * among.sum() and name == "questions":
            texts, times = np.append(texts, usual), np.append(times, 0)
        shares = times / times.sum()
        said = np.array([given[text] for text in texts.tolist()]) / among.sum()
        spellings = {*zip(references[among].tolist(), cases.spelling[among].tolist(), strict=True)}
        spelt = Counter(text for text, _ in spellings)
        even = np.array([spelt[text] for text in texts.tolist()]) / (len(spellings) - 1)
        odds = shares / (1 - shares)
        # Guessing as the references go, or among the wrong answers: evenly, or as they go.
        bounds = np.max(
            [shares, (1 - shares) / (len(texts) - 1), (1 - shares) * even, shares * (odds.sum() - odds)],
            axis=0,
        )
        at = int(np.argmax(said - bounds))
        is_said, is_true = answers == texts[at], references == texts[at]
        p_value = cases.p_below(among, 1.0 - is_said, 1 - bounds[at] - _FAVOUR) * len(texts)
        sentence = (
            f'It favours the answer "{texts[at]}": it gives it to {of(among & is_said, among)} {name}, '
            f"and it is the reference of {times[at]:,}."
        )
        gap = (said[at] - shares[at]) / (1 - shares[at])
        yield Claim(
            "favourite", name, p_value, among & ~is_true, among & is_said & (cases.score < 1), gap, sentence
        )
