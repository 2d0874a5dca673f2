"""Models that are right at a given rate and otherwise random, with a fault planted in some."""

import json
import math
import random
from collections import defaultdict
from dataclasses import replace
from functools import cache

from spatial_evals.analysis.result import Result
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply
from spatial_evals.report import measure
from spatial_evals.scorers.layout.records import rotated
from spatial_evals.scorers.qa.normalising import NUMBER_WORDS

NUMBERS = list(NUMBER_WORDS)
KINDS = [
    ["yes", "no"],
    ["odd", "even"],
    ["open", "closed"],
    ["left", "right", "front", "back", "forward", "backward", "behind"],
    ["front-left", "front-right", "back-left", "back-right"],
    ["black", "white", "brown", "red", "green", "blue", "grey", "gray", "yellow"],
    NUMBERS + [str(number) for number in range(21)],
]
KIND = {word: at for at, words in enumerate(KINDS) for word in words}


class Bench:
    """A benchmark that scores many models quickly: caption metrics and intervals are left out."""

    def __init__(self, name, count=None, **options):
        self.evaluation = Evaluation(name, **options)
        self.items = self.evaluation.items[:count]
        self.evaluation.benchmark.prepare_scoring(self.items)
        self._report = self.evaluation.report([Reply(i.id, self.truth(i)) for i in self.items], partial=True)
        self._pools = defaultdict(list)
        for item in self.items:
            self._pools[self._pool(item)] += item.references[:1]

    def _pool(self, item):
        return KIND.get(item.references[0], item.tags.get("type")) if item.references else None

    def result(self, model, seed=0, label="model"):
        dice, evaluation = random.Random(seed), self.evaluation
        _, predictions = evaluation.predictions(
            [Reply(i.id, model(i, dice)) for i in self.items], partial=True
        )
        scorers = [scorer for scorer in evaluation.scorers if scorer.standalone]
        names = {metric.name for scorer in scorers for metric in scorer.metrics}
        metrics = {name: score for name, score in self._report.metrics.items() if name in names}
        report = replace(self._report, items=measure(scorers, self.items, predictions), metrics=metrics)
        result = Result(label, report)
        result.evaluation = evaluation
        return result

    def truth(self, item):
        if item.references:
            return item.references[0]
        if hasattr(item.truth, "boxes"):
            return list(item.truth.boxes) if self.evaluation.benchmark.many else item.truth.boxes[0]
        return item.truth.id if item.hints.target_ids else layout(item, lambda *box: box)

    def model(self, rate, guess, fault=lambda item, answer, dice: answer):
        return lambda item, dice: fault(
            item, self.truth(item) if dice.random() < rate else guess(item, dice), dice
        )

    # The meanings of "random".

    def any_answer(self, item, dice):
        return self.truth(dice.choice(self.items))

    def same_kind(self, item, dice):
        return dice.choice(self._pools[self._pool(item)])

    def other_of_its_kind(self, item, dice):
        return dice.choice(sorted(set(self._pools[self._pool(item)]) - set(item.references)) or ["blick"])

    def nonsense(self, item, dice):
        return "blick"

    def any_option(self, item, dice):
        options = self.evaluation.benchmark.possible_answers(item.question)
        return dice.choice(options) if options else self.same_kind(item, dice)

    def near_count(self, item, dice):
        return added(item.references[0], dice.choice([-1, 1])) or self.same_kind(item, dice)

    def any_object(self, item, dice):
        box = dice.choice(list(item.truth.candidates.values()))
        return [box] if self.evaluation.benchmark.many else box

    def any_box(self, item, dice):
        low = [dice.uniform(-3, 3) for _ in range(3)]
        return [low, [value + dice.uniform(0.2, 2) for value in low]]

    # The faults.

    def blind_behind(self, item, answer, dice):
        """Guesses where the target is over 135 degrees from ahead, by its centre or by the words."""
        pose, targets = item.question.pose, item.hints.target_ids
        is_behind = "behind me" in item.question.text or item.references[0] in ("behind", "backward", "back")
        if len(targets) == 1 and pose:
            (x, y, _), *_ = (
                o.center for o in self.evaluation.scenes.get(item.scene_id).objects if o.id in targets
            )
            is_behind = math.cos(math.atan2(y - pose.y, x - pose.x) - math.radians(pose.heading_deg)) < -0.707
        return self.any_option(item, dice) if is_behind else answer


bench = cache(Bench)


def write_own(folder, rows):
    """The catalogue of a benchmark ``own``. A row is a scene, a question, its answer and more fields."""
    records = [
        {"id": str(at), "scene_id": scene, "question": text, "answers": [answer], **dict(*more)}
        for at, (scene, text, answer, *more) in enumerate(rows)
    ]
    (folder / "own.json").write_text(json.dumps(records))
    (folder / "own.yaml").write_text("benchmarks: {own: {splits: {test: {files: [own.json]}}}}")
    return folder / "own.yaml"


def added(answer, step):
    if answer.isdecimal():
        return str(max(0, int(answer) + step))
    return NUMBERS[max(0, NUMBERS.index(answer) + step)] if answer in NUMBERS[:-1] else None


def exchanged(item, answer, dice):
    def swap(text):
        return text.lower().replace("left", "\0").replace("right", "left").replace("\0", "right")

    options = {choice[0]: choice[3:].lower() for choice in item.question.choices}
    if answer in options:
        return next((letter for letter, text in options.items() if text == swap(options[answer])), answer)
    return swap(answer)


def one_too_high(item, answer, dice):
    number, space, rest = answer.partition(" ")
    higher = item.question.text.lower().startswith("how many") and added(number, 1)
    return higher + space + rest if higher else answer


def half_size(item, box, dice):
    return [[(3 * own + other) / 4 for own, other in zip(*ends, strict=True)] for ends in (box, box[::-1])]


def half_scale(item, box, dice):
    return [[value / 2 for value in corner] for corner in box]


def layout(item, change):
    """The visible objects in the model's frame, with ``change`` applied to each position, size and yaw."""
    truth, objects = item.truth.annotations.truth, []
    turn = truth.turn_deg or 0
    for at, (category, (x, y, z), size, yaw, _) in enumerate(truth.visible):
        position, size, yaw = change([*rotated(x, y, -turn), z], list(size), (yaw or 0) - turn)
        objects.append(
            {
                "id": str(at),
                "category": category,
                "position": position,
                "dimensions": size,
                "rotation_yaw": yaw,
            }
        )
    room = {"type": truth.room_type, "size": list(truth.room_size), "asset_count": len(objects)}
    return {"scene": {"room": room, "objects": objects}}


def layout_model(rate, place=1.0, size=1.0, shift=0.0, turn=0):
    """Each object is nearly right at that rate, and otherwise anywhere, of any size and at any yaw."""

    def model(item, dice):
        def change(position, sides, yaw):
            if dice.random() >= rate:
                position = [dice.uniform(-3, 3), dice.uniform(-3, 3), position[2]]
                sides, yaw = [dice.uniform(0.2, 2) for _ in sides], dice.choice([0, 90, 180, 270])
            x, y, z = (place * value + dice.gauss(0, 0.08) for value in position)
            return [x, y + shift, z], [size * side * dice.uniform(0.9, 1.1) for side in sides], yaw + turn

        return layout(item, change)

    return model
