"""The third rung: does the model use where things are?"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spatial_evals.analysis.audit.roles import MIRRORED, SCRAMBLED, TURNED
from spatial_evals.analysis.audit.rungs import GEOMETRY, Evidence, Rung, Status, points, span
from spatial_evals.analysis.audit.runs import FEWEST_ITEMS, MISSABLE, Gain, Runs, paired_gain
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.item_scores import by_preference
from spatial_evals.records import Item, Pose, Prediction, Question, SceneObject
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scorers.differences import ALPHA
from spatial_evals.scorers.metric import Metric

# The mirror test's p-value where the scenes are too few to be compared with one another.
#
# In one scene, do the answers follow the true side from item to item? Their number of lefts is held fixed, so
# a leaning that a whole scene shares counts for nothing. A model that guesses from the words, or recalls the
# true scene, can do well in one world, and so it must do well in both.


class WithinScenes:
    """An exact test that deals the answers out anew among the items of each scene."""

    def __init__(self, questions: Sequence[Question], is_left: Sequence[bool]):
        self._is_left = np.array(is_left, bool)
        # A question that is asked twice from one place is one piece of evidence.
        once = {(*_words(q), q.pose): at for at, q in enumerate(questions)}.values()
        # The same words may well get the same answer, so they are dealt among themselves.
        asked, strata = Counter(_words(questions[at]) for at in once), defaultdict(list)
        for at in once:
            words = _words(questions[at])
            strata[words if asked[words] > 1 else words[:1]].append(at)
        self._strata = [np.array(members) for members in strata.values()]

    def p_value(self, *worlds: np.ndarray) -> float:
        """The worst of the worlds. In each, an item is 1 if its answer fits, -1 if it misfits, or else 0."""
        return max(map(self._chance_of_as_many, worlds))

    @property
    def least_p_value(self) -> float:
        return self.p_value(np.ones(len(self._is_left)))

    def _chance_of_as_many(self, fits: np.ndarray) -> float:
        chances, hits = np.ones(1), 0
        for members in self._strata:
            sided = members[fits[members] != 0]
            is_left = self._is_left[sided]
            says_left = is_left == (fits[sided] > 0)
            hits += int((is_left & says_left).sum())
            chances = np.convolve(chances, _overlaps(len(sided), int(is_left.sum()), int(says_left.sum())))
        return min(1.0, float(chances[hits:].sum()))


def _words(question: Question) -> tuple[str, ...]:
    return question.scene_id, question.situation, question.text, *question.choices


def _overlaps(total: int, first: int, second: int) -> np.ndarray:
    """The hypergeometric chance that random subsets of these sizes share 0, 1, 2, ... members."""
    from scipy.special import gammaln  # scipy.stats takes a second to import

    shared = np.arange(min(first, second) + 1)
    cells = np.array([shared, first - shared, second - shared, total - first - second + shared])
    logs = -gammaln(cells + 1).sum(axis=0)  # infinite where a cell would be negative
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())


# The mirror test: the same words are asked in a room and in its mirror image.
#
# An answer counts 1 if it fits only the world shown, and -1 if it fits only the other. The lift is the mean
# over both worlds, from -100 to 100. Whatever a model says without regard to geometry fits one world as
# often as it misfits the other, so its expected lift is 0, however good its guesses are.

NO_ITEMS = "No item has the answer left or right and words that stay true in a mirror."


class MirrorTest:
    """The mirrored run against one in which left and right are as they truly are."""

    def __init__(self, runs: Runs, unmirrored: str):
        self._runs = runs
        truth = runs.truth or {}
        self._pairs = [
            (truth[one.id], mirrored, one.prediction, other.prediction)
            for one, other in runs.answered(unmirrored, MIRRORED)
            if one.id in truth and (mirrored := mirror_item(truth[one.id]))
        ]
        self._scene_ids = [item.scene_id for item, *_ in self._pairs]

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def lift(self) -> Gain:
        """Tested across scenes or, if they are too few for that, within them. No reply decides which."""
        true, mirrored = self._leaning(in_mirror=False), self._leaning(in_mirror=True)
        across = _gain(true / 2, mirrored / 2, self._scene_ids)
        if across.can_reach(ALPHA / 2):
            return across
        items = [item for item, *_ in self._pairs]
        test = WithinScenes([item.question for item in items], list(map(_side, items)))
        if test.least_p_value >= ALPHA:
            return across
        gain = _gain(true / 2, mirrored / 2, [item.id for item in items])
        way = -1 if (gain.difference.value or 0) < 0 else 1
        found = replace(gain.difference, p_value=test.p_value(way * true, -way * mirrored))
        return replace(gain, difference=found, scenes=across.scenes, least_within=test.least_p_value)

    def lift_in_the_mirror(self) -> Gain:
        """The lift in the mirrored world alone, which recalling the true one cannot raise.

        Left and right weigh the same, or a model that always says the commoner would have some.
        """
        sides = [_side(item) for item, *_ in self._pairs]
        counts = Counter(sides)
        weights = [len(sides) / (2 * counts[side]) * (len(counts) == 2) for side in sides]
        return _gain(np.zeros(len(sides)), self._leaning(in_mirror=True) * weights, self._scene_ids, 100)

    def _leaning(self, in_mirror: bool) -> np.ndarray:
        """For each answer, 1 if it fits only the true world and -1 if it fits only the mirrored one."""
        if not self:
            return np.zeros(0)
        items, mirrored, *answers = zip(*self._pairs, strict=True)
        return self._fits(items, answers[in_mirror]) - self._fits(mirrored, answers[in_mirror])

    def _fits(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> np.ndarray:
        """By the benchmark's own match. A judge's stored verdict holds for one world only."""
        own = {
            metric.name: (scorer, metric)
            for scorer in self._runs.evaluation.benchmark.scorers()
            for metric in scorer.metrics
            if scorer.standalone and metric.scale and metric.higher_is_better
        }
        if not own:
            return np.array([_is_reference(*pair) for pair in zip(items, predictions, strict=True)], float)
        scorer, metric = own[by_preference(self._runs.metric.name, own)[0]]
        rows = scorer.statistics(items, predictions)
        return np.array([(row.get(metric.statistic) or 0) > 0 for row in rows], float)


def _gain(first: np.ndarray, second: np.ndarray, clusters: Sequence[str], most: float = 50) -> Gain:
    one, other = ([{"lift": value} for value in values.tolist()] for values in (first, second))
    return paired_gain(Metric.mean("lift", bounds=(-most, most)), one, other, clusters)


def _is_reference(item: Item, prediction: Prediction) -> bool:
    return prediction.ok and str(prediction.answer).strip(" .").lower() in map(str.lower, item.references)


def _side(item: Item) -> bool:
    """Whether the true answer is left."""
    answer, choices = item.references[0], item.question.choices
    return "left" in (choices[ord(answer) - ord("A")] if choices else answer).lower()


# A mirror also moves the viewer, so their pose alone has some lift: most things lie towards the middle.

_ENOUGH_SCENES = 4
_CLEARLY_ASIDE = 0.3  # metres


def ignores_moved_objects(runs: Runs) -> bool:
    """Whether no answer changed when scrambling took what was asked about to the viewer's other side."""
    if SCRAMBLED not in runs.reports or not runs.truth:
        return False
    pairs = runs.answered(runs.main, SCRAMBLED)
    if any(one.prediction.answer != other.prediction.answer for one, other in pairs):
        return False
    items = [runs.truth[one.id] for one, _ in pairs]
    try:
        with without_downloads():
            scrambled = runs.results[SCRAMBLED].evaluation
            scenes = {i.scene_id for i in items if mirror_item(i) and _crosses(scrambled, i.question)}
    except SpatialEvalsError:  # without the scenes, there is no telling
        return False
    return len(scenes) >= _ENOUGH_SCENES


