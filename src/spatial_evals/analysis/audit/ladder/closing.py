"""The sentences with which an audit ends."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.analysis.audit.ladder.rung import FLOOR, GEOMETRY, OBJECTS, STABILITY, Rung

_REACHED = {
    None: "It reaches no rung of the ladder.",
    FLOOR: "It reaches rung 1 of 4: it beats the blind floor.",
    OBJECTS: "It reaches rung 2 of 4: it uses the objects, which a list of labels would also give.",
    GEOMETRY: "It reaches rung 3 of 4: it uses the objects' geometry.",
    STABILITY: "It reaches rung 4 of 4: it uses the objects' geometry, whichever way the world is turned.",
}


def reached(ladder: Sequence[Rung]) -> str | None:
    """The highest rung passed. Stability counts only with geometry, as a blind model has it too."""
    passed = [rung.name for rung in ladder if rung.status == "passed"]
    if GEOMETRY not in passed and STABILITY in passed:
        passed.remove(STABILITY)
    return passed[-1] if passed else None


def conclusion(ladder: Sequence[Rung], main_fault: str | None) -> str:
    """What was found about the scene, then the rung, then whatever qualifies it."""
    if main_fault:
        return f"There is no verdict. {main_fault}"
    floor, objects, geometry, stability = ladder
    if geometry.verdict:
        sentences = [geometry.sentence, stability.sentence]
        if objects.status == "withheld":
            sentences.append(objects.sentence)
        elif objects.status in ("no_evidence", "too_few"):
            sentences.append("Its gain over blind or swapped runs is not clear: those are blunter tests.")
    else:
        sentences = [objects.sentence, geometry.sentence]
    top = reached(ladder)
    # A rung that the runs left open was not missed.
    above = ladder[[None, *(rung.name for rung in ladder)].index(top) : 3]
    if top is None and not any(rung.verdict is False for rung in above):
        sentences.append("These runs establish no rung of the ladder.")
    else:
        sentences.append(
            _REACHED[top].replace("It", "On these runs it", any(r.verdict is None for r in above))
        )
    if floor.status not in ("passed", "not_tested") or top == FLOOR:
        sentences.append(floor.sentence)
    return " ".join(sentences)
