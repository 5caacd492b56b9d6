"""Unmodified scikit-learn gives the results that it gives for NumPy's arrays."""

import numpy as np
import pytest
import sklearn
from sklearn import decomposition, linear_model, metrics, model_selection, preprocessing
from sklearn.base import clone, is_regressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import xplace as xp

RNG = np.random.default_rng(0)
LABELS, GUESSES = RNG.integers(0, 3, (2, 60))
X = RNG.normal(size=(60, 4)) * [1, 2, 3, 4] + LABELS[:, None]
TARGETS = X @ [1, -2, 0.5, 0] + RNG.normal(size=60)


@pytest.fixture(autouse=True)
def dispatch():
    with sklearn.config_context(array_api_dispatch=True):
        yield


@pytest.mark.parametrize(
    "estimator, methods",
    [
        (preprocessing.StandardScaler(), "transform"),
        (preprocessing.MinMaxScaler(), "transform"),
        (preprocessing.Normalizer(), "transform"),
        (preprocessing.PolynomialFeatures(), "transform"),
        (decomposition.PCA(2, svd_solver="full"), "transform score_samples"),
        (decomposition.PCA(2, svd_solver="covariance_eigh"), "transform"),
        (Nystroem(gamma=0.1, n_components=5, random_state=0), "transform"),
        (linear_model.Ridge(solver="svd"), "predict"),
        (linear_model.RidgeCV(), "predict"),
        (linear_model.LogisticRegression(C=0.01, tol=1e-6), "predict_proba"),
        (LinearDiscriminantAnalysis(), "predict predict_proba"),
        (GaussianNB(), "predict predict_proba"),
        (GaussianMixture(2, init_params="random_from_data", random_state=0), "predict score_samples"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_estimators(place, estimator, methods):
    def fitted(x, y):
        model = clone(estimator).fit(x, y)
        return tuple(getattr(model, method)(x) for method in methods.split())

    place.assert_same_results(fitted, X, TARGETS if is_regressor(estimator) else LABELS)


def test_a_search_over_a_pipeline(place):
    def searched(x, y):
        pipeline = make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge(solver="svd"))
        search = model_selection.GridSearchCV(pipeline, {"ridge__alpha": [100, 0.1]}, cv=2).fit(x, y)
        return search.best_score_, search.predict(x)

    place.assert_same_results(searched, X, TARGETS)


@pytest.mark.parametrize(
    "metric, inputs",
    [
        (metrics.accuracy_score, (LABELS, GUESSES)),
        (metrics.confusion_matrix, (LABELS, GUESSES)),
        (metrics.precision_recall_fscore_support, (LABELS, GUESSES)),
        (metrics.log_loss, (LABELS % 2, 1 / (1 + np.exp(X[:, 0])))),
        (metrics.roc_curve, (LABELS % 2, TARGETS)),
        (metrics.r2_score, (TARGETS, X[:, 0])),
        (metrics.mean_squared_error, (TARGETS, X[:, 0])),
        (metrics.median_absolute_error, (TARGETS, X[:, 0])),
        (metrics.pairwise.cosine_similarity, (X[:5], X[5:9])),
        (metrics.pairwise.euclidean_distances, (X[:5], X[5:9])),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_metrics(place, metric, inputs):
    place.assert_same_results(metric, *inputs)


def test_without_fallback_an_xpu_refuses_and_names_the_op():
    with pytest.raises(xp.UnsupportedError) as refusal:
        decomposition.PCA(svd_solver="full").fit(xp.asarray(X, dtype=xp.float32, device="xpu:kl3"))
    assert not xp.device("xpu:kl3").supports(refusal.value.op, refusal.value.dtype)
