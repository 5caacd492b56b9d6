"""The shipped tables against facts that were read from Paddle without xplace's importer or rule."""

import hashlib
import json
from pathlib import Path

import pytest

from xplace import dtypes
from xplace.devices.tables import DEFAULT_TABLE, SHIPPED_TABLES, Verdict, codec, load_table, worst
from xplace.devices.tables.table import blacklist

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())


def digest(lines):
    lines = sorted(lines)
    return f"{len(lines)} " + hashlib.sha256("\n".join(lines).encode()).hexdigest()[:20]


def pairs(rows):
    return [f"{name} {dtype}" for name, names in rows.items() for dtype in names]


def lines_of(table, subject):
    # The reference for the lists-only table covers the kernels that Paddle 3.3.1 has on the CPU.
    kernels = [k for k in table.kernels if not table.facts.lists_only or table.registered(k, "cpu")]
    match subject.split():
        case ["kernels"]:
            return kernels
        case ["aliases"]:
            return [f"{kernel} {row}" for kernel, row in table.facts.aliases.items()]
        case [backend]:
            return pairs({kernel: table.registered(kernel, backend) for kernel in kernels})
        case [chip, "list"]:
            return pairs(table.chip(chip).facts.rows)
        case [chip, "conditional"]:
            return [line for rows in table.chip(chip).facts.conditional.values() for line in pairs(rows)]
        case [chip, verdict]:
            return pairs({kernel: table.chip(chip).dtypes(kernel, Verdict(verdict)) for kernel in kernels})


@pytest.mark.parametrize(
    ("name", "subject"), [(n, subject) for n in SHIPPED_TABLES for subject in EXPECTED[n]]
)
def test_every_fact_and_verdict_equals_the_reference(name, subject):
    assert digest(lines_of(load_table(name), subject)) == EXPECTED[name][subject]


@pytest.mark.parametrize(
    ("table", "chip", "kernel", "dtype", "verdict"),
    [
        ("2.6.2", "kl2", "empty", "bfloat16", "fallback"),
        ("2.6.2", "kl3", "empty", "bfloat16", "fallback"),
        ("2023-12", "kl2", "empty", "bfloat16", "native"),
        ("2023-12", "kl3", "empty", "bfloat16", "native"),
        ("2023-12", "kl3", "empty_like", "bfloat16", "fallback"),  # registered, but it has no row
        (DEFAULT_TABLE, "kl2", "empty_like", "bfloat16", "native"),
        (DEFAULT_TABLE, "kl2", "divide", "bfloat16", "fails"),
        (DEFAULT_TABLE, "kl3", "divide", dtypes.bfloat16, "native"),
        (DEFAULT_TABLE, "kl3", "elementwise_div", "BFloat16", "native"),
        (DEFAULT_TABLE, "kl3", "no_such_kernel", "float32", "unknown"),
        ("2025-01", "kl2", "reshape", "complex128", "native"),  # a view kernel
        ("2025-01", "kl2", "real", "complex64", "fallback"),  # a view on the CPU only
        ("2025-01", "kl2", "arange", "float32", "fallback"),  # listed, but not registered
        ("2025-01", "kl2", "abs", "int32", "native"),
        ("2025-01", "kl3", "abs", "int32", "fallback"),
        ("2025-01", "kl2", "divide_raw", "float32", "fallback"),
    ],
)
def test_known_verdicts(table, chip, kernel, dtype, verdict):
    assert load_table(table).chip(chip).verdict(kernel, dtype) == verdict


def test_a_kernel_name_wins_over_a_legacy_name():
    table = load_table("2025-01")
    assert (table.resolve("sum"), table.resolve("reduce_sum"), table.row_of("add_n")) == ("sum", "sum", "sum")


def test_a_saved_program_reads_one_row_and_has_no_views():
    chip = load_table("2025-01").chip("kl2")
    assert chip.verdict("divide_raw", "float32", row="elementwise_div") == "native"
    assert chip.verdict("reshape", "complex128", row="reshape2") == "fallback"
    assert chip.verdict("matmul", "bfloat16") == chip.verdict("matmul", "bfloat16", row="matmul_v2")
    assert chip.verdict("matmul", "float32", row="no_such_row") == "fallback"


def test_worst():
    assert worst([]) == "native"
    assert worst([Verdict.FALLBACK, Verdict.FAILS, Verdict.NATIVE]) == "fails"
    assert worst([Verdict.UNKNOWN, Verdict.FAILS]) == "unknown"


@pytest.mark.parametrize(
    ("names", "table", "kernel", "verdict"),
    [
        ("elementwise_div", "2025-01", "divide", "fallback"),
        ("abs,elementwise_div", DEFAULT_TABLE, "divide", "fallback"),
        ("divide", "2025-01", "divide", "native"),  # not a row name
        ("abs, elementwise_div", "2025-01", "divide", "native"),  # Paddle does not trim
        ("matmul_v2", "2.6.2", "matmul", "fallback"),
        ("matmul_v2", "2025-01", "matmul", "native"),  # the row under its own name remains
        ("matmul,matmul_v2", "2025-01", "matmul", "fallback"),
        ("reshape,reshape2", "2025-01", "reshape", "native"),  # a view kernel ignores it
    ],
)
def test_black_list(monkeypatch, request, names, table, kernel, verdict):
    request.addfinalizer(blacklist.cache_clear)
    blacklist.cache_clear()
    monkeypatch.setenv("XPU_BLACK_LIST", names)
    chip = load_table(table).chip("kl2")
    assert chip.verdict(kernel, "float32") == verdict
    assert "XPU_BLACK_LIST" in chip.table.notes[-1]
    monkeypatch.setenv("XPU_BLACK_LIST", "")
    assert chip.verdict(kernel, "float32") == verdict  # it is read once


@pytest.mark.parametrize("name", SHIPPED_TABLES)
def test_a_shipped_file_is_what_the_writer_gives_and_credits_paddle(name):
    facts = load_table(name).facts
    assert codec.dumps(facts) == (Path(codec.__file__).parent / "data" / f"{name}.json").read_text()
    assert (facts.source["project"], facts.source["licence"]) == ("PaddlePaddle/Paddle", "Apache-2.0")
