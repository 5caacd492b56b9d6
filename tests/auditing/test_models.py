import json
import os
import pickle
import random
import shutil
from collections import Counter

import pytest

from tests.auditing.programs import SAMPLES, data, op, tensor, write_pdmodel, write_pir
from tests.tables.mutate import mutated_bytes, mutated_json
from xplace.auditing import models
from xplace.auditing.models import read_model
from xplace.auditing.report import Report
from xplace.auditing.targets import resolve_targets

NAMES = ["arrays", "depthwise", "lists", "recurrent", "spectral"]
BOOL, INT64, FLOAT32, FLOAT64, COMPLEX64 = 0, 3, 5, 6, 23  # in a .pdmodel


def kernels(path):
    found = Counter()
    for call, places in read_model(path).calls.items():
        found[call.kernel, call.dtype] += places.total()
    return found


def places(path):
    return {call.kernel: list(where) for call, where in read_model(path).calls.items()}


def paddles_choices(path):
    """From Paddle's own log, less feeds, fetches, shapes and what its executor adds."""
    skipped = {"data", "fetch", "feed_dense_tensor", "fetch_v2", "full_int_array", "share_buffer"}
    found = Counter()
    for kernel, dtype, count in map(str.split, path.with_name(f"{path.name}.txt").read_text().splitlines()):
        if kernel not in skipped:
            found[kernel.removesuffix("_raw").removesuffix("_infer"), dtype] += int(count)
    return found


@pytest.mark.parametrize("name", NAMES)
def test_pir_kernels_equal_paddles_own(name):
    path = SAMPLES / f"{name}.json"
    constants = Counter()  # Paddle's log does not say which were placed on the CPU

    def count(item):
        attributes = {
            entry["N"]: entry["AT"].get("D") for entry in item.get("A", ()) if isinstance(entry, dict)
        }
        if item.get("#") == "1.full" and attributes["place"] == [1, 0, ""]:
            constants["full", attributes["dtype"]] += 1
        return item

    json.loads(path.read_text(), object_hook=count)
    assert kernels(path) + constants == paddles_choices(path)


@pytest.mark.parametrize("name", NAMES)
def test_pdmodel_kernels_equal_paddles_own(name):
    path = SAMPLES / f"{name}.pdmodel"
    not_reached = {
        "arrays": [("cast", "float32"), ("erf", "float64"), ("cast", "float64"), ("assign", "float32")]
    }
    assert kernels(path) == paddles_choices(path) + Counter(not_reached.get(name, ()))


def test_places_name_layers_and_branches():
    assert places(SAMPLES / "depthwise.json")["depthwise_conv2d"] == ["/Sequential/Conv2D/"]
    assert places(SAMPLES / "depthwise.pdmodel")["hardswish"] == ["block 0, op 5 (hardswish_0.tmp_0)"]
    (place,) = places(SAMPLES / "arrays.json")["erf"]
    assert [part.split()[0] for part in place.split(" > ")] == ["op", "while", "op", "else", "op"]


@pytest.mark.parametrize(
    ("name", "elements", "attributes", "expected"),
    [
        ("embedding", ["i64", "bf16"], {}, ("embedding", "bfloat16")),
        ("cast", ["bool"], {"dtype": "float32"}, ("cast", "bool")),
        ("less_than", ["i32", "i32"], {}, ("less_than", "int32")),
        ("scale", ["f16", "f32"], {}, ("scale", "float16")),  # the factor is an operand
        ("where", ["bool", "f64", "f64"], {}, ("where", "float64")),
        ("multiply", ["c64", "f32"], {}, ("multiply", "complex64")),
        ("multiply", ["c64", "f64"], {}, ("multiply", "complex128")),
        ("relu_", ["ui8"], {}, ("relu", "uint8")),
        ("layer_norm", ["f16", None, None], {}, ("layer_norm", "float16")),
        ("full_like", ["i64", "f32"], {"dtype": "bool"}, ("full_like", "bool")),
        ("full_like", ["i64", "f32"], {"dtype": "Undefined(ALL_DTYPE)"}, ("full_like", "int64")),
        ("full", [], {"dtype": "int8", "place": [0, 0, ""]}, ("full", "int8")),
        ("full", [], {"dtype": "int8", "place": [1, 0, ""]}, None),
        ("op_of_the_future", ["f8e5m2"], {}, ("op_of_the_future", "float8_e5m2")),
        ("3.relu", ["f32"], {}, ("custom_op.relu", "float32")),
        ("relu", ["f4"], {}, ("relu", "unknown")),
    ],
)
def test_pir_kernel_and_dtype(tmp_path, name, elements, attributes, expected):
    inputs = [element and data(element) for element in elements]
    path = write_pir(tmp_path, [*filter(None, inputs), op(name, *inputs, **attributes)])
    assert list(kernels(path)) == ([expected] if expected else [])


