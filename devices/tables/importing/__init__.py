"""Reading a table's facts from a Paddle source tree. Nothing in the tree is built or run."""

import re
from pathlib import Path

from xplace.devices.tables.facts import ALIAS_ONLY, ALIAS_OR_KERNEL_NAME, Facts
from xplace.devices.tables.importing import preprocessor
from xplace.devices.tables.importing.definitions import Definitions
from xplace.devices.tables.importing.lists import read_chips
from xplace.devices.tables.importing.registrations import read_registrations
from xplace.devices.tables.importing.tree import Tree


def import_tree(source: Path, revision: str = "") -> tuple[Facts, list[str]]:
    """The tree's facts, and a warning for each thing in it that had to be left out."""
    tree = Tree(source)
    chips = read_chips(tree)
    lookup = _lookup(tree)
    generated = Definitions(tree).aliases()
    kernels, declared = read_registrations(tree)
    credit = {"project": "PaddlePaddle/Paddle", "licence": "Apache-2.0", "method": "xplace tables import"}
    if revision:
        credit["revision"] = revision
    return Facts(chips, kernels, generated | declared, lookup, source=credit), list(tree.warnings)


def _lookup(tree: Tree) -> str:
    """Whether eager mode also reads the row under the kernel's own name, as it has since September 2024."""
    with tree.reading(tree.root / "phi/core/kernel_factory.cc") as text:
        code = "".join(piece.text for piece in preprocessor.split(text))
    eager = code.partition("::SelectKernelOrThrowError")[2]
    return ALIAS_OR_KERNEL_NAME if re.search(r"is_xpu_support_op\(\s*kernel_name\b", eager) else ALIAS_ONLY
