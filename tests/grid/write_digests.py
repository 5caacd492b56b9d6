"""`make digests`: take the digests again, after a change that was meant to alter an op's bits or inputs.

Only results that agree with their reference get one. Given the names of ops, it keeps the others' digests.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from xplace import dtypes as dt
from xplace.kernels.ops.op import OPS, find_op
from xplace.testing.checking import digests
from xplace.testing.checking.trial import trials_of


def digests_of(name):
    found = {}
    for trial in [trial for dtype in dt.ALL for trial in trials_of(OPS[name], dtype)]:
        if key := digests.key_of(trial):
            results = trial.run_ungated()
            if problem := trial.problem(results):
                raise SystemExit(f"No digest was written. On the {trial.round.name} inputs, {problem}.")
            found[key] = trial.digest(results)
    return found


def main(chosen):
    names, before = [find_op(name).name for name in chosen] or list(OPS), digests.committed()
    after = {key: value for key, value in before.items() if key.split()[0] in OPS.keys() - names}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for found in pool.map(digests_of, names):
            after |= found
    digests.write(after)
    changed = sorted({key.split()[0] for key, _ in before.items() ^ after.items()})
    print(f"{len(after)} digests. Changed: {', '.join(changed) or 'none'}.")


if __name__ == "__main__":
    main(sys.argv[1:])
