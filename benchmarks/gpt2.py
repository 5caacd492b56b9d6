"""Check the GPT-2 example against transformers with real weights, and time it beside PyTorch eager."""

import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import typer
from tokenizers import Tokenizer

import xplace as xp
from examples.gpt2 import GPT2, MODEL, folder_of

# transformers imports Hugging Face's `kernels`, which the checkout's folder of that name must not hide.
sys.path.sort(key=lambda folder: Path(folder).resolve() == Path(__file__).resolve().parents[1])

PROMPT = "The best way to learn a new language is"
TOLERANCE = 1e-3


def greedy(model: torch.nn.Module, prompt: list[int], count: int) -> list[int]:
    """The least that PyTorch needs to do: `generate` would add its own checks to each step."""
    latest, cache, tokens = torch.tensor([prompt], device=model.device), None, []
    for _ in range(count):
        output = model(latest, cache=cache, use_cache=True, logits_to_keep=1)
        latest, cache = output.logits.argmax(-1), output.cache
        tokens.append(int(latest))
    return tokens


def seconds(function: Callable[[], object]) -> float:
    time.sleep(0.2)  # the other library's threads spin for a while after its last op
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@torch.inference_mode()
def main(
    device: str = "cpu", dtype: str = "float32", tokens: int = 100, rounds: int = 5, model: str = MODEL
) -> None:
    """In float32, it fails unless the logits agree to 1e-3 and the greedy tokens are the same."""
    import transformers

    transformers.logging.disable_progress_bar()
    place, folder = xp.device(device), folder_of(model)
    ours = GPT2.load(folder, place, dtype)
    theirs = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=dtype)
    theirs.to(place.name if place.kind == "cuda" else "cpu")
    prompt = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PROMPT).ids
    runs = {
        "xplace": lambda: list(itertools.islice(ours.generate(prompt), tokens)),
        "PyTorch": lambda: greedy(theirs, prompt, tokens),
    }

    actual, expected = (run() for run in runs.values())
    same = sum(a == b for a, b in zip(actual, expected, strict=True))
    ours.forget()
    logits = ours.logits(ours.read(xp.asarray(prompt + expected[:-1], device=place)))
    reference = theirs(torch.tensor([prompt + expected[:-1]], device=theirs.device)).logits[0]
    error = np.abs(np.asarray(logits, float) - reference.double().cpu().numpy()).max()
    print(f"{model} in {dtype} on {place.description}; torch {torch.__version__}")
    print(f"{same} of {tokens} greedy tokens are the same. The logits differ by {error:.1e} at most.")
    if dtype == "float32" and not (same == tokens and error <= TOLERANCE):
        sys.exit("The example disagrees with transformers.")

    # Taking turns, both see the same changes in the machine's speed.
    best = np.min([[seconds(run) for run in runs.values()] for _ in range(rounds)], axis=0)
    for name, taken in zip(runs, best, strict=True):
        print(f"{name:8} {tokens / taken:6.1f} tokens a second")
    print(f"xplace is {best[1] / best[0]:.2f} times as fast.")


if __name__ == "__main__":
    typer.run(main)
