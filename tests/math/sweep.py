"""Measure the math functions in float32: unary ones on all 2**32 inputs, binary ones on 2**29 random pairs.

Run it as `make sweep`, or `python -m tests.math.sweep [--device cuda] [--stride N] [FUNCTION ...]`.
Each function takes about a minute on one core.
"""

import argparse

import numpy as np

from tests.math.references import BINARY, CASES, bound, computed, in_float64, pairs, ulp_errors

BLOCK = 2**16


def _blocks(name, stride):
    if name in BINARY:
        left = 2**29 // stride
        while left > 0:
            block = pairs(np.float32, 2000, seed=left)
            left -= block.shape[1]
            yield block
    else:
        for start in range(0, 2**32, BLOCK * stride):
            yield [np.arange(start, min(start + BLOCK * stride, 2**32), stride, np.uint32).view(np.float32)]


def sweep(name, stride=1, device=None):
    """The largest error in ulp, and the input that has it.

    Results that are rounded correctly count as 0.5, as measuring them would take most of the time.
    """
    case, worst = CASES[name], (0.5, [])
    for arrays in _blocks(name, stride):
        got, exact = computed(case.function, *arrays, device=device), in_float64(case.in_float64, *arrays)
        with np.errstate(all="ignore"):
            rounded = exact.astype(np.float32)
        differs = got.view(np.uint32) != rounded.view(np.uint32)
        off = np.flatnonzero(differs & ~(np.isnan(got) & np.isnan(rounded)))
        if off.size:
            errors = ulp_errors(got[off], exact[off])
            worst = max(worst, (float(errors.max()), [float(x[off[errors.argmax()]]) for x in arrays]))
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help=f"by default all: {' '.join(CASES)}")
    parser.add_argument("--stride", type=int, default=1, help="take one input in N")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    if not 1 <= arguments.stride <= 2**29 or not set(arguments.functions) <= set(CASES):
        parser.error(f"The stride must be from 1 to 2**29, and the functions among {', '.join(CASES)}.")
    failed = False
    for name in arguments.functions or CASES:
        error, point = sweep(name, arguments.stride, arguments.device)
        limit = bound(name, np.float32)
        failed |= error > limit
        verdict = "FAILED" if error > limit else "ok"
        print(f"{name:10} {error:.3f} ulp of {limit:<3} {verdict:6}", *point, flush=True)
    return failed


if __name__ == "__main__":
    raise SystemExit(main())
