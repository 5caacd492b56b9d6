"""Write ops.md and api.md from the ops' declarations and the functions' docstrings: make docs"""

import inspect
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import xplace as xp
import xplace.testing
from xplace import dtypes as dt
from xplace.kernels.ops.op import OPS, Op

_MADE = "`make docs` writes this page from the source."
_SETS = {
    "all": dt.ALL,
    "numbers": dt.NUMERIC,
    "ints": dt.INTEGER,
    "floats": dt.FLOAT,
    "complex": dt.COMPLEX,
    "float8": dt.FLOAT8,
}
_OPS_HEAD = f"""# Ops

{_MADE} `xplace support` gives the same dtypes for any table.

- **Paddle kernels** are those that the op stands for. An XPU needs all of them in the dtype.
- **Same bits** lists the dtypes in which the op gives identical bits on every device and thread count.
- **Bound** is the error allowed in float32 and float64, in units in the last place (ulp). It counts those of
  the *element*, of a sum's *terms* with their magnitudes added, or of the result's *norm* times the problem's
  size. 0.5 means exact or correctly rounded. [Consistency](consistency.md) says how the bounds widen for
  complex numbers, and for `pow` in complex128.
- "ints" are the eight integer dtypes, "floats" are float16, bfloat16, float32 and float64, and "numbers" are
  ints, floats and complex. The XPU columns are the native dtypes of the default table.

| Op | Paddle kernels | Same bits | Bound | cpu | xpu:kl2 | xpu:kl3 |
|---|---|---|---|---|---|---|
"""


def _listed(dtypes: Iterable[dt.DType]) -> str:
    left, words = set(dtypes), []
    for word, members in _SETS.items():
        if members <= left:
            left -= members
            words.append(word)
    return ", ".join([*map(str, dt.ordered(left)), *words]) or "none"


def _op_row(op: Op) -> str:
    same = "yes" if op.dtypes <= op.accuracy.same_bits else _listed(op.dtypes & op.accuracy.same_bits)
    bound = f"{op.accuracy.ulp:g}" + f" of {op.accuracy.of}" * (op.accuracy.of != "element")
    support = [_listed(xp.device(name).native_dtypes(op)) for name in ("cpu", "xpu:kl2", "xpu:kl3")]
    return f"| {' | '.join([f'`{op.name}`', ', '.join(op.kernels), same, bound, *support])} |\n"


def ops_page() -> str:
    return _OPS_HEAD + "".join(_op_row(OPS[name]) for name in sorted(OPS))


def _entry(prefix: str, name: str, item: object) -> str:
    call = ""
    if inspect.isfunction(item):
        signature = inspect.signature(item)
        bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
        call = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    text = re.sub(r"\s+", " ", inspect.getdoc(item) or "")
    return f"- **`{prefix}{name}{call}`** {text}".rstrip() + "\n"


def _sections() -> Iterator[str]:
    public = [(name, getattr(xp, name)) for name in dir(xp) if not name.startswith("_")]
    defined = [(name, item) for name, item in public if inspect.isfunction(item) or inspect.isclass(item)]

    def chapter(pair: tuple[str, object]) -> str:
        package, _, module = pair[1].__module__.rpartition(".")
        return (
            module.replace("_", " ").capitalize() if package == "xplace.api" else "Arrays, devices and errors"
        )

    for title, pairs in groupby(sorted(defined, key=chapter), chapter):
        yield f"\n## {title}\n\n" + "".join(_entry("", *pair) for pair in pairs)
    for module in xp.nn, xp.random, xp.linalg, xp.fft, xplace.testing:
        prefix = module.__name__.removeprefix("xplace.")
        yield f"\n## {prefix}\n\n" + "".join(
            _entry(f"{prefix}.", name, getattr(module, name)) for name in sorted(module.__all__)
        )


def api_page() -> str:
    return f"# API reference\n\n{_MADE} Every name is under `import xplace as xp`.\n" + "".join(_sections())


PAGES = {"ops.md": ops_page, "api.md": api_page}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
