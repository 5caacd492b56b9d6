"""Tools that test whether devices and precisions agree, and find the first op at which they do not."""

from xplace.testing.closeness import assert_close
from xplace.testing.comparison import Comparison, Run, Step
from xplace.testing.files import compare_files
from xplace.testing.live import AvailabilityOnlyWarning, assert_consistent, compare
from xplace.testing.precision import xpu_precision
from xplace.testing.recording import record

__all__ = [
    "AvailabilityOnlyWarning",
    "Comparison",
    "Run",
    "Step",
    "assert_close",
    "assert_consistent",
    "compare",
    "compare_files",
    "record",
    "xpu_precision",
]
