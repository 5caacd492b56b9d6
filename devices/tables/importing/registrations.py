"""The `PD_REGISTER_*` calls: which kernels each backend has, and the legacy names declared in C++."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from xplace.devices.tables.facts import BACKENDS, DTYPES, DTypeSet, Rows
from xplace.devices.tables.importing import preprocessor
from xplace.devices.tables.importing.tree import Tree

_COMMON = dict.fromkeys(("PADDLE_WITH_MKLML", "PADDLE_WITH_DNNL", "PADDLE_WITH_GLOO", "__linux__"), 1)
_CUDA = {
    **dict.fromkeys(
        ("PADDLE_WITH_CUDA", "PADDLE_WITH_NCCL", "PADDLE_CUDA_BF16", "__NVCC__", "__CUDACC__"), 1
    ),
    **dict.fromkeys(("PADDLE_WITH_FLASHATTN", "PADDLE_WITH_CUTLASS", "PADDLE_WITH_CUDNN_FRONTEND"), 1),
    "CUDA_VERSION": 12030,
    "CUDNN_VERSION": 90000,
    "CUDNN_VERSION_MIN": 1,
    "NCCL_VERSION_CODE": 22000,
}
# As in the op lists, the optional parts count as built. KL3 needs the XRE5 runtime.
_XPU = dict.fromkeys((f"PADDLE_WITH_XPU{part}" for part in ("", "_BKCL", "_XRE5", "_XHPC", "_FFT")), 1)
_BUILDS: Mapping[str, Mapping[str, int]] = {"cpu": _COMMON, "gpu": _COMMON | _CUDA, "xpu": _COMMON | _XPU}

_CALL = re.compile(r"\b(\w{0,40}REGISTER\w{0,40}_KERNEL\w{0,60})\s*\(")
_C_TYPES = {
    **{name: name for name in DTYPES},
    **{f"{name}_t": name for name in DTYPES if "int" in name},
    **{"int": "int32", "float": "float32", "double": "float64"},
    **{"complex<float>": "complex64", "complex<double>": "complex128"},
}
_OLD_OPERATORS = ("REGISTER_OP_", "PD_REGISTER_STRUCT_KERNEL")  # their kernels are not PHI functions
_NOT_IN_ALL_DTYPES = {"uint16", "uint32", "uint64", "pstring"}  # KernelRegistrar skips these


def read_registrations(tree: Tree) -> tuple[dict[str, Rows], dict[str, str]]:
    """Kernel -> backend -> dtypes, and kernel -> legacy name."""
    with tree.reading(tree.root / "phi/common/data_type.h") as text:
        every = frozenset(name for name in DTYPES if re.search(rf"\b{name.upper()}\b", text))
    kernels: dict[str, dict[str, DTypeSet]] = defaultdict(lambda: defaultdict(frozenset))
    aliases = {}
    for path in _sources(tree):
        with tree.reading(path) as text:
            if "REGISTER" not in text or not _CALL.search(text):
                continue
            pieces = preprocessor.split(text)
            for device, build in _BUILDS.items():
                if path.suffix == ".cu" and device != "gpu":
                    continue
                for macro, given in _calls(preprocessor.preprocess(pieces, build, partial(tree.warn, path))):
                    if macro == "PD_REGISTER_BASE_KERNEL_NAME" and len(given) == 2:
                        aliases[given[1]] = given[0]
                    elif found := _registration(tree, path, macro, given, device, every):
                        kernels[given[0]][found[0]] |= found[1]
    if not any("xpu" in backends for backends in kernels.values()):
        raise ValueError(f"The Paddle tree is incomplete: {tree.root}/phi/kernels registers no XPU kernel.")
    return {kernel: dict(backends) for kernel, backends in kernels.items()}, aliases


def _sources(tree: Tree) -> list[Path]:
    folders = ("phi/kernels", "phi/ops", "fluid/operators")
    paths = (path for folder in folders for path in (tree.root / folder).rglob("*"))
    return sorted(
        path
        for path in paths
        if path.suffix in (".cc", ".cu") and not re.search(r"^test_|_test\.", path.name) and path.is_file()
    )


def _calls(text: str) -> Iterator[tuple[str, list[str]]]:
    position = 0
    while call := _CALL.search(text, position):
        given, position = preprocessor.arguments(text, call.end())
        yield call[1], given


def _registration(
    tree: Tree, path: Path, macro: str, given: list[str], device: str, every: DTypeSet
) -> tuple[str, DTypeSet] | None:
    """The backend and dtypes that a call registers, if they are this build's own."""
    match macro, given:
        case "PD_REGISTER_KERNEL", [kernel, backend, layout, _, *types]:
            spellings = [re.sub(r"\s+", "", name).rpartition("::")[2] for name in types if name]
            for spelling in set(spellings) - _C_TYPES.keys():
                tree.warn(path, f"the type {spelling} of the kernel {kernel} is unknown, and was left out")
            dtypes = frozenset(_C_TYPES[spelling] for spelling in spellings if spelling in _C_TYPES)
        case "PD_REGISTER_KERNEL_FOR_ALL_DTYPE", [kernel, backend, layout, *_]:
            dtypes = _all_dtypes(kernel, every)
        case _, [kernel, layout, *_] if macro.startswith("PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE"):
            backend, dtypes = device, _all_dtypes(kernel, every)
        case _:
            if not macro.startswith(_OLD_OPERATORS):
                tree.warn(path, f"a call of {macro} is not understood, and was left out")
            return None
    backend = backend.lower().replace("kps", "gpu") + ("_strided" if layout == "STRIDED" else "")
    return (backend, dtypes) if backend in BACKENDS and backend.startswith(device) else None


def _all_dtypes(kernel: str, every: DTypeSet) -> DTypeSet:
    return every - _NOT_IN_ALL_DTYPES | ({"pstring"} if kernel.startswith("strings_") else set())
