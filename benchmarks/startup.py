"""What a new process pays: the import, and the first calls, which compile."""

import json
import subprocess
import sys

RUNS = 5
_PROGRAM = """
import json, sys, time, numpy
times = {}
def timed(name, code):
    start = time.perf_counter()
    exec(code, globals())
    times[name] = time.perf_counter() - start
timed("import xplace, after NumPy", "import xplace as xp")
x = xp.asarray(numpy.ones(1000, "float32"), device=sys.argv[1])
timed("the first call of all, x / x", "x / x")
timed("the first call of another op, exp", "xp.exp(x)")
timed("the first call of a fused chain", "xp.fuse(lambda x: xp.tanh((x - 1) / x * 0.5) + x)(x)")
print(json.dumps(times))
"""


def startup_seconds(device: str) -> dict[str, float]:
    command = [sys.executable, "-c", _PROGRAM, device]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(RUNS)]
    return {name: min(run[name] for run in runs) for name in runs[0]}
