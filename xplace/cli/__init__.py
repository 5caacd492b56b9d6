"""The `xplace` command."""

import typer

from xplace.cli import audit, check, compare, devices, tables

app = typer.Typer(
    help="Devices, support tables and checks for array code.", no_args_is_help=True, add_completion=False
)
app.command()(devices.devices)
app.command()(devices.support)
app.command()(audit.audit)
app.command()(check.check)
app.command()(compare.compare)
app.add_typer(tables.app, name="tables")
