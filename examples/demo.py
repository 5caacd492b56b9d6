"""Normalise a photograph per channel on every device, compare the results, and meet a KL2 rejection."""

import numpy as np
from sklearn.datasets import load_sample_image

import xplace as xp


def normalise(image: xp.Array, dtype: str = "float32") -> xp.Array:
    pixels = xp.astype(image, dtype)
    centred = pixels - xp.mean(pixels, axis=(0, 1))
    return centred / xp.sqrt(xp.mean(centred * centred, axis=(0, 1)))


def main() -> None:
    photo = load_sample_image("china.jpg")
    exact = (photo - photo.mean(axis=(0, 1))) / photo.std(axis=(0, 1))
    on_cpu = xp.to_numpy(normalise(xp.asarray(photo, device="cpu")))
    print(f"1. Normalising a {photo.shape[1]} x {photo.shape[0]} photograph per channel, in float32\n")
    for device in xp.available_devices():
        result = xp.to_numpy(normalise(xp.asarray(photo, device=device)))
        np.testing.assert_array_equal(result, on_cpu)
        np.testing.assert_allclose(result, exact, rtol=0, atol=1e-5)
        error = abs(result - exact).max()
        print(f"   {device!s:8} agrees with cpu to the bit, and with NumPy's float64 to {error:.0e}")
    print("\n   An XPU is simulated: it shows that the ops exist on the chip, not the chip's own rounding.")

    print("\n2. Dividing in bfloat16 on a KL2\n")
    pixels = xp.asarray(photo, dtype="bfloat16", device="xpu:kl2")
    try:
        pixels / 255
    except xp.UnsupportedError as rejection:
        print(f"   {rejection}")

    print("\n3. All that the chips would lack if the whole function ran in bfloat16\n")
    with xp.audit("xpu:kl2", "xpu:kl3") as report:
        normalise(xp.asarray(photo, device="cpu"), "bfloat16")
    for finding in report.findings:
        if finding.verdict != "native":
            print(f"   {finding.device!s:8} {finding.kernel:10} {finding.dtype!s:9} {finding.verdict}")


if __name__ == "__main__":
    main()
