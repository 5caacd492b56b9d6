import json

import pytest
from typer.testing import CliRunner

import xplace as xp
from xplace.cli import app


def xplace(*arguments):
    return CliRunner().invoke(app, arguments)


def test_devices_lists_those_available_and_why_cuda_is_not():
    entries = json.loads(xplace("devices", "--format", "JSON").stdout)["devices"]
    assert [entry["name"] for entry in entries if entry["available"]] == xp.available_devices()
    (cuda, *_) = [entry for entry in entries if entry["name"].startswith("cuda")]
    assert cuda["available"] or "CUDA is not available" in cuda["description"]
    assert "xpu:kl3" in xplace("devices").stdout


def test_support_gives_paddles_verdicts():
    chips = "--device", "xpu:kl2", "--device", "XPU:KL3"
    document = json.loads(
        xplace("support", "divide", *chips, "--dtype", "bfloat16", "--format", "json").stdout
    )
    assert [entry["verdict"] for entry in document["support"]] == ["fails", "native"]
    rows = [
        line.split()
        for line in xplace("support", "divide", *chips, "--dtype", "BFloat16").stdout.splitlines()
    ]
    assert ["divide", "bfloat16", "fails", "native"] in rows


def test_support_without_arguments_covers_every_op():
    lines = [" ".join(line.split()) for line in xplace("support").stdout.splitlines()]
    assert "linspace cpu int32, int64, float32, float64 -" in lines
    assert {"softmax", "svd", "fft"} <= {line.split()[0] for line in lines if line}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["divid"], "Did you mean divide"), (["--device", "tpu"], "xpu:kl2"), (["--dtype", "half"], "float16")],
)
def test_bad_arguments_name_the_choices(arguments, message):
    result = xplace("support", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
