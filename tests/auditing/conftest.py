import pytest
from typer.testing import CliRunner

from xplace.cli import app


@pytest.fixture
def audit_command():
    """Runs `xplace audit ...` in this process, which does for a model but not for a script."""
    return lambda *words: CliRunner().invoke(app, ["audit", *map(str, words)], catch_exceptions=False)
