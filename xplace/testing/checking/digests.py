"""The committed digests of what the same-bits ops give on the fixed rounds' inputs."""

import json
from functools import cache
from pathlib import Path

from xplace.testing.checking.trial import Trial

FILE = Path(__file__).with_name("digests.json")
VERSION = 1


def key_of(trial: Trial) -> str | None:
    """The name of the trial's digest, if it has one."""
    has_one = trial.round.fixed and trial.same_bits and trial.key in trial.op.dtypes
    return f"{trial.op.name} {trial.dtype} {trial.round.name}" if has_one else None


@cache
def committed() -> dict[str, str]:
    digests: dict[str, str] = json.loads(FILE.read_bytes())["digests"]
    return digests


def write(digests: dict[str, str]) -> None:
    FILE.write_text(
        json.dumps({"digests": digests, "xplace_digests": VERSION}, indent=0, sort_keys=True) + "\n"
    )
