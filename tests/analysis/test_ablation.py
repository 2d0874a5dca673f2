import random

import pytest

from spatial_evals.analysis.ablation import holm


def test_holm_by_its_definition():
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == [
        pytest.approx(p) if p else p for p in (0.03, 0.06, None, 0.06, 0.02)
    ]


def test_holm_lies_between_no_correction_and_bonferronis_and_keeps_the_order():
    chance = random.Random(0)
    for _ in range(50):
        raw = sorted(chance.random() ** 3 for _ in range(chance.randrange(1, 12)))
        adjusted = holm(raw)
        assert adjusted == sorted(adjusted)
        assert all(p <= q <= min(1, p * len(raw)) for p, q in zip(raw, adjusted, strict=True))
