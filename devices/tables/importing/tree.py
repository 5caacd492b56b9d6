"""A Paddle source tree: where its files are, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_FILE_BYTES = 16 << 20  # Paddle's largest source file is under 1 MiB
LISTS = "phi/backends/xpu"


class Tree:
    def __init__(self, source: Path) -> None:
        if not source.is_dir():
            raise ValueError(f"{source} is not a folder. Name the top folder of a Paddle source tree.")
        self.root = source / "paddle" if (source / "paddle" / "phi").is_dir() else source
        if not (self.root / LISTS / "xpu2_op_list.cc").is_file():
            raise ValueError(
                f"{source} is not a Paddle source tree: it lacks paddle/{LISTS}/xpu2_op_list.cc. "
                "An installed wheel will not do; clone the repository, at version 2.6 or later."
            )
        self.warnings: dict[str, None] = {}  # in order, each once

    @contextmanager
    def reading(self, path: Path) -> Iterator[str]:
        """A file's text. A `ValueError` from the block gains the file's name."""
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
            yield path.read_text("utf-8-sig", errors="replace")  # only comments are not ASCII
        except FileNotFoundError:
            raise ValueError(f"The Paddle tree is incomplete: it lacks {path}.") from None
        except ValueError as error:
            raise ValueError(f"Cannot read {path}: {error}.") from None

    def warn(self, path: Path, message: str) -> None:
        self.warnings[f"{path.relative_to(self.root)}: {message}"] = None
