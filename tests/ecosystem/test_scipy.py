"""Unmodified SciPy gives the results that it gives for NumPy's arrays."""

from functools import partial

import numpy as np
import pytest
from scipy import fft, special, stats

import xplace as xp

X, Y = np.random.default_rng(0).uniform(0.1, 0.9, (2, 12, 6))

OF_ONE = [
    *(stats.zscore, stats.skew, stats.kurtosis, stats.gmean, stats.sem, stats.entropy, stats.variation),
    *(
        partial(stats.rankdata, axis=0),
        partial(stats.quantile, p=0.3),
        partial(stats.ttest_1samp, popmean=0.5),
    ),
    *(special.softmax, special.logsumexp, special.erf, special.expit, special.gammaln, special.ndtri),
    *(fft.fft, fft.rfft, fft.irfft, fft.fftn, fft.dct, fft.fftshift, partial(fft.fht, dln=0.1, mu=0)),
]
OF_TWO = [stats.ttest_ind, stats.pearsonr, stats.f_oneway, special.xlogy, special.rel_entr]


@pytest.fixture(autouse=True)
def default_device(place):
    """SciPy makes some arrays without naming a device."""
    with xp.default_device(place.device):
        yield


def name_of(function):
    return getattr(function, "func", function).__name__


@pytest.mark.parametrize("function", OF_ONE, ids=name_of)
def test_functions_of_one_array(place, function):
    place.assert_same_results(function, X)


@pytest.mark.parametrize("function", OF_TWO, ids=name_of)
def test_functions_of_two_arrays(place, function):
    place.assert_same_results(function, X, Y)
