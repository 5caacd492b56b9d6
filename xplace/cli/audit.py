"""`xplace audit`: what a model or script would do on an XPU."""

import os
from collections import defaultdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from xplace.auditing.models import read_model
from xplace.auditing.report import Report, recasting
from xplace.auditing.scripts import run_script
from xplace.auditing.targets import resolve_targets
from xplace.cli import output as out
from xplace.cli.output import OutputOption, PageFormat, PageFormatOption
from xplace.devices.tables import Verdict

_PLACES_WIDTH = 60  # the table shows as many places as fit; HTML and JSON have the rest


class FailOn(StrEnum):
    FAILS = "fails"
    FALLBACK = "fallback"


def audit(
    target: Annotated[
        Path,
        typer.Argument(
            help="An exported Paddle model (.json, .pdmodel or its folder), or a Paddle or xplace script."
        ),
    ],
    arguments: Annotated[list[str] | None, typer.Argument(help="A script's own arguments, after --.")] = None,
    device: Annotated[
        list[str] | None,
        typer.Option(
            help="Such as xpu:kl2 or xpu:kl3@2.6.2. Repeatable.", show_default="xpu:kl2 and xpu:kl3"
        ),
    ] = None,
    format: PageFormatOption = None,
    output: OutputOption = None,
    fail_on: Annotated[
        FailOn, typer.Option(case_sensitive=False, help="Exit with status 1 on this verdict or a worse one.")
    ] = FailOn.FAILS,
    as_dtype: Annotated[
        str | None,
        typer.Option(metavar="DTYPE", help="Estimate the verdicts if all floats were of this dtype."),
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Show native kernels in the table too.")] = False,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="Run the script with this interpreter, and its Paddle.")
    ] = None,
) -> None:
    """List the kernels of a model or script that an XPU would refuse or move to the CPU. A script is run."""
    form, devices = out.page_format(format, output), device or []
    with out.exit_on_bad_input():
        # A mistake in these must not cost a long run.
        tables = [judged.chip.table.name for judged in resolve_targets(devices)]
        recasting(as_dtype)
        out.check_output(output, target, *tables)
        if target.suffix.lower() == ".py":
            usage = run_script(target, arguments or [], python, bool(output) or form == PageFormat.TABLE)
        elif arguments or python:
            raise ValueError(f"Only a .py script takes arguments or --python, and {target} is not one.")
        else:
            usage = read_model(target)
            out.check_output(output, usage.target)
        report = Report(usage, resolve_targets(devices, usage.table), as_dtype)
        with out.writing(output) as file:
            if form == PageFormat.JSON:
                out.print_json(report.to_dict(), file)
            elif form == PageFormat.HTML:
                out.print_page("audit.html", file, **report.to_dict())
            else:
                _print_report(report.to_dict(), show_all, file)
    raise typer.Exit(usage.exit_status or (0 if report.passes(fail_on) else out.FINDINGS))


def _print_report(report: dict[str, Any], show_all: bool, file: TextIO) -> None:
    estimate = f", estimated as {report['as_dtype']}" if report["estimate"] else ""
    out.print_line(f"Audit of {report['target']} ({report['kind']}{estimate})", "bold", file)
    devices = defaultdict(list)  # devices share a row where all else is the same
    for finding in report["findings"]:
        if show_all or finding["verdict"] != Verdict.NATIVE:
            what = finding["verdict"], finding["kernel"], finding["dtype"], finding["count"]
            devices[*what, tuple(finding["ways_out"]), _places(finding)].append(finding["device"])
    if devices:
        out.print_line(file=file)
        rows = (
            [out.verdict_text(verdict), kernel, dtype, names, count, [*ways, out.plain(places, "dim")]]
            for (verdict, kernel, dtype, count, ways, places), names in devices.items()
        )
        out.print_table(["verdict", "kernel", "dtype", "device", "count", "way out, and where"], rows, file)
    for title, lines in (("Notes", report["notes"]), ("Blind spots", report["blind_spots"])):
        if lines:
            out.print_line(file=file)
            out.print_line(title, "bold", file)
            for line in lines:
                out.print_line(f"- {line}", "dim", file)
    out.print_line(file=file)
    totals = ([item["device"], item["table"], *item["verdicts"].values()] for item in report["devices"])
    out.print_table(["device", "table", *Verdict], totals, file)


def _places(finding: dict[str, Any]) -> str:
    where = [place.removeprefix(f"{Path.cwd()}{os.sep}") for place in finding["where"][:_PLACES_WIDTH]]
    while len(where) > 1 and len(", ".join(where)) > _PLACES_WIDTH:
        where.pop()
    more = f" and {left} more" if (left := len(finding["where"]) - len(where)) else ""
    ops = "" if finding["ops"] == [finding["kernel"]] else ", ".join(finding["ops"])
    return f"{ops} at {', '.join(where)}{more}".lstrip()
