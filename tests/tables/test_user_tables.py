import json
import os
import pickle
import random
from pathlib import Path

import pytest

from tests.tables.mutate import mutated_bytes, mutated_json
from xplace.devices.tables import DTYPES, codec, comparing, load_table, loading

EXTENSION = {"extends": "2025-01", "chips": {"kl3": {"native": {"gelu": ["float64"]}}}}
FULL = {
    "lookup": "alias_only",
    "source": {"revision": "1"},
    "chips": {"npu": {"list": {"old": "f16 f32"}, "conditional": {"FLAG": {"old": "f16"}}}},
    "aliases": {"new": "old"},
    "kernels": {"new": {"cpu": "f32 f64", "xpu": "f16 f32 f64"}},
}


def test_an_extension_changes_only_what_it_names(table_file):
    base, table = load_table("2025-01"), load_table(table_file(**EXTENSION))
    changes = list(comparing.diff(base.chip("kl3"), table.chip("kl3")))
    assert changes == [("gelu", ["float64"], "fallback", "native")]
    assert table.chip("kl2").facts == base.chip("kl2").facts


def test_a_new_chip_has_its_own_kernels_the_views_and_paddles_cpu_kernels(table_file):
    chips = {"MyChip": {"native": {"Elementwise_Div": "f32, BF16"}, "new_kernels": {"warp": ["int8"]}}}
    table = load_table(table_file(chips=chips))
    chip = table.chip("mychip")
    assert list(table.chips) == ["mychip"]
    assert chip.dtypes("divide") == ["bfloat16", "float32"]
    assert chip.verdict("divide", "float32", row="elementwise_div") == "native"
    assert [chip.verdict("warp", dtype) for dtype in ("int8", "float32")] == ["native", "fails"]
    assert [chip.verdict("matmul", dtype) for dtype in ("float32", "float16")] == ["fallback", "fails"]
    assert chip.verdict("reshape", "float32") == "native"


def test_a_chip_like_another(table_file):
    chips = {"lite": {"like": "KL3", "remove": {"divide": "bfloat16", "reshape": "float16"}}}
    chip = load_table(table_file(chips=chips)).chip("lite")
    assert chip.dtypes("divide") == ["int32", "int64", "float16", "float32"]
    assert chip.verdict("reshape", "float16") == "fallback"


def test_a_known_kernel_under_new_kernels_still_counts(table_file):
    chips = {"npu": {"native": {"divide": "f32"}, "new_kernels": {"divide": "f16"}}}
    assert load_table(table_file(chips=chips)).chip("npu").dtypes("divide") == ["float16", "float32"]


def test_a_full_table_follows_paddles_rule(table_file):
    chip = load_table(table_file(**FULL)).chip("npu")
    verdicts = [chip.verdict("new", dtype) for dtype in ("float16", "float64", "int8")]
    assert verdicts == ["native", "fallback", "fails"]
    assert (chip.build_flag("old", "float16"), chip.build_flag("old", "float32")) == ("FLAG", None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "My Table.JSON"
    path.write_text(json.dumps({"xplace_table": 1, **EXTENSION}, indent=1), encoding, newline="\r\n")
    assert load_table(f" {path} ").chip("kl3").verdict("gelu", "float64") == "native"


def test_a_changed_file_is_read_again(table_file):
    path = table_file(chips={"a": {}})
    assert load_table(path) is load_table(path)
    assert list(load_table(table_file(chips={"other": {}})).chips) == ["other"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"xplace_table": 2}, "format version is 2"),
        ({"xplace_table": True}, "format version is True"),
        ({}, "describes no chip"),
        ({"chip": {}}, "has the key 'chip'. The keys are"),
        ({"chips": []}, "'chips' must be an object"),
        ({"chips": {"a b": {}}}, "chip name 'a b'"),
        ({"chips": {"a": {}, "A": {}}}, "'a' is repeated"),
        ({"chips": {f"c{n}": {} for n in range(65)}}, "65 chips, and the limit is 64"),
        ({"chips": {"a": {"native": {"gleu": "f32"}}}}, "Did you mean gelu"),
        ({"chips": {"a": {"native": {"gelu": "fp32"}}}}, "dtype 'fp32'. The dtypes are bool"),
        ({"chips": {"a": {"native": {"gelu": [32]}}}}, "must have a list of dtypes"),
        ({"chips": {"a": {"like": "kl9"}}}, "base table has kl2, kl3"),
        ({"extends": "3.0"}, "must be one of 2.6.2, 2023-12"),
        ({"extends": "2.6.2", "kernels": {}}, "not both"),
        ({"extends": "2.6.2", "lookup": "alias_only"}, "belongs in a full table"),
        ({"extends": "2.6.2", "source": {"a": []}}, "must be a string"),
        (FULL | {"lookup": "any"}, "must be alias_only or"),
    ],
)
def test_a_wrong_entry_is_named(table_file, keys, message):
    with pytest.raises(ValueError, match=f"table.json is not a valid table: .*{message}"):
        load_table(table_file(**keys))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not JSON"),
        (b'{"xplace_table": 1, "chips": {"a', "cut short"),
        (pickle.dumps({"xplace_table": 1}), "not JSON"),
        (b'{"base_code": {}}', 'lacks "xplace_table"'),
        (b'{"xplace_table": 1, "chips": {"a": {}}, "chips": {"b": {}}}', "'chips' is repeated"),
        (b"[" * 500_000, "nested far deeper"),
    ],
    ids=["empty", "truncated", "pickle", "model", "repeated", "deep"],
)
def test_a_foreign_file_is_named(tmp_path, data, message):
    (path := tmp_path / "file").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        load_table(str(path))


def test_a_large_file_is_refused_unread(table_file):
    os.truncate(path := table_file(**EXTENSION), loading.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit of 16 MiB"):
        load_table(path)


@pytest.mark.parametrize("name", ["3.0", "", str(Path(__file__).parent)])
def test_an_unknown_table_names_the_choices(name):
    with pytest.raises(ValueError, match=r"2\.6\.2, 2023-12, 2025-01, 2026-04"):
        load_table(name)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_refused_or_usable(table_file, seed):
    rng = random.Random(seed)
    small = {"chips": {"a": {"like": "npu", "native": {"new": ["f64"]}, "remove": {"old": "f16"}}}}
    base = load_table(table_file(**FULL)).facts
    outcomes = set()
    for _ in range(500):
        document = {"xplace_table": 1, **rng.choice([FULL, small, small | {"extends": "2.6.2"}])}
        data = mutated_json(document, rng) if seed % 2 else mutated_bytes(json.dumps(document).encode(), rng)
        try:
            table = codec.Table("", "", codec.loads(data, lambda name: base))
        except ValueError:
            outcomes.add("refused")
            continue
        for chip in table.chips.values():
            outcomes.update(chip.verdict(kernel, dtype) for kernel in table.kernels for dtype in DTYPES)
    assert {"refused", "native"} <= outcomes
