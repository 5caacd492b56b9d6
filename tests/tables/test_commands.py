import json
from collections import Counter
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from xplace.cli import app
from xplace.devices.tables import SHIPPED_TABLES, codec, load_table

BF16 = {"bfloat16"}


def without_pr_60212(path, lists=True, registrations=True):
    """The 2023-12 table with one or both halves of Paddle's pull request taken out."""
    facts = load_table("2023-12").facts
    if lists:
        chips = {
            n: replace(c, rows=c.rows | {"empty": c.rows["empty"] - BF16}) for n, c in facts.chips.items()
        }
        facts = replace(facts, chips=chips)
    if registrations:
        old = {k: facts.kernels[k] | {"xpu": facts.kernels[k]["xpu"] - BF16} for k in ("empty", "empty_like")}
        facts = replace(facts, kernels=facts.kernels | old)
    path.write_text(codec.dumps(facts))
    return path


def document(result):
    assert result.exit_code == 0
    return json.loads(result.stdout)


def test_list(tables):
    entries = document(tables("list", "--format", "JSON"))["tables"]
    assert [(entry["name"], entry["default"]) for entry in entries] == [
        (n, n == "2026-04") for n in SHIPPED_TABLES
    ]
    assert entries[0]["chips"] == {"kl2": {"rows": 382, "pairs": 1004}, "kl3": {"rows": 361, "pairs": 994}}
    text = tables("list").stdout
    assert "2026-04 (default)" in text and "473 / 1722" in text and "Lists only" in text


def test_diff_across_pr_60212(tables, tmp_path):
    parent = without_pr_60212(tmp_path / "parent@1.json")
    assert document(tables("diff", parent, "2023-12", "--format", "json"))["changes"] == [
        {"kernel": "empty", "dtype": "bfloat16", "chip": chip, "before": "fallback", "after": "native"}
        for chip in ("kl2", "kl3")
    ]


@pytest.mark.parametrize(
    "sides", [("kl2@2025-01", "kl3@2025-01"), ("XPU:KL2@2025-01", "xpu:kl3"), ("kl2", "kl3")]
)
def test_diff_of_two_chips(tables, sides):
    lines = [
        line.split() for line in tables("diff", *sides, "--kernel", "elementwise_div").stdout.splitlines()
    ]
    assert lines[2:4] == [["divide", "kl2", "->", "kl3", "fails", "native", "bfloat16"], []]


def test_diff_shows_a_new_kernel_where_it_runs(tables, table_file):
    path = table_file(extends="2.6.2", chips={"kl2": {"new_kernels": {"warp": "f32"}}, "npu": {}})
    result = document(tables("diff", "2.6.2", path, "--format", "json"))
    assert [list(change.values()) for change in result["changes"]] == [
        ["warp", "float32", "kl2", "unknown", "native"]
    ]
    assert result["notes"] == ["Only one table has the chip npu, so it is not compared."]


@pytest.mark.parametrize(
    ("half", "problem"),
    [("lists", "listed but not registered"), ("registrations", "registered but not listed")],
)
def test_lint_finds_half_of_pr_60212(tables, tmp_path, half, problem):
    path = without_pr_60212(tmp_path / "half.json", **{half: False})
    problems = document(tables("lint", path, "--kernel", "empty", "--format", "json"))["problems"]
    expected = [(chip, problem, ["bfloat16"]) for chip in ("kl2", "kl3")]
    assert [(item["chip"], item["problem"], item["dtypes"]) for item in problems] == expected
    assert tables("lint", path, "--kernel", "empty", "--strict").exit_code == 1
    assert tables("lint", "2023-12", "--kernel", "empty", "--strict").exit_code == 0


@pytest.mark.parametrize(
    ("chip", "counts"), [("kl2@2.6.2", [18, 346]), ("kl3@2023-12", [16, 347]), ("kl3", [22, 479])]
)
def test_lint_counts_equal_the_reference(tables, chip, counts):
    problems = document(tables("lint", chip, "--format", "json"))["problems"]
    assert list(Counter(item["problem"] for item in problems for _ in item["dtypes"]).values())[:2] == counts


def test_matrix(tables):
    (row,) = document(tables("matrix", "2025-01", "--kernel", "gelu", "--format", "json"))["kernels"]
    assert row["chips"]["kl2"] == {"native": ["float16", "float32"], "fallback": ["float64"]}
    assert tables("matrix", "2025-01", "--kernel", "gelu").stdout.splitlines()[2].split() == (
        ["gelu", "kl2", "f16", "f32", "f64"]
    )


def test_names_stay_text(tables, table_file, tmp_path):
    name = "<b>[red]\x1b[2J\ud800é"
    path = table_file(note=name, chips={"a": {"list": {name: "f32"}}}, kernels={name: {"xpu": "f32"}})
    assert tables("matrix", path).stdout.count("<b>[red]\\x1b[2J\\ud800é") == 2
    tables("matrix", path, "-o", page := tmp_path / "page.HTML")
    text = page.read_text("ascii")
    assert text.count("&lt;b&gt;[red]\\x1b[2J\\ud800&#233;") == 2 and "<b>" not in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["diff", "2.6.2", "3.0"], "There is no table '3.0'"),
        (["diff", "kl2", "xpu:kl9"], "has no chip 'kl9'. It has kl2, kl3"),
        (["lint", "2026-04"], "has lists only"),
        (["matrix", "--kernel", "gleu"], "Did you mean gelu"),
        (["matrix", "-o", "no/such/page.html"], "there is no folder no/such"),
        (["import", "no-such-folder"], "is not a folder"),
    ],
)
def test_bad_input(tables, words, message):
    result = tables(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_tables_with_no_chip_in_common(tables, table_file):
    path = table_file(chips={"npu": {}})
    assert f"Name a chip on each side: kl2@2.6.2 npu@{path}" in tables("diff", "2.6.2", path).stderr


def test_no_report_replaces_the_table_that_it_is_made_from(table_file, tables, tmp_path):
    path = table_file(extends="2026-04")
    script = tmp_path / "empty.py"
    script.touch()
    audit = CliRunner().invoke(app, ["audit", str(script), "--device", f"xpu:kl3@{path}", "--output", path])
    for result in audit, tables("matrix", path, "--output", path):
        assert (result.exit_code, "would overwrite" in result.stderr) == (2, True)
    assert load_table(path).chips.keys() == {"kl2", "kl3"}
