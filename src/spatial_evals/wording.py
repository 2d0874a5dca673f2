"""The options ``system``, ``instruction``, ``cot`` and ``prompt_file``, applied to a benchmark's prompts."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from spatial_evals.errors import InputError, OptionError, warn_once
from spatial_evals.extend.benchmark import ANSWERS, Benchmark, is_built_in
from spatial_evals.files.reading import read_text
from spatial_evals.records import Item, Prediction, Presentation, Prompt, Question, Reply
from spatial_evals.scorers.answers import FROM_PROSE, extraction
from spatial_evals.scorers.answers.echoes import is_echo
from spatial_evals.signature import short_hash

if TYPE_CHECKING:
    from spatial_evals.template import Template

COT_VERSION = 1
VARIABLES = ("scene", "situation", "question", "choices", "examples", "instruction", "images", "prompt")

_COT = 'Think step by step. Then end with a last line of the form "Answer: ..."'
_ORDER = re.compile(r"(?:Please )?(?:answer|reply|respond|give|output|say|write|return) \w", re.I)
_FORM = re.compile(r"(?:^|(?<=\. ))(?:Answer|Reply|Respond) (?:only )?(?:with|in|using) ")
_BREVITY = re.compile(r" (?:alone|only|and nothing else)(?=[.,:]|$)")
_NEXT_QUESTION = ("\nQuestion:", "\nSituation:")
_STOPS = {"layout": (), "boxes": ("\n\n",), "text": ("\n\n",)}  # other answers take one line
_MAX_TEMPLATE_BYTES = 1 << 18
_LAYOUT = re.compile(r"\\u00[0-9a-f]{2}|\\[nt]|[\W_]")  # what filters change without losing anything


def closing_order(text: str, question: Question, scene: Presentation) -> str | None:
    """A prompt's last line, if that tells the model how to answer and holds no part of the item."""
    line = text.rstrip().rpartition("\n")[2].strip()
    parts = [part for part in (question.text, question.situation, scene.text) if part.strip()]
    is_the_items = any(line in part or part in line for part in parts) or line in question.choices
    return line if _ORDER.match(line) and not is_the_items else None


def with_reasoning(instruction: str) -> str:
    """Asks for reasoning, and for a marked last line in the form that the instruction gives."""
    if found := _FORM.search(instruction):
        form = _BREVITY.sub("", instruction[found.end() :])
        return f"{instruction[: found.start()]}{_COT}, giving {form}"
    return f"{_COT}. For that line only: {instruction}" if instruction else f"{_COT}."


