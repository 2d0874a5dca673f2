"""lm-eval's groups, which silently drop a repeated task and keep their own metadata from their tasks."""

from __future__ import annotations

import functools
import re
from typing import Any

from lm_eval.api.group import Group

from spatial_evals.errors import OptionError


@functools.cache
def guard_groups() -> None:
    """Check each of our tasks as it joins a group."""
    original = Group.add

    @functools.wraps(original)
    def add(group: Any, member: Any) -> None:
        taken = {task.task_name: task for task in group.get_all_tasks()}
        for task in member.get_all_tasks() if isinstance(member, Group) else [member]:
            if "spatial_evals" not in (task.config.metadata or {}):
                continue
            _require_options(group, task)
            first = taken.get(task.task_name)
            if first and (
                _asking(first) != _asking(task) or first.config.task_alias != task.config.task_alias
            ):
                task.config.task = _other_name(group, task, taken, may_rename=task is member)
        original(group, member)

    Group.add = add


def _asking(task: Any) -> Any:
    return (task.config.metadata or {}).get("spatial_evals", {}).get("options"), task.config.generation_kwargs


def _require_options(group: Any, task: Any) -> None:
    for name in group.metadata or {}:
        if name.startswith("spatial_") and name not in task.config.metadata:
            raise OptionError(
                f"The group {group.name} has {name} in its own metadata, which lm-eval does not hand to its "
                f"tasks. Write it with each, as in {{task: {task.task_name}, metadata: {{{name}: VALUE}}}}, "
                "or give it with --metadata."
            )


def _other_name(group: Any, task: Any, taken: dict[str, Any], may_rename: bool) -> str:
    # The name becomes part of the samples file's, which lm-eval drops if it cannot write it.
    alias = re.sub(r'[/\\:*?"<>|]', "_", str(task.config.task_alias or ""))
    if not (may_rename and alias) or alias in taken:
        raise OptionError(
            f"The group {group.name} has {task.task_name} twice, and lm-eval would "
            "run only one. Give the later entry a task_alias of its own, and list it after any subgroup."
        )
    return alias
