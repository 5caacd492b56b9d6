"""Time xplace beside its peers, in one process, after checking that their results agree."""

import json
import re
import warnings
from pathlib import Path
from typing import Annotated

import typer

import xplace as xp
from benchmarks import libraries, report
from benchmarks.cases import CASES, SIZES, Case
from benchmarks.measuring import measure
from benchmarks.startup import startup_seconds


def main(
    device: str = "cpu",
    only: Annotated[str, typer.Option(help="A pattern to find in 'family code dtype'.")] = "",
    size: Annotated[list[str] | None, typer.Option(help=f"Repeatable: {', '.join(SIZES)}.")] = None,
    peer: Annotated[
        list[str] | None, typer.Option(help="Repeatable. All of the device's by default.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write every time to this JSON file.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Draw the results to this image file.")] = None,
) -> None:
    """Each line: the best peer's time over ours, our share of the copy bandwidth, the case, all times."""
    warnings.simplefilter("ignore")  # the peers have much to say
    place = xp.device(device)
    entrants = [libraries.xplace(place.name)]
    entrants += [libraries.LOADERS[name](place.name) for name in peer or libraries.PEERS[place.kind]]
    title = f"{place.description}; " + ", ".join(f"{entrant.name} {entrant.version}" for entrant in entrants)
    if place.kind == "cpu" and not peer:
        entrants.append(libraries.xplace("xpu:kl3")._replace(name="xplace xpu"))
    with xp.default_device(place):
        bandwidth = _copy_bandwidth(entrants)
        print(f"{title}\nThe fastest copy of 256 MiB reads and writes {bandwidth / 1e9:.1f} GB/s.\n")
        rows = []
        for group in size or SIZES:
            for shape in SIZES[group]:
                for case, dtype in _chosen(only, group, place):
                    rows.append(measure(case, dtype, group, shape, entrants))
                    print(report.line(rows[-1], bandwidth), flush=True)
    print(f"\n{report.summary(rows)}\n")
    if not only:
        for name, seconds in startup_seconds(place.name).items():
            print(f"{name}: {seconds * 1e3:.0f} ms")
    if output:
        output.write_text(json.dumps({"title": title, "rows": [row._asdict() for row in rows]}))
    if chart:
        report.chart(rows, title, chart)


def _chosen(pattern: str, group: str, place: xp.Device) -> list[tuple[Case, str]]:
    cases = [
        case for case in CASES if group in case.sizes and (case.family, place.kind) != ("transfers", "cpu")
    ]
    pairs = [(case, dtype) for case in cases for dtype in case.dtypes[: 1 if group == "huge" else None]]
    pairs.sort(key=lambda pair: pair[1])  # so that inputs are made once for each dtype
    return [
        (case, dtype) for case, dtype in pairs if re.search(pattern, f"{case.family} {case.code} {dtype}")
    ]


def _copy_bandwidth(entrants: list[libraries.Library]) -> float:
    case = Case("copy", "-x", into="m.negative(x, out=out)")
    row = measure(case, "float32", "huge", SIZES["huge"][0], entrants)
    return row.nbytes / min(row.seconds.values())


typer.run(main)
