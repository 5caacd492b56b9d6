"""The importer on a small tree written in every syntax that Paddle has used."""

import json
import os
import random
from pathlib import Path

import pytest

from tests.tables.mutate import mutated_bytes
from xplace.devices.tables import codec, load_table
from xplace.devices.tables.importing import import_tree, preprocessor

KL2, KL3 = (f"phi/backends/xpu/xpu{n}_op_list.cc" for n in (2, 3))
KERNELS = "phi/kernels/xpu/some_kernel.cc"
FACTORY = "phi/core/kernel_factory.cc"
FILES = {
    KL2: """
#ifdef PADDLE_WITH_XPU
XPUOpMap& get_kl2_ops() {
  // 昆仑 {"commented", XPUKernelSet({FLOAT32})},
  static XPUOpMap s_xpu2_kernels{
      {"elementwise_div", XPUKernelSet({phi::DataType::FLOAT32, /* half */ phi::DataType::FLOAT16,})},
      {"empty",
       XPUKernelSet(
           {phi::DataType::FLOAT32, phi::DataType::FLOAT32, phi::DataType::INT8})},
      {"gone", XPUKernelSet({phi::DataType::BOOL})},
  };
  return s_xpu2_kernels;
}
#endif
""",
    KL3: """
XPUOpMap& get_kl3_ops() {
  static XPUOpMap s_xpu3_kernels{
      {"elementwise_div", XPUKernelSet({FLOAT32, phi::DataType::BFLOAT16,
#ifdef PADDLE_WITH_XPU_FFT
                                        COMPLEX64,
#endif
                                        INT32})},
#if defined(PADDLE_WITH_XPU_XHPC)
      {"empty", XPUKernelSet({FLOAT32})},
#endif
      {"empty", XPUKernelSet({FLOAT32})}};
}
""",
    KERNELS: """
PD_REGISTER_KERNEL(divide, XPU, ALL_LAYOUT, phi::DivideKernel, float, phi::dtype::float16, phi::bfloat16,
#ifdef PADDLE_WITH_XPU_FFT
                   ::phi::dtype::complex<float>,
#endif
                   int) { kernel->OutputAt(0).SetDataType(x); }
#define REGISTER_CREATION(name, func) \\
  PD_REGISTER_KERNEL(name, XPU, ALL_LAYOUT, phi::func##Kernel, float, int64_t) {}
REGISTER_CREATION(empty, Empty)
// PD_REGISTER_KERNEL(commented, XPU, ALL_LAYOUT, phi::Kernel, float) {}
""",
    "phi/kernels/shared_kernel.cc": """
PD_REGISTER_KERNEL(divide, CPU, ALL_LAYOUT, phi::DivideKernel, float, double, phi::complex128) {}
#if defined(PADDLE_WITH_CUDA) && CUDA_VERSION >= 11000
PD_REGISTER_KERNEL(divide, GPU, ALL_LAYOUT, phi::DivideKernel, float, bool) {}
#elif defined(PADDLE_WITH_HIP)
PD_REGISTER_KERNEL(divide, GPU, ALL_LAYOUT, phi::DivideKernel, double) {}
#endif
PD_REGISTER_KERNEL_FOR_ALL_BACKEND_DTYPE(reshape, STRIDED, phi::ReshapeStridedKernel) {}
""",
    "fluid/operators/ops_signature/reshape_sig.cc": "PD_REGISTER_BASE_KERNEL_NAME(reshape2, reshape);",
    "phi/common/data_type.h": "enum class DataType { BOOL, UINT16, FLOAT32 };",
    FACTORY: "KernelFactory::SelectKernelOrThrowError() { is_xpu_support_op(Legacy(kernel_name)); }",
    "phi/ops/yaml/ops.yaml": "- op : divide\n  backward : divide_grad\n- op : empty\n",
    "phi/ops/yaml/op_compat.yaml": """
- op : divide (elementwise_div)
  backward : divide_grad (elementwise_div_grad)
""",
}


@pytest.fixture
def tree(tmp_path):
    def write(changes=(), **options):
        for name, text in (FILES | dict(changes)).items():
            path = tmp_path / "Paddle" / "paddle" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is not None:
                path.write_text(text, **{"encoding": "utf-8", **options})
        return tmp_path / "Paddle"

    return write


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_lists_registrations_and_names(tree, options):
    facts, warnings = import_tree(tree(**options), "v9")
    document = json.loads(codec.dumps(facts))
    assert document["chips"] == {
        "kl2": {"list": {"elementwise_div": "f16 f32", "empty": "i8 f32", "gone": "bool"}, "conditional": {}},
        "kl3": {
            "list": {"elementwise_div": "i32 bf16 f32 c64", "empty": "f32"},
            "conditional": {
                "PADDLE_WITH_XPU_FFT": {"elementwise_div": "c64"},
                "PADDLE_WITH_XPU_XHPC": {"empty": "f32"},
            },
        },
    }
    assert document["kernels"] == {
        "divide": {"cpu": "f32 f64 c128", "gpu": "bool f32", "xpu": "i32 f16 bf16 f32 c64"},
        "empty": {"xpu": "i64 f32"},
        "reshape": {"cpu_strided": "bool f32", "xpu_strided": "bool f32"},
    }
    legacy = {"divide": "elementwise_div", "divide_grad": "elementwise_div_grad", "reshape": "reshape2"}
    assert (facts.aliases, facts.lookup, facts.source["revision"], warnings) == (
        legacy,
        "alias_only",
        "v9",
        [],
    )


