"""CPU seconds to read long, awkward replies. Four times the length should take about four times as long."""

from __future__ import annotations

import time
from functools import partial

from spatial_evals.scorers.answers.extraction import extract
from spatial_evals.scorers.answers.kinds.boxes import read_boxes
from spatial_evals.scorers.answers.kinds.ids import read_ids
from spatial_evals.scorers.layout.reply import read_layout

LENGTHS = (250_000, 1_000_000)
READERS = {kind: partial(extract, kind) for kind in ("phrase", "letter", "number")} | {
    "ids": partial(read_ids, many=True),
    "boxes": partial(read_boxes, many=True),
    "layout": read_layout,
}
PIECES = (
    "Object 1 is near #2, so B fits. ",
    "A is closer, but it ",
    "2 (",
    "Answer: ",
    "\\boxed{",
    '{"a": [1, ',
    "[1, 2, 3] ",
    "1\n",
    " ",
    "*",
)


def seconds(kind: str, reply: str) -> float:
    start = time.process_time()
    READERS[kind](reply)
    return time.process_time() - start


if __name__ == "__main__":
    print(f"{'repeated piece':38}{'slowest':>8}" + "".join(f"{length:>11,}" for length in LENGTHS))
    for piece in PIECES:
        short, long = (piece * (length // len(piece)) for length in LENGTHS)
        first, kind = max((seconds(kind, short), kind) for kind in READERS)
        print(f"{piece!r:38}{kind:>8}{first:11.2f}{seconds(kind, long):11.2f}")
