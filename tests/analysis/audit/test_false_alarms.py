"""A model that reads only labels, with noise. Its replies are simulated, and weighed as an audit's are."""

from functools import cache

import numpy as np
import pytest

from spatial_evals import Evaluation, Reply, Report
from spatial_evals.analysis.audit import geometry
from spatial_evals.analysis.audit.geometry import geometry_rung, geometry_tests
from spatial_evals.analysis.audit.runs import Runs
from spatial_evals.analysis.result import Result
from spatial_evals.report import measure
from spatial_evals.scene.handedness import mirror_item
from spatial_evals.scorers import resampling

SEEDS = 200


def from_labels(evaluation, item):
    labels = sorted(thing.label for thing in evaluation.scenes.get(item.scene_id).objects)
    text = item.question.text.lower()
    named = [label for label in labels if label in text]
    if "left" in text or "direction" in text:
        return ("left", "right")[len(named) % 2]
    if text.startswith(("is ", "are ", "can ")):
        return "yes" if named else "no"
    return ("zero", "one", "two", "three")[min(len(named), 3)] if "how many" in text else labels[0]


@pytest.mark.slow
@pytest.mark.parametrize("benchmark", ["rooms", "sqa3d"])
def test_labels_and_noise_rarely_pass_for_geometry(benchmark, request, monkeypatch):
    data_dir = request.getfixturevalue("reference_data") if benchmark == "sqa3d" else None
    evaluation = Evaluation(benchmark, data_dir=data_dir, context="external")
    scorer = next(s for s in evaluation.scorers if evaluation.headline in [m.name for m in s.metrics])
    metric = next(metric for metric in scorer.metrics if metric.name == evaluation.headline)

    # What is the same for every seed is worked out once.
    mirrored, weights = {item.id: mirror_item(item) for item in evaluation.items}, resampling.scene_weights
    monkeypatch.setattr(geometry, "mirror_item", lambda item: mirrored[item.id])
    monkeypatch.setattr(resampling, "scene_weights", cache(lambda count: list(weights(count))))

    # For each item: the model's own answer, and those that noise may put in its place, a lucky one too.
    outcomes = np.empty((len(evaluation.items), 4), object)
    for row, item in zip(outcomes, evaluation.items, strict=True):
        answers = [from_labels(evaluation, item), "left", "right", item.references[0]]
        row[:] = measure([scorer], [item] * 4, [evaluation.predict(Reply(item.id, a)) for a in answers])
    places = np.arange(len(outcomes))
    sided = places[list(map(bool, mirrored.values()))]
    scenes = np.unique([item.scene_id for item in evaluation.items], return_inverse=True)[1]

    def verdict(noise, by_scene, seed):
        chance = np.random.RandomState(seed)

        def run(asked):
            picks = chance.randint(1, 4, len(places)) * (chance.rand(len(places)) < noise)
            items = outcomes[asked, picks[(scenes if by_scene else places)[asked]]].tolist()
            return Report(
                benchmark,
                evaluation.options,
                evaluation.fixed_fields,
                {},
                {metric.name: None},
                {},
                items=items,
            )

        reports = {"scene": run(places), "scrambled": run(places), "mirrored": run(sided)}
        results = {role: Result(role, report) for role, report in reports.items()}
        for result in results.values():
            result.evaluation = evaluation
        runs = Runs(results, "scene", metric, evaluation.items_by_id)
        return geometry_rung(runs, geometry_tests(runs)).verdict

    assert verdict(0, False, 0) is False
    # From a few odd replies in all to mostly noise, and noise that a whole scene shares.
    verdicts = [verdict((0.005, 0.05, 0.2, 0.6)[seed % 4], seed % 8 >= 4, seed) for seed in range(SEEDS)]
    print({value: verdicts.count(value) for value in (True, False, None)})
    assert verdicts.count(True) <= 0.07 * SEEDS
    assert verdicts.count(False) >= 0.85 * SEEDS
