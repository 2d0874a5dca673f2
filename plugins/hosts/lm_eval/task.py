"""Any benchmark as an lm-eval task."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import datasets
from lm_eval.api.task import ConfigurableTask
from PIL.Image import Image

from spatial_evals import prompt_changes
from spatial_evals.errors import OptionError
from spatial_evals.identity import Identity
from spatial_evals.plugins.hosts import asking, defaults, summary
from spatial_evals.plugins.hosts.lm_eval import api, generation
from spatial_evals.plugins.hosts.lm_eval import backend as lm_backend
from spatial_evals.plugins.hosts.lm_eval.console import print_errors_plainly, summarise
from spatial_evals.plugins.hosts.lm_eval.groups import guard_groups
from spatial_evals.plugins.hosts.lm_eval.images import open_lazily
from spatial_evals.plugins.hosts.lm_eval.likelihood import Likelihood
from spatial_evals.plugins.hosts.lm_eval.logs import reply_in
from spatial_evals.plugins.hosts.lm_eval.sending import RERUN, Sender
from spatial_evals.records import Item, Prompt, Reply
from spatial_evals.runs.launch import refuse_exploring
from spatial_evals.runs.log import describe_run

_PREFIX = "spatial_"
_RUN = "spatial_evals"


def _options(config: Mapping[str, Any]) -> dict[str, Any]:
    # The metadata also holds all --model_args, so only prefixed keys are ours. lm-eval reads "none" as None.
    options = {
        key.removeprefix(_PREFIX): "none" if value is None else value
        for key, value in (config.get("metadata") or {}).items()
        if key.startswith(_PREFIX) and key != _RUN
    }
    asking.refuse_cut_at_comma(config.get("metadata") or {}, options)
    options = (config.get("dataset_kwargs") or {}) | options  # a group's defaults
    context = config.get("dataset_name")
    if context and options.setdefault("context", context) != context:
        raise OptionError(f"The task {config['task']} has the context {context}. Leave out spatial_context.")
    kind = config.get("output_type", "generate_until")
    if kind not in ("generate_until", "multiple_choice"):
        raise OptionError(
            f"The task {config['task']} has output_type {kind}. Choose generate_until or multiple_choice."
        )
    if kind == "multiple_choice" and not options.setdefault("likelihood", True):
        raise OptionError(f"The task {config['task']} is multiple_choice. Leave out spatial_likelihood.")
    return options


def _kept(reply: Reply) -> dict[str, Any]:
    return reply.facts | ({"reading": reply.reading} if reply.reading else {})


class SpatialTask(ConfigurableTask):
    """``dataset_path`` names the benchmark and ``dataset_name`` the context."""

    def __init__(self, config: dict[str, Any]):
        print_errors_plainly()
        lm_backend.require_tested_release()
        guard_groups()
        self.evaluation = evaluation = asking.hosted_evaluation(config["dataset_path"], _options(config))
        refuse_exploring(evaluation, "lm-eval")
        self._sends_images = evaluation.asking_context.sends_images
        self._table: dict[str, float] = {}
        self._images: dict[str, Image] = {}
        self._image_placeholder = ""
        self._constructed, self._is_first_rank = False, True
        self._sender: Sender | None = None
        self._asking: dict[str, Any] = {}  # how the model is asked, for the logs
        self._replies: dict[str, list[Reply]] = {}  # by id, one for each repeat
        settings = {"until": [], "temperature": evaluation.entry.generation.temperature}
        super().__init__(
            config={key: value for key, value in config.items() if key != "class"}
            | {
                "test_split": "test",
                "output_type": "generate_until",  # also for likelihood, so that replies take our way
                "metric_list": [],
                # Otherwise --num_fewshot would take its examples from the questions under test.
                "num_fewshot": 0,
                "generation_kwargs": settings | (config.get("generation_kwargs") or {}),
                "doc_to_image": "images" if self._sends_images else None,
                "metadata": (config.get("metadata") or {}) | {"version": evaluation.entry.version},
            }
        )
        self._constructed = True
        self.MULTIMODAL = False  # or lm-eval's own check comes first, with a traceback and no remedy

    def download(self, dataset_kwargs: Any = None, **kwargs: Any) -> None:
        self._set_docs(self.evaluation.items)

    def _set_docs(self, asked: Sequence[Item]) -> None:
        run = self.config.metadata[_RUN] = describe_run(self.evaluation, asked, **self._asking)
        self._asked = asked
        self._table_names = summary.table_names(self.evaluation, asked)
        items = self.evaluation.items
        columns = {
            "id": [item.id for item in items],
            "scene_id": [item.scene_id for item in items],
            "question": [asking.loggable(item.question.text) for item in items],
            _RUN: [json.dumps(run)] * len(items),  # so that a samples file can be scored alone
        }
        self.dataset = {"test": datasets.Dataset.from_dict(columns)}

    def fewshot_docs(self) -> None:
        return None

    def _item(self, doc: Mapping[str, Any]) -> Item:
        return self.evaluation.items_by_id[doc["id"]]

    def _prompt(self, doc: Mapping[str, Any]) -> Prompt:
        return self.evaluation.prompt(self._item(doc))

    def doc_to_text(self, doc: Mapping[str, Any], doc_to_text: Any = None) -> str:
        if not self._constructed:  # the base class tries the first item, which --samples may never ask
            return doc["question"]
        prompt = self._prompt(doc)
        return self._image_placeholder * len(prompt.images) + prompt.text

    def doc_to_target(self, doc: Mapping[str, Any], doc_to_target: Any = None) -> str:
        return " | ".join(self._item(doc).references)

    def doc_to_image(self, doc: Mapping[str, Any], doc_to_image: Any = None) -> list[Image]:
        assets = self._prompt(doc).images
        for asset in assets:
            if asset.key not in self._images:
                self._images[asset.key] = open_lazily(asset.path())
        return [self._images[asset.key] for asset in assets]

    def fewshot_context(
        self,
        doc: Mapping[str, Any],
        num_fewshot: int,
        system_instruction: str | None = None,
        apply_chat_template: bool = False,
        chat_template: Callable[..., Any] | None = None,
        **ignored: Any,
    ) -> Any:
        prompt = self._prompt(doc)
        system = "\n\n".join(filter(None, [system_instruction, prompt.system]))
        text = self._image_placeholder * len(prompt.images) + prompt.text
        if not (apply_chat_template and chat_template):
            return f"{system}\n\n{text}" if system else text
        messages = [{"role": "system", "content": system}] if system else []
        chat = chat_template([*messages, {"role": "user", "content": text}])
        if isinstance(chat, str) and system.strip() not in chat:  # lm-eval drops a role that a template lacks
            return chat_template([{"role": "user", "content": f"{system}\n\n{text}"}])
        return chat

    def build_all_requests(self, **arguments: Any) -> None:
        found = lm_backend.find(arguments.get("chat_template"))
        backend, has_template = found.backend, arguments.get("apply_chat_template", False)
        if lm_backend.is_chat(backend) and not has_template:
            raise OptionError("A chat back end takes messages, not text. Add --apply_chat_template.")
        if not has_template and not hasattr(backend, "baseline"):  # our baselines need no cue to answer
            self.evaluation = self.evaluation.for_plain_text()
        evaluation = self.evaluation
        is_served = api.can_serve(backend, evaluation.settings.keep_going)
        docs = self.doc_iterator(limit=arguments.get("limit"), samples=arguments.get("samples"))
        asked = [self._item(doc) for _, doc in docs]
        if self._sends_images:
            lm_backend.require_sight(backend, self.config.task, evaluation)
        evaluation.check(asked)
        if self._sends_images:
            lm_backend.check_images(backend, max(len(evaluation.presentation(item).images) for item in asked))
        self._image_placeholder = "" if lm_backend.is_api(backend) else "<image>"
        self._is_first_rank = not arguments.get("rank")
        evaluation.prepare(asked[arguments.get("rank", 0) :: arguments.get("world_size", 1)])

        how = generation.resolve(self.config.generation_kwargs, evaluation, backend, is_served)
        likelihood = Likelihood(how, backend, has_template) if evaluation.settings.likelihood else None
        system, tools = arguments.get("system_instruction"), how.settings.get("tools") or ()
        sent = (
            prompt_changes.with_system(system, evaluation.prompt(asked[0]), tools) if system or tools else ""
        )
        self._asking = {
            "sent": prompt_changes.for_all(sent),
            "generation": how.recorded,
            "identity": found.identity,
        }
        self._set_docs(asked)
        # lm-eval's request cache is keyed without our options, and would serve another run's prompts.
        super().build_all_requests(**arguments | {"cache_requests": False, "rewrite_requests_cache": False})

        requests = self.instances
        requests[:] = asking.by_scene(requests, lambda request: request.doc["scene_id"])
        if likelihood:
            likelihood.check(requests)
        limits = lm_backend.reply_limits(backend, requests, how.settings["max_gen_toks"], how.limit != "user")
        for request, limit in zip(requests, limits, strict=True):
            request.args[1].clear()
            request.args[1].update(copy.deepcopy(how.settings), max_gen_toks=limit)
        service = api.Service(backend, how) if is_served else None
        self._sender = Sender(how, found, service, likelihood, self.config.metadata[_RUN], requests)

    def apply_filters(self) -> Any:
        for request in self.instances:
            item_id = request.doc["id"]
            replies = self._replies[item_id] = [Reply.stored(item_id, r["reply"], r) for r in request.resps]
            request.resps = [asking.loggable(reply.content or "") for reply in replies]
        if self.evaluation.reader:
            self._read()
        if self._sender and self._sender.service and (changes := self._sender.service.changes):
            self.evaluation.notes |= dict.fromkeys(defaults.notes_on(changes))
            self._asking["generation"] = defaults.with_changes(self._asking["generation"], changes)
            self._set_docs(self._asked)
        if self._sender and not self._is_first_rank:  # it has no part in the scoring
            self._sender.finish()
        return super().apply_filters()

    def _read(self) -> None:
        """Ask the reader now, about all the replies at once, so that the samples file has what it said."""
        evaluation = self.evaluation
        predictions = [evaluation.predict(reply) for replies in self._replies.values() for reply in replies]
        read = iter(evaluation.with_readings(predictions))
        for replies in self._replies.values():
            replies[:] = [replace(reply, reading=next(read).reading) for reply in replies]

    def process_results(self, doc: Mapping[str, Any], results: Sequence[str]) -> dict[str, Any]:
        """The reply travels under ``items``, which comes first so that it is aggregated first."""
        first, *repeats = self._replies.get(doc["id"]) or [Reply(doc["id"], results[0])]
        record = {"id": doc["id"], "reply": results[0], **_kept(first)}
        record |= {"repeats": list(map(_kept, repeats))} if repeats else {}
        prediction = self.evaluation.predict(reply_in(record))
        own_scores = summary.item_scores(self.evaluation, self._item(doc), prediction)
        answer = prediction.answer if isinstance(prediction.answer, str) else None
        record |= {"source": prediction.source} if prediction.source else {}
        # Only rank 0's keys are gathered, so every item has them all.
        return {"items": record | {"answer": answer, "status": prediction.status}} | {
            name: own_scores.get(name) for name in self._table_names if name != "items"
        }

    def aggregation(self) -> dict[str, Callable[[list[Any]], float]]:
        return {name: partial(self._look_up, name) for name in self._table_names} | {"items": self._score}

    def _score(self, records: list[dict[str, Any]]) -> float:
        evaluation, stored = self.evaluation, self.config.metadata[_RUN]
        stored["notes"] = list(evaluation.notes)
        replies, model = list(map(reply_in, records)), self._asking.get("identity", Identity()).name
        recorded = prompt_changes.signature_field(self._asking.get("sent", {}).values())
        report = evaluation.score(evaluation.run(replies, True, model=model, recorded=recorded))
        self._table = summary.table(evaluation, self._asked, report)
        summarise(summary.conclude(evaluation, [report], self._table, RERUN))
        if self._sender:
            self._sender.finish()
        return self._table["items"]

    def _look_up(self, name: str, values: list[Any]) -> float:
        return self._table[name]

    def higher_is_better(self) -> dict[str, bool]:
        return {metric.name: metric.higher_is_better for metric in self.evaluation.metrics}
