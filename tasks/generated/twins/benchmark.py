"""The benchmark: its options, the rooms that it uses, and each pair as two items."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, count, cycle, islice
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import NotFetchedError
from spatial_evals.errors import ControlError, OptionError, examples, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import ANSWERS
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.options import EXTERNAL, NO_SWITCH, PRESENT, Names, Options, Settings, Shapes, choose
from spatial_evals.records import Hints, Item, Question, Scene
from spatial_evals.scene.rooms import generate_room, parse_room_id
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.store import Scenes
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.pairs import LEVELS, ODD, USUAL, Accuracy, PairScorer
from spatial_evals.signature import short_hash
from spatial_evals.tasks.generated.probes import DEFAULT_SCANS, own_scene_ids, with_scene_tags
from spatial_evals.tasks.generated.rooms import TRAINING_ROOMS, check_seed
from spatial_evals.tasks.generated.twins.answers import answer_in
from spatial_evals.tasks.generated.twins.pairs import IN_ROOMS, IN_SCANS, in_rooms, in_scans
from spatial_evals.tasks.generated.twins.scenes import Twin, TwinScenes
from spatial_evals.tasks.qa.base import FewShotOptions, QuestionAnswering

MAX_PAIRS = 200_000
_FEW_WORDS = 4
_ROOMS, _SCANNET, _VSI = "rooms", "scannet", "vsi"
_FIRST_TRAINING_ROOM = 10**9  # test cannot use so many, and passes over those that `rooms` trains in


def _parts(value: Any) -> list[str]:
    parts = value if isinstance(value, list | tuple | set) else str(value).replace("+", ",").split(",")
    names = [name for part in parts if (name := str(part).strip().lower())]
    return [] if names == ["all"] else names


class TwinsOptions(FewShotOptions):
    pairs: Annotated[int, Shapes.ALL, NO_SWITCH] = Field(
        default=500, ge=1, le=MAX_PAIRS, description="How many pairs to make. Each is two items."
    )
    skills: Annotated[tuple[str, ...], Shapes.ALL, BeforeValidator(_parts)] = Field(
        default=(), description=f"Only these of {', '.join(IN_ROOMS)}."
    )
    level: Annotated[tuple[int, ...], Shapes.ALL, BeforeValidator(_parts)] = Field(
        default=(), description="Only these of the levels 1 to 4."
    )
    source: Annotated[str | None, Shapes.ALL] = Field(
        default=None,
        description="Whose scenes: rooms, scannet, vsi, or a benchmark's, as in sqa3d or sqa3d/val.",
    )
    scene_ids: Annotated[Names, Shapes.ALL] = Field(
        default=(), description="Only these of the source's scenes."
    )

    @field_validator("skills", "level")
    @classmethod
    def _known(cls, given: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
        known = tuple(IN_ROOMS) if info.field_name == "skills" else LEVELS
        if not set(given) <= set(known):
            raise ValueError(f"choose from {', '.join(map(str, known))}")
        return tuple(one for one in known if one in given)


class _Moving(Control):
    """A context that could not show a changed scene cannot show a twin."""

    def scene(self, scene: Scene) -> Scene:
        return scene


class Twins(QuestionAnswering):
    options_model = TwinsOptions
    options: TwinsOptions  # type: ignore[assignment]
    scenes: TwinScenes
    holds_coordinates = False

    def __init__(self, entry: Entry, settings: Settings, options: Options, data: DataFolder, scenes: Scenes):
        # The answers follow from the objects that the model is shown, whoever found them.
        self._rooms = scenes.for_making_questions()
        made = TwinScenes(self._rooms, lambda: self._made[1], lambda: [item.question for item in self.items])
        super().__init__(entry, settings, options, data, made)
        check_seed(settings.seed)
        if source := self.options.source:
            entries = load_catalogue().benchmarks.values()
            others = [other.name for other in entries if other.scene_sources and other.name != entry.name]
            known = dict.fromkeys([_ROOMS, _SCANNET, _VSI, *others])
            choose("source", source.partition("/")[0], known, entry.name)

    # The rooms.

    @cached_property
    def scene_ids(self) -> Sequence[str] | None:  # type: ignore[override]
        source = self.options.source
        if self.options.scene_ids:
            return sorted(set(self.options.scene_ids))
        if source in (None, _ROOMS):
            own = own_scene_ids(self._rooms, "twins")
            if own and source is None:
                return own
            if own or self._rooms.replaced:
                raise OptionError(
                    "The source rooms is generated, and takes no other scenes or objects. "
                    "Leave those out, or choose another source."
                )
            return None
        if source == _SCANNET:
            return DEFAULT_SCANS
        if source == _VSI:
            return self._rooms.sources[_VSI].listed()
        name, _, split = str(source).partition("/")
        shared = {"data_dir": self.settings.data_dir, "seed": self.settings.seed, "split": split or None}
        places = {n: v for one in self._rooms.sources.values() for n, v in one.options.changed().items()}
        return Evaluation(name, context=EXTERNAL, **shared, **places).scenes.ids

    @cached_property
    def _made(self) -> tuple[tuple[Item, ...], dict[str, Twin]]:
        options, settings, ids, skills = self.options, self.settings, self.scene_ids, self._skills
        if ids is not None and settings.split != "test":
            raise OptionError(
                f"Only generated rooms have the split {settings.split}, as it must share no room with test."
            )
        rooms: tuple[Scene, ...] | tuple[str, ...] = tuple(ids or ())
        if ids and not self._is_generated:
            rooms = tuple(map(self._rooms.get, self._present(ids)))
        made = _generate(rooms, settings.seed, settings.split, skills, options.level or LEVELS, options.pairs)
        if not made[0]:
            raise ControlError(
                f"No twins can be made of {examples(ids or ())}. A scene needs a thing whose label fits "
                "nothing else there, and free space to move it to. Check that the boxes are labelled, and in "
                "metres with z up."
            )
        lacking = sorted(set(options.skills) - {item.tags["skill"] for item in made[0]})
        if lacking and options.pairs >= len(options.skills):  # or else not all have had their turn
            raise OptionError(
                f"These scenes allow no twins of the skill {lacking[0]}. Leave it out of skills."
            )
        if len(made[0]) < 2 * options.pairs:
            warn_once(f"These scenes allow only {len(made[0]) // 2:,} pairs. Add scenes to get more.")
        return made

    def _present(self, ids: Sequence[str]) -> Sequence[str]:
        if self.settings.subset == (PRESENT,):
            return sorted(self._rooms.present(ids))
        if self.options.source == _SCANNET and (missing := [key for key in ids if not self._rooms.has(key)]):
            raise NotFetchedError(
                f"twins is made from {len(ids)} ScanNet scenes, and lacks {len(missing)}: "
                f"{examples(missing)}. If you accept ScanNet's terms of use, run `spatial-evals fetch twins "
                "scenes --source scannet --accept-scannet-terms`. Or name your download with scannet_dir."
            )
        self._rooms.require(ids)
        return ids

    @property
    def _is_generated(self) -> bool:
        return all(map(parse_room_id, self.scene_ids or ()))

    @cached_property
    def _skills(self) -> tuple[str, ...]:
        known = IN_ROOMS if self._is_generated else IN_SCANS
        if lacking := [name for name in self.options.skills if name not in known]:
            raise OptionError(
                f"The skill {lacking[0]} needs generated rooms. These scenes allow {', '.join(known)}."
            )
        return self.options.skills or tuple(known)

    # The items.

    def load(self) -> Sequence[Item]:
        return self._made[0] if self._is_generated else with_scene_tags(self._made[0], self._rooms)

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        if self.scenes.shows_viewer or self.settings.context == "blind":
            return items
        kept = [item for item in items if not self._made[1][item.id].needs_viewer]
        if not kept:
            raise OptionError(
                "All of these questions are asked from the viewer's place. Leave out viewer=none."
            )
        warn_once(f"Without a viewer, {len(items) - len(kept):,} items cannot be answered, and are left out.")
        return kept

    @cached_property
    def _moving(self) -> Control:
        return _Moving(self.entry.name, self.entry, self.settings, Options(), self.scenes)

    def in_context(self, question: Question, context: Context) -> Question:
        if self.settings.context == "blind":
            return question
        reason = "it is told where the answer lies" if context.privileged else context.refuses(self._moving)
        if reason:
            raise ControlError(f"The context {self.settings.context} cannot show twins: {reason}.")
        return question

    def instruction_for(self, question: Question) -> str:
        return str(question.details["answer_form"])

    def parse(self, content: Any, item: Item) -> Any:
        answer = super().parse(content, item)
        if isinstance(answer, tuple):  # of a ranked list, the first
            answer = answer[0]
        if answer is None:
            return None
        # A few words are an answer, if a wrong one. More that state none of the possible ones are not.
        is_short = 0 < len(answer.split()) <= _FEW_WORDS
        question, labels = item.question, self._made[1][item.id].labels
        found = answer_in(answer, question.details[ANSWERS], question.text, labels)
        return found or (answer if is_short else None)

    def scorers(self) -> Sequence[Scorer]:
        return [PairScorer(self.options.skills or tuple(IN_ROOMS)), Accuracy()]

    def plan(self, item: Item, answer: Any) -> Plan:
        things = self.scenes.get(item.scene_id).objects
        thing = next(thing for thing in things if thing.id == item.hints.target_ids[0])
        front = thing.facing_deg if item.tags["skill"] == "facing" else None
        outline = Outline.of("moved", thing, thing.label, front)
        return Plan([] if self.settings.control != "none" else [outline], note=self._made[1][item.id].note)

    def data_hash(self) -> str:
        return short_hash(item.id for item in self.items)  # each holds a hash of its pair

    def signature(self) -> dict[str, str]:
        options = self.options
        chosen = {"skills": "+".join(options.skills), "level": "+".join(map(str, options.level))}
        source = options.source or ("own" if self.scene_ids else _ROOMS)
        own = {"seed": str(self.settings.seed), "source": source, "pairs": str(options.pairs)}
        return super().signature() | own | {name: text for name, text in chosen.items() if text}


@lru_cache(maxsize=4)
def _generate(
    rooms: tuple[Any, ...], seed: int, split: str, skills: tuple[str, ...], levels: tuple[int, ...], size: int
) -> tuple[tuple[Item, ...], dict[str, Twin]]:
    """The items, and their scenes by id. ``rooms`` are scenes, generated rooms' ids, or none."""
    key = seed, split
    if rooms and isinstance(rooms[0], Scene):
        found = in_scans(key, rooms, skills, levels)
        content = {one.id: short_hash([repr(one.objects)]) for one in rooms}
    else:
        tested = chain(range(TRAINING_ROOMS.start), count(TRAINING_ROOMS.stop))
        own = ((seed, at) for at in (tested if split == "test" else count(_FIRST_TRAINING_ROOM)))
        numbers = cycle(filter(None, map(parse_room_id, rooms))) if rooms else own
        found, content = in_rooms(key, (generate_room(*at) for at in numbers), skills, levels), {}
    items, twins = [], {}
    for number, pair in enumerate(islice(found, size)):
        puzzle = pair.puzzle
        facts = (key, number, pair.room, content.get(pair.room), puzzle.text, puzzle.pose, pair.changes)
        group = f"twin-{seed}-{short_hash([repr(facts)], 12)}"
        details = {"answer_form": puzzle.answer_form, ANSWERS: tuple(puzzle.possible)}
        from_above = "same" if pair.is_same_from_above else "different"
        tags = {"skill": pair.skill, "level": str(pair.level), "from_above": from_above}
        # A coin of its own says which twin comes first. The exact test rests on it.
        for letter, at in zip("ab", Dice("which", group).shuffled((0, 1)), strict=True):
            name = f"{group}-{letter}"
            question = Question(name, name, puzzle.text, pair.situation, puzzle.pose, details=details)
            place = None if puzzle.odd is None else ODD if at in puzzle.odd else USUAL
            hints = Hints((pair.changes[at].mover,))
            items.append(Item(question, (puzzle.answers[at],), place, hints, group, tags, pair.room))
            twins[name] = Twin(pair.room, pair.changes[at], pair.labels, puzzle.needs_viewer, puzzle.note[at])
    return tuple(items), twins
