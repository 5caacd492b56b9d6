import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SUITE = """
import pytest
import xplace as xp

@pytest.mark.xplace
def test_divide(xplace_device, xplace_dtype):
    x = xp.ones(3, dtype=xplace_dtype)
    assert (x / x).device is xplace_device
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(source, *options, apart=False):
        pytester.makepyfile(test_user=source)
        runner = pytester.runpytest_subprocess if apart else pytester.runpytest_inprocess
        return runner("-p", "pytest_xplace", "--strict-markers", "-rs", *options)

    return run


@pytest.mark.parametrize("xdist", [(), ("-p", "xdist.plugin", "-n", "2")], ids=["alone", "xdist"])
def test_a_rejection_is_a_skip_with_its_reason_and_is_summed_up(run, xdist):
    result = run(SUITE, "--xplace-device", "cpu,XPU:kl2", "--xplace-device=CPU", *xdist, apart=bool(xdist))
    result.assert_outcomes(passed=6, skipped=2)
    result.stdout.fnmatch_lines(["XPU:kl2: 2 passed, 2 skipped", "xpu:kl2 lacks:", "  *: bfloat16*"])
    result.stdout.fnmatch_lines(
        ["*availability only*", "SKIPPED*test_user.py:4: *not support bfloat16 on xpu:kl2*"]
    )
    assert result.ret == 0


def test_without_the_marker_a_rejection_fails(run):
    run(SUITE.replace("@pytest.mark.xplace", ""), "--xplace-device=xpu:kl2").assert_outcomes(
        passed=2, failed=2
    )


def test_the_marker_covers_fixtures_but_no_other_error(run):
    source = """
    import pytest
    import xplace as xp

    pytestmark = pytest.mark.xplace

    @pytest.fixture
    def refused():
        return xp.linspace(0, 1, 3, dtype="float16", device="cpu")

    def test_fixture(refused): ...

    def test_other():
        raise TypeError
    """
    result = run(source)
    result.assert_outcomes(skipped=1, failed=1)
    result.stdout.fnmatch_lines(["cpu lacks:", "  linspace: float16"])


def test_a_named_device_on_which_nothing_ran_does_not_pass(run):
    result = run(SUITE, "--xplace-device=xpu:kl2", "-k", "bfloat16")
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    result.stdout.fnmatch_lines(["xpu:kl2: 1 skipped; nothing was checked there"])


@pytest.mark.parametrize(("name", "message"), [("tpu", "*no device 'tpu'*"), ("cuda:999", "*cuda*")])
def test_a_named_device_must_exist(run, name, message):
    result = run(SUITE, "--xplace-device", name)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert any(line.startswith("ERROR: --xplace-device") for line in result.errlines)
    result.stderr.fnmatch_lines([message])


def test_a_project_that_does_not_use_it_pays_nothing(run):
    source = """
    import sys

    def test_light():
        assert "pytest_xplace" in sys.modules
        assert not {"numpy", "xplace"} & sys.modules.keys()
    """
    result = run(source, apart=True)
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*xplace devices*")


def test_the_entry_point_has_the_modules_name_so_that_it_is_registered_once():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert project["project"]["entry-points"]["pytest11"] == {"pytest_xplace": "pytest_xplace"}
