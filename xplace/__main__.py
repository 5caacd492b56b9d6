from xplace.cli import app

app(prog_name="xplace")
