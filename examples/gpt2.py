"""Generate text with GPT-2, written only in xplace.

python examples/gpt2.py "The capital of France is" --device xpu:kl3 --dtype float16
"""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

import xplace as xp

MODEL = "distilbert/distilgpt2"
SPAN = 64  # attention covers a multiple of this many positions, so most steps have the shapes of the last


class GPT2:
    """It keeps the keys and values of the tokens that it has read, until `forget`."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Any], device: xp.Device | str, dtype: str
    ) -> None:
        self.config, self.device, self.length = config, xp.device(device), 0
        # A copy lies in xplace's own memory, whose huge pages are faster to read.
        self.weights = {
            name.removeprefix("transformer."): xp.asarray(value, dtype=dtype, device=device, copy=True)
            for name, value in weights.items()
            if not name.endswith((".attn.bias", ".attn.masked_bias"))  # stored masks
        }
        heads, self.capacity = config["n_head"], config["n_positions"]
        shape = (2, heads, self.capacity, config["n_embd"] // heads)
        self.caches = [xp.zeros(shape, dtype=dtype, device=device) for _ in range(config["n_layer"])]
        self.mask = xp.triu(xp.full((self.capacity,) * 2, -xp.inf, dtype=dtype, device=device), k=1)

    @classmethod
    def load(cls, folder: Path, device: xp.Device | str, dtype: str) -> "GPT2":
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") != "gpt2":
            raise ValueError(f"The model's type is {config.get('model_type')}, not gpt2.")
        return cls(config, load_file(folder / "model.safetensors"), device, dtype)

    def forget(self) -> None:
        self.length = 0

    def read(self, tokens: xp.Array) -> xp.Array:
        """The state after each of these tokens, which follow those read before."""
        start, end = self.length, self.length + len(tokens)
        if not start < end <= self.capacity:
            raise ValueError(f"The model reads 1 to {self.capacity} tokens, not {end}.")
        x = xp.nn.embedding(tokens, self.weights["wte.weight"]) + self.weights["wpe.weight"][start:end]
        mask = self.mask[start:end, : end + -end % SPAN]
        for layer, cache in enumerate(self.caches):
            name = f"h.{layer}"
            inputs = self._linear(f"{name}.attn.c_attn", self._norm(f"{name}.ln_1", x))
            x = x + self._linear(f"{name}.attn.c_proj", attention(inputs, cache, start, mask))
            hidden = self._linear(f"{name}.mlp.c_fc", self._norm(f"{name}.ln_2", x))
            x = x + self._linear(f"{name}.mlp.c_proj", xp.nn.gelu(hidden, approximate=True))
        self.length = end
        return self._norm("ln_f", x)

    def logits(self, states: xp.Array) -> xp.Array:
        return states @ self.weights["wte.weight"].T

    def generate(self, prompt: Sequence[int]) -> Iterator[int]:
        """The likeliest next token, again and again, until the model's context is full."""
        self.forget()
        tokens = xp.asarray(prompt, dtype=xp.int64, device=self.device)
        while True:
            tokens = xp.argmax(self.logits(self.read(tokens)[-1:]), axis=-1)
            yield int(tokens)
            if self.length == self.capacity:
                return

    def _linear(self, name: str, x: xp.Array) -> xp.Array:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def _norm(self, name: str, x: xp.Array) -> xp.Array:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return xp.nn.layer_norm(x, weight, bias, eps=self.config["layer_norm_epsilon"])


def attention(inputs: xp.Array, cache: xp.Array, start: int, mask: xp.Array) -> xp.Array:
    """`inputs` holds each new token's queries, keys and values. The keys and values join the cache."""
    (count, span), (_, heads, _, width) = mask.shape, cache.shape
    parts = xp.permute_dims(xp.reshape(inputs, (count, 3, heads, width)), (1, 2, 0, 3))
    cache[:, :, start : start + count] = parts[1:]
    shares = xp.nn.softmax(parts[0] * width**-0.5 @ cache[0, :, :span].mT + mask)
    return xp.reshape(xp.permute_dims(shares @ cache[1, :, :span], (1, 0, 2)), (count, heads * width))


def folder_of(model: str) -> Path:
    """A folder as it is, or a model of that name from Hugging Face, which is downloaded once."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors", "tokenizer.json"]
    return Path(snapshot_download(model, allow_patterns=files))


def main(arguments: Sequence[str] | None = None) -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description="Generate text with GPT-2, written only in xplace.")
    parser.add_argument("prompt", nargs="?", default="The best way to learn a new language is")
    parser.add_argument("--device", help="cpu, cuda, xpu:kl2 or xpu:kl3 (default: XPLACE_DEVICE, else cpu)")
    parser.add_argument("--dtype", default="float32", choices=["float16", "bfloat16", "float32", "float64"])
    parser.add_argument("--tokens", type=int, default=40, help="the most to generate (default: 40)")
    parser.add_argument("--model", default=MODEL, help=f"a folder or a Hugging Face name (default: {MODEL})")
    options = parser.parse_args(arguments)
    if options.tokens < 1:
        parser.error("--tokens must be 1 or more")
    try:
        device, folder = xp.device(options.device), folder_of(options.model)
        model = GPT2.load(folder, device, options.dtype)
        tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        prompt, tokens, times = tokenizer.encode(options.prompt).ids, [], []
        for token in itertools.islice(model.generate(prompt), options.tokens):
            if token == model.config["eos_token_id"]:
                break
            tokens.append(token)
            times.append(time.perf_counter())
    except (xp.UnsupportedError, xp.DeviceUnavailableError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    print(tokenizer.decode(prompt + tokens))
    if len(times) > 2:  # the first two steps compile the kernels
        rate = (len(times) - 2) / (times[-1] - times[1])
        print(f"{rate:.0f} tokens a second in {options.dtype} on {device}", file=sys.stderr)


if __name__ == "__main__":
    main()
