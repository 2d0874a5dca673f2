"""The context ``explore``: Inspect's ReAct loop, with the camera's moves as its tools."""

from __future__ import annotations

import json
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import anyio.to_thread
from inspect_ai.agent import AgentState, react
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, Content, ContentImage, ContentText
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolParam, ToolParams

from spatial_evals.cut_prompts import unless_cut
from spatial_evals.failures import failure
from spatial_evals.plugins.hosts.asking import data_url, loggable
from spatial_evals.plugins.hosts.inspect.supervisor import one_call, running
from spatial_evals.records import Reply
from spatial_evals.scene.walking.camera import LAST_WORDS, MOVES, WalkingCamera


@dataclass
class _Sample:
    state: TaskState
    generate: Generate
    camera: WalkingCamera
    reply: Reply = field(default_factory=lambda: Reply("", ""))
    allowed: int = 0  # of the last message's calls


# Inspect keeps every tool and agent function for good, so none may hold a sample's scene.
_current: ContextVar[_Sample] = ContextVar("spatial_evals_walk")


@solver(name="explore")
def explore() -> Solver:
    """Calls the model until it answers, or once more after its last step."""
    model: Any = _call_model
    agent = react(prompt=None, tools=list(map(_tool, MOVES)), model=model, submit=False, on_continue=_go_on)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        sample = _Sample(state, generate, running().cameras[str(state.sample_id), state.epoch])
        token = _current.set(sample)
        try:
            await agent(AgentState(messages=state.messages))
        finally:
            _current.reset(token)
        running().conclude(state, sample.reply)
        return state

    return solve


def _tool(move: str) -> ToolDef:
    unit, meaning = MOVES[move]

    def step(camera: WalkingCamera, amount: Any) -> list[Content]:
        look = camera.step(move, amount)
        shown = [ContentImage(image=data_url(camera.pictures[-1].path()))] if look.eye else []
        return [ContentText(text=look.words), *shown]

    async def execute(**kwargs: Any) -> list[Content]:
        return await anyio.to_thread.run_sync(step, _current.get().camera, kwargs[unit])

    amount = ToolParams(properties={unit: ToolParam(type="number", description="How far.")}, required=[unit])
    return ToolDef(execute, name=move, description=meaning, parameters=amount, parallel=False)


async def _call_model(turn: AgentState, tools: list[Tool]) -> AgentState:
    """One of our calls, so that it ends as any other does."""
    sample = _current.get()
    state, left = sample.state, sample.camera.steps_left
    state.messages, state.tools, state.tool_choice = turn.messages, tools, "auto" if left else "none"
    reply = await one_call(state, sample.generate)
    # The last call has no tools, and a trace may be dropped later: either shortens the prompt.
    sample.reply = unless_cut(sample.reply, reply) if left and not _has_traces(state) else reply
    if sample.reply.failure:
        running().conclude(state, sample.reply)
    state.messages[-1] = state.output.choices[0].message = _sendable(state.output.message)
    calls = state.output.message.tool_calls or []
    sample.allowed = 0 if reply.truncated else min(len(calls), left)
    for call in calls[sample.allowed :]:
        call.parse_error = "This call was not made."
    turn.messages, turn.output = state.messages, state.output
    return turn


async def _go_on(turn: AgentState) -> bool | str:
    sample = _current.get()
    camera, sample.state.messages = sample.camera, turn.messages
    if not sample.allowed:
        return False
    count = len(turn.output.message.tool_calls or ())
    results = [one for one in turn.messages[-count:] if isinstance(one, ChatMessageTool)]
    for result in results[: sample.allowed]:
        if result.error:  # Inspect refused the call before the camera had it
            camera.waste(failure("", result.error.message).words)
    left = f"Steps left: {camera.steps_left}."
    if (last := results[-1]).error:
        last.error.message += f"\n{left}"
    else:
        last.content = [*last.content_list, ContentText(text=left)]
    return bool(camera.steps_left) or LAST_WORDS


def _sendable(message: ChatMessageAssistant) -> ChatMessageAssistant:
    """Half a character in a model's words would fail the next call, which repeats them."""
    text = json.dumps(message.model_dump(), ensure_ascii=False)
    return message if loggable(text) == text else message.model_validate(json.loads(loggable(text)))


def _has_traces(state: TaskState) -> bool:
    return any(part.type == "reasoning" for message in state.messages for part in message.content_list)
