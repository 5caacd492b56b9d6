"""Scripts in a child process. Those that need Paddle skip without it."""

import importlib.util
import io
import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import xplace
from xplace.auditing.probe import MARK
from xplace.auditing.trace import END, Trace

needs_paddle = pytest.mark.skipif(
    not importlib.util.find_spec("paddle"), reason="paddlepaddle is not installed"
)
ROOT = Path(xplace.__file__).parents[1]


@pytest.fixture
def start(tmp_path):
    """Starts `xplace audit` on a script, whose first line is line 1."""

    def popen(source, *words, **options):
        (script := tmp_path / "my job.py").write_text(textwrap.dedent(source).lstrip())
        command = [sys.executable, "-m", "xplace", "audit", script, "--device", "xpu:kl2", *words]
        return subprocess.Popen(command, cwd=ROOT, stdout=-1, stderr=-1, text=True, **options)

    return popen


@pytest.fixture
def run(start):
    def finish(*arguments, **options):
        process = start(*arguments, **options)
        return *process.communicate(timeout=300), process.returncode

    return finish


def findings(text):
    return {
        (f["kernel"], f["dtype"]): (f["verdict"], f["count"], [Path(place).name for place in f["where"]])
        for f in json.loads(text)["findings"]
    }


def test_an_xplace_script(run, tmp_path):
    (tmp_path / "helper.py").write_text("def half(x):\n    return x / 2\n")
    source = """
        import atexit, os, sys, threading
        os.environ["XPLACE_DEVICE"] = "xpu:kl2"
        import helper, xplace as xp
        x = helper.half(xp.asarray([1.0], dtype="bfloat16"))
        threading.Thread(target=lambda: x / x).start()
        atexit.register(lambda: xp.linspace(0, 1, 2))
        print(x.device, __name__, sys.argv[1:], sys.modules["__main__"].x is x)
    """
    out, err, status = run(source, "--format", "json", "--", "--steps", "2")
    assert (status, err) == (1, "xpu:kl2 __main__ ['--steps', '2'] True\n")
    assert findings(out) == {
        ("divide", "bfloat16"): ("fails", 2, ["helper.py:2", "my job.py:5"]),
        ("linspace", "float32"): ("native", 1, ["my job.py:6"]),
    }


def test_output_and_status_survive(run):
    out, err, status = run("import sys; print('result'); sys.stderr.write('50%'); sys.exit(7)")
    assert (status, err) == (7, "50%")
    assert out.startswith("result\nAudit of") and "ended with status 7" in out


def test_beside_a_json_report_the_scripts_two_streams_keep_their_order(run):
    out, err, status = run(
        "import os\nfor n in range(500): os.write(1 + n % 2, b'%d,' % n)", "--format", "json"
    )
    assert (findings(out), err, status) == ({}, "".join(f"{n}," for n in range(500)), 0)


@pytest.mark.parametrize(("version", "by_variable"), [("2.6.2", True), ("3.2.2", True), ("3.10.0", False)])
def test_each_paddle_is_asked_for_its_log_in_its_own_way(run, tmp_path, version, by_variable):
    """A stand-in that has no `set_vlog_level`. Paddle 3 corrupts its heap if the variable is any longer."""
    (package := tmp_path / "paddle" / "version").mkdir(parents=True)
    (package / "__init__.py").write_text(f"full_version = {version!r}")
    (package.parent / "__init__.py").write_text(
        "import os, types\nseen, set_device = os.environ.get('GLOG_vmodule'), print\n"
        "base = device = types.SimpleNamespace(core=None, set_device=print)"
    )
    out, err, status = run(
        "import os, paddle; print(0 < len(paddle.seen) <= 15, 'GLOG_vmodule' in os.environ)"
    )
    assert (status, out[:11]) == ((0, "True False\n") if by_variable else (2, ""))
    assert by_variable or "cannot log its kernels" in err


def test_a_traceback_is_the_scripts_own(run, tmp_path):
    out, err, status = run("print('result')\n1 / 0", "--output", tmp_path / "report.json")
    alone = subprocess.run([sys.executable, tmp_path / "my job.py"], capture_output=True, text=True)
    assert (out, err, status) == (alone.stdout, alone.stderr, alone.returncode)
    assert json.loads((tmp_path / "report.json").read_text())["exit_status"] == 1


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stopped_script_is_still_reported(start, stop, status):
    source = "import time, xplace as xp\nxp.empty(1)\nprint('ready', flush=True)\ntime.sleep(300)"
    with start(source, "--format", "json", start_new_session=True) as process:
        assert process.stderr.readline() == "ready\n"
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)  # Ctrl-C goes to the whole group
        out, _ = process.communicate(timeout=300)
    assert (process.returncode, list(findings(out))) == (status, [("empty", "float32")])


