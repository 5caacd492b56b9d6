"""`xplace check`: every op in every dtype, on this machine's devices."""

import random
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from xplace import dtypes as dt
from xplace.cli import output as out
from xplace.cli.output import Format, FormatOption
from xplace.devices import naming
from xplace.devices.base import Device
from xplace.kernels.ops.op import OPS, find_op

if TYPE_CHECKING:
    from xplace.testing.checking.running import Outcome

FORMAT_VERSION = 1
_STATUSES = ("passed", "rejected", "failed")
_SHOWN = 20
Names = list[str] | None


def _repeatable(text: str, default: str) -> Any:
    return typer.Option(metavar="NAME", help=f"{text} Repeat it for more.", show_default=default)


def check(
    device: Annotated[Names, _repeatable("A device to check.", "all that work here")] = None,
    op: Annotated[Names, _repeatable("An op to check.", "all")] = None,
    dtype: Annotated[Names, _repeatable("A dtype to check.", "all")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Of the random inputs.", show_default="a new one")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only one small, fixed input for each.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Check each op against a reference, the CPU and committed digests. Exit with 1 unless all is well."""
    from xplace.testing.checking import running, trial

    with out.exit_on_bad_input():
        devices = list(dict.fromkeys(map(naming.device, device))) if device else naming.available_devices()
        ops = dict.fromkeys(map(find_op, op)) if op else OPS.values()
        cells = list(product(ops, dt.ordered(map(dt.as_dtype, dtype) if dtype else dt.ALL)))
    seed = random.randrange(10**6) if seed is None else seed
    outcomes: list[Outcome] = []
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("", total=len(cells))
        for each_op, each_dtype in cells:
            bar.update(task, description=each_op.name.partition("[")[0].ljust(20))
            trials = trial.trials_of(each_op, each_dtype, seed)[: 1 if quick else None]
            outcomes += [running.check(trials, each) for each in devices]
            bar.advance(task)
    counts: Counter[tuple[Device, str]] = Counter((outcome.device, outcome.status) for outcome in outcomes)
    summary = {str(each): {status: counts[each, status] for status in _STATUSES} for each in devices}
    failures = [outcome for outcome in outcomes if outcome.status == "failed"]
    idle = [name for name, row in summary.items() if not row["passed"] and not row["failed"]]
    # A table may refuse all that was asked for. That is only wrong of a device that was asked for, or of all.
    ok = not failures and not (idle and (device or len(idle) == len(devices)))
    notes = [f"Nothing was checked on {name}: it refuses all that was chosen." for name in idle]
    notes += _scope(devices)
    if format == Format.JSON:
        found = [{name: str(value) for name, value in failure._asdict().items()} for failure in failures]
        document = {"xplace_check": FORMAT_VERSION, "ok": ok, "seed": seed, "devices": summary}
        out.print_json(document | {"failures": found, "notes": notes})
    else:
        _print_failures(failures, seed)
        out.print_table(["device", *_STATUSES], [[name, *row.values()] for name, row in summary.items()])
        for note in ["", "A rejected op is one that the device refused, as its table says.", *notes]:
            out.print_line(note, "dim")
        verdict = "All is well" if ok else f"{len(failures)} failed" if failures else "Not confirmed"
        out.print_line(
            f"{verdict}." if quick else f"{verdict}, with --seed {seed}.", "green" if ok else "bold red"
        )
    raise typer.Exit(0 if ok else out.FINDINGS)


def _scope(devices: Sequence[Device]) -> list[str]:
    from xplace.testing.comparison import AVAILABILITY_ONLY

    kinds = {device.kind for device in devices}
    alone = "No GPU was checked, so only the committed digests stand for other devices."
    return [alone] * ("cuda" not in kinds) + [AVAILABILITY_ONLY] * ("xpu" in kinds)


def _print_failures(failures: Sequence["Outcome"], seed: int) -> None:
    for op, dtype, device, _, problem in failures[:_SHOWN]:
        again = ["xplace", "check", "--device", str(device), "--op", op, "--dtype", str(dtype)]
        out.print_line(f"{op} in {dtype} on {device}: {problem}.", "red")
        out.print_line(f"  {shlex.join(again)} --seed {seed}", "dim")
    if len(failures) > _SHOWN:
        out.print_line(f"And {len(failures) - _SHOWN} more. --format json lists every one.")
    if failures:
        out.print_line()
