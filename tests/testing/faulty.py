"""A device with a planted fault."""

import numpy as np

from xplace.devices.cpu import HostDevice
from xplace.kernels.ops.op import OPS


class FaultyDevice(HostDevice):
    """The kernel of one op gets its last float32 element wrong by `steps` ulp."""

    kind = "cpu"
    description = "a planted fault"

    def __init__(self, monkeypatch, op, steps=1):
        super().__init__("faulty")
        self.steps = steps
        self.programs = []
        family = type(OPS[op])
        plan = family.plan

        def noted(planned, program, *rest):
            plan(planned, program, *rest)
            self.programs += [program] * (planned is OPS[op])

        monkeypatch.setattr(family, "plan", noted)

    def load(self, program, operands):
        kernel = super().load(program, operands)

        def faulty(*given):
            result = kernel(*given)
            if result.dtype == np.float32 and result.size:
                result._data.view(np.int32)[(-1,) * result.ndim] += self.steps
            return result

        return faulty if program in self.programs else kernel
