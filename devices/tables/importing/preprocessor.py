"""As much of the C preprocessor as Paddle's registrations need: comments, conditions and a file's own macros.

A real one would need the build's headers, and could not say which condition guards a line.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_EXPANSIONS = 20_000  # per file; Paddle's busiest needs a few hundred, and macros can multiply each other

_STRING = r'"(?:\\.|[^"\\\n])*"' + r"|'(?:\\.|[^'\\\n])'"
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)(.*)", re.MULTILINE)
_DEFINE = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)")
_PUNCTUATION = re.compile(rf"{_STRING}|[(),]")
_WORD = re.compile(r"\w+")
_OPEN = re.compile(r"\s*\(")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}


class Piece(NamedTuple):
    directive: str  # "" for plain text
    text: str


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: str


@dataclass
class _Branch:
    condition: str
    active: bool
    settled: bool  # an earlier branch was taken, or the whole block is skipped


def split(source: str) -> list[Piece]:
    """A file's directives and the text between them, without comments."""
    text = _COMMENT.sub(lambda match: match[1] or " ", source.replace("\\\n", " "))
    parts = _DIRECTIVE.split(text)
    pieces = [Piece("", parts[0])]
    for directive, argument, following in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        pieces += [Piece(directive or "pragma", argument.strip()), Piece("", following)]
    return pieces


def select(pieces: list[Piece], holds: Callable[[str], bool]) -> Iterator[tuple[Piece, tuple[str, ...]]]:
    """The pieces that a build keeps, each with the conditions around it."""
    branches: list[_Branch] = []
    for piece in pieces:
        directive, text = piece
        active = not branches or branches[-1].active
        if directive in ("if", "ifdef", "ifndef"):
            condition = {"if": text, "ifdef": f"defined({text})", "ifndef": f"!defined({text})"}[directive]
            taken = active and holds(condition)
            branches.append(_Branch(condition, taken, settled=taken or not active))
        elif directive in ("elif", "else", "endif"):
            if not branches:
                raise ValueError(f"it has an #{directive} with no #if")
            last = branches.pop()
            if directive != "endif":
                taken = not last.settled and (directive == "else" or holds(text))
                condition = text if directive == "elif" else f"!({last.condition})"
                branches.append(_Branch(condition, taken, settled=taken or last.settled))
        elif active:
            yield piece, tuple(branch.condition for branch in branches)
    if branches:
        raise ValueError("an #if has no #endif, so the file may be cut short")


def preprocess(pieces: list[Piece], build: Mapping[str, int], warn: Callable[[str], None]) -> str:
    """The text that a build with these macros compiles, with the file's own macros expanded."""
    values = dict(build)
    expander = _Expander()
    done: list[str] = []
    pending: list[str] = []  # a call may have an #if among its arguments, so text is expanded in runs

    def holds(condition: str) -> bool:
        try:
            return evaluate(condition, values)
        except ValueError as error:  # most conditions guard a kernel's body, and must not cost the import
            warn(f"{error}, and was taken as false")
            return False

    for (directive, text), _ in select(pieces, holds):
        if not directive:
            pending.append(text)
        elif directive in ("define", "undef") and (match := _DEFINE.match(text)):
            done.append(expander.expand("".join(pending)))
            pending.clear()
            name, parameters, body = match.groups()
            if directive == "define":
                names = None if parameters is None else [item.strip() for item in parameters.split(",")]
                expander.macros[name] = _Macro(names, body)
                values[name] = int(body) if body.strip().isdecimal() else 1
            else:
                expander.macros.pop(name, None)
                values.pop(name, None)
    return "".join([*done, expander.expand("".join(pending))])


def evaluate(condition: str, values: Mapping[str, int]) -> bool:
    """An #if. Other names count as 0, and a call such as `CUDNN_VERSION_MIN(8, 1, 0)` as its name's value."""
    text = re.sub(
        r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))", lambda m: str(int((m[1] or m[2]) in values)), condition
    )
    text = re.sub(
        r"\b(?!and\b|or\b|not\b)([A-Za-z_]\w*)(?:\s*\([^()]*\))?", lambda m: str(values.get(m[1], 0)), text
    )
    text = re.sub(r"\b0*(\d+)[uUlL]*\b", r"\1", text.replace("&&", " and ").replace("||", " or "))
    try:
        # `~` stands for `!`, since it binds as tightly and Python's `not` does not.
        return bool(_value(ast.parse(re.sub(r"!(?!=)|\bnot\b", "~", text).strip(), mode="eval").body))
    except (SyntaxError, KeyError, RecursionError, MemoryError):
        raise ValueError(f"the condition {condition!r} is not understood") from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp(ast.Invert(), operand):
            return not _value(operand)
        case ast.BoolOp(kind, operands):
            return (all if isinstance(kind, ast.And) else any)(map(_value, operands))
        case ast.Compare(left, [kind], [right]) | ast.BinOp(left, kind, right):
            return _OPERATORS[type(kind)](_value(left), _value(right))
    raise SyntaxError


def arguments(text: str, start: int) -> tuple[list[str], int]:
    """The arguments of the call whose opening bracket ends at `start`, and where the call ends."""
    found = []
    depth = 1
    for mark in _PUNCTUATION.finditer(text, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            found.append(text[start : mark.start()].strip())
            start = mark.end()
            if depth == 0:
                return found, start
    raise ValueError("a macro call is not closed, so the file may be cut short")


class _Expander:
    def __init__(self) -> None:
        self.macros: dict[str, _Macro] = {}
        self.budget = MAX_EXPANSIONS

    def expand(self, text: str, hidden: frozenset[str] = frozenset()) -> str:
        if not self.macros:
            return text
        parts = []
        position = 0
        for use in _WORD.finditer(text):
            if use.start() < position or use[0] not in self.macros or use[0] in hidden:
                continue
            parts.append(text[position : use.start()])
            position = use.end()
            parameters, body = self.macros[use[0]]
            if parameters is not None:
                if not (bracket := _OPEN.match(text, position)):
                    parts.append(use[0])
                    continue
                given, position = arguments(text, bracket.end())
                body = _substitute(body, parameters, given)
            self.budget -= 1 + len(body) // 1000
            if self.budget < 0 or len(hidden) > 50:
                raise ValueError(f"its macros expand more than {MAX_EXPANSIONS} times, or too deeply")
            parts.append(self.expand(body, hidden | {use[0]}))
        return "".join([*parts, text[position:]])


def _substitute(body: str, parameters: list[str], given: list[str]) -> str:
    bound = dict(zip(parameters, given, strict=False))
    if parameters[-1] == "...":
        bound["__VA_ARGS__"] = ", ".join(given[len(parameters) - 1 :])
    replaced = _WORD.sub(lambda word: bound.get(word[0], word[0]), body)
    return "".join(part.strip() for part in replaced.split("##"))
