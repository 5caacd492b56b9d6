"""What the commands share: `--format`, `--output`, printing, and the exit on bad input."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from xplace.errors import DeviceUnavailableError

FINDINGS, BAD_INPUT = 1, 2  # exit statuses
VERDICT_STYLES = {"native": "green", "fallback": "yellow", "fails": "bold red", "unknown": "magenta"}
_PIPE_WIDTH = 200  # a pipe has no width, and a name folded over two lines cannot be searched for


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


class PageFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    HTML = "html"


_FORMAT = typer.Option("--format", case_sensitive=False, help="How to write the result.")
FormatOption = Annotated[Format, _FORMAT]
PageFormatOption = Annotated[
    PageFormat | None,
    typer.Option(
        "--format",
        case_sensitive=False,
        help="How to write the result.",
        show_default="table, or by --output",
    ),
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write the result to this file.")
]


def page_format(chosen: PageFormat | None, output: Path | None) -> PageFormat:
    """The format that was asked for, else the one that the output file's name implies."""
    by_suffix = {".json": PageFormat.JSON, ".html": PageFormat.HTML, ".htm": PageFormat.HTML}
    return chosen or by_suffix.get(output.suffix.lower() if output else "", PageFormat.TABLE)


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Refuse a file that cannot be written, or that is among the inputs, before any long work is done."""
    for source in map(Path, inputs):
        if output and output.exists() and source.exists() and output.samefile(source):
            raise ValueError(f"The report would overwrite {source}. Name another --output.")
    if output and not output.parent.is_dir():
        raise ValueError(f"Cannot write {output}: there is no folder {output.parent}.")


@contextmanager
def writing(output: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that is written only once the block has succeeded."""
    if output is None:
        yield sys.stdout
    else:
        yield (text := io.StringIO())
        output.write_text(text.getvalue(), encoding="utf-8")


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    """Turn the errors that a user's arguments or files cause into one message and exit status 2."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has left, as `head` does; typer ends quietly
    except (ValueError, TypeError, OSError, DeviceUnavailableError) as error:
        print_line(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


def printable(value: object) -> str:
    """A value with its control characters spelled out."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def plain(value: object, style: str = "") -> Text:
    """A value as inert text: no markup is read, and control characters are spelled out."""
    return Text(printable(value), style)


def verdict_text(verdict: str) -> Text:
    return plain(verdict, VERDICT_STYLES[verdict])


def print_line(value: object = "", style: str = "", file: TextIO | None = None) -> None:
    _console(file).print(plain(value, style), soft_wrap=True)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO | None = None, whole: int = 1
) -> None:
    """Print rows. A cell is a `Text`, a list of lines, or any value. The first `whole` columns never wrap."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        table.add_column(plain(column), overflow="fold", no_wrap=index < whole)
    for row in rows:
        table.add_row(*map(_cell, row))
    _console(file).print(table)


def print_json(document: Any, file: TextIO | None = None) -> None:
    print(json.dumps(document, indent=2), file=file)


def print_page(template: str, file: TextIO | None = None, **values: Any) -> None:
    """Print a self-contained HTML page. It is ASCII, so it survives any terminal's encoding."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("xplace.cli", "pages"),
        autoescape=True,
        finalize=printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    print(
        pages.get_template(template).render(values).encode("ascii", "xmlcharrefreplace").decode(), file=file
    )


def _cell(value: object) -> Text:
    if isinstance(value, list):
        return Text("\n").join(map(_cell, value))
    return value if isinstance(value, Text) else plain(value)


def _console(file: TextIO | None) -> Console:
    stream = file or sys.stdout
    return Console(file=stream, width=None if stream.isatty() else _PIPE_WIDTH)