def test_a_list_of_tensors(tmp_path):
    mixed = op("0.combine", result={"#": "0.t_vec", "D": [tensor(e) for e in ("i32", "i64", "i32", "f16")]})
    path = write_pir(tmp_path, [mixed, op("concat", mixed), op("stack", mixed)])
    assert list(kernels(path)) == [("concat", "int32"), ("stack", "float16")]


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes", "kernel", "variant", "dtype"),
    [
        ("elementwise_div", {"X": "f", "Y": "f"}, {"axis": {"integer": -1}}, "divide", "divide", "float32"),
        (
            "elementwise_div",
            {"X": "f", "Y": "f"},
            {"axis": {"integer": 1}},
            "divide",
            "divide_raw",
            "float32",
        ),
        ("elementwise_mul", {"X": "d", "Y": "z"}, {}, "multiply", "multiply", "complex128"),
        ("lookup_table_v2", {"Ids": "i", "W": "d"}, {}, "embedding", "embedding", "float64"),
        ("sum", {"X": "i"}, {}, "add_n", "add_n", "int64"),
        ("reduce_sum", {"X": "i"}, {"reduce_all": {"flag": True}}, "sum", "sum_raw", "int64"),
        ("fill_constant", {}, {"dtype": {"integer": BOOL}}, "full", "full", "bool"),
        ("reduce_prod", {"X": "i"}, {}, "prod", "prod_infer", "int64"),
        (
            "uniform_random",
            {},
            {"dtype": {"integer": FLOAT64}, "diag_num": {"integer": 1}},
            "uniform",
            "uniform_raw",
            "float64",
        ),
        ("split", {"X": "f"}, {"num": {"integer": 2}}, "split_with_num", "split_with_num", "float32"),
    ],
)
def test_pdmodel_kernel_and_dtype(tmp_path, kind, inputs, attributes, kernel, variant, dtype):
    variables = {"f": FLOAT32, "d": FLOAT64, "z": COMPLEX64, "i": INT64}
    path = write_pdmodel(tmp_path, [(kind, inputs, attributes)], variables, parents=(-1, 0, 1))
    (call,) = read_model(path).calls
    assert (call.kernel, call.variant, call.dtype, call.row) == (kernel, variant, dtype, kind)


def test_a_pdmodel_constant_on_the_cpu_is_no_fallback(tmp_path):
    ops = [
        ("fill_constant", {}, {"dtype": {"integer": COMPLEX64}, "force_cpu": {"flag": on}}) for on in (1, 0)
    ]
    report = Report(read_model(write_pdmodel(tmp_path, ops, {})), resolve_targets(["xpu:kl2@2.6.2"]))
    expected = [("fallback", ["block 0, op 1"]), ("native", ["block 0, op 0"])]
    assert [(finding.verdict, finding.where) for finding in report.findings] == expected


def test_a_pdmodel_with_call_stacks_gives_the_authors_line(tmp_path):
    stack = [
        b'  File "net.py", line 7, in forward',
        b"x",
        b'  File "/env/site-packages/paddle/a.py", line 9, in f',
    ]
    ops = [
        ("relu", {"X": "x"}, {"op_callstack": {"texts": stack}}),
        ("tanh", {"X": "x"}, {"op_namescope": {"text": b"/head/"}}),
    ]
    assert places(write_pdmodel(tmp_path, ops, {"x": FLOAT32})) == {"relu": ["net.py:7"], "tanh": ["/head/"]}


@pytest.mark.parametrize(
    ("version", "table"), [(1, "2025-01"), (2, "2025-01"), (3, "2026-04"), (4, "2026-04")]
)
def test_nearest_table_of_pir(tmp_path, version, table):
    assert read_model(write_pir(tmp_path, [], version)).table == table


@pytest.mark.parametrize(
    ("version", "table"), [(0, "2.6.2"), (2_004_001, "2.6.2"), (3_000_000, "2025-01"), (3_003_001, "2026-04")]
)
def test_nearest_table_of_a_pdmodel(tmp_path, version, table):
    assert read_model(write_pdmodel(tmp_path, [("feed", {}, {})], {}, version)).table == table