class Wording:
    """Without any of the options, prompts and predictions are the benchmark's own."""

    def __init__(self, benchmark: Benchmark, sends_points: bool):
        self._benchmark, self._sends_points = benchmark, sends_points
        self._settings = settings = benchmark.settings
        self._instructs = settings.cot or settings.instruction is not None
        self.can_fail = self._instructs or settings.prompt_file is not None
        if settings.cot and settings.extract == "none":
            raise OptionError(
                "cot asks for reasoning, and extract=none would score all of it as the answer. "
                "Set extract to answer, or leave out cot."
            )
        if settings.cot and settings.likelihood:
            raise OptionError("likelihood leaves a model no room to reason. Leave out either it or cot.")

    def signature(self) -> dict[str, str]:
        settings = self._settings
        texts = {"system": settings.system, "instruction": settings.instruction}
        parts = [f"{name}-{short_hash([text])}" for name, text in texts.items() if text]
        parts += [f"cot-v{COT_VERSION}"] * settings.cot
        if (path := settings.prompt_file) and path.exists():
            parts.append(f"template-{short_hash([self._source])}")
        elif path:  # a finished run can be analysed without it: its own signature has the hash
            warn_once(f"The template {path} is not there, so its prompts cannot be made or named.")
            parts.append("template-absent")
        fields = {"wording": "+".join(parts), "likelihood": "yes" * settings.likelihood}
        return {name: text for name, text in fields.items() if text}

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        prompt = self._benchmark.prompt(question, scene)
        if self.can_fail:
            prompt = replace(prompt, text=self._text(prompt.text, question, scene))
        if system := self._settings.system:  # a benchmark's own may hold the task, so it stays
            prompt = replace(prompt, system="\n\n".join(filter(None, [system, prompt.system])))
        return replace(prompt, text=self.cued(prompt.text))

    def cued(self, text: str) -> str:
        """With ``cue``, ending so that a model which only continues text answers. A template's own stays."""
        if not self._settings.cue or text.endswith(":"):
            return text
        return f"{text}\n{'Reasoning' if self._settings.cot else 'Answer'}:"

    @property
    def stops(self) -> tuple[str, ...]:
        """Where such a model has answered, and would go on with a question of its own."""
        if not self._settings.cue:
            return ()
        return _NEXT_QUESTION if self._settings.cot else _STOPS.get(self._benchmark.entry.extractor, ("\n",))

    def predict(self, reply: Reply, item: Item) -> Prediction:
        """The benchmark's reading, unless the reply only echoes the prompt."""
        FROM_PROSE.set(False)
        prediction = self._read(reply, item)
        if not prediction.ok or self._settings.extract == "none":
            return prediction
        is_worded = self._benchmark.entry.extractor in ("phrase", "letter", "number")
        if is_worded and self.is_echo(reply.content, item.question):
            return Prediction(item.id, "unparsed", reply.content)
        return replace(prediction, source="prose") if FROM_PROSE.get() else prediction

    def is_echo(self, text: object, question: Question) -> bool:
        if not isinstance(text, str) or text.count(" ") < 2:
            return False
        instruction = self._settings.instruction or self._benchmark.instruction_for(question) or ""
        prompt = "\n".join([question.situation, question.text, instruction])
        return is_echo(extraction.without_reasoning(str(text)), prompt, question.choices)

    def _read(self, reply: Reply, item: Item) -> Prediction:
        """Under ``cot``, a benchmark that reads whole replies is given only the marked answer."""
        text, benchmark = reply.content, self._benchmark
        if not self._settings.cot or not isinstance(text, str) or extraction.is_cut_off(text):
            return benchmark.predict(reply, item)
        from spatial_evals.scorers.answers.marks import after_firm_mark  # slow to load, and seldom needed

        # Our own readers know the mark, but for free text. A plugin's may expect the bare answer.
        is_ours = is_built_in(type(benchmark).parse)
        marked = after_firm_mark(extraction.without_reasoning(text))
        if marked is None or (is_ours and benchmark.entry.extractor != "text"):
            return benchmark.predict(reply, item)
        answer = marked.strip(" \t\r\n*_")
        return replace(benchmark.predict(replace(reply, content=answer), item), reply=text)

    def _text(self, text: str, question: Question, scene: Presentation) -> str:
        settings = self._settings
        own = self._benchmark.instruction_for(question)
        if own is None or own not in text:
            own = closing_order(text, question, scene)
        instruction = settings.instruction or own or ""
        if settings.cot:
            instruction = with_reasoning(instruction)
        if self._instructs and own is not None:
            before, _, after = text.rpartition(own) if own else (text + "\n", "", "")
            text = before + instruction + after
        elif self._instructs and not settings.prompt_file:
            raise OptionError(
                f"{self._benchmark.entry.name} cannot take {'cot' if settings.cot else 'instruction'}: its "
                "prompt does not end in a line that says how to answer, and it names no other "
                "(Benchmark.instruction_for), so the two might conflict. Word the message in a file instead."
            )
        if not settings.prompt_file:
            return text
        has_details = any(str(v) not in (own or "") for n, v in question.details.items() if n != ANSWERS)
        if has_details and "prompt" not in self._template.used:
            warn_once(
                f"The prompts of {self._benchmark.entry.name} may hold details that {settings.prompt_file} "
                "lacks. Only {{ prompt }} has them."
            )
        return self._filled(text, instruction, question, scene)

    @cached_property
    def _source(self) -> str:
        assert self._settings.prompt_file
        text = read_text(self._settings.prompt_file, _MAX_TEMPLATE_BYTES)
        return re.sub(r"\r\n?", "\n", text).rstrip()

    @cached_property
    def _template(self) -> Template:
        from spatial_evals.template import Template

        assert self._settings.prompt_file
        return Template(self._source, self._settings.prompt_file, VARIABLES)

    def _filled(self, default: str, instruction: str, question: Question, scene: Presentation) -> str:
        asked, examples = self._benchmark.as_asked(question), self._benchmark.example_text(question)
        values = (scene.text, asked.situation, asked.text, list(asked.choices), examples, instruction)
        filled = dict(zip(VARIABLES, (*values, len(scene.images), default), strict=True))
        text = self._template.render(filled, question.id)
        path, shown_otherwise = self._settings.prompt_file, bool(scene.images) or self._sends_points
        if not text:
            raise InputError(f"{path} makes an empty prompt for the item {question.id}. Mend the template.")
        parts = [  # each variable, and whether a run without it would not be the one that its signature names
            ("question", asked.text, asked.text != self._fixed_request),
            ("scene", scene.text, not shown_otherwise),
            ("examples", examples, True),
            ("instruction", instruction if self._instructs else "", True),
            ("situation", asked.situation, False),
            *(("choices", choice, True) for choice in asked.choices),
        ]
        for name, part, is_needed in parts:
            if part not in text and _bare(part) not in _bare(text):
                use = '{{ choices | join("\\n") }}' if name == "choices" else f"{{{{ {name} }}}}"
                if is_needed:
                    remedy = ", or use the context blind" if name == "scene" else ""
                    raise InputError(
                        f"{path} leaves out the {name} of the item {question.id}. Add {use}{remedy}."
                    )
                what = "the text that goes with the scene" if name == "scene" else f"the {name}"
                warn_once(f"{path} leaves out {what}, so the model does not get that. {use} adds it.")
        return text

    @cached_property
    def _fixed_request(self) -> str | None:
        """The request for free text that every item has alike, which a template may word anew."""
        texts = {item.question.text for item in self._benchmark.items}
        return texts.pop() if self._benchmark.entry.extractor == "text" and len(texts) == 1 else None


def _bare(text: str) -> str:
    return _LAYOUT.sub("", text.casefold())
