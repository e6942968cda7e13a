"""The text map and the joint objective, against dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from recsys.data.feature_space import EncodedItems
from recsys.models.text.text_prior import ITEM_RIDGE, Penalties, fit_factors, text_map_step
from recsys.models.wmf import fold_in_among

N_USERS, N_ITEMS, N_WORDS, N_TOPICS, K = 30, 20, 6, 3, 3
PENALTIES = Penalties(unclicked_weight=0.1, user_ridge=0.05, text_ridge=2.0)


def problem(seed=0):
    """Clicks, known exposures and X. Nobody has seen item 0, and item 1 was seen but refused."""
    rng = np.random.default_rng(seed)
    clicks, known = rng.random((2, N_USERS, N_ITEMS)) < [[[0.3]], [[0.1]]]
    clicks[:, :2], known[:, 0], known[0, 1] = False, False, True
    x = rng.normal(size=(N_ITEMS, N_WORDS + N_TOPICS)).astype(np.float32) / 3
    return clicks, known, x


def as_text(x):
    return EncodedItems(csr_array(x[:, :N_WORDS]), x[:, N_WORDS:])


def fit(clicks, known, x, n_iterations):
    clicks, known = (csr_array(pairs.astype(np.float32)) for pairs in (clicks, known))
    rng = np.random.default_rng(0)
    return fit_factors(clicks, known, as_text(x), PENALTIES, K, n_iterations, rng, n_jobs=1)


def pair_weights(clicks, known):
    exposed = clicks | known
    return np.where(exposed, 1, PENALTIES.unclicked_weight) * exposed.any(axis=0)


def objective(factors, clicks, known, x):
    users, items, text_map = (part.astype(np.float64) for part in factors)
    errors = pair_weights(clicks, known) * (clicks - users @ items.T) ** 2
    item_prior = ((items - x @ text_map) ** 2).sum() + PENALTIES.text_ridge * (text_map**2).sum()
    return (errors.sum() + PENALTIES.user_ridge * (users**2).sum() + ITEM_RIDGE * item_prior) / 2


@pytest.mark.parametrize("ridge", [0.1, 10.0])
def test_the_text_map_step_reaches_the_ridge_solution(ridge):
    rng, x = np.random.default_rng(1), problem()[2]
    targets = rng.normal(size=(N_ITEMS, K)).astype(np.float32)
    start = rng.normal(size=(x.shape[1], K)).astype(np.float32)

    text_map = text_map_step(start, as_text(x), targets, ridge, n_steps=x.shape[1] + 2)

    assert_allclose(text_map, Ridge(ridge, fit_intercept=False).fit(x, targets).coef_.T, atol=1e-4)


def test_a_solved_column_stays_solved():
    x = problem()[2]
    targets = np.c_[np.zeros(N_ITEMS), x[:, 0]].astype(np.float32)

    text_map = text_map_step(np.zeros((x.shape[1], 2), np.float32), as_text(x), targets, 1.0, 50)

    assert_allclose(text_map, Ridge(1.0, fit_intercept=False).fit(x, targets).coef_.T, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_joint_objective_never_rises(seed):
    data = problem(seed)

    trace = np.array([objective(fit(*data, n), *data) for n in range(10)])

    assert (np.diff(trace) < 1e-4).all()
    assert trace[-1] < 0.8 * trace[0]


def test_the_fit_ends_where_the_objective_has_no_slope():
    clicks, known, x = problem()
    users, items, text_map = fit(clicks, known, x, 400)

    errors = pair_weights(clicks, known) * (clicks - users @ items.T)
    unexplained = items - x @ text_map

    assert np.abs(text_map).max() > 0.01
    assert_allclose(errors @ items, PENALTIES.user_ridge * users, atol=2e-3)
    assert_allclose(errors.T @ users, ITEM_RIDGE * unexplained, atol=2e-2)
    assert_allclose(x.T @ unexplained, PENALTIES.text_ridge * text_map, atol=1e-4)


def test_only_an_item_that_nobody_has_seen_sits_at_its_prior_mean():
    clicks, known, x = problem()
    _, items, text_map = fit(clicks, known, x, 10)

    distances = np.linalg.norm(items - x @ text_map, axis=1)

    assert distances[0] < 1e-6 < distances[1:].min()


def test_a_history_is_folded_in_with_no_negatives_from_unclicked_items():
    items = np.random.default_rng(0).normal(size=(6, K)).astype(np.float32)
    counts, history = np.array([0, 4, 0, 1, 2, 9]), np.array([2, 4])

    user = fold_in_among(items, np.flatnonzero(counts), history, 0.1, 0.5)

    weights, clicked = [0, 0.1, 1, 0.1, 1, 0.1], [0, 0, 1, 0, 1, 0]
    expected = Ridge(0.5, fit_intercept=False).fit(items, clicked, sample_weight=weights).coef_
    assert_allclose(user, expected, atol=1e-5)
