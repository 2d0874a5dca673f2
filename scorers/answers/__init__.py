"""Reading the answer out of a reply."""

from contextvars import ContextVar

from spatial_evals.records import Item

# Set when an answer is taken from prose. It reaches the report past `parse`, which returns only the answer.
FROM_PROSE = ContextVar("from_prose", default=False)
# The item, while a reward reads: a reply must then end in one answer and no more. It too passes by `parse`.
STRICT: ContextVar[Item | None] = ContextVar("strict", default=None)
