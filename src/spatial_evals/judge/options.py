"""The options that name a judge model and say how to ask it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from spatial_evals.files.reading import parse_json
from spatial_evals.identity import SECRET
from spatial_evals.options import Options, Shapes
from spatial_evals.signature import short_hash, with_options

if TYPE_CHECKING:
    from spatial_evals.judge.client import JudgeClient


def _model_arguments(given: Any) -> dict[str, Any]:
    """From a mapping, a JSON object, or ``name=value`` pairs in a list or parted by commas."""
    if isinstance(given, str):
        given = parse_json(given) if given.lstrip().startswith("{") else filter(None, given.split(","))
    elif not isinstance(given, Mapping | list | tuple):
        given = [given]
    if isinstance(given, Mapping):
        return dict(given)
    arguments = {}
    for pair in given:
        name, equals, value = (part.strip() for part in str(pair).partition("="))
        if not name or not equals:
            raise ValueError("write NAME=VALUE, as in device=cpu")
        try:
            arguments[name] = parse_json(value.lower() if value in ("True", "False") else value)
        except ValueError:
            arguments[name] = value
    return arguments


class JudgeOptions(Options):
    judge: str | None = Field(default=None, description="The judge: an Inspect model, as PROVIDER/MODEL.")
    judge_base_url: str | None = Field(default=None, description="The address of the judge's server.")
    judge_args: Annotated[dict[str, Any], BeforeValidator(_model_arguments)] = Field(
        default={}, description="The judge's model arguments, as NAME=VALUE,NAME=VALUE."
    )
    judge_temperature: float | None = Field(
        default=None, ge=0, le=2, description="The judge's temperature. By default, its service's."
    )
    judge_retries: Annotated[int, Shapes.NOTHING] = Field(
        default=3, ge=0, le=20, description="Retries of a failed request to the judge."
    )
    judge_timeout: Annotated[float, Shapes.NOTHING] = Field(
        default=120, gt=0, le=86400, description="Seconds allowed for one request."
    )
    judge_concurrency: Annotated[int, Shapes.NOTHING] = Field(
        default=8, ge=1, le=1024, description="Requests to the judge at a time."
    )

    @model_validator(mode="after")
    def _usable(self) -> JudgeOptions:
        if self.judge is None and (given := self.changed()):
            raise ValueError(f"{next(iter(given))} needs a judge. Name one with judge=PROVIDER/MODEL")
        if secrets := list(filter(SECRET.search, self.judge_args)):
            raise ValueError(
                f"options are saved in logs and results, so judge_args must not hold {secrets[0]}. "
                "Set the provider's environment variable, such as OPENAI_API_KEY"
            )
        return self

    def client(self) -> JudgeClient:
        from spatial_evals.judge.client import JudgeClient

        return JudgeClient(
            self.judge or "",
            base_url=self.judge_base_url,
            model_args=self.judge_args,
            temperature=self.judge_temperature,
            concurrency=self.judge_concurrency,
            timeout=self.judge_timeout,
            retries=self.judge_retries,
        )

    def describe(self, **further: Any) -> str:
        """The judge for a signature, with the settings that bear on its verdicts."""
        if self.judge_temperature is not None:
            further["temperature"] = f"{self.judge_temperature:g}"
        if self.judge_args:
            further["args"] = short_hash([json.dumps(self.judge_args, sort_keys=True, default=str)])
        return with_options(self.judge or "", further)
