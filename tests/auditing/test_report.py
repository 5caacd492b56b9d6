"""Verdicts, advice, formats and exit statuses, through the command."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.auditing.programs import SAMPLES, data, op, write_pdmodel, write_pir
from xplace.devices.tables.table import blacklist


@pytest.fixture
def model(tmp_path):
    """Writes a model from pairs such as "gelu bf16"."""

    def write(*pairs, **attributes):
        ops = []
        for name, element in map(str.split, pairs):
            ops += [x := data(element), op(name, x, x, **attributes)]
        return write_pir(tmp_path, ops)

    return write


@pytest.fixture
def report(audit_command):
    return lambda *words: json.loads(audit_command(*words, "--format", "json").stdout)


def brief(document):
    return [
        " ".join(str(f[k]) for k in ("verdict", "kernel", "dtype", "device", "count"))
        for f in document["findings"]
    ]


def test_every_finding_is_there_with_the_worst_first(model, report):
    document = report(model("relu f32", "relu f32", "gelu f64", "matmul bf16", "warp f32"))
    assert brief(document) == [
        "unknown warp float32 xpu:kl2 1",
        "unknown warp float32 xpu:kl3 1",
        "fails matmul bfloat16 xpu:kl2 1",
        "fallback gelu float64 xpu:kl2 1",
        "fallback gelu float64 xpu:kl3 1",
        "native relu float32 xpu:kl2 2",
        "native relu float32 xpu:kl3 2",
        "native matmul bfloat16 xpu:kl3 1",
    ]
    assert document["findings"][5]["where"] == ["op 1", "op 3"]
    assert document["devices"][0]["verdicts"] == {"native": 1, "fallback": 1, "fails": 1, "unknown": 1}
    assert all(bool(f["ways_out"]) == (f["verdict"] != "native") for f in document["findings"])
    assert (document["xplace_audit"], document["estimate"]) == (1, False) and document["blind_spots"]


def test_a_saved_program_has_no_views_and_reads_one_row(model, report, monkeypatch, request):
    request.addfinalizer(blacklist.cache_clear)
    blacklist.cache_clear()
    monkeypatch.setenv("XPU_BLACK_LIST", "matmul_v2")  # eager mode would still find the row `matmul`
    document = report(model("reshape c128", "matmul f32"), "--device", "xpu:kl2")
    assert brief(document) == ["fallback matmul float32 xpu:kl2 1", "fallback reshape complex128 xpu:kl2 1"]
    assert document["findings"][0]["ways_out"][0] == "take matmul_v2 out of XPU_BLACK_LIST"


@pytest.mark.parametrize(
    ("pair", "device", "ways"),
    [
        ("matmul bf16", "xpu:kl2", ["cast to float16 or float32", "use xpu:kl3"]),
        ("abs c64", "xpu:kl2", ["native only in int8, int32, int64, float16 or float32"]),
        ("acos f32", "xpu:kl3@2.6.2", ["native from table 2025-01"]),
        ("gelu bf16", "xpu:kl3@2.6.2", ["cast to float16 or float32", "native from table 2026-04"]),
        ("fft_r2c f64", "xpu:kl2", ["use xpu:kl3, with a cast to float32"]),
        ("acos f64", "xpu:kl2@2.6.2", ["replace the op, or keep it out of the hot path"]),
        (
            "acos f64",
            "xpu:kl3@2.6.2",
            ["native from table 2025-01, with a cast to float16, bfloat16 or float32"],
        ),
        ("cholesky f16", "xpu:kl3", ["cast to float32 or float64, which falls back to the CPU"]),
    ],
)
def test_ways_out(model, report, pair, device, ways):
    assert report(model(pair), "--device", device)["findings"][0]["ways_out"] == ways


@pytest.mark.parametrize(("kind", "way"), [("c_sync_comm_stream", "probably native"), ("nce", "not on the")])
def test_an_old_style_operator_is_looked_up_in_the_list(tmp_path, report, kind, way):
    path = write_pdmodel(tmp_path, [(kind, {"X": "x"}, {})], {"x": 5})
    (finding,) = report(path, "--device", "xpu:kl2")["findings"]
    assert finding["verdict"] == "unknown" and way in finding["ways_out"][-1]


def test_the_nearest_table_is_named_unless_one_was_given(report):
    document = report(SAMPLES / "spectral.pdmodel", "--device", "XPU:KL2", "--device", "xpu:kl3@2026-04")
    tables = [(item["device"], item["table"]) for item in document["devices"]]
    assert tables == [("xpu:kl2", "2.6.2"), ("xpu:kl3@2026-04", "2026-04")]
    assert re.search(r"2\.6\.2 is used.*Paddle 2\.6\.2", document["notes"][0])
    assert "Lists only" in document["notes"][1]


def test_a_kernel_that_needs_a_build_option_is_noted(model, report):
    notes = report(model("fft_c2c c64"), "--device", "xpu:kl3")["notes"]
    assert (
        notes[-1]
        == "Native on xpu:kl3 only if Paddle was built with PADDLE_WITH_XPU_FFT: fft_c2c (complex64)."
    )


def test_a_users_table(model, report, tmp_path):
    chips = {"npu": {"native": {"gelu": "float64"}, "new_kernels": {"custom_op.warp": "float32"}}}
    (table := tmp_path / "npu.json").write_text(json.dumps({"xplace_table": 1, "chips": chips}))
    findings = report(model("gelu f64", "3.warp f32", "relu f32"), "--device", f"xpu:npu@{table}")["findings"]
    assert {f["kernel"]: f["verdict"] for f in findings} == (
        {"relu": "fallback", "gelu": "native", "custom_op.warp": "native"}
    )


def test_as_dtype_is_an_estimate(model, report, audit_command):
    path = model("gelu f32", "gelu f64", "add i64", "add c128")
    document = report(path, "--device", "xpu:kl2", "--as-dtype", "BFloat16")
    expected = [
        "fails gelu bfloat16 xpu:kl2 2",
        "fallback add complex64 xpu:kl2 1",
        "native add int64 xpu:kl2 1",
    ]
    assert (brief(document), document["estimate"], document["as_dtype"]) == (expected, True, "bfloat16")
    for form in ("table", "html"):
        assert (
            "estimated as bfloat16" in audit_command(path, "--as-dtype", "bfloat16", "--format", form).stdout
        )


@pytest.mark.parametrize(
    ("pair", "statuses"),
    [("relu f32", [0, 0]), ("gelu f64", [0, 1]), ("gelu bf16", [1, 1]), ("warp f32", [1, 1])],
)
def test_exit_status(model, audit_command, pair, statuses):
    path = model(pair)
    assert [audit_command(path, *words).exit_code for words in ([], ["--fail-on", "fallback"])] == statuses


def test_the_table_shows_problems_and_on_request_the_rest(model, audit_command):
    path = model("relu f32", "gelu f64")
    text = " ".join(audit_command(path).stdout.split())
    assert re.search("fallback gelu float64 xpu:kl2 1 cast to .* at op 3 .*Blind spots", text)
    assert "relu" not in text and "relu" in audit_command(path, "--all").stdout


def test_an_empty_program_says_that_it_shows_nothing(model, report):
    assert "No kernel was found" in report(model())["notes"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--device", "cpu"], "needs an XPU device"),
        (["--device", "xpu"], "There is no device"),
        (["--device", "xpu:kl9"], "It has kl2, kl3"),
        (["--device", "xpu:kl2@3.0"], "Name one of 2.6.2"),
        (["--as-dtype", "int8"], "Choose from float16, bfloat16, float32, float64"),
        (["--as-dtype", "fp16"], "not an xplace dtype"),
        (["--output", "no/such/report.html"], "there is no folder"),
        (["second.json"], "Only a .py script takes arguments"),
    ],
)
def test_bad_options(model, audit_command, words, message):
    result = audit_command(model(), *words)
    assert result.exit_code == 2 and message in result.stderr


def test_the_report_never_replaces_the_model(model, audit_command):
    before = (path := model("relu f32")).read_bytes()
    assert "would overwrite" in audit_command(path.parent, "--output", path).stderr
    assert path.read_bytes() == before


HOSTILE = "</code><script>document.title='run'</script>[red]\x1b[2J"


def test_names_stay_text_in_the_terminal(model, audit_command):
    text = audit_command(model("[bold]x\a f32", struct_name=HOSTILE)).stdout
    assert "[bold]x\\x07" in text and "[red]\\x1b[2J" in text and "\x1b" not in text


def test_the_page_is_self_contained_and_names_stay_text(model, audit_command, tmp_path):
    audit_command(model("<img/src=x> f32", struct_name=HOSTILE), "--output", page := tmp_path / "report.html")
    text = page.read_text()
    assert "&lt;img/src=x&gt;" in text and "&lt;/code&gt;&lt;script&gt;" in text
    assert text.count("<script>") == 1 and not re.search(r"<img|<link|https?:|@import", text)


def test_the_page_can_be_searched_in_a_browser(model, audit_command, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    page = audit_command(model("relu f32", "gelu f64", "gelu f32"), "--format", "html").stdout
    typing = """<script>
        document.querySelector("[type=search]").value = " GELU  kl3";
        document.querySelector("[type=checkbox]").click();
    </script>"""
    (path := tmp_path / "page.html").write_text(page.replace("</body>", typing))
    quiet = "gpu quic background-networking component-update sync".split()  # noqa: SIM905
    options = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    options += [f"--disable-{name}" for name in quiet] + ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run(
        [browser, *options, path.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "1 of 6 shown" in shown and len(re.findall(r"<tr[^>]* hidden", shown)) == 5
