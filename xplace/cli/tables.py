"""`xplace tables`: list, show, import, compare and check support tables."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from xplace.cli import output as out
from xplace.cli.output import Format, FormatOption, OutputOption, PageFormat, PageFormatOption
from xplace.devices.tables import (
    DEFAULT_TABLE,
    DTYPES,
    SHIPPED_TABLES,
    ChipTable,
    Table,
    Verdict,
    codec,
    comparing,
    load_table,
)
from xplace.devices.tables.facts import Facts

FORMAT_VERSION = 1
NEWEST_FULL_TABLE = "2025-01"

app = typer.Typer(help="List, show, import, compare and check XPU support tables.", no_args_is_help=True)

_TABLE_HELP = "A shipped table, a table file or a Paddle source tree."
_SIDE_HELP = f"{_TABLE_HELP} Or one chip: kl2, kl3@2.6.2."
KernelsOption = Annotated[
    list[str] | None,
    typer.Option("--kernel", help="Only this kernel, by its name or legacy name. Repeatable."),
]


@app.command("list")
def list_tables(format: FormatOption = Format.TABLE) -> None:
    """List the shipped tables."""
    entries = [_summary(load_table(name)) for name in SHIPPED_TABLES]
    if format == Format.JSON:
        return out.print_json({"xplace_tables": FORMAT_VERSION, "tables": entries})
    out.print_table(
        ["table", "kl2 rows / pairs", "kl3 rows / pairs", "kernels", "Paddle revision"],
        (
            [
                entry["name"] + " (default)" * entry["default"],
                *(f"{chip['rows']} / {chip['pairs']}" for chip in entry["chips"].values()),
                entry["kernels"],
                entry["source"]["revision"],
            ]
            for entry in entries
        ),
        whole=4,
    )
    for note in _notes(map(load_table, SHIPPED_TABLES)):
        out.print_line(note, "dim")


def _summary(table: Table) -> dict[str, Any]:
    lists = {name: chip.facts.rows for name, chip in table.chips.items()}
    return {
        "name": table.name,
        "default": table.name == DEFAULT_TABLE,
        "lists_only": table.facts.lists_only,
        "chips": {
            name: {"rows": len(rows), "pairs": sum(map(len, rows.values()))} for name, rows in lists.items()
        },
        "kernels": len(table.kernels),
        "source": table.facts.source,
        "note": table.note,
    }


@app.command()
def matrix(
    name: Annotated[str, typer.Argument(metavar="[TABLE]", help=_TABLE_HELP)] = DEFAULT_TABLE,
    kernel: KernelsOption = None,
    format: PageFormatOption = None,
    output: OutputOption = None,
) -> None:
    """Show every kernel x dtype x chip. As HTML it is a page that can be searched."""
    with out.exit_on_bad_input(), out.writing(output) as file:
        table = _table(name)
        out.check_output(output, table.name)
        rows: list[dict[str, Any]] = [
            {
                "kernel": item,
                "row": table.row_of(item),
                "chips": {
                    chip.name: {v: chip.dtypes(item, v) for v in (Verdict.NATIVE, Verdict.FALLBACK)}
                    for chip in table.chips.values()
                },
            }
            for item in sorted(_kernels(kernel, table))
        ]
        match out.page_format(format, output):
            case PageFormat.JSON:
                document = {"table": table.name, "kernels": rows, "notes": table.notes}
                out.print_json({"xplace_matrix": FORMAT_VERSION, **document}, file)
            case PageFormat.HTML:
                used = {
                    d for row in rows for chip in row["chips"].values() for ds in chip.values() for d in ds
                }
                dtypes = {dtype: short for dtype, short in DTYPES.items() if dtype in used}
                out.print_page("matrix.html", file, table=table, rows=rows, dtypes=dtypes)
            case PageFormat.TABLE:
                lines = (
                    [row["kernel"], chip, *(" ".join(DTYPES[d] for d in ds) for ds in verdicts.values())]
                    for row in rows
                    for chip, verdicts in row["chips"].items()
                )
                out.print_table(["kernel", "chip", "native", "fallback"], lines, file, whole=2)
                for note in ["Any other dtype fails.", *table.notes]:
                    out.print_line(note, "dim", file)


@app.command("import")
def import_(
    source: Annotated[Path, typer.Argument(metavar="PADDLE_SOURCE", help="The top folder of a Paddle tree.")],
    output: OutputOption = None,
    revision: Annotated[str, typer.Option(help="The tag or commit, to record in the file.")] = "",
) -> None:
    """Make a table file from Paddle's source, version 2.6 or later. Nothing in the tree is run."""
    with out.exit_on_bad_input():
        out.check_output(output)
        facts = _import(source, revision)
        with out.writing(output) as file:
            file.write(codec.dumps(facts))
    if output:
        lists = ", ".join(f"{len(chip.rows)} {name} rows" for name, chip in facts.chips.items())
        out.print_line(f"Wrote {output}: {len(facts.kernels)} kernels, {lists}.")
        out.print_line(f"Use it as the device xpu:{list(facts.chips)[-1]}@{output}")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(metavar="A", help=_SIDE_HELP)],
    new: Annotated[str, typer.Argument(metavar="B", help="The same, for the other side.")],
    kernel: KernelsOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show the verdicts that differ between two tables, or between two chips."""
    with out.exit_on_bad_input():
        pairs, notes = _pairs(old, new)
        tables = [chip.table for chip in pairs[0]]
        wanted = _kernels(kernel, *tables)
    changes = [
        (a.name if a.name == b.name else f"{a.name} -> {b.name}", change)
        for a, b in pairs
        for change in comparing.diff(a, b)
        if change.kernel in wanted
    ]
    changes.sort(key=lambda item: item[1].kernel)
    notes += _notes(tables)
    if format == Format.JSON:
        flat = [
            {"kernel": c.kernel, "dtype": dtype, "chip": chip, "before": c.before, "after": c.after}
            for chip, c in changes
            for dtype in c.dtypes
        ]
        return out.print_json(
            {"xplace_diff": FORMAT_VERSION, "a": old, "b": new, "changes": flat, "notes": notes}
        )
    if changes:
        rows = (
            [c.kernel, chip, out.verdict_text(c.before), out.verdict_text(c.after), ", ".join(c.dtypes)]
            for chip, c in changes
        )
        out.print_table(["kernel", "chip", "before", "after", "dtypes"], rows, whole=4)
        out.print_line()
    out.print_line(f"Verdicts that differ from {old} to {new}: {sum(len(c.dtypes) for _, c in changes)}.")
    for note in notes:
        out.print_line(note, "dim")


def _pairs(old: str, new: str) -> tuple[list[tuple[ChipTable, ChipTable]], list[str]]:
    """The chips to compare, and a note for each that has no counterpart."""
    (first, first_chip), (second, second_chip) = _side(old), _side(new)
    if first_chip or second_chip:
        return [(first.chip(first_chip or second_chip), second.chip(second_chip or first_chip))], []
    pairs = [(chip, second.chips[name]) for name, chip in first.chips.items() if name in second.chips]
    if not pairs:
        sides = f"{next(iter(first.chips))}@{old} {next(iter(second.chips))}@{new}"
        raise ValueError(f"{old} and {new} have no chip in common. Name a chip on each side: {sides}")
    lone = sorted(first.chips.keys() ^ second.chips.keys())
    return pairs, [f"Only one table has the chip {name}, so it is not compared." for name in lone]


@app.command()
def lint(
    name: Annotated[str, typer.Argument(metavar="[TABLE]", help=_SIDE_HELP)] = NEWEST_FULL_TABLE,
    kernel: KernelsOption = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 1 if anything is found.")
    ] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Find dtypes that are listed but not registered, and the reverse. Neither kind runs on the chip."""
    with out.exit_on_bad_input():
        table, only = _side(name, NEWEST_FULL_TABLE)
        wanted = _kernels(kernel, table)
        found = [
            (chip.name, item)
            for chip in ([table.chip(only)] if only else table.chips.values())
            for item in comparing.lint(chip)
            if not kernel or item.kernel in wanted
        ]
    if format == Format.JSON:
        problems = [{"chip": chip, **item._asdict()} for chip, item in found]
        out.print_json({"xplace_lint": FORMAT_VERSION, "table": table.name, "problems": problems})
    elif found:
        rows = ([chip, item.kernel, item.row, item.problem, ", ".join(item.dtypes)] for chip, item in found)
        out.print_table(["chip", "kernel", "row", "problem", "dtypes"], rows, whole=2)
        out.print_line()
        pairs = Counter((chip, item.problem) for chip, item in found for _ in item.dtypes)
        for (chip, problem), count in pairs.items():
            out.print_line(f"{chip}, {problem}: {count}")
    else:
        out.print_line(
            f"The lists and registrations of {table.title} agree{' for those kernels' * bool(kernel)}."
        )
    if strict and found:
        raise typer.Exit(out.FINDINGS)


