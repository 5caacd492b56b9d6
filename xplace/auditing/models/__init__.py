"""Exported Paddle models, read without Paddle. Nothing in a file is executed or unpickled."""

import gc
import re
from pathlib import Path

from xplace.auditing.usage import Usage

MAX_BYTES = 128 << 20  # a program of 10,000 ops takes about 7 MiB; the weights are in another file
_PROGRAMS = (".json", ".pdmodel")
_WEIGHTS = (".pdiparams", ".pdparams", ".pdopt", ".pdiparams.info", ".pdstates", ".safetensors")
_ADVICE = "Name the .json or .pdmodel file that paddle.jit.save wrote, its folder, or a .py script."
_FOREIGN = (
    (rb"\x80[\x02-\x05]", "a pickle, such as Paddle's saved weights, and xplace never unpickles"),
    (rb"\0{12}", "a weights file (.pdiparams), which holds no ops"),
    (rb"PK\x03\x04|\x1f\x8b", "an archive or a PyTorch checkpoint"),
    (rb"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the real file"),
    (rb"\Z", "empty"),
)
_BLIND_SPOTS = [
    "Counts are ops in the file: every branch and loop body counts once, whether it runs or not.",
    "Paddle Inference fuses ops first (conv with batch norm, fc, add with layer norm), so the final "
    "kernels can differ.",
    "Feeds, fetches, control flow and constants placed on the CPU are never a fallback. An op that reads "
    "only CPU values, such as a shape, stays on the CPU but is still judged.",
    "A kernel may refuse some shapes or attributes in a dtype that it has.",
]


def read_model(target: Path) -> Usage:
    """The calls of the program at this path, in this folder, or saved under this prefix."""
    path = _find_program(target)
    usage = Usage(str(path), "Paddle model", list(_BLIND_SPOTS))
    collecting = gc.isenabled()
    gc.disable()  # a program is a million small objects with no cycle; searching them would double the time
    try:
        _check_kind(path)
        if path.suffix.lower() == ".json":
            from xplace.auditing.models.pir import read_pir

            read_pir(path.read_bytes(), usage)
        else:
            from xplace.auditing.models.pdmodel import read_pdmodel  # protobuf is slow to import

            read_pdmodel(path.read_bytes(), usage)
    except ValueError as error:
        raise ValueError(f"Cannot audit {path}: {error}.") from None
    finally:
        if collecting:
            gc.enable()
    return usage


def _find_program(target: Path) -> Path:
    if target.is_file():
        return target
    if target.is_dir():
        found = [path for path in sorted(target.iterdir()) if _is_program(path)]
        if not found:
            raise ValueError(f"The folder {target} holds no Paddle program. {_ADVICE}")
    else:
        found = [path for suffix in _PROGRAMS if (path := Path(f"{target}{suffix}")).is_file()]
        if not found:
            raise ValueError(f"There is no file or folder {target}.")
    if len(found) > 1:
        names = ", ".join(path.name for path in found[:10])
        raise ValueError(f"{target} stands for {len(found)} programs ({names}). Name one of them.")
    return found[0]


def _is_program(path: Path) -> bool:
    """A model's folder often has other JSON files, such as a configuration or a vocabulary."""
    if not path.is_file() or path.name.startswith("._"):  # macOS keeps a file's metadata under that name
        return False
    return b'"base_code"' in _head(path) if path.suffix.lower() == ".json" else _has_program_name(path)


def _has_program_name(path: Path) -> bool:
    return path.suffix.lower() in _PROGRAMS or path.name == "__model__"


def _check_kind(path: Path) -> None:
    if path.name.lower().endswith(_WEIGHTS):
        raise ValueError(f"it is a weights file, which holds no ops. {_ADVICE[:-1]}")
    head = _head(path)
    for pattern, kind in _FOREIGN:
        if re.match(pattern, head):
            raise ValueError(f"it is {kind}")
    if not _has_program_name(path):
        raise ValueError(f"it is not a Paddle program. {_ADVICE[:-1]}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MiB for a program")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)
