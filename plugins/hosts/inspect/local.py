"""Inspect's ``hf/`` provider, which by itself samples, minds no window and gives no reason to stop."""

from __future__ import annotations

import copy
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    ModelOutput,
)

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts.reply_room import Room, thinks_first
from spatial_evals.records import Reply

_SHORTEST_REPLY = 16  # tokens
_TOKENS_A_BATCH, _LARGEST_BATCH = 8192, 32  # 32 scene graphs at once, its default, fill most machines


def is_local(api: Any) -> bool:
    return any(kind.__name__ == "HuggingFaceAPI" for kind in type(api).__mro__)


class Local:
    """One attempt's use of the provider. ``evaluation`` has the cue if there is no chat template."""

    def __init__(self, api: Any, evaluation: Evaluation):
        if evaluation.asking_context.sends_images:
            raise OptionError(
                f"Inspect's hf/ provider takes no pictures, which the context {evaluation.settings.context} "
                "sends. Serve the model, as with vllm/ or ollama/, or use lm-eval's hf-multimodal."
            )
        self._api = copy.copy(api)  # other tasks may share the provider
        template = (
            None if api.use_chat_template is False else api.chat_template or api.tokenizer.chat_template
        )
        self._thinks = thinks_first(template)
        self.evaluation = evaluation if template else evaluation.for_plain_text()
        if not template and self.evaluation.settings.cue:  # or each message would start with its role
            self._api.hf_chat = lambda messages, tools: self.evaluation.wording.cued(
                "\n\n".join(message.text for message in messages)
            )
        self._greedy = copy.copy(self._api)
        self._greedy.do_sample = False
        self._window = getattr(api.model.config.get_text_config(), "max_position_embeddings", None)

    async def generate(
        self, messages: list[ChatMessage], tools: Any, choice: Any, config: GenerateConfig, is_default: bool
    ) -> ModelOutput:
        """``is_default`` says that the user gave no limit on replies."""
        is_greedy = config.temperature == 0 or not self._api.do_sample
        api = self._greedy if is_greedy else self._api
        prompt = api.hf_chat(messages, tools)
        length = len(api.tokenizer(prompt, verbose=False)["input_ids"])
        most = self.evaluation.entry.generation.max_tokens if is_default else config.max_tokens
        assert most
        if self._window and length + min(most, _SHORTEST_REPLY) > self._window:
            words = f"the prompt has {length:,} tokens, and the model's window is {self._window:,}"
            return ModelOutput.from_content(api.model_name, words, "model_length")
        most = min(most, self._window - length) if self._window else most
        batch = min(_LARGEST_BATCH, max(1, _TOKENS_A_BATCH >> length.bit_length()))
        room: Room | None = Room.first(
            self.evaluation, prompt, most, is_default and is_greedy and not self._thinks
        )
        while room:
            stops = config.stop_seqs or list(room.stops)
            changes = {
                "max_tokens": room.tokens,
                "stop_seqs": stops or None,
                "temperature": None if is_greedy else config.temperature,
                "max_connections": config.max_connections or batch,
            }
            output = await type(api).generate(api, messages, tools, choice, config.model_copy(update=changes))
            reply = _reply(output, stops, room.tokens)
            room = room.after(reply, prompt)
        return output if tools else _with_reply(output, reply)


def _reply(output: ModelOutput, stops: list[str], limit: int) -> Reply:
    text = min((output.completion.partition(stop)[0] for stop in stops), key=len, default=output.completion)
    used = output.usage.output_tokens if output.usage else 0
    return Reply("", text, text == output.completion and used >= limit)


def _with_reply(output: ModelOutput, reply: Reply) -> ModelOutput:
    choice = ChatCompletionChoice(
        message=ChatMessageAssistant(content=reply.content, model=output.model, source="generate"),
        stop_reason="max_tokens" if reply.truncated else "stop",
        logprobs=output.choices[0].logprobs,
    )
    return output.model_copy(update={"choices": [choice], "completion": reply.content})
