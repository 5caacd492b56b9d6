import json

import pytest
from typer.testing import CliRunner

from xplace.cli import app


@pytest.fixture
def table_file(tmp_path):
    """Writes a table file from its keys, and gives its path."""

    def write(name="table.json", **keys):
        path = tmp_path / name
        path.write_text(json.dumps({"xplace_table": 1, **keys}))
        return str(path)

    return write


@pytest.fixture
def tables():
    """Runs `xplace tables ...`."""
    return lambda *words: CliRunner().invoke(app, ["tables", *map(str, words)], catch_exceptions=False)
