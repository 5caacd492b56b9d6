"""`xp.fft`, against the sums that define the transforms."""

import numpy as np
import pytest

import xplace as xp
from xplace import fft

REAL, IMAG = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
COMPLEX = REAL + 1j * IMAG
NORMS = {"backward": 0, "ortho": 0.5, "forward": 1}


def by_definition(x, n, axis, sign, norm):
    x = np.moveaxis(x, axis, -1)[..., :n]
    turns = np.outer(np.arange(x.shape[-1]), np.arange(n)) / n
    scale = n ** (NORMS[norm] if sign < 0 else 1 - NORMS[norm])
    return np.moveaxis(x @ np.exp(sign * 2j * np.pi * turns) / scale, -1, axis)


def of_first_half(x, n, axis, sign, norm):
    """Each term but the first and the middle one stands for its mirror image too."""
    terms = np.arange(x.shape[axis])
    counts = np.where((terms == 0) | (2 * terms == n), 1, 2) * (2 * terms <= n)
    return by_definition(np.moveaxis(np.moveaxis(x, axis, -1) * counts, -1, axis), n, axis, sign, norm).real


def assert_near(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("n, axis", [(None, -1), (3, 1), (4, -1), (9, 0), (1, 0)])
def test_transforms_along_one_axis(engine, n, axis, norm):
    size, options = n or REAL.shape[axis], {"n": n, "axis": axis, "norm": norm}
    z, x = xp.asarray(COMPLEX, copy=True), xp.asarray(REAL)
    for sign, whole, to_half, from_half in (
        (-1, fft.fft, fft.rfft, fft.hfft),
        (1, fft.ifft, fft.ihfft, fft.irfft),
    ):
        spectrum = by_definition(REAL, size, axis, sign, norm)
        assert_near(whole(z, **options), by_definition(COMPLEX, size, axis, sign, norm))
        assert_near(whole(x, **options), spectrum)
        assert_near(to_half(x, **options), spectrum.take(range(size // 2 + 1), axis))
        assert_near(from_half(z, **options), of_first_half(COMPLEX, n or 2 * size - 2, axis, sign, norm))
    assert_near(z, COMPLEX)


@pytest.mark.parametrize(
    "options, first, last",
    [
        ({"s": (2, 6)}, (2, 1), (6, 2)),
        ({"s": (-1, 7), "axes": (2, 0)}, (5, 2), (7, 0)),
        ({"s": (4, 3), "axes": (0, -2), "norm": "ortho"}, (4, 0), (3, 1)),
    ],
)
def test_transforms_along_two_axes(engine, options, first, last):
    z, x, norm = xp.asarray(COMPLEX), xp.asarray(REAL), options.get("norm", "backward")
    forward, back = (by_definition(COMPLEX, *first, sign, norm) for sign in (-1, 1))
    assert_near(fft.fftn(z, **options), by_definition(forward, *last, -1, norm))
    assert_near(fft.ifftn(z, **options), by_definition(back, *last, 1, norm))
    assert_near(fft.irfftn(z, **options), of_first_half(back, *last, 1, norm))
    spectrum = by_definition(by_definition(REAL, *first, -1, norm), *last, -1, norm)
    assert_near(fft.rfftn(x, **options), spectrum.take(range(last[0] // 2 + 1), last[1]))


def test_all_axes_by_default(engine):
    x = xp.asarray(REAL[..., :4])
    assert complex(fft.fftn(x)[0, 0, 0]) == pytest.approx(REAL[..., :4].sum())
    assert_near(fft.irfftn(fft.rfftn(x)), REAL[..., :4])


@pytest.mark.parametrize("dtype", [xp.bool, xp.int64, xp.float16, xp.bfloat16, xp.float32], ids=str)
def test_narrow_dtypes_are_transformed_as_float32(real_device, dtype):
    x = xp.asarray([1, 1, 0, 0], dtype=dtype)
    assert (fft.fft(x).dtype, fft.rfft(x).dtype, fft.hfft(x).dtype) == ("complex64", "complex64", "float32")
    assert fft.rfft(x).tolist() == [2, 1 - 1j, 0]


def test_empty_input(real_device):
    assert fft.rfft(xp.ones((0, 6))).shape == (0, 4)
    assert fft.fft(xp.ones(0), n=2).tolist() == [0, 0]


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies_and_shifts(engine, n):
    assert_near(fft.fftfreq(n, d=0.1, dtype=xp.float64), np.fft.fftfreq(n, 0.1))
    assert_near(fft.rfftfreq(n, d=0.5), np.fft.rfftfreq(n, 0.5).astype(np.float32))
    assert_near(fft.fftshift(fft.fftfreq(n, dtype="float64")), np.arange(-(n // 2), (n + 1) // 2) / n)


@pytest.mark.parametrize("axes", [None, 0, (0, -1), ()])
def test_shifts(real_device, axes):
    shifted = fft.fftshift(xp.asarray(REAL), axes=axes)
    assert_near(shifted, REAL if axes == () else np.fft.fftshift(REAL, axes))
    assert_near(fft.ifftshift(shifted, axes=axes), REAL)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: fft.fft(x, n=0), ValueError, "at least 1 point"),
        (lambda x: fft.irfft(x[:, :1]), ValueError, "at least 1 point"),
        (lambda x: fft.fft(x, n=2**62), ValueError, "bytes"),
        (lambda x: fft.fft(x, n=2.0), TypeError, "n must"),
        (lambda x: fft.fft(x, axis=2), IndexError, "out of bounds"),
        (lambda x: fft.fft(x, norm="unit"), ValueError, "ortho"),
        (lambda x: fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, "1 lengths for 2 axes"),
        (lambda x: fft.fftn(x, axes=(0, 0)), ValueError, "twice"),
        (lambda x: fft.rfft(x * 1j), xp.UnsupportedError, "complex64"),
        (lambda x: fft.fft([1, 2]), TypeError, "not list"),
        (lambda x: fft.fftfreq(0), ValueError, "1 or more"),
        (lambda x: fft.fftfreq(4, dtype=xp.int32), xp.UnsupportedError, "int32"),
    ],
)
def test_bad_input_is_named(real_device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3)))


def test_the_input_decides_which_paddle_kernel_is_needed():
    real, complex_ = xp.ones(4), xp.ones(4, dtype=xp.complex64)
    with xp.audit("xpu:kl2") as report:
        fft.fft(real), fft.fft(complex_), fft.irfft(real)
    needed = {(finding.kernel, str(finding.dtype)) for finding in report.findings}
    assert needed == {("fft_r2c", "float32"), ("fft_c2c", "complex64"), ("fft_c2r", "complex64")}


@pytest.mark.parametrize("name", ["rfft", "ifft", "irfft"])
@pytest.mark.parametrize("axis", [0, 2])
def test_a_batch_shared_among_threads_is_whole_and_silent(name, axis, monkeypatch):
    monkeypatch.setattr(xp.fft, "thread_count", lambda: 3)
    signals = np.random.default_rng(2).standard_normal((61, 67, 53))
    signals[0, -1, 0] = np.inf
    with np.errstate(invalid="ignore"):
        expected = getattr(np.fft, name)(signals, 64, axis)
    result = getattr(xp.fft, name)(xp.asarray(signals), n=64, axis=axis)
    np.testing.assert_allclose(np.asarray(result)[:, :-1], expected[:, :-1], atol=1e-12)
    assert not np.isfinite(np.asarray(result)[:, -1]).all()
