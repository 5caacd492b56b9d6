"""What a table stores. Verdicts are never stored: `table.py` derives them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from xplace.dtypes import DTypeLike, as_dtype

# Name to the short spelling that table files use, in display order. `pstring` is Paddle's string tensor.
DTYPES: Mapping[str, str] = {
    "bool": "bool",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "float8_e4m3fn": "f8e4m3fn",
    "float8_e5m2": "f8e5m2",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex64": "c64",
    "complex128": "c128",
    "pstring": "pstring",
}
BACKENDS = ("cpu", "cpu_strided", "gpu", "gpudnn", "xpu", "xpu_strided")
ALIAS_ONLY, ALIAS_OR_KERNEL_NAME = LOOKUPS = ("alias_only", "alias_or_kernel_name")

DTypeSet: TypeAlias = frozenset[str]
Rows: TypeAlias = Mapping[str, DTypeSet]
NONE: DTypeSet = frozenset()


def dtype_name(spec: DTypeLike) -> str:
    return spec if isinstance(spec, str) and spec in DTYPES else as_dtype(spec).name


def in_order(dtypes: Iterable[str]) -> list[str]:
    present = set(dtypes)
    return [name for name in DTYPES if name in present]


@dataclass(frozen=True)
class ChipFacts:
    """One chip's op list and a user's changes to it, all keyed by row name."""

    rows: Rows = field(default_factory=dict)
    conditional: Mapping[str, Rows] = field(default_factory=dict)  # build macro -> the entries it guards
    added: Rows = field(default_factory=dict)
    removed: Rows = field(default_factory=dict)


@dataclass(frozen=True)
class Facts:
    chips: Mapping[str, ChipFacts]
    kernels: Mapping[str, Rows]  # kernel -> backend -> registered dtypes
    aliases: Mapping[str, str]  # kernel -> legacy op name
    lookup: str = ALIAS_OR_KERNEL_NAME
    lists_only: bool = False  # XPU registrations are not known, so whatever is listed counts as native
    note: str = ""
    source: Mapping[str, str] = field(default_factory=dict)
