"""Random arrays: Philox's published answers, how its words become numbers, and their distributions."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import xplace as xp
from tests.math.references import FLOATS
from tests.support import assert_same_bits
from xplace.core.dispatch import run
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.scalar.random import philox

# Counter, key and result of Philox4x32-10, as its authors publish them with Random123.
KNOWN_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]
SEED = 0xFEDCBA9876543210
UNLIKELY = 1e-4  # the seeds are fixed, so a test that passes once always does
_WORD = Elementwise("philox", frozenset({xp.uint64}), (), lambda a, b, key, n: philox([a, b], key)[n])


def plain_philox(counter, key):
    (a, b, c, d), (low, high) = counter, key
    for _ in range(10):
        first, second = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = second[0] ^ b ^ low, second[1], first[0] ^ d ^ high, first[1]
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return [a, b, c, d]


def words(count, dtype, draw=0, attempt=0):
    """The first words of a draw with `SEED`."""
    key, blocks = divmod(SEED, 2**32)[::-1], range(count * dtype.itemsize // 16 + 1)
    stream = [plain_philox([block, attempt << 16, *divmod(draw, 2**32)[::-1]], key) for block in blocks]
    return np.array(stream, np.uint32).ravel().view(dtype)[:count]


def test_published_answers(engine):
    counters, keys, answers = (np.array(column, np.uint32) for column in zip(*KNOWN_ANSWERS, strict=True))
    operands = [xp.asarray(x.copy()) for x in (*counters.view(np.uint64).T, *keys.view(np.uint64).T)]
    assert [run(_WORD, operands, n).tolist() for n in range(4)] == answers.T.tolist()
    assert [plain_philox(counter, key) for counter, key, _ in KNOWN_ANSWERS] == answers.tolist()
    first = xp.random.integers(0, 2**64, 2, seed=0, dtype=xp.uint64)
    assert_same_bits(np.asarray(first).view(np.uint32), answers[0])


def test_each_draw_counts_its_own_blocks(engine):
    generator = xp.random.Generator(SEED)
    for draw in 0, 1, 2**40:
        generator.draws = draw
        assert_same_bits(generator.integers(0, 2**64, 301, dtype=xp.uint64), words(301, xp.uint64, draw))


def test_uniform_numbers_are_the_words_top_bits(engine):
    expected = (words(4099, xp.uint32) >> 8) / 2**24
    assert_same_bits(xp.random.uniform(4099, seed=SEED), expected.astype(np.float32))
    assert_same_bits(xp.random.uniform(99, seed=SEED, dtype="float64"), (words(99, xp.uint64) >> 11) / 2**53)


def test_normal_numbers_are_box_and_mullers(engine):
    first, second = words(200, xp.uint64).reshape(-1, 2).T / 2**64
    radius, angle = np.sqrt(-2 * np.log(first)), (2 * second - 1) * math.pi
    expected = np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1).ravel() * 3 + 5
    got = xp.random.normal(200, mean=5, std=3, seed=SEED, dtype=xp.float64)
    np.testing.assert_allclose(np.asarray(got), expected, atol=1e-13, rtol=0)


def test_words_that_would_bias_integers_are_drawn_again(engine):
    span = 3 * 2**62 + 1  # a quarter of all words is surplus
    attempts = np.array([words(99, xp.uint64, attempt=n) for n in range(8)]).T.tolist()
    kept = [next(word for word in row if word * span % 2**64 >= 2**64 % span) for row in attempts]
    assert kept != [row[0] for row in attempts]
    got = xp.random.integers(-(2**63), span - 2**63, 99, seed=SEED)
    assert got.tolist() == [(word * span >> 64) - 2**63 for word in kept]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", ["uniform", "normal"])
def test_an_element_depends_on_neither_the_engine_nor_the_shape(name, dtype, engine):
    draw = getattr(xp.random, name)
    long = np.asarray(draw(300_001, seed=3, dtype=dtype, device="cpu"))
    for shape in (), (0, 2), (3,), (7, 1001):
        assert_same_bits(draw(shape, seed=3, dtype=dtype), long[: math.prod(shape)].reshape(shape))


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_distributions_of_floats(dtype):
    generator, count = xp.random.Generator(1), 200_000
    flat = np.asarray(generator.uniform(count, low=-2, high=6, dtype=dtype), np.float64)
    bell = np.asarray(generator.normal(count, mean=-2, std=6, dtype=dtype), np.float64)
    assert stats.kstest(flat, stats.uniform(-2, 8).cdf).pvalue > UNLIKELY
    assert stats.kstest(bell, stats.norm(-2, 6).cdf).pvalue > UNLIKELY
    assert stats.binomtest(int((abs(bell + 2) > 18).sum()), count, 2 * stats.norm.sf(3)).pvalue > UNLIKELY
    next_seed = np.asarray(xp.random.uniform(count, seed=2, dtype=dtype), np.float64)
    related = [(flat, bell), (flat, next_seed), ((bell[::2] + 2) ** 2, (bell[1::2] + 2) ** 2)]
    related += [(x[lag:], x[:-lag]) for x in (flat, bell) for lag in (1, 2, 4, 4096)]
    assert min(stats.pearsonr(*pair).pvalue for pair in related) > UNLIKELY


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_half_precision_gives_each_number_the_share_of_its_interval(dtype):
    x = np.asarray(xp.random.uniform(400_000, low=-2.5, high=-1.5, seed=1, dtype=dtype), np.float64)
    values, counts = np.unique(x, return_counts=True)
    assert values[0] == -2.5 < values[-1] < -1.5
    assert stats.chisquare(counts, np.diff([*values, -1.5]) * x.size).pvalue > UNLIKELY
    assert_same_bits(
        xp.random.normal(99, seed=1, dtype=dtype), xp.astype(xp.random.normal(99, seed=1), dtype)
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_uniform_numbers_stay_below_high_in_the_narrowest_and_widest_ranges(dtype):
    info = xp.finfo(dtype)

    def drawn(low, high):
        return np.asarray(xp.random.uniform(999, low=low, high=high, seed=1, dtype=dtype), np.float64)

    assert set(drawn(1, 1 + info.eps)) == set(drawn(1, 1)) == {1}
    assert stats.kstest(drawn(-info.max, info.max) / info.max, stats.uniform(-1, 2).cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("int8", -128, 128), ("int32", -3, 4), ("uint64", 2**64 - 5, 2**64)]
)
def test_integers_are_equally_likely(dtype, low, high, engine):
    x = np.asarray(xp.random.integers(low, high, 50_001, seed=1, dtype=dtype))
    values, counts = np.unique(x, return_counts=True)
    assert (x.dtype, values.tolist()) == (dtype, list(range(low, high)))
    assert stats.chisquare(counts).pvalue > UNLIKELY


def test_a_generator_can_be_saved_and_shared_between_threads():
    generator = xp.random.Generator()
    assert generator.seed != xp.random.Generator().seed
    generator.normal()
    copy = pickle.loads(pickle.dumps(generator))
    with ThreadPoolExecutor(4) as pool:
        shared = set(pool.map(lambda _: int(generator.integers(2**62)), range(200)))
    assert shared == {int(copy.integers(2**62)) for _ in range(200)}
    assert len(shared) == 200


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.random.uniform(seed=-1), ValueError, "seed"),
        (lambda: xp.random.uniform(seed=2**64), ValueError, "seed"),
        (lambda: xp.random.uniform(seed=1.5), TypeError, "seed"),
        (lambda: xp.random.uniform(-1), ValueError, "negative"),
        (lambda: xp.random.uniform(low=2), ValueError, "above high"),
        (lambda: xp.random.uniform(high=1e5, dtype=xp.float16), ValueError, "float16 holds"),
        (lambda: xp.random.uniform(dtype=xp.int32), TypeError, "uniform.*int32"),
        (lambda: xp.random.normal(std=-1), ValueError, "std"),
        (lambda: xp.random.normal(mean=math.nan), ValueError, "finite"),
        (lambda: xp.random.normal(mean="0"), TypeError, "real number"),
        (lambda: xp.random.integers(0), ValueError, "no integer"),
        (lambda: xp.random.integers(0.5, 3), TypeError, "low"),
        (lambda: xp.random.integers(257, dtype=xp.uint8), ValueError, "uint8 holds 0 to 255"),
        (lambda: xp.random.integers(2, dtype=xp.float32), TypeError, "integers.*float32"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
