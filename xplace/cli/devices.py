"""`xplace devices` and `xplace support`: what this machine has, and what runs on it."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.text import Text

from xplace import dtypes as dt
from xplace.cli import output as out
from xplace.cli.output import Format, FormatOption
from xplace.devices import naming
from xplace.devices.base import Device
from xplace.devices.tables import Verdict
from xplace.devices.xpu import XpuDevice
from xplace.dtypes import DType
from xplace.errors import DeviceUnavailableError
from xplace.kernels.ops.op import OPS, Op, find_op

FORMAT_VERSION = 1


def devices(format: FormatOption = Format.TABLE) -> None:
    """List the devices, and say why CUDA is missing if it is."""
    with out.exit_on_bad_input():
        default = naming.device()
        found = dict.fromkeys([*naming.available_devices(), default])
    rows = [(device.name, True, device.description) for device in found]
    try:
        naming.device("cuda")
    except DeviceUnavailableError as error:
        rows.insert(1, ("cuda", False, str(error)))
    if format == Format.JSON:
        entries = [dict(zip(("name", "available", "description"), row, strict=True)) for row in rows]
        return out.print_json({"xplace_devices": FORMAT_VERSION, "default": default.name, "devices": entries})
    out.print_table(
        ["device", "available", "description"],
        [[name + " (default)" * (default == name), "yes" if ok else "no", text] for name, ok, text in rows],
        whole=2,
    )
    _print_notes(list(found))


def support(
    ops: Annotated[list[str] | None, typer.Argument(metavar="[OP]...", show_default="all")] = None,
    device: Annotated[
        list[str] | None, typer.Option(help="Repeatable.", show_default="all that are available")
    ] = None,
    dtype: Annotated[list[str] | None, typer.Option(help="Repeatable.", show_default="all")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show the dtypes in which ops run on each device."""
    with out.exit_on_bad_input():
        chosen = list(dict.fromkeys(map(find_op, ops or sorted(OPS))))
        places = list(dict.fromkeys(map(naming.device, device))) if device else naming.available_devices()
        asked = dt.ordered(map(dt.as_dtype, dtype or ()))
    if format == Format.JSON:
        entries = [
            {
                "op": op.name,
                "kernels": op.kernels,
                "device": at.name,
                "dtype": d.name,
                "verdict": at.verdict(op, d),
            }
            for op in chosen
            for at in places
            for d in asked or dt.ordered(op.dtypes)
        ]
        return out.print_json({"xplace_support": FORMAT_VERSION, "support": entries, "notes": _notes(places)})
    if asked:
        rows = [
            [op.name, d, *(out.verdict_text(at.verdict(op, d)) for at in places)]
            for op in chosen
            for d in asked
        ]
        out.print_table(["op", "dtype", *map(str, places)], rows, whole=2)
    else:
        rows = [[op.name, at, *_by_verdict(op, at)] for op in chosen for at in places]
        out.print_table(["op", "device", Verdict.NATIVE, Verdict.FALLBACK], rows, whole=2)
    _print_notes(places)


def _by_verdict(op: Op, device: Device) -> list[Text]:
    def having(verdict: Verdict) -> list[DType]:
        return [dtype for dtype in op.dtypes if device.verdict(op, dtype) == verdict]

    return [
        out.plain(dt.names(having(v)) or "-", out.VERDICT_STYLES[v])
        for v in (Verdict.NATIVE, Verdict.FALLBACK)
    ]


def _notes(places: Sequence[Device]) -> list[str]:
    tables = [device.table.table for device in places if isinstance(device, XpuDevice)]
    return list(dict.fromkeys(note for table in tables for note in table.notes))


def _print_notes(places: Sequence[Device]) -> None:
    for note in _notes(places):
        out.print_line(note, "dim")
