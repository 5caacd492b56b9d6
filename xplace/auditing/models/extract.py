"""Writes `ops.json` from Paddle's op definitions.

python -m xplace.auditing.models.extract PADDLE_2_6_TREE PADDLE_3_TREE
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xplace.auditing.models.rules import DATA, VERSION
from xplace.devices.tables.importing.definitions import Definition, Definitions, both_names, name_of
from xplace.devices.tables.importing.tree import Tree

_COMMON = ("ops.yaml", "backward.yaml", "fused_ops.yaml", "fused_backward.yaml")
_PIR = (*_COMMON, *(f"inconsistent/{name}.yaml" for name in ("static_ops", "static_backward", "update_ops")))
_LEGACY_2 = ("legacy_ops.yaml", "legacy_backward.yaml", *_COMMON, "static_ops.yaml", "static_backward.yaml")
_LEGACY_3 = (*_PIR, "legacy/static_ops.yaml", "legacy/static_backward.yaml")
_EAGER = (*_COMMON, "inconsistent/dygraph_ops.yaml", "inconsistent/dygraph_backward.yaml")
_SPARSE = ("sparse_ops.yaml", "sparse_backward.yaml")

# Ops written in C++ rather than YAML, and those that 3.3.1 defines otherwise than the January 2025 tree.
_PIR_BY_HAND = {
    "array_length": "array_length 1 int64",
    "baddbmm": "baddbmm 3 1",
    "create_array": "create_array 0 out",
    "fast_ln": "fast_ln 3 1",
    "fast_rms_norm": "fast_rms_norm 2 1",
    "full_with_tensor": "full_with_tensor 1 @dtype",
    "lerp": "lerp 3 0",
    "load_combine": "load_combine 0 float32",
    "moe_combine_auto": "moe_combine 3 0",
    "moe_gate_dispatch_auto": "moe_gate_dispatch 3 0",
    "range_v2": "range 0 @dtype",
    "seed": "seed 0 int32",
    "sparse_weight_embedding": "sparse_weight_embedding 2 1",
    "split_grad": "concat 1 0",
    "weight_dequantize": "weight_dequantize 2 1",
}
# Old operators whose C++ signature differs from the YAML of the same name.
_LEGACY_BY_HAND = {
    "assign": "assign_raw 1 X",
    "bincount": "bincount 2 Weights X",
    "fill_constant": "full 0 @dtype",
    "seed": "seed 0 int32",
    "sequence_mask": "sequence_mask 2 X",
    **{f"reduce_{name}": f"{name} 1 X" for name in ("amax", "amin", "any", "max", "min", "sum")},
}


def extract(old: Definitions, new: Definitions) -> dict[str, Any]:
    sparse = _with_kernels(new, _SPARSE)
    pir = {name_of(op): _pir_rule(op, _kernels(op)[0]) for op in _with_kernels(new, _PIR)}
    for op in sparse:
        kernels = _kernels(op)
        for kernel in kernels:
            pir[f"{kernel if len(kernels) > 1 else name_of(op)}_sp"] = _pir_rule(op, kernel)
    eager = {name_of(op): _kernels(op)[0] for op in _with_kernels(new, _EAGER)}
    eager |= {f"sparse_{name_of(op)}": _kernels(op)[0] for op in sparse}
    return {
        "xplace_ops": VERSION,
        "source": "PaddlePaddle/Paddle (Apache-2.0): the op definitions of 2.6.2 and of January 2025",
        "pir": pir | _PIR_BY_HAND,
        "legacy": dict(_legacy_rules(new, _LEGACY_3)) | dict(_legacy_rules(old, _LEGACY_2)) | _LEGACY_BY_HAND,
        "eager": {api: kernel for api, kernel in eager.items() if api != kernel},
    }


def _with_kernels(definitions: Definitions, files: tuple[str, ...]) -> list[Definition]:
    return [op for op in definitions.present(*files) if _kernels(op)]


def _kernels(op: Definition) -> list[str]:
    """The names in `abs_coo{sparse_coo -> sparse_coo}, ...`."""
    return re.findall(r"(\w+)\s*(?:\{[^}]*\})?", op.get("kernel", {}).get("func") or "")


def _tensors(op: Definition) -> list[str]:
    return re.findall(r"\bTensor(?:\[\])?\s+(\w+)", op["args"])


def _sources(op: Definition, names: dict[str, str]) -> list[str]:
    """`kernel.data_type`, with each input under the name that the saved program gives it."""
    text = op["kernel"].get("data_type") or ""
    if text.startswith("DataType::"):
        return [text.removeprefix("DataType::").lower()]
    words = re.findall(r"(complex\()?(\w+)", text)
    return [("complex:" if wrapped else "") + names.get(word, f"@{word}") for wrapped, word in words]


def _pir_rule(op: Definition, kernel: str) -> str:
    positions = {name: str(index) for index, name in enumerate(_tensors(op))}
    return " ".join([kernel, str(len(positions)), *_sources(op, positions)])


def _legacy_rules(definitions: Definitions, files: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    compat = {}
    for entry in definitions.items("op_compat.yaml"):
        for text in [entry["op"], *entry.get("backward", "").split(",")]:
            name, legacy = both_names(text)
            compat[name] = legacy, entry
    # A renamed op comes last, so that it wins its old name: `sum` is `add_n`.
    for op in sorted(_with_kernels(definitions, files), key=lambda op: _renamed(name_of(op), compat)):
        legacy, entry = compat.get(name_of(op), (name_of(op), {}))
        slots = {name: (entry.get("inputs") or {}).get(name, name) for name in _tensors(op)}
        attributes = {name: f"@{old}" for name, old in (entry.get("attrs") or {}).items()}
        sources = _sources(op, attributes | slots) or list(slots.values())[::-1]
        yield legacy, " ".join([_kernels(op)[0], str(len(slots)), *sources])


def _renamed(name: str, compat: dict[str, tuple[str, Definition]]) -> bool:
    return name in compat and compat[name][0] != name


if __name__ == "__main__":
    trees = [Definitions(Tree(Path(folder))) for folder in sys.argv[1:]]
    DATA.write_text(json.dumps(extract(*trees), indent=0, sort_keys=True) + "\n")
