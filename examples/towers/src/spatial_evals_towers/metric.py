"""A metric for any benchmark: `--metrics one_word`. It gets its interval like any other."""

from spatial_evals import Item, Metric, MetricPlugin, Prediction


class OneWord(MetricPlugin):
    metrics = (Metric.mean("one_word"),)

    def measure(self, item: Item, prediction: Prediction) -> dict[str, float]:
        return {"one_word": float(prediction.ok and len(str(prediction.answer).split()) == 1)}
