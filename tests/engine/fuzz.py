"""A long run of the random programs: python -m tests.engine.fuzz --cases 1000000"""

import argparse
import faulthandler

import xplace as xp
from tests.engine.programs import check_program
from tests.gpu_on_host import GPU_ON_HOST
from xplace.dtypes import as_dtype

DTYPES = [xp.int8, xp.uint8, xp.int16, xp.int32, xp.int64, xp.float16, xp.bfloat16, xp.float32, xp.float64]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", help="a device, or gpu-on-host")
    parser.add_argument("--dtype", action="append", type=as_dtype, help="fewer dtypes leave less to compile")
    parser.add_argument("--largest", type=int, default=300_000, help="elements in an array")
    options = parser.parse_args()
    device = GPU_ON_HOST if options.device == "gpu-on-host" else xp.device(options.device)
    faulthandler.enable()
    failures = 0
    for seed in range(options.first_seed, options.first_seed + options.cases):
        try:
            check_program(seed, device, options.dtype or DTYPES, largest=options.largest)
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {error!r:.200}", flush=True)
        if (done := seed + 1 - options.first_seed) % 10_000 == 0:
            print(f"{done} so far, {failures} failed", flush=True)
    print(f"{options.cases} programs on {device}, {failures} failed")
    raise SystemExit(failures > 0)
