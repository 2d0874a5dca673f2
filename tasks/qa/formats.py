"""The prediction files of the question benchmarks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from spatial_evals.errors import InputError, warn_once
from spatial_evals.extend import fields
from spatial_evals.extend.format import PLAIN, Format, OwnItems
from spatial_evals.files.rows import Row
from spatial_evals.records import Item
from spatial_evals.runs.formats.general import ToolFormat


class QAFiles(Format):
    """Real-3DQA's scorer checks nothing. Under its protocol its quirks are kept, each with a warning."""

    @property
    def _is_lax(self) -> bool:
        return self.benchmark.settings.protocol == "real3dqa"

    @property
    def prefers_ranked(self) -> bool:  # type: ignore[override]
        return not self._is_lax  # it would take a list for candidates, any of which may be right

    def read(self, rows: list[Row]) -> list[Row]:
        unanswered = set(fields.KNOWN).difference(self.answer)
        if self._is_lax and self.is_inline and all(unanswered.issuperset(row.fields) for row in rows):
            return [replace(row, fields={**row.fields, "response_pred": None}) for row in rows]
        return rows

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        lacking = [row for row, item in found if not item.references]
        if not self._is_lax or not all("response_pred" in row.fields for row in lacking):
            return super().own_items(found)
        if lacking:
            problem = f"there is no response_gt ({len(lacking):,} such records)."
            warn_once(f"{lacking[0].error(problem)} They count as wrong, as in this protocol's scorer.")
        texts = {i.id: row for row, i in found if (row.fields.get("response_gt"),) == i.references}
        if bare := {item_id: row for item_id, row in texts.items() if not row.from_table}:
            error = next(iter(bare.values())).error(
                f"response_gt is a text and not a list ({len(bare):,} such records). This protocol's scorer "
                "takes each letter for a reference, so these scores are meaningless. Make it a list, or use "
                "another --protocol."
            )
            if "protocol" not in self.flags and not self.benchmark.settings.credit_blanks:
                raise InputError(f"{error} Naming this protocol gives upstream's number all the same.")
            warn_once(str(error))
        return [replace(i, references=tuple(i.references[0])) if i.id in bare else i for _, i in found]


class Leo(ToolFormat):
    """LEO's, which ScanReQA and Real-3DQA took over."""

    marks = "response_gt"
    answer = "response_pred"


class ChatScene(ToolFormat):
    marks = "ref_captions"
    answer = "pred"
    tool, protocol = "Chat-Scene", "chatscene"


class Video3D(ToolFormat):
    marks = "sample_id"
    answer = "pred_response"
    tool, protocol = "Video-3D-LLM", "video3d"


class Ranked(ToolFormat):
    """ScanQA's baseline, which SQA3D's is built on."""

    answer = fields.RANKED
    tool = "the benchmark's baseline"

    @property
    def protocol(self) -> str:  # type: ignore[override]
        return "scanqa" if self.benchmark.family == "scanqa" else "sqa3d_strict"


class Script(ToolFormat):
    """SQA3D's script for language models."""

    marks = "agent_pos"
    answer = "answer"
    rivals = re.compile("^text$|pred|generat|(?<!gt)(?<!truth)_answer$")


FORMATS: dict[str, type[Format]] = {
    **{PLAIN: QAFiles, "leo": Leo, "chat-scene": ChatScene, "video-3d-llm": Video3D},
    **{"scanqa": Ranked, "sqa3d-script": Script},
}
