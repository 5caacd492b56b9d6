"""Paddle's YAML op definitions, and the legacy names that its build generates from them."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from xplace.devices.tables.importing.tree import Tree

Definition = dict[str, Any]


class Definitions:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        moved = tree.root / "phi/ops/yaml"  # in May 2024
        self.folder = moved if moved.is_dir() else tree.root / "phi/api/yaml"

    def items(self, name: str, kind: type = dict) -> list[Any]:
        with self.tree.reading(self.folder / name) as text:
            try:
                items = yaml.safe_load(text) or []
            except (yaml.YAMLError, RecursionError) as error:
                raise ValueError(f"it is not valid YAML ({' '.join(str(error).split())})") from None
            if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
                raise ValueError("it is not a list of ops")
            if kind is dict and not all(map(_has_names, items)):
                raise ValueError("an op's name, gradient or manual_signature is not text")
        return items

    def present(self, *names: str, kind: type = dict) -> list[Any]:
        """The entries of those files that this version has."""
        return [item for name in names if (self.folder / name).exists() for item in self.items(name, kind)]

    def aliases(self) -> dict[str, str]:
        """Kernel -> legacy name, as `generate_op.py` declares them for the ops whose signature it writes."""
        forward = {name_of(op): op for op in self.items("ops.yaml")}
        for name in self.present("legacy/ops_exclude.yaml", kind=str):
            forward.pop(name.removesuffix("_"), None)
        others = self.present("static_ops.yaml", "legacy/static_ops.yaml", "fused_ops.yaml")
        forward |= {name_of(op): op for op in others}
        compat = self.items("op_compat.yaml")
        manual = {str(name).removesuffix("_") for op in compat for name in op.get("manual_signature", ())}
        return {
            kernel: legacy
            for entry in compat
            for kernel, legacy in _renames(entry, forward)
            if kernel != legacy and kernel not in manual
        }


def _has_names(op: Definition) -> bool:
    manual = op.get("manual_signature", [])
    names = [op.get("op", op.get("backward_op")), op.get("backward") or ""]
    return isinstance(manual, list) and all(isinstance(name, str) for name in names + manual)


def name_of(op: Definition) -> str:
    """An op's name, without the underscore that marks it as in place."""
    return str(op.get("op", op.get("backward_op"))).removesuffix("_")


def both_names(text: str) -> tuple[str, str]:
    """The two names in `divide (elementwise_div)`. A lone name is both."""
    names = [name.removesuffix("_") for name in re.findall(r"\w+", text)] or [""]
    return names[0], names[-1]


def _renames(entry: Definition, forward: dict[str, Definition]) -> Iterator[tuple[str, str]]:
    name, legacy = both_names(str(entry.get("op")))
    if name in forward:
        yield name, legacy
        if (gradient := forward[name].get("backward")) and "backward" in entry:
            first, *higher = map(both_names, str(entry["backward"]).split(","))
            yield str(gradient), first[1]
            yield from higher
