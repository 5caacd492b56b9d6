"""From an op in a saved program to its kernel and dtype. `extract.py` writes the data."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from xplace.auditing.usage import UNKNOWN_DTYPE
from xplace.devices.tables import DTYPES

DATA = Path(__file__).with_name("ops.json")
VERSION = 1
MAX_DEPTH = 100  # of branches and loops inside one another
_COMPLEX = {"float32": "complex64", "float64": "complex128"}


class Rule(NamedTuple):
    kernel: str
    inputs: int  # how many operands are tensors; scalars and shapes may follow them
    sources: tuple[str, ...]  # of the dtype, in order: an input, `out`, `@` and an attribute, or a dtype

    def dtype(self, read: Callable[[str], str | None], inputs: Iterable[str]) -> str:
        """The first source that has a dtype. Else the first of `inputs`, unless one of them is complex."""
        for source in self.sources:
            if found := source if source in DTYPES else read(source.removeprefix("complex:")):
                return _COMPLEX.get(found, found) if source.startswith("complex:") else found
        present = list(inputs)
        if "complex128" in present or ("complex64" in present and "float64" in present):
            return "complex128"
        return "complex64" if "complex64" in present else next(iter(present), UNKNOWN_DTYPE)


def find_rule(dialect: str, op: str) -> Rule | None:
    """The rule for an op of the dialect `pir` or `legacy`, where an input is a position or a slot."""
    entries = _data()[dialect]
    entry = entries.get(op) or entries.get(op.removesuffix("_"))
    if entry is None:
        return None
    kernel, inputs, *sources = entry.split()
    return Rule(kernel, int(inputs), tuple(sources))


def api_kernel(api: str) -> str:
    """The first kernel of a function of eager mode, such as `arange`, `relu_` or `sparse_abs`."""
    name = api.removesuffix("_")
    return str(_data()["eager"].get(name, name))


@cache
def _data() -> Any:
    return json.loads(DATA.read_bytes())