def test_the_newer_look_up_is_seen(tree):
    factory = "KernelFactory::SelectKernelOrThrowError() { xpu::is_xpu_support_op(\n kernel_name, dtype); }"
    assert import_tree(tree({FACTORY: factory}))[0].lookup == "alias_or_kernel_name"


@pytest.mark.parametrize(
    ("name", "old", "new", "warning"),
    [
        (KL3, "INT32", "FLOAT4", "the dtype float4 of the row elementwise_div is unknown"),
        (KL3, "{FLOAT32})}};", "{BOOL})}};", "the row empty is repeated with other dtypes"),
        (KERNELS, "#ifdef PADDLE_WITH_XPU_FFT", "#if A ? 1 : 0", "not understood, and was taken as false"),
        (KERNELS, "int64_t", "phi::float4", "the type float4 of the kernel empty is unknown"),
        (KERNELS, "PD_REGISTER_KERNEL(divide", "PD_REGISTER_NEW_KERNEL(divide", "is not understood"),
    ],
)
def test_what_is_left_out_is_reported(tree, name, old, new, warning):
    (found,) = import_tree(tree({name: FILES[name].replace(old, new)}))[1]
    assert found.startswith(name) and warning in found


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({KL2: None}, "is not a Paddle source tree"),
        ({FACTORY: None}, "incomplete: it lacks .*kernel_factory.cc"),
        ({KERNELS: ""}, "registers no XPU kernel"),
        ({KL3: FILES[KL3][:120]}, "xpu3_op_list.cc: .*cut short"),
        ({KERNELS: FILES[KERNELS].replace("#endif", "")}, "an #if has no #endif"),
        (
            {KL3: FILES[KL3].replace("XPUKernelSet({FLOAT32})", "kAll")},
            "kAll is not understood in the row empty",
        ),
        ({KERNELS: FILES[KERNELS][:60]}, "some_kernel.cc: a macro call is not closed"),
        ({"phi/ops/yaml/ops.yaml": "!!python/name:os.getcwd"}, "ops.yaml: it is not valid YAML"),
        ({"phi/ops/yaml/ops.yaml": "- op : [divide]"}, "ops.yaml: an op's name.* is not text"),
        ({"phi/ops/yaml/ops.yaml": "[" * 5000}, "ops.yaml: it is not valid YAML"),
    ],
)
def test_a_damaged_tree_names_the_file(tree, changes, message):
    with pytest.raises(ValueError, match=message):
        import_tree(tree(changes))


def test_macros_that_multiply_are_refused(tree):
    macros = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(40))
    with pytest.raises(ValueError, match="macros expand more than"):
        import_tree(tree({KERNELS: macros + "M0" + FILES[KERNELS]}))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("defined A && !defined(B)", True),
        ("!A == 1 || B", False),
        ("(A >= 7L) && A * 2 - 1 == 13", True),
        ("VERSION_MIN(8, 1, 0)", False),
    ],
)
def test_conditions(condition, expected):
    assert preprocessor.evaluate(condition, {"A": 7}) is expected


def test_a_damaged_file_is_refused_or_gives_a_valid_table(tree):
    rng, root, outcomes = random.Random(0), tree(), set()
    for _ in range(300):
        name = rng.choice(list(FILES))
        (root / "paddle" / name).write_bytes(mutated_bytes(FILES[name].encode(), rng))
        try:
            facts, _ = import_tree(root)
        except ValueError:
            outcomes.add("refused")
        else:
            assert codec.loads(codec.dumps(facts).encode(), None) == facts
            outcomes.add("read")
        (root / "paddle" / name).write_bytes(FILES[name].encode())
    assert outcomes == {"refused", "read"}


def test_the_command_writes_a_usable_table(tree, tables, tmp_path):
    result = tables("import", tree(), "--output", path := tmp_path / "new.json")
    assert (result.exit_code, "3 kernels, 3 kl2 rows, 2 kl3 rows" in result.stdout) == (0, True)
    assert load_table(str(path)).chip("kl3").dtypes("divide") == ["int32", "bfloat16", "float32", "complex64"]
    assert tables("import", tree()).stdout == path.read_text()


def test_a_failed_import_keeps_the_old_file(tree, tables, tmp_path):
    (path := tmp_path / "old.json").write_text("old")
    assert tables("import", tree({KL3: "cut"}), "--output", path).exit_code == 2
    assert path.read_text() == "old"


def test_lint_reads_a_tree(tree, tables):
    result = tables("lint", f"kl2@{tree()}", "--format", "json")
    assert [list(item.values())[1:] for item in json.loads(result.stdout)["problems"]] == [
        ["listed but not registered", "empty", "empty", ["int8"]],
        ["registered but not listed", "divide", "elementwise_div", ["int32", "bfloat16", "complex64"]],
        ["registered but not listed", "empty", "empty", ["int64"]],
        ["listed in a row that no kernel reads", "", "gone", ["bool"]],
    ]


@pytest.mark.parametrize("name", ["2.6.2", "2023-12", "2025-01"])
def test_a_shipped_table_is_what_its_tree_gives(name):
    if "XPLACE_PADDLE_TREES" not in os.environ:
        pytest.skip("XPLACE_PADDLE_TREES does not name a folder with a Paddle checkout for each table")
    shipped = load_table(name).facts
    facts, warnings = import_tree(Path(os.environ["XPLACE_PADDLE_TREES"], name), shipped.source["revision"])
    assert (facts, warnings) == (shipped, [])
