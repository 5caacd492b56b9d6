"""xplace and its peers behind one interface: how each takes data, gives it back and finishes its work."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import xplace as xp

PEERS = {"cpu": ("numpy", "torch", "paddle", "jax"), "cuda": ("cupy", "torch")}


class Library(NamedTuple):
    name: str
    version: str
    names: dict[str, Any]  # what a case's code may use, the module `m` among it
    upload: Callable[[np.ndarray], Any]
    download: Callable[[Any], np.ndarray]
    dtype: Callable[[str], Any] = np.dtype
    wait: Callable[[Any], object] = lambda result: None
    compile: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None


def xplace(device: str) -> Library:
    place = xp.device(device)

    def upload(data: np.ndarray) -> xp.Array:
        return xp.asarray(data, device=place, copy=True)

    return Library(
        "xplace",
        xp.__version__,
        {"m": xp},
        upload,
        xp.to_numpy,
        wait=lambda _: place.synchronize(),
        compile=xp.fuse,
    )


def numpy(_device: str) -> Library:
    return Library("numpy", np.__version__, {"m": np, "rng": np.random.default_rng(1)}, np.array, np.asarray)


def cupy(device: str) -> Library:
    import cupy

    card = cupy.cuda.Device(int(device.partition(":")[2] or 0))
    card.use()
    names = {"m": cupy, "rng": cupy.random.default_rng(1)}
    return Library(
        "cupy", cupy.__version__, names, cupy.array, cupy.asnumpy, wait=lambda _: card.synchronize()
    )


def torch(device: str) -> Library:
    import torch

    def upload(data: np.ndarray) -> torch.Tensor:
        return torch.from_dlpack(xp.asarray(data, device="cpu")).to(device, copy=True)

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        torch.compiler.reset()  # past eight shapes, it would run the function uncompiled
        return torch.compile(function)

    return Library(
        "torch",
        torch.__version__,
        {"m": torch, "nn": torch.nn.functional, "place": torch.device(device)},
        upload,
        lambda tensor: xp.to_numpy(xp.from_dlpack(tensor.cpu())),
        lambda name: getattr(torch, name),
        (lambda _: None) if device == "cpu" else lambda _: torch.cuda.synchronize(device),
        compiled,
    )


def paddle(_device: str) -> Library:
    import paddle

    paddle.set_device("cpu")
    paddle.base.core.set_num_threads(os.cpu_count())  # it starts with one

    def upload(data: np.ndarray) -> paddle.Tensor:
        return paddle.to_tensor(data.view(np.uint16) if data.dtype == xp.bfloat16 else data)

    def download(tensor: paddle.Tensor) -> np.ndarray:
        return tensor.numpy().view(xp.bfloat16) if tensor.dtype == paddle.bfloat16 else tensor.numpy()

    return Library(
        "paddle", paddle.__version__, {"m": paddle, "nn": paddle.nn.functional}, upload, download, str
    )


def jax(_device: str) -> Library:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")
    names = {"m": jax.numpy, "nn": jax.nn, "lax": jax.lax, "random": jax.random, "rng": jax.random.key(1)}
    return Library(
        "jax",
        jax.__version__,
        names,
        jax.numpy.array,
        np.asarray,
        wait=jax.block_until_ready,
        compile=jax.jit,
    )


LOADERS = {loader.__name__: loader for loader in (numpy, cupy, torch, paddle, jax)}
