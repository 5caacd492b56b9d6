"""Exports the sample models, each with the kernels that Paddle itself picks for it.

    python tests/auditing/export_models.py FOLDER

Paddle 3.3 writes NAME.json and Paddle 2.6 NAME.pdmodel. The kernels come from Paddle's log of its own
choices, so they share no code with xplace's readers.
"""

import os
import re
import sys
import tempfile
from collections import Counter
from importlib.metadata import version
from pathlib import Path

if version("paddlepaddle") < "3":
    os.environ.update(GLOG_vmodule="operator=6")

import paddle
import paddle.nn.functional as F
from paddle import nn

PIR = paddle.__version__ >= "3"
if PIR:
    paddle.base.core.set_vlog_level({"pd_op_to_kernel_pass": 6})
CHOICE = re.compile(
    r"\[(\w+)\] selected kernel.*, (\w+)\)$"
    if PIR
    else r"ChoosePhiKernel - kernel name: (\w+) .*?, (\w+)\) ",
    re.MULTILINE,
)


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(10, 4)
        self.lstm = nn.LSTM(4, 4, direction="bidirect")
        self.cell = nn.RNN(nn.GRUCell(8, 4))

    def forward(self, ids):
        hidden, _ = self.lstm(self.embed(ids), sequence_length=(ids >= 0).astype("int64").sum(1))
        return self.cell(hidden)[0].argmax(-1)


class Depthwise(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(4, 4, 3, groups=4), nn.BatchNorm2D(4), nn.Hardswish())
        self.up = nn.Conv2DTranspose(4, 4, 2, groups=4)

    def forward(self, x):
        left, right = paddle.split(F.interpolate(self.up(self.stem(x)), scale_factor=2), 2, axis=1)
        return F.adaptive_avg_pool2d(left * F.hardsigmoid(right), 1).flatten(1)


class Arrays(nn.Layer):
    def forward(self, x):
        items = paddle.tensor.create_array("float32")
        step = paddle.zeros([1], "int64")
        while step < paddle.shape(x)[0].astype("int64"):
            x = paddle.tanh(x) if x.sum() > 0 else paddle.erf(x.astype("float64")).astype("float32")
            paddle.tensor.array_write(x, step, items)
            step = step + 1
        last = paddle.tensor.array_read(items, paddle.tensor.array_length(items) - 1)
        return paddle.concat(items), last


class Lists(nn.Layer):
    def forward(self, x):
        rows = []
        for index in range(paddle.shape(x)[0]):
            rows.append(x[index] * 2)
        return paddle.stack(rows), rows[0], paddle.concat(rows[:1])


class Spectral(nn.Layer):
    def forward(self, x):
        spectrum = paddle.fft.rfft(x) * paddle.linspace(0, 1, 3, "float64")
        return paddle.where(spectrum.abs() > 1, spectrum.real(), spectrum.imag()).cumsum(-1)


MODELS = {
    "recurrent": (Recurrent, [2, 3], "int64"),
    "depthwise": (Depthwise, [1, 4, 6, 6], "float32"),
    "arrays": (Arrays, [3, 2], "float32"),
    "lists": (Lists, [3, 2], "float32"),
    "spectral": (Spectral, [2, 4], "float64"),
}


def chosen_kernels(prefix, x):
    """Run a saved program, and count the choices in Paddle's log. Paddle 2 logs only what is reached."""
    feed = x.numpy()
    with tempfile.TemporaryFile("w+") as log, paddle.base.framework._dygraph_guard(None):
        executor = paddle.static.Executor()
        program, (name,), fetches = paddle.static.load_inference_model(prefix, executor)
        saved = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            executor.run(program, feed={name: feed}, fetch_list=fetches)
        finally:
            os.dup2(saved, 2)
        log.seek(0)
        return Counter(CHOICE.findall(log.read()))


def export(folder, name, layer, shape, dtype):
    with tempfile.TemporaryDirectory() as scratch:
        prefix = f"{scratch}/{name}"
        layer.eval()
        static = paddle.jit.to_static(layer, [paddle.static.InputSpec(shape, dtype)], full_graph=True)
        paddle.jit.save(static, prefix)
        counts = chosen_kernels(prefix, paddle.ones(shape, dtype))
        program = f"{name}.json" if PIR else f"{name}.pdmodel"
        data = Path(scratch, program).read_bytes()
    (folder / program).write_bytes(data if PIR else without_call_stacks(data))
    lines = sorted(f"{kernel} {dtype} {count}\n" for (kernel, dtype), count in counts.items())
    (folder / f"{program}.txt").write_text("".join(lines))


def without_call_stacks(data):
    """They hold the paths of the exporting machine."""
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(data)
    for op in (op for block in program.blocks for op in block.ops):
        for attribute in [item for item in op.attrs if item.name == "op_callstack"]:
            op.attrs.remove(attribute)
    return program.SerializeToString()


if __name__ == "__main__":
    for model, (layer_class, *spec) in MODELS.items():
        export(Path(sys.argv[1]), model, layer_class(), *spec)
