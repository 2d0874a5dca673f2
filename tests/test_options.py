import pytest

from spatial_evals import Evaluation, Shapes, SpatialEvalsError, evaluate, score
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import Settings


def test_the_main_options_and_every_benchmarks_own_declare_what_they_shape():
    own = [type(Evaluation(name).benchmark.options) for name in load_catalogue().benchmarks]
    for model in (Settings, *own):
        for name, field in model.model_fields.items():
            assert any(isinstance(mark, Shapes) for mark in field.metadata), name


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"viewer": "none"}, {"shots": 1}, {"seed": 1}, {"context": "blind"}])
def test_scoring_changes_nothing_that_shaped_the_prompt(tmp_path, change):
    report = evaluate("rooms", lambda request: "left", limit=4, shots=2, viewer="relative")
    report.save(path := tmp_path / "result.json")
    with pytest.raises(SpatialEvalsError, match="scoring cannot change"):
        score("rooms", path, **change)
    again = score("rooms", path, extract="none", viewer="relative")
    assert list(again.signature_fields.items()) == list(
        (report.signature_fields | {"extract": "none"}).items()
    )