def test_a_folder_or_prefix_stands_for_its_program(tmp_path):
    shutil.copy(SAMPLES / "spectral.json", tmp_path / "net.json")
    for other in ("config.json", "net.pdiparams", "._net.pdmodel"):
        (tmp_path / other).write_text("{}")
    assert kernels(tmp_path) == kernels(tmp_path / "net") == kernels(SAMPLES / "spectral.json")
    shutil.copy(SAMPLES / "spectral.pdmodel", tmp_path / "NET.PDMODEL")
    with pytest.raises(ValueError, match=r"2 programs \(NET.PDMODEL, net.json\). Name one"):
        read_model(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_program_saved_again_by_an_editor(tmp_path, encoding):
    text = json.dumps(json.loads((SAMPLES / "spectral.json").read_text()), indent=2)
    (path := tmp_path / "Net.JSON").write_text(text, encoding, newline="\r\n")
    assert kernels(path) == kernels(SAMPLES / "spectral.json")


class Loud:
    def __reduce__(self):
        return pytest.fail, ("a model file was unpickled",)


BAD_FILES = {
    "empty.json": (b"", "it is empty"),
    "cut.json": ((SAMPLES / "arrays.json").read_bytes()[:999], "is cut short"),
    "cut.pdmodel": ((SAMPLES / "arrays.pdmodel").read_bytes()[:999], "is cut short"),
    "text.pdmodel": (b"some text\n", "not a Paddle program"),
    "config.json": (b'{"layers": 2}', "JSON, but not a Paddle program"),
    "next.json": (b'{"base_code": {"magic": "pir", "version": 5}}', "version is 5, and xplace reads 0 to 4"),
    "bare.json": (b'{"base_code": {"magic": "pir", "version": 4}}', "its program is damaged"),
    "deep.json": (b"[" * 500_000, "nested more than 100 deep"),
    "net.pdiparams": (bytes(20), "a weights file"),
    "renamed.pdmodel": (bytes(20) + b"\x08\x05", "a weights file"),
    "state.pdmodel": (pickle.dumps(Loud()), "a pickle"),
    "net.pt": (b"PK\x03\x04", "a PyTorch checkpoint"),
    "net.onnx": (b"\x08\x07", "not a Paddle program. Name the .json or .pdmodel file"),
    "lfs.json": (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_its_cause(tmp_path, audit_command, name):
    content, message = BAD_FILES[name]
    (tmp_path / name).write_bytes(content)
    result = audit_command(tmp_path / name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert name in result.stderr and message in result.stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"version": 4_000_000}, "its version is 4.0.0"),
        ({"parents": (-1, 1)}, "blocks are damaged"),
        ({"parents": (-1, *range(101))}, "nested more than 100 deep"),
        ({"ops": [("while", {}, {"sub_block": {"block": 1}})]}, "the body of a while operator is missing"),
    ],
)
def test_a_bad_pdmodel(tmp_path, keys, message):
    with pytest.raises(ValueError, match=message):
        read_model(write_pdmodel(tmp_path, **{"ops": [("feed", {}, {})], "variables": {}, **keys}))


def test_nesting_up_to_the_limit(tmp_path):
    x = data("f32")
    inner = op("relu", x)
    for _ in range(100):
        inner = op("while", regions=[[inner]])
    assert kernels(write_pir(tmp_path, [x, inner])) == {("relu", "float32"): 1}
    with pytest.raises(ValueError, match="nested more than 100 deep"):
        read_model(write_pir(tmp_path, [x, op("while", regions=[[inner]])]))


def test_a_large_file_is_refused_unread(tmp_path):
    os.truncate(path := write_pir(tmp_path, []), models.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit of 128 MiB"):
        read_model(path)


@pytest.mark.parametrize(
    ("name", "as_json"), [("arrays.json", True), ("arrays.json", False), ("arrays.pdmodel", False)]
)
def test_a_damaged_file_is_refused_or_reported(tmp_path, name, as_json):
    rng, clean, outcomes = random.Random(name), (SAMPLES / name).read_bytes(), Counter()
    for _ in range(400):
        (path := tmp_path / name).write_bytes(
            mutated_json(json.loads(clean), rng) if as_json else mutated_bytes(clean, rng)
        )
        try:
            usage = read_model(path)
        except ValueError as error:
            outcomes["refused"] += name in str(error)
        else:
            report = json.loads(json.dumps(Report(usage, resolve_targets([])).to_dict()))
            outcomes["read"] += all(isinstance(finding["kernel"], str) for finding in report["findings"])
    assert outcomes.total() == 400 and min(outcomes["refused"], outcomes["read"]) > 10
