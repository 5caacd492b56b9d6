"""Support tables: which kernels an accelerator runs, in which dtypes."""

from xplace.devices.tables.facts import DTYPES
from xplace.devices.tables.loading import DEFAULT_TABLE, SHIPPED_TABLES, load_table
from xplace.devices.tables.table import ChipTable, Table, Verdict, worst

__all__ = [
    "DEFAULT_TABLE",
    "DTYPES",
    "SHIPPED_TABLES",
    "ChipTable",
    "Table",
    "Verdict",
    "load_table",
    "worst",
]
