"""The chips' op lists: `xpu2_op_list.cc` and its siblings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from xplace.devices.tables.facts import DTYPES, ChipFacts, DTypeSet
from xplace.devices.tables.importing import preprocessor
from xplace.devices.tables.importing.tree import LISTS, Tree

_TOKEN = re.compile(r'"[^"\n]*"|[\w:]+|[{};]')
_ALWAYS = "PADDLE_WITH_XPU"  # guards the whole file
_Token = tuple[str, str]  # its text, and the build macros that it needs


def read_chips(tree: Tree) -> dict[str, ChipFacts]:
    """KL2 and every later chip. KL1 is left out: Paddle no longer builds for it."""
    paths = sorted((tree.root / LISTS).glob("xpu[2-9]_op_list.cc"))
    return {f"kl{path.name[3]}": _read_list(tree, path) for path in paths}


def _read_list(tree: Tree, path: Path) -> ChipFacts:
    rows: dict[str, DTypeSet] = {}
    conditional: dict[str, dict[str, DTypeSet]] = defaultdict(dict)
    with tree.reading(path) as text:
        for name, entries in _rows(_tokens(text)):
            for dtype in entries.keys() - DTYPES.keys():
                tree.warn(path, f"the dtype {dtype} of the row {name} is unknown, and was left out")
                del entries[dtype]
            if name in rows:  # as in C++'s unordered_map, the first wins
                if rows[name] != entries.keys():
                    tree.warn(path, f"the row {name} is repeated with other dtypes; Paddle uses the first")
                continue
            rows[name] = frozenset(entries)
            for guard in set(entries.values()) - {""}:
                conditional[guard][name] = frozenset(d for d in entries if entries[d] == guard)
        if not rows:
            raise ValueError("its op list is empty")
    return ChipFacts(rows, dict(conditional))


def _tokens(text: str) -> Iterator[_Token]:
    """The list of a build that has every option on."""

    def holds(condition: str) -> bool:
        return preprocessor.evaluate(condition, dict.fromkeys(re.findall(r"\w+", condition), 1))

    for piece, conditions in preprocessor.select(preprocessor.split(text), holds):
        if not piece.directive:
            macros = re.findall(r"\b[A-Z_]\w+", " ".join(conditions))
            guard = " ".join(macro for macro in dict.fromkeys(macros) if macro != _ALWAYS)
            yield from ((token, guard) for token in _TOKEN.findall(piece.text))


def _rows(tokens: Iterator[_Token]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's name and dtypes, from `static XPUOpMap x{ {"name", XPUKernelSet({A, B})}, ... };`."""
    recent = ["", ""]
    for token, _ in tokens:
        if token == "{" and recent[0].endswith("XPUOpMap") and not recent[1].startswith("get_"):
            break
        recent = [recent[1], token]
    else:
        raise ValueError("it defines no XPUOpMap")
    depth = 1
    name = ""
    entries: dict[str, str] = {}
    for token, guard in tokens:
        if token in ("{", "}"):
            depth += 1 if token == "{" else -1
            if depth == 0:
                return
            if depth == 1:
                yield name, entries
                name, entries = "", {}
        elif depth == 2 and token.startswith('"') and not name:
            name = token[1:-1]
        elif depth == 3 and name:
            dtype = token.rpartition("::")[2].lower()
            entries[dtype] = entries.get(dtype, guard) and guard  # named twice, it is there if either is
        elif not token.endswith("XPUKernelSet"):
            raise ValueError(f"{token} is not understood in the row {name or 'before the next name'}")
    raise ValueError("its op list is not closed, so the file may be cut short")
