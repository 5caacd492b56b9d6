"""What is timed. A case is one line of code, as a user would write it, on named inputs."""

import math
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

F32 = ("float32",)
HALVES = ("float16", "bfloat16")
FLOATS = ("float32", *HALVES, "float64")
REALS = (*FLOATS, "int32", "int64")
BROAD = ("float32", "bfloat16", "float64")
WIDE = ("float32", "float64", "int32")

# Rows and columns. All but the smallest and the largest are prime, so that no loop divides evenly.
SIZES = {
    "small": [(8, 8)],
    "medium": [(257, 263), (1009, 991)],
    "large": [(2003, 2099), (4099, 4093)],
    "huge": [(8192, 8192)],
}


class Case(NamedTuple):
    """`m` in the code is the library, `n` the size and `dtype` the dtype. `inputs` has the other names."""

    family: str
    code: str
    dtypes: tuple[str, ...] = F32
    spelled: Mapping[str, str | None] = MappingProxyType({})  # by library: other code, or None for "lacks it"
    into: str | None = None  # the same with a preallocated result, `out`
    exact: bool = True  # False where libraries rightly give different values
    sizes: tuple[str, ...] = ("small", "medium", "large")


def _cast(source: str, target: str) -> Case:
    code = f"m.astype(x, m.{target})"
    by_name = f"x.astype('{target}')"
    spelled = {"torch": f"x.to(m.{target})"} | dict.fromkeys(("numpy", "cupy", "paddle"), by_name)
    return Case("casts", code, (source,), spelled)


def _nn(
    call: str, composed: str | None, dtypes: tuple[str, ...] = ("float32", "bfloat16"), **own: str
) -> Case:
    spelled = dict.fromkeys(("torch", "paddle", "jax"), f"nn.{call}") | dict.fromkeys(
        ("numpy", "cupy"), composed
    )
    return Case("nn", f"m.nn.{call}", dtypes, spelled | own)


def _torch(family: str, code: str, torch: str, dtypes: tuple[str, ...] = F32, **others: str | None) -> Case:
    return Case(family, code, dtypes, {"torch": torch, **others})


_EVERY_SIZE, _LONG = tuple(SIZES), ("medium", "large")
_CENTRED = "(x - x.mean(axis=1, keepdims=True))"
_LAYER_NORM = f"{_CENTRED} / m.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * row + row"
_SOFTMAX = "(e := m.exp(x - x.max(axis={0}, keepdims=True))) / e.sum(axis={0}, keepdims=True)"
_LINSPACE = "m.linspace(0, 1000, n, dtype=dtype)"
_TRUNCATED = {"torch": "m.div(x, y, rounding_mode='trunc')", "jax": "lax.div(x, y)"}

