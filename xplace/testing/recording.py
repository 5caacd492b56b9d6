"""Recordings: what every op of a run gave, in a file that another machine can compare with its own.

A recording is an uncompressed zip. The member `index.json` has the version and one row for each array. The
member `N` has the elements of row N, counted from 1: row-major and little-endian.
"""

import json
import math
import os
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import xplace
from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.hook import Call, observe
from xplace.devices.base import HostArray
from xplace.shapes import MAX_DIMENSIONS
from xplace.testing import precision
from xplace.testing.calls import UNSET, is_view, outputs, users_line
from xplace.testing.values import digest, leaves, on_host

VERSION = 1
INDEX = "index.json"
MAX_ARRAYS = 1_000_000
MAX_INDEX_BYTES = 512 * 2**20
_TEXTS = ("op", "part", "where", "device", "key", "dtype", "inputs")


class Entry(NamedTuple):
    """One array of a file. A dump's has only a name, which is in `op`."""

    op: str
    read: Callable[[], HostArray]
    part: str = ""  # its path in the op's result
    where: str = ""
    device: str = ""
    key: str = ""  # the dtype that the op ran in
    inputs: str = ""  # a digest of the op's operands


class Contents(NamedTuple):
    entries: list[Entry]
    recorded: bool = False
    modelled: bool = False  # made under `xpu_precision`


@contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Write what each op of this block gives, in this thread or task, to a file for `xplace compare`.

    The file appears whole when the block ends. If the block raises, an earlier file stays as it was.
    """
    goal = Path(path).resolve()
    if not goal.parent.is_dir() or (goal.exists() and not goal.is_file()):
        raise ValueError(f"Cannot record to {path}: give a file in a folder that exists.")
    draft = goal.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                recorder = _Recorder(archive)
                with observe(recorder):
                    yield
                index = {"xplace_recording": VERSION, "xplace": xplace.__version__}
                index |= {"modelled": recorder.modelled, "arrays": recorder.rows}
                archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(index))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(goal)
    finally:
        draft.unlink(missing_ok=True)


class _Recorder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.rows: list[dict[str, Any]] = []
        self.modelled = False

    def __call__(self, call: Call, proceed: Callable[[], Any]) -> Any:
        inputs = _inputs(call) if call.in_place else ""
        result = proceed()
        for part, x in outputs(call, call.args, result).items():
            if call.op.name in UNSET or is_view(call, x):
                continue
            if len(self.rows) == MAX_ARRAYS:
                raise ValueError(f"A recording holds at most {MAX_ARRAYS:,} arrays. Record a shorter run.")
            inputs = inputs or _inputs(call)
            self.modelled |= call.device.kind == "xpu" and precision.enabled()
            texts = call.op.name, part, users_line(), call.device.name, call.dtype.name, x.dtype.name, inputs
            self.rows.append(dict(zip(_TEXTS, texts, strict=True), shape=x.shape))
            elements = np.ascontiguousarray(on_host(x)).reshape(-1).view(np.uint8)
            self.archive.writestr(zipfile.ZipInfo(str(len(self.rows))), elements.data)
        return result


def _inputs(call: Call) -> str:
    """Strides count, as the order of a sum follows from them."""

    def described(item: Any) -> list[HostArray]:
        if isinstance(item, Array):
            steps = zip(item.shape, item._spec.layout.strides, strict=True)
            return [on_host(item), np.array([stride * (size > 1) for size, stride in steps], np.int64)]
        if isinstance(item, dt.Scalar | np.generic | np.dtype | slice | str | None):
            return [np.frombuffer(str(item).encode(errors="replace"), np.uint8)]
        return []

    options = {name: value for name, value in call.kwargs.items() if name != "device"}
    return digest(x for _, item in leaves((call.args, options)) for x in described(item))


def read_recording(archive: zipfile.ZipFile, size: int) -> Contents:
    """No member is compressed, so reading never takes more memory than the file has bytes."""
    members = {member.filename: member for member in archive.infolist()}
    if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
        raise ValueError("it has been compressed again. Use the file as it was recorded")
    if sum(member.file_size for member in members.values()) > size:
        raise ValueError("its parts claim more bytes than it has")
    if len(members) > MAX_ARRAYS + 1 or members[INDEX].file_size > MAX_INDEX_BYTES:
        raise ValueError(f"the limits are {MAX_ARRAYS:,} arrays and an index of {MAX_INDEX_BYTES >> 20} MiB")
    try:
        index = json.loads(archive.read(INDEX))
    except RecursionError:
        raise ValueError("its index is nested too deeply to be that of a recording") from None
    version = index.get("xplace_recording") if isinstance(index, dict) else None
    if type(version) is not int or version < 1 or not isinstance(index.get("arrays"), list):
        raise ValueError("its index is not that of an xplace recording")
    if version > VERSION:
        raise ValueError(f"it has version {version}, and this xplace reads up to {VERSION}. Upgrade xplace")
    entries = []
    for number, row in enumerate(index["arrays"], 1):
        if not _is_row(row) or str(number) not in members:
            raise ValueError(f"array {number} is missing or badly described")
        dtype, shape, member = dt.BY_NAME[row["dtype"]], tuple(row["shape"]), members[str(number)]
        if math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"array {number} does not have the bytes that {dtype}{list(shape)} needs")
        texts = {name: row[name] for name in _TEXTS if name != "dtype"}
        entries.append(Entry(read=partial(_elements, archive, member, dtype, shape), **texts))
    return Contents(entries, True, index.get("modelled") is True)


def _is_row(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and all(isinstance(row.get(name), str) for name in _TEXTS)
        and {row["dtype"], row["key"]} <= dt.BY_NAME.keys()
        and isinstance(shape := row.get("shape"), list)
        and len(shape) <= MAX_DIMENSIONS
        and all(type(size) is int and 0 <= size < 2**63 for size in shape)
    )


def _elements(archive: zipfile.ZipFile, member: zipfile.ZipInfo, dtype: dt.DType, shape: Any) -> HostArray:
    return np.frombuffer(archive.read(member), dtype).reshape(shape)
