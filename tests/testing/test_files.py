import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from typer.testing import CliRunner

import xplace as xp
from tests.testing.faulty import FaultyDevice
from xplace import dtypes as dt
from xplace.cli import app
from xplace.testing import compare_files, dumps, record, recording

VERSION_1 = Path(__file__).with_name("version1.xrec")  # never record it again: it stands for users' old files


def program(device="cpu", dtype="float32"):
    x = xp.asarray([[1, 2, 3], [4, 5, 6.5]], dtype=dtype, device=device)
    y = (x + 1) * x
    y += 0.25
    return xp.sum(y, axis=1), xp.astype(y, "bfloat16"), y > 10


def recorded(path, *args):
    with record(path):
        program(*args)
    return path


def run(*args):
    result = CliRunner().invoke(app, ["compare", *map(str, args)], catch_exceptions=False)
    return result.exit_code, result.output


def with_index(source, goal, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(goal, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name == "index.json":
                change(index := json.loads(data))
                data = json.dumps(index)
            new.writestr(name, data)
    return goal


def test_a_version_1_recording_opens_and_agrees_with_today(tmp_path):
    (found,) = compare_files(VERSION_1, recorded(tmp_path / "now")).runs
    assert found.ok
    assert [step.op for step in found.steps] == ["add", "multiply", "add", "sum", "astype", "greater"]
    assert all(step.same_bits and step.made == 0 for step in found.steps)


def test_recordings_tell_the_faulty_op_from_those_after_it(tmp_path, monkeypatch):
    faulty = recorded(tmp_path / "faulty", FaultyDevice(monkeypatch, "multiply", 64))
    comparison = compare_files(VERSION_1, faulty)
    assert (comparison.first.op, comparison.first.origin) == ("multiply", "made here")
    assert [step.number for step in comparison.runs[0].steps if step.fault] == [2]
    status, text = run(VERSION_1, faulty, "--plot", tmp_path / "error.SVG")
    assert status == 1
    assert f"First divergence: #2 multiply, float32[2, 3], at {__file__}:" in text
    assert "first divergence: multiply" in (tmp_path / "error.SVG").read_text()
    document = json.loads(run(VERSION_1, faulty, "--format", "json")[1])
    assert (document["ok"], document["first"], document["steps"][2]["made"]) == (False, 2, None)


def test_runs_in_two_precisions_pair_up_although_one_skips_a_conversion(tmp_path):
    (found,) = compare_files(recorded(tmp_path / "a"), recorded(tmp_path / "b", "cpu", "bfloat16")).runs
    assert found.ok
    assert [step.op for step in found.steps] == ["add", "multiply", "add", "sum", "greater"]


def test_runs_that_share_little_or_nothing_do_not_pass(tmp_path):
    with record(tmp_path / "empty"):
        pass
    with record(tmp_path / "longer"):
        program()[0] + 1
    assert "Only" in run(recorded(tmp_path / "now"), tmp_path / "longer")[1]
    for pair in [(VERSION_1, tmp_path / "empty"), (VERSION_1, VERSION_1)]:
        status, text = run(*pair)
        assert (status, "Nothing was compared" in text) == (1, True)


def test_a_recording_from_a_simulated_xpu_says_what_it_checks(tmp_path):
    status, text = run(VERSION_1, recorded(tmp_path / "kl3", "xpu:kl3"))
    assert (status, "availability only" in text) == (0, True)


def test_a_failed_recording_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    before = recorded(tmp_path / "run").read_bytes()
    monkeypatch.setattr(recording, "MAX_ARRAYS", 3)
    with pytest.raises(ValueError, match="at most 3 arrays"):
        recorded(tmp_path / "run")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    with pytest.raises(ValueError, match="folder that exists"):
        recorded(tmp_path / "missing" / "run")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(xplace_recording=2), "version 2.*Upgrade"),
        (lambda index: index.pop("xplace_recording"), "not that of an xplace recording"),
        (lambda index: index["arrays"][0].update(shape=[2**40, 2**40]), "does not have the bytes"),
        (lambda index: index["arrays"][1].update(dtype="object"), "array 2 is missing or badly"),
    ],
)
def test_a_bad_index_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        compare_files(VERSION_1, with_index(VERSION_1, tmp_path / "bad", change))


def test_any_value_in_an_index_is_read_or_refused(tmp_path):
    odd = [None, True, -1, 1.5, 2**70, "", "\x1b[2J$\\frac$[/b]\ud800", [], [-1], [[]], [0, 2**62], {}]
    for field in ["op", "part", "where", "device", "key", "dtype", "inputs", "shape"]:
        for value in odd:
            bad = with_index(VERSION_1, tmp_path / "bad", lambda i: i["arrays"][0].update({field: value}))  # noqa: B023
            status, text = run(VERSION_1, bad, "--all")
            assert "\x1b" not in text
            assert status == 2 or isinstance(value, str)


