"""A benchmark: its items, its prompt and its scorer."""

from spatial_evals import Benchmark, Item, ItemScorer, Metric, Prediction, Presentation, Prompt, Question


class ExactMatch(ItemScorer):
    metrics = (Metric.mean("accuracy"),)

    def measure(self, item: Item, prediction: Prediction) -> dict[str, float]:
        return {"accuracy": float(prediction.ok and prediction.answer.lower() in item.references)}


class TowerQuestions(Benchmark):
    def load(self) -> list[Item]:
        items = []
        for number in range(40):
            scene = self.scenes.get(f"tower{number}")
            top = max(scene.objects, key=lambda thing: thing.center[2])
            items.append(
                Item(Question(f"top{number}", scene.id, "What is on top of the tower?"), (top.label,))
            )
        return items

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        return Prompt(
            f"{scene.text}\n\nQuestion: {question.text}\nAnswer in one word.".lstrip(), scene.images
        )

    def scorers(self) -> list[ItemScorer]:
        return [ExactMatch()]
