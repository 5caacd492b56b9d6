"""Named arrays that another program saved: .npz and .safetensors."""

import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from xplace import dtypes as dt
from xplace.devices.base import HostArray
from xplace.testing.recording import MAX_ARRAYS, Contents, Entry

MAX_ARRAY_BYTES = 16 * 2**30  # once unpacked
_SAFETENSORS_DTYPES = {
    **{f"{dtype.kind.upper()}{8 * dtype.itemsize}": dtype for dtype in dt.NUMERIC - {dt.bfloat16}},
    **{"BOOL": dt.bool_, "BF16": dt.bfloat16, "F8_E4M3": dt.float8_e4m3fn, "F8_E5M2": dt.float8_e5m2},
}


def read_npz(archive: zipfile.ZipFile) -> Contents:
    """In the order in which the arrays were saved."""
    members = archive.infolist()
    if not all(member.filename.endswith(".npy") for member in members):
        raise ValueError("it is a zip file, but neither a recording nor an .npz")
    if len(members) > MAX_ARRAYS or any(member.file_size > MAX_ARRAY_BYTES for member in members):
        raise ValueError(f"the limits are {MAX_ARRAYS:,} arrays of {MAX_ARRAY_BYTES >> 30} GiB each")
    return Contents([Entry(m.filename.removesuffix(".npy"), partial(_npy, archive, m)) for m in members])


def _npy(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> HostArray:
    with archive.open(member) as file:
        array: HostArray = np.lib.format.read_array(file, allow_pickle=False)
    # NumPy saves bfloat16 as two nameless bytes.
    return array.view(dt.bfloat16) if array.dtype == np.dtype("V2") else array


def read_safetensors(path: Path) -> Contents:
    """The format keeps no order, so the names give it: layer2 comes before layer10."""
    tensors = dict(safetensors.deserialize(path.read_bytes()))  # type: ignore[no-untyped-call]
    names = sorted(tensors, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return Contents([Entry(name, partial(_tensor, tensors[name])) for name in names])


def _tensor(tensor: dict[str, Any]) -> HostArray:
    if tensor["dtype"] not in _SAFETENSORS_DTYPES:
        raise ValueError(f"xplace has no dtype {tensor['dtype']}")
    return np.frombuffer(tensor["data"], _SAFETENSORS_DTYPES[tensor["dtype"]]).reshape(tensor["shape"])