def zipped(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def test_deep_nesting_and_small_files_that_claim_to_be_large_are_refused(tmp_path, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**33,)})
    monkeypatch.setattr(dumps, "MAX_ARRAY_BYTES", 1000)
    for members, compression, message in [
        ({"index.json": "[" * 10**6}, zipfile.ZIP_STORED, "nested too deeply"),
        ({"index.json": " " * 10**6}, zipfile.ZIP_DEFLATED, "compressed again"),
        ({"x.npy": bytes(10**6)}, zipfile.ZIP_DEFLATED, "the limits are"),
        ({"x.npy": header.getvalue()}, zipfile.ZIP_STORED, "x in .*bad"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare_files(*[zipped(tmp_path / "bad", members, compression)] * 2)


@pytest.mark.parametrize("name", ["sample.xrec", "sample.npz", "sample.safetensors"])
def test_damaged_files_are_refused_or_compared_and_never_crash(tmp_path, name):
    good, bad, arrays = tmp_path / name, tmp_path / f"bad-{name}", {"a": np.ones(9), "b": np.arange(5)}
    good.write_bytes(VERSION_1.read_bytes())
    if name.endswith("npz"):
        np.savez_compressed(good, **arrays)
    elif name.endswith("safetensors"):
        save_file(arrays, good)
    generator, refused = random.Random(0), 0
    for _ in range(300):
        data = bytearray(good.read_bytes())
        start = generator.randrange(len(data))
        data[start : start + generator.choice([1, 1, 4, 9999])] = generator.randbytes(
            generator.choice([0, 1, 4])
        )
        bad.write_bytes(data)
        try:
            comparison = compare_files(good, bad)
        except ValueError as error:
            assert bad.name in str(error) or "same kind" in str(error)
            refused += 1
        else:  # a zip's checksums leave no way to a wrong number
            assert name.endswith("safetensors") or comparison.first is None
    assert refused > 150


def test_dumps_in_both_formats_and_every_dtype(tmp_path):
    arrays = {name: np.arange(4).astype(dtype) for name, dtype in dt.BY_NAME.items() if name != "complex128"}
    save_file(arrays, tmp_path / "a.safetensors")
    save_file(arrays, tmp_path / "B.SAFETENSORS")
    (found,) = compare_files(tmp_path / "a.safetensors", tmp_path / "B.SAFETENSORS").runs
    assert {step.op: step.dtype for step in found.steps} == {name: x.dtype for name, x in arrays.items()}
    arrays = {name: x for name, x in arrays.items() if x.dtype not in dt.FLOAT8}
    save_file(arrays, tmp_path / "a.safetensors")
    np.savez(tmp_path / "b.npz", **arrays)
    (found,) = compare_files(tmp_path / "a.safetensors", tmp_path / "b.npz").runs
    assert found.ok
    assert all(step.same_bits for step in found.steps)


def test_the_first_layer_past_the_tolerance_is_named(tmp_path):
    layers = {f"layer{n}": np.ones(8, np.float32) for n in range(12)}
    save_file(layers, tmp_path / "cpu.safetensors")
    np.savez(tmp_path / "card.npz", **{k: x + 1e-4 * n for n, (k, x) in enumerate(layers.items())})
    files = tmp_path / "cpu.safetensors", tmp_path / "card.npz"
    assert "First divergence: #5 layer4" in run(*files)[1]
    assert run(*files, "--tolerance", "0.01")[0] == 0


def test_paddles_bfloat16_bits(tmp_path):
    x = np.float32([1.5, -2])
    np.savez(tmp_path / "a.npz", x=x)
    np.savez(tmp_path / "b.npz", x=x.astype(xp.bfloat16).view(np.uint16))
    status, text = run(tmp_path / "a.npz", tmp_path / "b.npz")
    assert (status, "--bfloat16-bits" in text) == (1, True)
    assert run(tmp_path / "a.npz", tmp_path / "b.npz", "--bfloat16-bits")[0] == 0


def test_bad_input_exits_with_2_and_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([{}], object))
    for args, message in [
        ((tmp_path / "objects.npz",) * 2, "allow_pickle"),
        ((VERSION_1, tmp_path / "objects.npz"), "same kind"),
        ((VERSION_1, tmp_path / "missing"), "No such file"),
        ((VERSION_1, tmp_path), "not a file"),
        ((VERSION_1, __file__), "is not a recording"),
        ((VERSION_1, VERSION_1, "--plot", tmp_path / "plot.txt"), ".png"),
    ]:
        status, text = run(*args)
        assert (status, message in text) == (2, True), text
