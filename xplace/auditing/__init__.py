"""Which of a program's kernels a device would run, move to the CPU, or refuse."""

from xplace.auditing.report import Finding, Report

__all__ = ["Finding", "Report"]