CASES = [
    Case("divide", "x / y", (*FLOATS, "complex64"), into="m.divide(x, y, out=out)", sizes=_EVERY_SIZE),
    Case("divide", "x / row", FLOATS, into="m.divide(x, row, out=out)"),
    Case("divide", "x / column", FLOATS, into="m.divide(x, column, out=out)"),
    Case("divide", "pixels / rgb", into="m.divide(pixels, rgb, out=out)"),
    Case(
        "divide",
        "m.divide_raw(x, y)",
        ("int32", "int64"),
        _TRUNCATED | dict.fromkeys(("numpy", "cupy", "paddle"), "x // y"),
    ),
    Case("linspace", _LINSPACE, (*WIDE, "int64"), {"torch": _LINSPACE[:-1] + ", device=place)"},
         into=_LINSPACE.replace("dtype=dtype", "out=out"), sizes=_EVERY_SIZE),
    Case("arithmetic", "x + y", (*REALS, "uint8"), into="m.add(x, y, out=out)"),
    Case("arithmetic", "m.multiply(x, y)"),
    Case("arithmetic", "x * 3", ("float32", "float16", "int32")),
    Case("arithmetic", "-x"),
    Case("arithmetic", "column * row"),
    Case("arithmetic", "x % y", ("float32", "int32")),
    Case("arithmetic", "x += y", ("float32", "bfloat16", "int64"), {"paddle": "x.add_(y)"}),
    Case("arithmetic", "x[:, ::2] + y[:, ::2]", ("float32", "float64")),
    Case("arithmetic", "x.T + y.T"),
    Case("arithmetic", "x.T + flipped", ("float32", "float16", "float64")),
    *[Case("math", f"m.{name}(x)", FLOATS) for name in ("exp", "log", "tanh")],
    *[Case("math", f"m.{name}(x)", ("float32", "float64")) for name in ("sqrt", "sin")],
    *[Case("math", f"m.{name}(x)") for name in ("log1p", "atan", "floor")],
    Case("math", "x ** y"),
    Case("math", "x ** 2"),
    _cast("float32", "float16"),
    _cast("float32", "bfloat16"),
    _cast("bfloat16", "float32"),
    _cast("float64", "float32"),
    _cast("float32", "int32"),
    _cast("uint8", "float32"),
    Case("comparisons", "x < y", ("float32", "bfloat16", "int64")),
    Case("comparisons", "m.where(mask, x, y)", ("float32", "float16", "int64")),
    Case("comparisons", "m.maximum(x, y)"),
    Case("comparisons", "m.clip(x, 0.75, 1.25)"),
    _torch("creation", "m.ones(n, dtype=dtype)", "m.ones(n, dtype=dtype, device=place)", WIDE),
    _torch("creation", "m.arange(n, dtype=dtype)", "m.arange(n, dtype=dtype, device=place)", ("int64",)),
    Case("creation", "m.full_like(x, 2)", ("float16",)),
    *[Case("reductions", f"m.sum(x{axis})", ("float32", "bfloat16", "float64", "int32"))
      for axis in ("", ", axis=0", ", axis=1")],
    Case("reductions", "m.mean(pixels, axis=0)"),
    Case("reductions", "m.var(x, axis=1, correction=1)",
         spelled={"cupy": "m.var(x, axis=1, ddof=1)", "paddle": "m.var(x, axis=1)"}),
    Case("reductions", "m.max(x)", ("float32", "int32")),
    _torch("reductions", "m.max(x, axis=0)", "m.amax(x, 0)"),
    Case("reductions", "m.argmax(x, axis=1)"),
    Case("reductions", "m.all(truths)"),
    *[Case("scans", f"m.cumulative_sum({array}, axis={axis})", dtypes,
           dict.fromkeys(("torch", "paddle", "cupy"), f"m.cumsum({array}, {axis})"))
      for array, axis, dtypes in [("x", 0, F32), ("x", 1, ("float32", "int64")), ("flat", 0, ("float64",))]],
    _nn("softmax(x, axis=1)", _SOFTMAX.format(1), BROAD, torch="m.softmax(x, 1)"),
    _nn("softmax(x, axis=0)", _SOFTMAX.format(0), F32, torch="m.softmax(x, 0)"),
    _nn("layer_norm(x, row, row)", _LAYER_NORM, jax=_LAYER_NORM,
        **dict.fromkeys(("torch", "paddle"), "nn.layer_norm(x, row.shape, row, row)")),
    _nn("gelu(x)", None, jax="nn.gelu(x, approximate=False)"),
    _nn("sigmoid(x)", "1 / (1 + m.exp(-x))"),
    _nn("relu(x)", "m.maximum(x, 0)", F32),
    Case("copies", "x[1:, ::2]", sizes=("small",)),
    Case("copies", "x[3]", sizes=("small",)),
    Case("copies", "m.reshape(x, (-1,))", sizes=("small",)),
    Case("copies", "m.reshape(x.T, (-1,))", ("float32", "float16")),
    _torch("copies", "m.asarray(x, copy=True)", "x.clone()", paddle="x.clone()", cupy="x.copy()"),
    Case("copies", "m.concat((x, y), axis=1)", spelled={"cupy": "m.concatenate((x, y), axis=1)"}),
    Case("copies", "x[rows]"),
    Case("copies", "flat[places]"),
    Case("copies", "x[mask]"),
    Case("random", "m.random.uniform(x.shape, seed=1)", exact=False, spelled={
        "numpy": "rng.random(x.shape, dtype)", "cupy": "rng.random(x.shape, dtype)",
        "torch": "m.rand_like(x)", "paddle": "m.rand(x.shape)",
        "jax": "random.uniform(rng, x.shape, dtype)"}),
    Case("random", "m.random.normal(x.shape, seed=1)", exact=False, spelled={
        "numpy": "rng.standard_normal(x.shape, dtype)", "cupy": "rng.standard_normal(x.shape, dtype)",
        "torch": "m.randn_like(x)", "paddle": "m.randn(x.shape)",
        "jax": "random.normal(rng, x.shape, dtype)"}),
    _torch("library", "m.sort(x, axis=1)", "m.sort(x, 1)[0]", ("float32", "int64"))._replace(sizes=_LONG),
    Case("library", "x @ thin", BROAD, sizes=_LONG),
    Case("library", "m.fft.rfft(even)", sizes=_LONG),
    Case("transfers", "upload(host)", sizes=_LONG),
    Case("transfers", "download(x)", sizes=_LONG),
    Case("fused", "m.abs((x * 3 + y) * x - y)", ("float32", "bfloat16")),
    Case("fused", "m.tanh((x - row) / y * 0.5) + x"),
    Case("fused", "m.sum(m.sqrt(m.square(x - y) + 1) * y, axis=1)"),
]  # fmt: skip


@lru_cache(maxsize=8)
def make_input(name: str, size: tuple[int, int], dtype: str) -> Any:
    """The input of this name, or None if it names none. Values are positive, so that every op is defined."""
    rows, columns = size
    count, rng = math.prod(size), np.random.default_rng(list(name.encode()))
    shapes = {
        **dict.fromkeys(("x", "y", "host"), size),
        "flipped": (columns, rows),
        "flat": (count,),
        "row": (columns,),
        "column": (rows, 1),
        "pixels": (count // 3, 3),
        "rgb": (3,),
        "thin": (columns, 256),
        "even": (count // 1024, 1024),
    }
    if name in ("rows", "places"):
        limit = rows if name == "rows" else count
        return rng.integers(limit, size=limit)
    if name in ("mask", "truths"):
        return rng.random(size, np.float32) < (0.5 if name == "mask" else 2)
    if name not in shapes:
        return None
    if "int" in dtype:
        return rng.integers(1, 100, shapes[name], dtype)
    values = rng.random(shapes[name], np.float32) + 0.5
    return (values + 1j * values[::-1] if "complex" in dtype else values).astype(dtype)
