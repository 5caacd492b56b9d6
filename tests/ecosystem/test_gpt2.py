"""The GPT-2 example, with tiny random weights. `benchmarks/gpt2.py` checks it with the real ones."""

import itertools
import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

import xplace as xp
from examples.gpt2 import GPT2, main

WIDTH, WORDS, POSITIONS = 16, 30, 70
CONFIG = {"model_type": "gpt2", "n_embd": WIDTH, "n_head": 2, "n_layer": 2, "n_positions": POSITIONS}
CONFIG |= {"layer_norm_epsilon": 1e-5, "eos_token_id": -1}
PROMPT = [3, 1, 4, 1, 5]


def random_weights():
    layer = {"ln_1": (WIDTH,), "attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH)}
    layer |= {"ln_2": (WIDTH,), "mlp.c_fc": (WIDTH, 4 * WIDTH), "mlp.c_proj": (4 * WIDTH, WIDTH)}
    parts = {f"h.{n}.{name}": shape for n in range(2) for name, shape in layer.items()} | {"ln_f": (WIDTH,)}
    shapes = {"wte.weight": (WORDS, WIDTH), "wpe.weight": (POSITIONS, WIDTH)}
    for name, shape in parts.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    rng = np.random.default_rng(0)
    scales = {name: 0.05 if "bias" in name else 0.4 for name in shapes} | {"wpe.weight": 2}  # for varied text
    return {name: rng.normal(0, scales[name], shape).astype(np.float32) for name, shape in shapes.items()}


WEIGHTS = random_weights()


def plain_logits(tokens):
    """The whole sequence at once, in float64, one head at a time and with no cache."""

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]

    def linear(name, x):
        return x @ WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]

    def head(queries, keys, values):
        shares = np.tril(np.exp(queries @ keys.T / np.sqrt(WIDTH / 2)))
        return shares / shares.sum(1, keepdims=True) @ values

    x = WEIGHTS["wte.weight"][tokens].astype(float) + WEIGHTS["wpe.weight"][: len(tokens)]
    for h in "h.0", "h.1":
        parts = np.hsplit(linear(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x)), 6)
        x += linear(f"{h}.attn.c_proj", np.hstack([head(*parts[0::2]), head(*parts[1::2])]))
        y = linear(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))
        x += linear(f"{h}.mlp.c_proj", y * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))) / 2)
    return norm("ln_f", x) @ WEIGHTS["wte.weight"].T


@pytest.fixture
def folder(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({f"w{n}": n for n in range(WORDS)}, unk_token="w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    save_file({f"transformer.{name}": x for name, x in WEIGHTS.items()}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return tmp_path


@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-4), ("bfloat16", 0.15)])
def test_logits(real_device, dtype, tolerance):
    model = GPT2(CONFIG, WEIGHTS, real_device, dtype)
    logits = model.logits(model.read(xp.asarray(PROMPT)))
    assert logits.dtype == dtype
    np.testing.assert_allclose(np.asarray(logits, float), plain_logits(PROMPT), atol=tolerance)


def test_greedy_tokens_until_the_context_is_full(xplace_device):
    model = GPT2(CONFIG, WEIGHTS, xplace_device, "float32")
    next(model.generate(PROMPT[::-1] * 3))  # what this leaves in the cache must not matter
    tokens = list(model.generate(PROMPT))
    assert len(set(tokens)) > 3
    assert tokens == plain_logits(PROMPT + tokens[:-1]).argmax(1)[len(PROMPT) - 1 :].tolist()
    assert len(PROMPT) + len(tokens) == POSITIONS + 1


def test_the_command_prints_the_text(folder, capsys):
    main(["w3 w1 w4 w1 w5", "--model", str(folder), "--tokens", "4"])
    tokens = itertools.islice(GPT2(CONFIG, WEIGHTS, "cpu", "float32").generate(PROMPT), 4)
    assert capsys.readouterr().out.split() == [f"w{token}" for token in (*PROMPT, *tokens)]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["w1", "--device", "xpu:kl2", "--dtype", "bfloat16"], r"\w+ does not support bfloat16 on xpu:kl2"),
        (["w1", "--device", "tpu"], "no device 'tpu'"),
        ([""], "1 to 70 tokens, not 0"),
        (["w1 " * 71], "1 to 70 tokens, not 71"),
    ],
)
def test_the_command_says_why_it_stops(folder, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main([*arguments, "--model", str(folder)])
