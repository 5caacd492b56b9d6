"""Other processors: the same bits from one with no AVX2, F16C or FMA, and code for aarch64."""

import dataclasses
import platform

import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, random_bits
from xplace.devices.cpu import HostDevice
from xplace.kernels.ir import compiler
from xplace.kernels.ir.target import Target


class BaselineCpu(HostDevice):
    kind = description = "cpu"

    @property
    def target(self):
        processor = "x86-64" if platform.machine() == "x86_64" else "generic"
        features = frozenset({"64bit", "cmov", "cx8", "sse", "sse2"} if processor == "x86-64" else ())
        return dataclasses.replace(compiler.host_target(), processor=processor, features=features)


class AlsoForArm(HostDevice):
    kind = description = "cpu"
    target = Target("aarch64-unknown-linux-gnu", "generic", frozenset({"neon"}))

    def load(self, program, operands):
        raise Assembled(*[compiler.assembly(launch.kernel.text, self.target) for launch in program.launches])


class Assembled(Exception):
    pass


PROGRAMS = {
    "divide": lambda x: x / 3,
    "remainder": lambda x: x % 0.7,
    "cast": lambda x: xp.astype(x, xp.int32),
    "sum": lambda x: xp.sum(x, axis=1),
    "var": lambda x: xp.var(x, axis=0),
    "max": lambda x: xp.max(x, axis=1),
    "exp": lambda x: xp.exp(x),
    "softmax": lambda x: xp.nn.softmax(x),
}
each_program = pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)


@each_program
@pytest.mark.parametrize("dtype", [xp.float16, xp.float32], ids=str)
def test_a_baseline_cpu_gives_the_same_bits(program, dtype):
    rng = np.random.default_rng(8)
    host = rng.standard_normal((40, 333)).astype(dtype)
    host[:20, :200] = random_bits(rng, dtype, (20, 200))
    assert_same_bits(program(BaselineCpu("baseline").wrap(host)), program(xp.asarray(host)))


@each_program
def test_kernels_compile_for_aarch64(program):
    with pytest.raises(Assembled) as caught:
        program(AlsoForArm("arm").wrap(np.ones((40, 333), np.float16)))
    assert "fcvt" in caught.value.args[0]
    assert not any("bl\t__" in text for text in caught.value.args)  # no call into a compiler's runtime
