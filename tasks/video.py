"""VSI-Bench and ReVSI: questions about the space that a video walks through."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.format import Format
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Asset, Item, Presentation, Prompt, Question
from spatial_evals.runs.formats.general import Harness
from spatial_evals.scorers.answers import extraction
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa import video as video_qa
from spatial_evals.tasks.columns import one_of

_PLAIN_NAME = re.compile(r"\w[\w.-]{0,200}")
_SKILLS = {"room_size": "area"} | {
    w: w for w in ("counting", "distance", "size", "direction", "route", "order")
}


def _groups(**suffixes: str) -> dict[str, tuple[str, ...]]:
    """Each group's question types: its own name, or that name with each of its suffixes."""
    return {
        group: tuple(f"{group}_{suffix}" for suffix in listed.split()) or (group,)
        for group, listed in suffixes.items()
    }


def _name(row: Row, column: str) -> str:
    if not _PLAIN_NAME.fullmatch(name := row.id(column)):
        raise row.error(f"{column} is part of a video's path and must be a plain name, but is {name[:60]!r}.")
    return name


class VSIBench(Benchmark):
    groups: ClassVar[Mapping[str, tuple[str, ...]]] = _groups(
        object_counting="",
        object_abs_distance="",
        object_size_estimation="",
        room_size_estimation="",
        object_rel_distance="",
        object_rel_direction="easy medium hard",
        route_planning="",
        obj_appearance_order="",
    )
    rules: ClassVar[Mapping[str, video_qa.Rules]] = {
        "vsibench": video_qa.AUTHORS,
        "torchmetrics_ext": video_qa.TORCHMETRICS_EXT,
        "lmms_eval": video_qa.LMMS_EVAL_VSIBENCH,
    }
    scene_column: ClassVar[str] = "scene_name"

    def video_folder(self, row: Row) -> str:
        return _name(row, "dataset")

    def load(self) -> list[Item]:
        group_of = {kind: group for group, kinds in self.groups.items() for kind in kinds}
        self._videos: dict[str, Asset] = {}  # by the name in the hub's repository
        items = []
        for row in read_rows(self.files()[0]):
            kind, scene_id = one_of(row, "question_type", group_of), _name(row, self.scene_column)
            choices: tuple[str, ...] = ()
            if group_of[kind] in video_qa.NUMERIC_GROUPS:
                row.number("ground_truth")
            else:
                choices = row.texts("options")
            video = self._video(f"{self.video_folder(row)}/{scene_id}.mp4")
            question = Question(
                row.id("id"), scene_id, row.text("question"), choices=choices, assets={"video": video}
            )
            items.append(Item(question, (row.id("ground_truth"),), tags={"type": kind}))
        return items

    def _video(self, name: str) -> Asset:
        if name not in self._videos:
            self._videos[name] = Asset(
                str(self.data.root / self.entry.name / name), partial(self._path, name)
            )
        return self._videos[name]

    def _path(self, name: str) -> Path:
        self._fetch([self._videos[name]])
        return Path(self._videos[name].key)

    def _fetch(self, videos: Sequence[Asset]) -> None:
        if absent := {video.key for video in videos if not Path(video.key).is_file()}:
            from spatial_evals.data.hub_archives import fetch_files

            needed = [name for name, video in self._videos.items() if video.key in absent]
            repository = self.data.repository(self.entry.settings["videos"])
            fetch_files(repository, needed, self.data.root / self.entry.name)

    def prepare(self, items: Sequence[Item]) -> None:
        context = self.settings.context
        if context != EXTERNAL and extensions.component("contexts", context).sends_images:
            self._fetch([item.question.assets["video"] for item in items])

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        opening = "Answer a question about the space shown in a video of an indoor scene."
        if not scene.text and not scene.images:
            opening += " The video is not shown, so give the most likely answer."
        if question.choices:
            ending = ["Options:", *question.choices, "Reply with the letter of the right option alone."]
        else:
            ending = ["Reply with a number alone, in digits and without a unit."]
        asking = "\n".join([f"Question: {question.text}", *ending])
        return Prompt("\n\n".join(filter(None, [opening, scene.text, asking])), scene.images)

    def parse(self, content: Any, item: Item) -> Any:
        if isinstance(content, str) and self.settings.extract == "answer":
            return extraction.extract("number", content, item.question.choices, item.question.text)
        return super().parse(content, item)

    def skill(self, item: Item) -> str | None:
        return next((skill for word, skill in _SKILLS.items() if word in item.tags["type"]), None)

    def scorers(self) -> list[Scorer]:
        rules = self.rules[self.settings.protocol]
        return [video_qa.VideoQAScorer(self.groups, rules, self.settings.credit_blanks)]


class ReVSI(VSIBench):
    groups = _groups(
        object_counting="single multiple",
        object_abs_distance="",
        object_size_estimation="",
        room_size_estimation="single multiple",
        object_rel_distance="closest farthest",
        object_rel_direction="forward_easy backward_easy forward_hard backward_hard",
        route_planning="",
    )
    rules: ClassVar[Mapping[str, video_qa.Rules]] = {
        "revsi": video_qa.AUTHORS,
        "torchmetrics_ext": video_qa.TORCHMETRICS_EXT,
        "lmms_eval": video_qa.AUTHORS,
    }
    scene_column = "scene_id"

    def video_folder(self, row: Row) -> str:
        return f"{_name(row, 'num_frames')}_frame"


class LmmsEval(Harness):
    benchmarks = "vsibench"  # for ReVSI, it follows the authors
    tool, protocol = "lmms-eval (the original, not the benchmark authors' fork)", "lmms_eval"


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {"lmms-eval": LmmsEval}
