"""`xplace compare`: two recordings, or two dumps."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xplace.cli import output as out
from xplace.cli.output import Format, FormatOption

if TYPE_CHECKING:
    from xplace.testing import Run, Step

FORMAT_VERSION = 1
_ROWS = 20
_FILE = "A recording, an .npz or a .safetensors file."


def compare(
    reference: Annotated[Path, typer.Argument(help=_FILE, show_default=False)],
    subject: Annotated[Path, typer.Argument(help="The file to judge against it.", show_default=False)],
    tolerance: Annotated[
        float | None,
        typer.Option(
            help="The largest gap allowed, over an array's largest magnitude.", show_default="half the digits"
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Draw the error along the program: .png, .svg or .pdf."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="List every array.")] = False,
    bfloat16_bits: Annotated[
        bool, typer.Option("--bfloat16-bits", help="Read uint16 arrays as bfloat16, as Paddle saves it.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Find the first op or array at which two runs diverge. Exit with 1 unless they agree."""
    from xplace.testing import compare_files
    from xplace.testing.plot import new_figure

    with out.exit_on_bad_input():
        if plot:
            out.check_output(plot)
            new_figure(plot)
        comparison = compare_files(reference, subject, tolerance=tolerance, bfloat16_bits=bfloat16_bits)
        (run,) = comparison.runs
        if format == Format.JSON:
            out.print_json(_document(run, comparison.notes))
        else:
            _print_steps(run, every)
            for number, line in enumerate(str(comparison).split("\n")):
                out.print_line(line, "" if number else "green" if run.ok else "bold red")
        if plot and run.steps:
            comparison.plot(plot)
    raise typer.Exit(0 if comparison.ok else out.FINDINGS)


def _print_steps(run: "Run", every: bool) -> None:
    unequal = run.steps if every else [step for step in run.steps if not step.same_bits]
    start = max(0, unequal.index(run.first) - _ROWS // 2) if run.first and not every else 0
    shown = unequal if every else unequal[start : start + _ROWS]
    if not shown:
        return
    columns = ["#", "array", "dtype", "error", "1e-16 .. 1", "origin", "where"]
    kept = len(columns) if shown[0].where else 5
    out.print_table(columns[:kept], [_row(step)[:kept] for step in shown], whole=6)
    if len(shown) < len(unequal):
        out.print_line(
            f"{len(shown)} of the {len(unequal)} arrays that differ. --all lists every one.", "dim"
        )
    out.print_line()


def _row(step: "Step") -> list[object]:
    style = "red" if step.fault or step.too_far else "yellow" if step.error else ""
    bar = "#" * round(min(16, max(1, 16 + math.log10(step.error)))) if step.error else ""
    return [
        *(step.number, step.op, f"{step.dtype}{list(step.shape)}"),
        *(out.plain(f"{step.error:.2g}", style), out.plain(bar, style), step.origin, step.where),
    ]


def _document(run: "Run", notes: list[str]) -> dict[str, Any]:
    def spelled(value: Any) -> Any:
        return "inf" if isinstance(value, float) and value == math.inf else value  # JSON has no infinity

    return {
        "xplace_comparison": FORMAT_VERSION,
        "reference": run.reference,
        "subject": run.subject,
        "ok": run.ok,
        "first": run.first.number if run.first else None,
        "problems": run.problems,
        "notes": notes,
        "steps": [
            {name: spelled(value) for name, value in step._asdict().items()} | {"dtype": step.dtype.name}
            for step in run.steps
        ],
    }
