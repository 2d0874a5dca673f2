"""A user's prompt template: Jinja that sees only the text it is given, and whose work is bounded."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, meta, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from spatial_evals.errors import InputError

MAX_CHARACTERS = 2_000_000  # of a prompt, and of any value on the way to it
_MAX_WORK = 10_000_000  # for one prompt: characters read, and so many for each turn of a loop
_TURN = 100
_WORK = "work left"  # no name that a template can spell
_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)
_FILTERS = (
    *("capitalize", "default", "first", "indent", "int", "join", "last", "length", "list", "lower"),
    *("replace", "reverse", "sort", "string", "title", "tojson", "trim", "truncate", "upper"),
)
_METHODS = ("endswith", "lower", "lstrip", "rstrip", "split", "splitlines", "startswith", "strip", "upper")


class Template:
    """``source`` is the text of the file ``path``. It may use the variables in ``names``."""

    def __init__(self, source: str, path: Path, names: Collection[str]):
        self._path = path
        sandbox = _Sandbox()
        try:
            tree = sandbox.parse(source)
            _refuse_unbounded(tree)
            self.used = meta.find_undeclared_variables(tree)
            unknown = self.used - set(names)
            unknown -= {node.name for node in tree.find_all(nodes.Name) if node.ctx == "store"}
            for node in tree.find_all(nodes.Name):
                if node.name in unknown or node.name == "self":
                    raise TemplateSyntaxError(
                        f"there is no variable {node.name}. Choose from: {', '.join(names)}", node.lineno
                    )
            self._template = sandbox.from_string(_Metering().visit(tree).set_environment(sandbox))
        except TemplateSyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: {str(error.message).rstrip('.')}.") from None
        except (RecursionError, SyntaxError, MemoryError, ValueError):  # Python's own limits
            raise InputError(
                f"{path} is nested too deeply, or holds too long a number. Simplify it."
            ) from None

    def render(self, values: Mapping[str, Any], item_id: str) -> str:
        parts, size = [], 0
        try:
            for part in self._template.generate({**values, _WORK: [_MAX_WORK]}):
                parts.append(part)
                _limit(size := size + len(part))
        except Exception as error:  # a template's expressions can raise whatever Python's can
            frames = traceback.extract_tb(error.__traceback__)
            line = "".join([f", line {f.lineno}" for f in frames if f.filename == "<template>"][-1:])
            raise InputError(
                f"{self._path}{line}: for the item {item_id}, {str(error).rstrip('.'):.200}."
            ) from None
        return "".join(parts).strip()


def _refuse_unbounded(tree: nodes.Template) -> None:
    for statement in tree.find_all(nodes.Stmt):
        if not isinstance(statement, _STATEMENTS) or getattr(statement, "recursive", False):
            raise TemplateSyntaxError(
                "a template has only the tags if, for and set NAME = VALUE, and reads no other file",
                statement.lineno,
            )
    for node in tree.find_all(nodes.Filter):
        if node.name not in _FILTERS:
            raise TemplateSyntaxError(
                f"there is no filter {node.name}. Choose from: {', '.join(_FILTERS)}", node.lineno
            )


def _limit(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise TemplateError(f"it makes more than {MAX_CHARACTERS:,} characters")


def _size(value: Any) -> int:
    if isinstance(value, int):
        return abs(value)  # as a width or a count of repeats
    return len(str(value)) if isinstance(value, str | list | tuple | dict) else 1


@pass_context
def _spend(context: Context, value: Any, looped: bool) -> Any:
    value = list(value) if looped else value
    context[_WORK][0] -= _TURN * len(value) if looped else 1 if isinstance(value, int) else _size(value)
    if context[_WORK][0] < 0:
        raise TemplateError("it loops or copies too much")
    return value


def _checked(name: str, grow: Callable[..., Any]) -> Callable[..., Any]:
    """A filter that can multiply a text's length, stopped before it does so past the limit."""

    @wraps(grow)
    def checked(*args: Any, **kwargs: Any) -> Any:
        own = int(hasattr(grow, "jinja_pass_arg"))  # Jinja's context comes first
        value, *rest = args[own:]
        added = max(map(_size, [*rest, *kwargs.values()]), default=0)
        if name == "join":
            value = list(value)
            places = len(value)
        elif name == "replace":
            places = str(value).count(str(rest[0] if rest else kwargs.get("old", "")))
        else:
            places = len(str(value).splitlines() if name == "indent" else str(value))
        _limit(_size(value) + places * added)
        return grow(*args[:own], value, *rest, **kwargs)

    return checked


class _Metering(NodeTransformer):
    """Charges for every variable that is read and every loop."""

    def visit_Name(self, node: nodes.Name) -> nodes.Expr:
        return self._charged(node, False) if node.ctx == "load" else node

    def visit_For(self, node: nodes.For) -> nodes.For:
        self.generic_visit(node)
        node.iter = self._charged(node.iter, True)
        return node

    def _charged(self, node: nodes.Node, looped: bool) -> nodes.Expr:
        return nodes.Filter(node, "spend", [nodes.Const(looped)], [], None, None, lineno=node.lineno)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False)
        self.globals = {"range": self.globals["range"]}
        self.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
        self.filters["spend"] = _spend
        for name in ("indent", "join", "replace", "tojson"):
            self.filters[name] = _checked(name, self.filters[name])

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return super().is_safe_attribute(obj, attr, value) and (attr in _METHODS or not callable(value))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or (operator == "%" and isinstance(left, str)):
            raise TemplateError(f"the operator {operator} cannot be used")
        if operator == "*":
            _limit(_size(left) * _size(right))
            return _spend(context, left * right, False)
        return left % right
