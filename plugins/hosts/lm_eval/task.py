"""Any benchmark as an lm-eval task."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import datasets
from lm_eval.api.task import ConfigurableTask
from PIL.Image import Image

from spatial_evals import prompt_changes
from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts import shared, summary
from spatial_evals.plugins.hosts.argument_quoting import refuse_cut_at_comma
from spatial_evals.plugins.hosts.lm_eval import api, generation, routing
from spatial_evals.plugins.hosts.lm_eval import backend as lm_backend
from spatial_evals.plugins.hosts.lm_eval.console import print_errors_plainly, summarise
from spatial_evals.plugins.hosts.lm_eval.images import open_lazily
from spatial_evals.plugins.hosts.lm_eval.logs import failures_in, reply_in
from spatial_evals.records import Item, Prompt
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.responses import explained

_PREFIX = "spatial_"
_RUN = "spatial_evals"


def _options(config: Mapping[str, Any]) -> dict[str, Any]:
    # The metadata also holds all --model_args, so only prefixed keys are ours. lm-eval reads "none" as None.
    options = {
        key.removeprefix(_PREFIX): "none" if value is None else value
        for key, value in (config.get("metadata") or {}).items()
        if key.startswith(_PREFIX) and key != _RUN
    }
    refuse_cut_at_comma(config.get("metadata") or {}, options)
    context = config.get("dataset_name")
    if context and options.setdefault("context", context) != context:
        raise OptionError(f"The task {config['task']} has the context {context}. Leave out spatial_context.")
    return options


class SpatialTask(ConfigurableTask):
    """``dataset_path`` names the benchmark and ``dataset_name`` the context."""

    def __init__(self, config: dict[str, Any]):
        print_errors_plainly()
        self.evaluation = evaluation = Evaluation(config["dataset_path"], **_options(config))
        shared.refuse_points(evaluation)
        shared.check_submission(evaluation)
        self._sends_images = evaluation.asking_context.sends_images
        self._table: dict[str, float] = {}
        self._images: dict[str, Image] = {}
        self._image_placeholder = ""
        self._constructed = False
        self._saw_model = True
        self._service: api.Service | None = None
        self._asking: dict[str, Any] = {"sent": {}}  # how the model is asked, for the logs
        self._outcomes: dict[str, dict[str, Any]] = {}  # by id, where a call gave no reply
        defaults = {"until": [], "temperature": evaluation.entry.generation.temperature}
        super().__init__(
            config={key: value for key, value in config.items() if key != "class"}
            | {
                "test_split": "test",
                "metric_list": [],
                # Otherwise --num_fewshot would take its examples from the questions under test.
                "num_fewshot": 0,
                "generation_kwargs": defaults | (config.get("generation_kwargs") or {}),
                "doc_to_image": "images" if self._sends_images else None,
                "metadata": (config.get("metadata") or {}) | {"version": evaluation.entry.version},
            }
        )
        self._constructed = True

    def download(self, dataset_kwargs: Any = None, **kwargs: Any) -> None:
        self._set_docs(self.evaluation.items)

    def _set_docs(self, asked: Sequence[Item]) -> None:
        recorded = prompt_changes.signature_field(self._asking["sent"].values())
        run = self.config.metadata[_RUN] = (
            shared.describe_run(self.evaluation, asked, recorded) | self._asking
        )
        self._asked = asked
        self._table_names = shared.table_names(self.evaluation, asked)
        items = self.evaluation.items
        columns = {
            "id": [item.id for item in items],
            "scene_id": [item.scene_id for item in items],
            "question": [shared.loggable(item.question.text) for item in items],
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
        return chat_template([*messages, {"role": "user", "content": text}])

    def build_all_requests(self, **arguments: Any) -> None:
        backend = lm_backend.find(arguments.get("chat_template"))
        self._saw_model = backend is not None
        lm_backend.check_chat(backend, arguments.get("apply_chat_template", False))

        docs = self.doc_iterator(limit=arguments.get("limit"), samples=arguments.get("samples"))
        asked = [self._item(doc) for _, doc in docs]
        self.evaluation.check(asked)
        mine = asked[arguments.get("rank", 0) :: arguments.get("world_size", 1)]
        if self._sends_images and backend is not None:
            most = max(len(self.evaluation.presentation(item).images) for item in asked)
            lm_backend.check_images(backend, most)
        self._image_placeholder = "" if lm_backend.is_api(backend) else "<image>"
        self.evaluation.prepare(mine)

        is_served = api.can_serve(backend)
        how = generation.resolve(self.config.generation_kwargs, self.evaluation, backend, is_served)
        system, tools = arguments.get("system_instruction"), how.settings.get("tools") or ()
        outline = (
            prompt_changes.with_system(system, self.evaluation.prompt(asked[0]), tools)
            if system or tools
            else ""
        )
        self._asking = {
            "sent": prompt_changes.for_all(outline),
            "generation": how.recorded,
            "notes": how.notes,
        }
        self._set_docs(asked)

        # lm-eval's request cache is keyed without our options, and would serve another run's prompts.
        super().build_all_requests(**arguments | {"cache_requests": False, "rewrite_requests_cache": False})
        self._prepare_requests(backend, how, is_served)

    def _prepare_requests(self, backend: Any, how: generation.RequestSettings, is_served: bool) -> None:
        requests = self.instances
        requests[:] = shared.by_scene(requests, lambda request: request.doc["scene_id"])
        prompts = [request.args[0] for request in requests]
        wanted, may_lower = how.settings["max_gen_toks"], how.limit != "user"
        limit = lm_backend.reply_budget(backend, prompts, wanted, may_lower, self._sends_images)
        for request in requests:
            request.args[1].clear()
            request.args[1].update(copy.deepcopy(how.settings), max_gen_toks=limit)
        lm_backend.forget_empty_replies(backend, requests)
        self._service = None
        if is_served:
            planned = sum(request.repeats for request in requests)
            calls = Calls(self.evaluation.label, planned, self.evaluation.settings.keep_going)
            self._service = api.Service(backend, calls, how.limit)
            routing.send_with(partial(self._service.generate, planned=planned), requests)
        if is_served or (self._sends_images and backend is not None):
            routing.route(backend)

    def apply_filters(self) -> Any:
        if not self._saw_model:
            raise OptionError(lm_backend.UNSEEN)
        self._outcomes = {request.doc["id"]: api.outcome(request.resps[0]) for request in self.instances}
        for request in self.instances:
            request.resps = [shared.loggable(reply) if reply else "" for reply in request.resps]
        return super().apply_filters()

    def process_results(self, doc: Mapping[str, Any], results: Sequence[str]) -> dict[str, Any]:
        """The reply travels under ``items``, which comes first so that it is aggregated first."""
        record = {"id": doc["id"], "reply": results[0], **self._outcomes.get(doc["id"], {})}
        prediction = self.evaluation.predict(reply_in(record))
        own_scores = shared.item_scores(self.evaluation, self._item(doc), prediction)
        answer = prediction.answer if isinstance(prediction.answer, str) else None
        # Only rank 0's keys are gathered, so every item has them all.
        return {"items": record | {"answer": answer, "status": prediction.status}} | {
            name: own_scores.get(name) for name in self._table_names if name != "items"
        }

    def aggregation(self) -> dict[str, Callable[[list[Any]], float]]:
        return {name: partial(self._look_up, name) for name in self._table_names} | {"items": self._score}

    def _score(self, records: list[dict[str, Any]]) -> float:
        evaluation = self.evaluation
        notes = self._asking.setdefault("notes", [])
        if self._service and self._service.lowered_limit:
            notes.append(shared.lowered_limit_note(self._service.lowered_limit))
            self._asking["generation"]["max_tokens"] = self._service.lowered_limit
        if failures := failures_in(records):
            notes = [*explained(failures), *notes, api.RERUN]
        recorded = prompt_changes.signature_field(self._asking["sent"].values())
        report = evaluation.score(
            evaluation.run(map(reply_in, records), True, recorded=recorded, notes=notes)
        )
        self._table = shared.table(evaluation, self._asked, report)
        summarise(summary.conclude(evaluation, [report], self._table))
        return self._table["items"]

    def _look_up(self, name: str, values: list[Any]) -> float:
        return self._table[name]

    def higher_is_better(self) -> dict[str, bool]:
        return {metric.name: metric.higher_is_better for metric in self.evaluation.metrics}
