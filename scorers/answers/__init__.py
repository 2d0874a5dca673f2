"""Reading the answer out of a reply."""

from contextvars import ContextVar

# Set when an answer is taken from prose. It reaches the report past `parse`, which returns only the answer.
FROM_PROSE = ContextVar("from_prose", default=False)
# Set while a reward reads: a reply must then end in one answer and nothing else. It too passes by `parse`.
STRICT = ContextVar("strict", default=False)
