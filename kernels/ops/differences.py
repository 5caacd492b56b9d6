"""Differences between neighbours."""

from xplace import dtypes as dt
from xplace.kernels.ops.op import Op

DIFF = Op("diff", dt.COMPUTABLE, ("subtract",))