def _crosses(scrambled: Evaluation, question: Question) -> bool:
    """Whether the question names one object, and that went from one side of the viewer to the other."""
    before = scrambled.scenes.get(question.scene_id).objects
    named = [at for at, thing in enumerate(before) if thing.label.lower() in question.text.lower()]
    if len(named) != 1 or (pose := scrambled.scenes.pose(question)) is None:
        return False
    after = scrambled.shown.get(scrambled.shown.show(question).scene_id).objects
    low, high = sorted(_leftward(things[named[0]], pose) for things in (before, after))
    return low < -_CLEARLY_ASIDE and high > _CLEARLY_ASIDE


def _leftward(thing: SceneObject, pose: Pose) -> float:
    heading = math.radians(pose.heading_deg)
    return math.cos(heading) * (thing.center[1] - pose.y) - math.sin(heading) * (thing.center[0] - pose.x)


# The rung.

# Every mirror item turns on geometry, so a model that uses it has a large lift, and few items show it.
_MISSABLE = {SCRAMBLED: MISSABLE, MIRRORED: 25.0}
_FEWEST_ITEMS = {SCRAMBLED: FEWEST_ITEMS, MIRRORED: 6}
_LABELS = {SCRAMBLED: "gain over scrambled", MIRRORED: "mirror lift"}
_NAMES = {SCRAMBLED: "The scrambled test", MIRRORED: "The mirror test"}


def geometry_tests(runs: Runs) -> dict[str, Gain]:
    """Those of the two tests that these runs allow, by the control's role."""
    tests = {SCRAMBLED: runs.gain(runs.main, SCRAMBLED)} if SCRAMBLED in runs.reports else {}
    if MIRRORED in runs.reports and (mirror := MirrorTest(runs, runs.main)):
        tests[MIRRORED] = mirror.lift()
    return tests


