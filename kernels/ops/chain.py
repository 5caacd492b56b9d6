"""A chain of elementwise ops as one formula, and the programs that store or reduce its result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number
from xplace.kernels.loops.dimensions import memory_order
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import FIRST_OPERAND, Layout, Operand, Program, array_operand
from xplace.kernels.loops.reduce import summation_order
from xplace.kernels.ops.reduction import Reduce
from xplace.shapes import normalize_axes


class Link(NamedTuple):
    """One op. A source n is the result of link n, and a source ~n is operand n of the call."""

    formula: Formula
    sources: tuple[int, ...]


class Chain(NamedTuple):
    operands: Sequence[Layout | DType]  # an array by its layout, a Python number by its dtype in the call
    links: Sequence[Link]
    result: Layout  # the last link's, as that op would lay it out by itself

    def plan(self, program: Program) -> None:
        formula, inputs = self._bind(program)
        dtype, shape, _, _ = self.result
        output = program.allocate_result(dtype, shape, memory_order(shape, [self._stored]))
        map_elements(program, formula, shape, [output], inputs)

    def plan_reduced(self, program: Program, op: Reduce, *options: Any) -> bool:
        """Reduce the result unstored. False if its terms would then be added in another order."""
        formula, inputs = self._bind(program)
        shape = self.result.shape
        axes = normalize_axes(options[0], len(shape))
        if summation_order(shape, axes, inputs) != summation_order(shape, axes, [self._stored]):
            return False
        op.plan_after(program, formula, shape, inputs, *options)
        return True

    @property
    def _stored(self) -> Operand:
        return array_operand(self.result, 0, len(self.result.shape))

    def _bind(self, program: Program) -> tuple[Formula, list[Operand]]:
        """The links that the last one needs, numbered afresh, and the operands that they read."""
        needed = {len(self.links) - 1}
        for number in reversed(range(len(self.links))):
            if number in needed:
                needed.update(self.links[number].sources)
        order = sorted(needed, key=lambda source: (source >= 0, abs(source)))
        places = {source: place for place, source in enumerate(order)}
        links = [self.links[source] for source in order if source >= 0]
        renumbered = [Link(formula, tuple(map(places.__getitem__, sources))) for formula, sources in links]
        ndim = len(self.result.shape)
        operands = [
            array_operand(kind, slot, ndim) if isinstance(kind, Layout) else program.scalar(slot, kind, ndim)
            for slot, kind in enumerate(self.operands, FIRST_OPERAND)
        ]
        return Formula(_evaluate, (tuple(renumbered),)), [operands[~source] for source in order if source < 0]


def _evaluate(links: Sequence[Link], *inputs: Number) -> Number:
    """Each link rounds as its op alone would, so a chain has the bits of its ops run one by one."""
    values = list(inputs)
    for formula, sources in links:
        values.append(formula(*[values[source] for source in sources]))
    return values[-1]
