"""`compare` on a whole program: the GPT-2 example, with tiny random weights."""

from pathlib import Path

import xplace as xp
from examples.gpt2 import GPT2
from tests.ecosystem.test_gpt2 import CONFIG, PROMPT, WEIGHTS
from tests.testing.faulty import FaultyDevice
from xplace.testing import compare


def logits(weights):
    """The second `read` depends on what the first wrote into the cache."""
    model = GPT2(CONFIG, weights, xp.device(), weights["wte.weight"].dtype)
    model.read(xp.asarray(PROMPT))
    return model.logits(model.read(xp.asarray([2])))


def source_of(step):
    path, _, line = step.where.rpartition(":")
    return Path(path).read_text().splitlines()[int(line) - 1]


def test_bfloat16_is_followed_through_the_whole_model():
    (run,) = compare(logits, WEIGHTS, dtype="bfloat16").runs
    lookup = next(step for step in run.steps if step.op == "embedding")
    assert run.ok
    assert lookup.made == 0 < lookup.inherited <= 2**-8  # the weights' own rounding
    assert max(step.made for step in run.steps) <= 2**-8 < run.results[0].error
    first = compare(logits, WEIGHTS, dtype="bfloat16", tolerance=2**-8).first
    assert "gpt2.py" in first.where
    assert first.made < first.error


def test_a_fault_of_one_ulp_in_gelu_is_named_with_its_line(monkeypatch):
    (run,) = compare(logits, WEIGHTS, devices=FaultyDevice(monkeypatch, "gelu")).runs
    assert (run.first.op, run.first.origin) == ("gelu", "made here")
    assert "xp.nn.gelu" in source_of(run.first)
    assert {step.op for step in run.steps if step.made} == {"gelu"}
