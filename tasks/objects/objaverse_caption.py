"""GPT4Point's caption test set: one sentence for each of 1,000 Objaverse objects."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.extend.format import Format
from spatial_evals.files.rows import read_rows
from spatial_evals.records import Item, Presentation, Prompt, Question
from spatial_evals.scorers.captions.forms import PTB, RAW
from spatial_evals.scorers.captions.scorer import CaptionScorer
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.objects.base import ObjectBenchmark

_TASK = "Write a caption for the object."
_SHOWN = (
    "The picture shows one 3D object, drawn from a point cloud. Bumps and small holes come from "
    "the drawing. The real thing may be of any size."
)
_NOT_SHOWN = "There is one 3D object, but it is not shown, so give the most likely caption."
# The published scores keep case and punctuation, so the form of the sentence counts.
_FORM = (
    'Say what real thing it is, as exactly as you can, in one short phrase that starts with "A" or "An" '
    "and ends with a full stop. Reply with the caption alone."
)
_SAMPLES = (
    "A copper weather vane shaped like a heron.",
    "An orange cement mixer on two wheels.",
    "A green enamel watering can with a long spout.",
    "A wooden spinning wheel with a foot pedal.",
    "An ivory-colored metronome with a brass arm.",
)


class ObjaverseCaption(ObjectBenchmark):
    folder = "objaverse_caption"
    cloud_source = "data/objaverseXL-LVIS_caption/point_cloud/{}.pkl"

    def load(self) -> list[Item]:
        (path,) = self.files()
        items = []
        for row in read_rows(path):
            object_id, captions = self.object_id(row, "object_id"), row.texts("captions")
            if not captions:
                raise row.error("captions is empty. Every object needs at least one.")
            items.append(Item(Question(object_id, object_id, _TASK, assets=self.assets(object_id)), captions))
        return items

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        opening = scene.text or (_SHOWN if scene.images else _NOT_SHOWN)
        samples = "\n".join(["Captions of other objects, to show the style:", *_SAMPLES])
        return Prompt(f"{opening}\n\n{samples}\n\n{question.text} {_FORM}", scene.images)

    def instruction_for(self, question: Question) -> str:
        return _FORM

    def scorers(self) -> Sequence[Scorer]:
        form = PTB if self.settings.protocol == "ptb" else RAW
        return [CaptionScorer(form, credit_blanks=self.settings.credit_blanks)]


class Captions(Format):
    marks = ("object_id", "description")
    id = "object_id"
    answer = "description"


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {"object-captions": Captions}