def geometry_rung(runs: Runs, tests: Mapping[str, Gain]) -> Rung:
    status, sentence = _weigh(runs, tests)
    if status not in ("withheld", "not_tested"):
        lacking = [role for role in _NAMES if role not in tests]
        sentence += "".join(f" {_NAMES[role]} was not made. {_why_not(runs, role)}" for role in lacking)
    evidence = [Evidence.of(_LABELS[role], gain.difference) for role, gain in tests.items()]
    return Rung(GEOMETRY, status, sentence, evidence)


def _weigh(runs: Runs, tests: Mapping[str, Gain]) -> tuple[Status, str]:
    if fault := runs.fault(runs.main, SCRAMBLED, MIRRORED):
        return "withheld", f"There is no verdict on geometry. {fault}"
    if not tests:
        reasons = " ".join(dict.fromkeys(_why_not(runs, role) for role in _NAMES))
        return "not_tested", f"Use of geometry was not tested. {reasons}"
    able = _able(tests)
    alpha = ALPHA / max(1, len(able))
    found = ", and ".join(_describe(runs, role, gain) for role, gain in tests.items())
    inverted = MIRRORED in able and able[MIRRORED].worse(alpha)
    wrong_way = "Its left and right follow the mirror the wrong way round: check its frame's handedness."

    if any(gain.better(alpha) for gain in able.values()):
        if _any_change_would_do(runs, alpha):
            return "withheld", (
                f"There is no verdict on geometry: {found}, but the model also loses when the room is only "
                "turned, and does no better there than in a scrambled or mirrored one. It may recognise "
                "these scenes, or look them up by name, instead of reading them."
            )
        if ignores_moved_objects(runs):
            return "withheld", (
                f"There is no verdict on geometry: {found}. No answer changed when the objects moved, "
                "so it may read only the viewer's pose, or the walls."
            )
        doubt = f" {wrong_way}" if inverted else ""
        if not doubt and not (MIRRORED in able and able[MIRRORED].better(alpha)):
            doubt = " Only the scrambled rooms rule out chance, and they may also just confuse a model."
        return "passed", f"The model uses the scene's geometry: {found}.{doubt}"
    if inverted:
        return "withheld", f"There is no verdict on geometry: {found}. {wrong_way}"
    hints = {role: gain for role, gain in tests.items() if gain.bounds[0] > 0}
    if any(gain.bounds[1] >= _MISSABLE[role] for role, gain in hints.items()):
        return "too_few", f"It may use geometry, but it takes more scenes to rule out chance: {found}."
    if not any(gain.rules_out(_MISSABLE[role], alpha, _FEWEST_ITEMS[role]) for role, gain in able.items()):
        return "too_few", f"There are too few items or scenes to tell whether it uses geometry: {found}."
    if hints:
        return "no_evidence", (
            f"There is no clear evidence that it uses where things are: {found}. "
            "So small a gain may be chance, or a slight use of geometry."
        )
    return "no_evidence", f"There is no evidence that it uses where things are: {found}."


def _able(tests: Mapping[str, Gain]) -> dict[str, Gain]:
    """The tests that share the level. One that could never reach its half takes none.

    If neither could, the mirror test, as the stronger, gets all of it.
    """
    able = {role: gain for role, gain in tests.items() if gain.can_reach(ALPHA / len(tests))}
    alone = [role for role in (MIRRORED, SCRAMBLED) if role in tests and tests[role].can_reach(ALPHA)]
    return able or {role: tests[role] for role in alone[:1]}


def _any_change_would_do(runs: Runs, alpha: float) -> bool:
    """Whether the tests may show only that the model knows the true scenes, as by heart or by their ids.

    A turned room is as new to it as a scrambled one, and has the true geometry. If that costs it points,
    the evidence must hold among the altered rooms alone.
    """
    if TURNED not in runs.reports or runs.fault(TURNED) or not runs.gain(runs.main, TURNED).better(ALPHA):
        return False
    tests = [runs.gain(TURNED, SCRAMBLED)] if SCRAMBLED in runs.reports else []
    if MIRRORED in runs.reports:
        tests += [MirrorTest(runs, TURNED).lift(), MirrorTest(runs, runs.main).lift_in_the_mirror()]
    return not any(gain.better(alpha) for gain in tests)


def _describe(runs: Runs, role: str, gain: Gain) -> str:
    found = gain.difference
    if found.value is None:
        return f"the {role} run has no item to compare"
    if role == SCRAMBLED:
        return f"{runs.metric.name} is {points(gain, 'with the objects in other places')}"
    if gain.unchanged:
        return f"a mirror changed no left or right in {found.n:,} items"
    few = "" if gain.least_within is None else ", though in too few scenes to speak for others"
    return f"the mirror lift is {found.value:+.1f} on {found.n:,} items{span(gain)}{few}"


def _why_not(runs: Runs, role: str) -> str:
    if role not in runs.reports:
        return runs.absence(role)
    return NO_ITEMS if runs.truth else "It needs the benchmark's answers: give its data with --data-dir."
