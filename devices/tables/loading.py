"""Finding a table by name or path."""

from functools import cache
from pathlib import Path

from xplace.devices.tables import codec
from xplace.devices.tables.facts import Facts
from xplace.devices.tables.table import Table

SHIPPED_TABLES = ("2.6.2", "2023-12", "2025-01", "2026-04")  # oldest first
DEFAULT_TABLE = SHIPPED_TABLES[-1]
MAX_BYTES = 16 << 20  # an imported Paddle tree takes 0.2 MiB


def load_table(name_or_path: str) -> Table:
    """A shipped table by its name, or a table file. A file is read again only when it has changed."""
    name = name_or_path.strip()
    if name in SHIPPED_TABLES:
        return _shipped(name)
    try:
        path = Path(name).expanduser().resolve()
        if not path.is_file():
            raise ValueError(
                f"There is no table {name!r}. Name one of {', '.join(SHIPPED_TABLES)}, "
                "or the path of a table file."
            )
        status = path.stat()
        if status.st_size > MAX_BYTES:
            raise ValueError(f"{path} is not a table file: it is over the limit of {MAX_BYTES >> 20} MiB.")
        return _from_file(path, status.st_mtime_ns, status.st_size)
    except (OSError, RuntimeError) as error:  # RuntimeError: an unknown ~user, or a loop of links
        raise ValueError(f"Cannot read the table {name!r}: {error}") from None


@cache
def _shipped(name: str) -> Table:
    data = (Path(__file__).parent / "data" / f"{name}.json").read_bytes()
    return Table(name, f"Paddle table {name}", codec.loads(data, _base))


@cache
def _from_file(path: Path, _mtime: int, _size: int) -> Table:
    try:
        return Table(str(path), f"table {path.name}", codec.loads(path.read_bytes(), _base))
    except ValueError as error:
        raise ValueError(f"{path} is not a valid table: {error}") from None


def _base(name: str | None) -> Facts:
    if name is not None and name not in SHIPPED_TABLES:
        raise ValueError(f'"extends" is {name!r}, but must be one of {", ".join(SHIPPED_TABLES)}.')
    return _shipped(name or DEFAULT_TABLE).facts
