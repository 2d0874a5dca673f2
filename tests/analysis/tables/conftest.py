import pytest

from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate

_STANDARD = {
    "sqa3d": ("test", "leo", 3519, ["em"]),
    "scanqa": ("val", "leo", 4675, ["em", "bleu4", "meteor", "rouge_l", "cider"]),
    "scan2cap": ("val", "chatscene", 2068, ["cider", "cider_0.5", "bleu4_0.5"]),
    "multi3drefer": ("val", "multi3drefer", 11120, ["all_0.25", "all_0.5"]),
    "scanrefer": ("val", "scanrefer", 9508, ["all_0.25", "all_0.5"]),
}


@pytest.fixture
def standard_reports():
    """Invented scores, without items, on the five benchmarks of the standard table."""

    def make(*models):
        return {
            f"{model} {name}": Report(
                name,
                {"split": split, "protocol": protocol, "context": "multiview"},
                {"benchmark": f"{name}-v1", "protocol": protocol},
                {"items": count},
                dict.fromkeys(metrics, Estimate(100.25, 1, 98.0, 102.5, count)),
                {},
                model=model,
            )
            for model in models
            for name, (split, protocol, count, metrics) in _STANDARD.items()
        }

    return make
