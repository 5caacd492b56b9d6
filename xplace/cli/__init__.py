"""The `xplace` command."""

import typer

app = typer.Typer(help="Devices, support tables and checks for array code.", no_args_is_help=True, add_completion=False)