def _side(spec: str, default: str = DEFAULT_TABLE) -> tuple[Table, str]:
    """A table and the chip that was named with it, if any: `2.6.2`, `kl2`, `xpu:kl3@table.json`."""
    device, at, name = spec.strip().partition("@")
    chip = device.strip().lower().removeprefix("xpu:")
    if at and not Path(spec).exists():
        return _table(name), chip
    if device.lower().startswith("xpu:") or chip in load_table(default).chips:
        return load_table(default), chip
    return _table(spec), ""


def _table(name: str) -> Table:
    if name.strip() and name.strip() not in SHIPPED_TABLES and Path(name).is_dir():
        return Table(name, f"the tree {name}", _import(Path(name)))
    return load_table(name)


def _import(source: Path, revision: str = "") -> Facts:
    from xplace.devices.tables.importing import import_tree  # YAML is slow to import

    facts, warnings = import_tree(source, revision)
    for warning in warnings:
        out.print_line(f"Warning: {warning}.", file=sys.stderr)
    return facts


def _kernels(names: list[str] | None, *tables: Table) -> set[str]:
    """The kernels of these names in any of the tables, or all of them."""
    if not names:
        return {kernel for table in tables for kernel in table.kernels}
    kernels = set()
    for name in names:
        found = {kernel for table in tables if (kernel := table.resolve(name.strip().lower()))}
        if not found:
            raise ValueError(f"{tables[-1].title} has no kernel {name!r}.{tables[-1].suggest(name)}")
        kernels |= found
    return kernels


def _notes(tables: Iterable[Table]) -> list[str]:
    return list(dict.fromkeys(note for table in tables for note in table.notes))
