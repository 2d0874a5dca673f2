"""A context. Its option is `-T unit=cm`, `--metadata spatial_unit=cm` or `--unit cm`."""

from typing import Literal

from spatial_evals import Context, Hints, Options, Presentation, Question


class HeightOptions(Options):
    unit: Literal["m", "cm"] = "m"


class Heights(Context):
    options_model = HeightOptions

    def present(self, question: Question, hints: Hints) -> Presentation:
        scale = 100 if self.options.unit == "cm" else 1
        lines = [
            f"{thing.label}: {scale * thing.center[2]:.3g} {self.options.unit}"
            for thing in self.scenes.get(question.scene_id).objects
        ]
        return Presentation("\n".join(["The height of each object's centre:", *lines]))
