"""xplace's pytest plugin: device and dtype fixtures, a marker, and a summary of what each device lacked.

pytest loads it in every project where xplace is installed. So it stands outside the package, and imports
neither xplace nor NumPy until a test or an option asks for a device.
"""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from xplace import Device
    from xplace.dtypes import DType

DEVICES = ("cpu", "cuda", "xpu:kl2", "xpu:kl3")
DTYPES = ("float16", "bfloat16", "float32", "float64")
_DEVICE = pytest.StashKey[str]()
_NOTE = "xplace_note"  # an attribute of a report, which is all that pytest-xdist sends from its workers


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("xplace").addoption(
        "--xplace-device",
        action="append",
        default=[],
        metavar="DEVICE",
        help=f"a device for the xplace_device fixture; repeatable (default: {', '.join(DEVICES)})",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "xplace: skip the test where a device's table rejects one of its ops")
    named = _resolved(config.getoption("xplace_device"))
    config.pluginmanager.register(_device_fixtures(named or DEVICES), "xplace-fixtures")
    config.pluginmanager.register(_Summary(named), "xplace-summary")


def _resolved(options: Sequence[str]) -> list[str]:
    """A device that was asked for by name must exist: skipping its tests would look like a pass."""
    if not options:
        return []
    import xplace

    # A table's path may hold a comma.
    names = [name for option in options for name in ([option] if "@" in option else option.split(","))]
    try:
        return list({xplace.device(name): name.strip() for name in names}.values())
    except (ValueError, OSError, xplace.DeviceUnavailableError) as error:
        raise pytest.UsageError(f"--xplace-device: {error}") from None


def _as_default(request: pytest.FixtureRequest) -> Iterator[Device]:
    import xplace

    request.node.stash[_DEVICE] = str(request.param)
    try:
        device = xplace.device(request.param)
    except xplace.DeviceUnavailableError as error:
        pytest.skip(str(error))
    with xplace.default_device(device):
        yield device


def _device_fixtures(names: Sequence[str]) -> object:
    class Fixtures:
        @pytest.fixture(params=names)
        def xplace_device(self, request: pytest.FixtureRequest) -> Iterator[Device]:
            """Each device, as the default device."""
            yield from _as_default(request)

        @pytest.fixture(params=[name for name in names if not name.lower().startswith("xpu")])
        def xplace_real_device(self, request: pytest.FixtureRequest) -> Iterator[Device]:
            """Each device that is not simulated, as the default device."""
            yield from _as_default(request)

    return Fixtures()


@pytest.fixture(params=DTYPES)
def xplace_dtype(request: pytest.FixtureRequest) -> DType:
    """Each real floating dtype."""
    from xplace.dtypes import as_dtype

    return as_dtype(request.param)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    errors = sys.modules.get("xplace.errors")
    if errors is None or call.when == "teardown" or (call.when == "setup" and report.passed):
        return report
    error = call.excinfo.value if call.excinfo else None
    note = {"device": item.stash.get(_DEVICE, "")}
    if isinstance(error, errors.UnsupportedError):
        note = {"device": note["device"] or str(error.device), "op": error.op, "dtype": str(error.dtype)}
        note["refuser"] = str(error.device)
        if report.failed and item.get_closest_marker("xplace"):
            path, line, _ = item.reportinfo()
            report.outcome, report.longrepr = "skipped", (str(path), (line or 0) + 1, f"Skipped: {error}")
    if note["device"]:
        setattr(report, _NOTE, note)
    return report


class _Summary:
    def __init__(self, named: Sequence[str]) -> None:
        self.named = named
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.lacks: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, _NOTE, None):
            self.outcomes[note["device"]][report.outcome] += 1
            if "op" in note:
                self.lacks[note["refuser"]][note["op"]].add(note["dtype"])

    def _idle(self, name: str) -> bool:
        counts = self.outcomes.get(name, Counter())
        return not counts["passed"] and not counts["failed"]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        judged = not hasattr(config, "workerinput") and not config.getoption("collectonly")
        if judged and session.exitstatus == pytest.ExitCode.OK and any(map(self._idle, self.named)):
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        names = sorted({*self.named, *self.outcomes})
        if not names or config.getoption("collectonly"):
            return
        write: Callable[..., None] = terminalreporter.write_line
        terminalreporter.section("xplace devices")
        for name in names:
            counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(self.outcomes[name].items()))
            idle = self._idle(name)
            write(f"{name}: {counts or 'no test'}" + "; nothing was checked there" * idle, yellow=idle)
        for name, ops in sorted(self.lacks.items()):
            write(f"{name} lacks:")
            for op, dtypes in sorted(ops.items()):
                write(f"  {op}: {', '.join(sorted(dtypes))}")
        if any(name.lower().startswith("xpu") for name in names):
            write("A simulated XPU checks availability only: it computes with the CPU's kernels.")
