import asyncio
import importlib.util
import pickle
import threading

import pytest

import xplace as xp
from tests.support import run_python


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" CPU ", "cpu"),
        ("XPU:KL2", "xpu:kl2"),
        ("xpu:kl3@2026-04", "xpu:kl3"),
        ("xpu: kl3 @ 2.6.2", "xpu:kl3@2.6.2"),
    ],
)
def test_names_as_typed_give_one_object(typed, name):
    device = xp.device(typed)
    assert str(device) == name
    assert device is xp.device(name) is xp.device(device) is pickle.loads(pickle.dumps(device))


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("tpu", "cpu, cuda, cuda:N, xpu:kl2 and xpu:kl3"),
        ("", "cpu, cuda"),
        ("xpu", "xpu:kl2"),
        ("cuda:-1", "cuda:N"),
        ("cpu@2.6.2", "An XPU may add"),
        ("xpu:kl1", "kl2, kl3"),
        ("xpu:kl2@3.0", "2.6.2, 2023-12, 2025-01, 2026-04"),
    ],
)
def test_an_unknown_device_or_table_names_the_choices(name, choices):
    with pytest.raises(ValueError, match=choices):
        xp.device(name)


def test_available_devices_all_work():
    devices = xp.available_devices()
    assert {"cpu", "xpu:kl2", "xpu:kl3"} <= set(map(str, devices))
    assert [float(xp.sum(xp.ones(3, device=device))) for device in devices] == [3] * len(devices)


def test_missing_cupy_is_named():
    done = run_python("import sys, xplace; sys.modules['cupy'] = None; xplace.device('gpu:0')", check=False)
    assert "DeviceUnavailableError: CUDA is not available: CuPy is not installed" in done.stderr


@pytest.mark.skipif(importlib.util.find_spec("cupy") is None, reason="CuPy is not installed")
def test_a_missing_driver_or_card_is_named():
    done = run_python("import xplace; xplace.device('cuda')", check=False, CUDA_VISIBLE_DEVICES="")
    assert "but the NVIDIA driver is missing" in done.stderr or "but the driver finds no card" in done.stderr


def test_the_environment_sets_the_default():
    program = "import xplace; print(xplace.ones(1).device)"
    assert run_python(program, XPLACE_DEVICE="XPU:KL3 ") == "xpu:kl3"
    assert "XPLACE_DEVICE cannot be used" in run_python(program, check=False, XPLACE_DEVICE="npu").stderr


def test_the_default_belongs_to_a_thread_or_task():
    seen = []
    with xp.default_device("xpu:kl2"):
        thread = threading.Thread(target=lambda: seen.append(xp.device()))
        thread.start()
        thread.join()
        assert (seen, xp.asarray([1]).device) == (["cpu"], "xpu:kl2")

    async def task(name):
        with xp.default_device(name):
            await asyncio.sleep(0)
            return xp.zeros(1).device

    async def both():
        return await asyncio.gather(task("xpu:kl2"), task("xpu:kl3"))

    assert asyncio.run(both()) == ["xpu:kl2", "xpu:kl3"]
    assert xp.device() == "cpu"


def test_import_leaves_the_heavy_libraries_alone():
    heavy = "{'cupy', 'llvmlite', 'rich', 'typer', 'jinja2', 'pytest', 'yaml'}"
    assert run_python(f"import sys, xplace; print({heavy} & set(sys.modules))") == "set()"
