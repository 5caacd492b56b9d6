"""Threads, processes, signals and the end of the interpreter."""

import sys

import pytest

from tests.support import run_python


def test_the_thread_count_never_changes_the_bits():
    program = """
        import hashlib, numpy as np, xplace as xp
        x = xp.asarray(np.random.default_rng(0).standard_normal((700, 1501), np.float32))
        results = xp.sum(x), xp.sum(x, axis=0), xp.cumulative_sum(x, axis=1), x / 3
        print([hashlib.sha256(xp.to_numpy(result).tobytes()).hexdigest() for result in results])
    """
    assert len({run_python(program, XPLACE_NUM_THREADS=count) for count in ("1", "2", " 7 ")}) == 1


@pytest.mark.parametrize("setting", ["0", "many"])
def test_a_bad_thread_count_is_named(setting):
    done = run_python("import xplace; xplace.ones(3)", check=False, XPLACE_NUM_THREADS=setting)
    assert "XPLACE_NUM_THREADS must be a whole number from 1" in done.stderr


def test_many_threads_compile_and_run_at_once():
    program = """
        import sys, xplace as xp
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        xp.memory_pool.limit = 4 << 20

        def work(number):
            dtype = [xp.int16, xp.int32, xp.float32, xp.float64][number % 4]
            sizes = [100_000 + 9_000 * step for step in range(25)]
            return all(int(xp.sum(xp.full(n, number, dtype=dtype) + 1)) == n * (number + 1) for n in sizes)

        with ThreadPoolExecutor(16) as threads:
            print(all(threads.map(work, range(32))), xp.memory_pool.nbytes <= 4 << 20)
    """
    assert run_python(program, XPLACE_NUM_THREADS="4") == "True True"


def test_fork_and_multiprocessing_after_the_threads_have_started():
    program = """
        import multiprocessing, threading, xplace as xp
        x = xp.ones(1 << 20, device="xpu:kl3")
        x + x
        def busy():
            while True:
                x + x
        threading.Thread(target=busy, daemon=True).start()
        for method in "fork", "fork", "fork", "spawn":
            with multiprocessing.get_context(method).Pool(1) as pool:
                total = pool.apply(xp.sum, (x,))
                print(int(total), total.device)
    """
    assert run_python(program, XPLACE_NUM_THREADS="3").split("\n") == ["1048576 xpu:kl3"] * 4


def test_ctrl_c_inside_long_ops_arrives_and_the_library_goes_on():
    program = """
        import os, signal, threading, xplace as xp
        x = xp.ones(1 << 22)
        x / x
        for _ in range(10):
            try:
                threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    x = x / x
            except KeyboardInterrupt:
                pass
        print(int(xp.sum(x)))
    """
    assert run_python(program) == str(1 << 22)


def test_exit_is_clean_with_a_read_only_home_and_ops_in_flight():
    program = """
        import atexit, threading, time, xplace as xp
        x = xp.ones(1 << 22)
        x + x
        def busy():
            while True:
                x + x
        threading.Thread(target=busy, daemon=True).start()
        atexit.register(lambda: print(int(xp.sum(x))))
        time.sleep(0.05)
    """
    done = run_python(program, check=False, HOME="/dev/null", XPLACE_NUM_THREADS="3")
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{1 << 22}\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_workers_follow_the_affinity_and_sleep_when_idle():
    program = """
        import os, pathlib, sys, time
        if os.environ["PIN"]:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import xplace as xp
        before = set(os.listdir("/proc/self/task"))
        xp.ones(1 << 22)
        workers = set(os.listdir("/proc/self/task")) - before
        def states():
            return "".join(pathlib.Path(f"/proc/self/task/{w}/stat").read_text().split()[2] for w in workers)
        while states().strip("S"):
            time.sleep(0.01)
        print(len(workers))
    """
    assert run_python(program, PIN="yes", XPLACE_NUM_THREADS="") == "0"
    assert run_python(program, PIN="", XPLACE_NUM_THREADS="4") == "3"