def test_a_process_left_behind_does_not_hold_the_report(start):
    source = "import subprocess; subprocess.Popen('cat', stdout=subprocess.DEVNULL)"
    with start(source, stdin=subprocess.PIPE) as process:  # `cat` lives until this block closes its input
        assert process.wait(timeout=300) == 0
        assert "No kernel was found" in process.stdout.read()


def test_a_file_that_is_not_python(run):
    _, err, status = run("def (")
    assert status == 2 and "cannot be read as Python" in err


def test_an_interpreter_without_paddle(run, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    out, err, status = run("import paddle", "--python", tmp_path / "bare/bin/python", env={})
    assert (status, out) == (2, "") and "it imports paddle, which is not installed: pip install" in err


def log(text, thread=7, module="api"):
    return f"I0103 02:08:16.814365 {thread:5} {module}.cc:120] {text}\n".encode()


ARGUMENTS = '{"input":[\n\tbackend: CPU,  layout: NCHW,  dtype: float32\n],\n"attribute":[\n]}'
WRITES = [
    MARK + b'["paddle", "3.3.1"]\n',
    MARK + b'["at", 7, "job.py:3"]\n',
    MARK + b'["at", 9, null]\n',
    b"10%\r",
    log("full_ API kernel key: [CPU, Undefined(AnyLayout), float32]"),
    log("stack API kernel key: [CPU, NCHW, int64]", thread=8),
    log("tan API kernel key: [CPU, NCHW, int64]", thread=9),
    log(f"full kernel: {ARGUMENTS}"),
    log("Perform View between Output and Input Tensor."),
    log("embedding_grad API kernel key: [CPU, NCHW, float32]", module="api_custom_impl"),
    log(f"embedding_sparse_grad API kernel: {ARGUMENTS}", module="api_custom_impl"),
    log("abs api sparse kernel key: [CPU, NCHW, float64]", module="sparse_api"),
    log(f"abs api sparse kernel: {ARGUMENTS}", module="sparse_api"),
    log("Running", module="pir_interpreter"),
    log("[data] selected kernel(is_valid: 0 ): (Undefined, NCHW, float32)", module="pd_op_to_kernel_pass"),
    log("[assign_raw] selected kernel(is_valid: 1 ): (CPU, NCHW, bool)", module="pd_op_to_kernel_pass"),
    log("arange API kernel key: [CPU, NCHW, float16]"),  # the CPU lacks it, so no second line follows
    b"]}\xff\n",
    END,
]


@pytest.mark.parametrize("chunks", [WRITES, [b"".join(WRITES)], b"".join(WRITES).splitlines(keepends=True)])
def test_paddles_log_is_read_and_the_rest_passed_on(chunks):
    trace = Trace("job.py", own := io.BytesIO())
    for chunk in chunks:
        trace.feed(chunk)
    usage = trace.finish(-signal.SIGSEGV)
    assert {(call.kernel, call.dtype, call.saved, *where) for call, where in usage.calls.items()} == {
        ("full", "float32", False, "job.py:3"),
        ("stack", "int64", False, "no line of the script"),
        ("embedding_sparse_grad", "float32", False, "job.py:3"),
        ("abs_coo", "float64", False, "job.py:3"),
        ("assign", "bool", True, "job.py:3"),
        ("arange_tensor", "float16", False, "job.py:3"),
    }
    assert own.getvalue() == b"10%\r" + log("Running", module="pir_interpreter") + b"]}\xff\n"
    assert (trace.ended, usage.exit_status, usage.table) == (True, 139, "2026-04")


@needs_paddle
def test_a_paddle_training_script(run):
    source = """
        import os; os.environ["GLOG_minloglevel"] = "2"
        import paddle
        paddle.set_device("xpu:0")
        def activation(x):
            return paddle.erf(x.astype("float64"))
        net = paddle.nn.Embedding(4, 2)
        optimizer = paddle.optimizer.AdamW(parameters=net.parameters())
        for step in range(2):
            loss = paddle.cosh(activation(net(paddle.to_tensor([1])))).sum()
            loss.backward()
            optimizer.step()
        @paddle.jit.to_static(full_graph=True)
        def compiled(x):
            return paddle.sinh(x)
        print(float(compiled(paddle.zeros([]))))
        half = paddle.ones([2, 2], "bfloat16")
        half @ half
    """
    out, err, status = run(source, "--format", "json")
    expected = {
        ("erf", "float64"): ("fallback", 2, ["my job.py:5"]),
        ("cosh", "float64"): ("fallback", 2, ["my job.py:9"]),
        ("embedding_grad", "float32"): ("native", 2, ["my job.py:10"]),
        ("adamw", "float32"): ("native", 2, ["my job.py:11"]),
        ("sinh", "float32"): ("fallback", 1, ["my job.py:15"]),
        ("matmul", "bfloat16"): ("fails", 1, ["my job.py:17"]),
    }
    assert {key: findings(out).get(key) for key in expected} == expected
    assert status == 1 and "asked for the device 'xpu:0'" in out
    assert "0.0\n" in err and "RuntimeError" in err and "kernel key:" not in err and "layout:" not in err
