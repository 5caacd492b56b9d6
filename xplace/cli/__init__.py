"""The `xplace` command."""

import typer

from xplace.cli import tables

app = typer.Typer(
    help="Devices, support tables and checks for array code.", no_args_is_help=True, add_completion=False
)
app.add_typer(tables.app, name="tables")
