"""ExpoMF, WMF and top-n lists on citeulike-a, beside the textbook loop and `implicit`.

Every model trains on 10 random items a user with K = 50. Recall is recall@300 on the development
users. Fits are timed from a random start to the first iteration that reaches the stated recall.
"""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from joblib import cpu_count
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import recsys
from benchmarks.harness import Row, best_time
from recsys.models.expomf import default_exposure_rate
from recsys.models.expomf_em import Hyperparameters, MStep, Parameters, iterate_em
from recsys.models.expomf_equations import e_step, exact_m_step
from recsys.models.exposure_prior import ExposurePrior, beta_prior
from recsys.models.factor_model import default_precision, random_factors
from recsys.models.weighted_solver import Observed
from recsys.parallel import map_blocks

N_FACTORS = 50
TOLERANCE = 0.005
EXACT_ITERATIONS = 20
IMPLICIT_ITERATIONS = 15
SAMPLED_SHARE = 0.1

Factors = tuple[np.ndarray, np.ndarray]
Recall = Callable[[Factors], float]


def rows() -> Iterator[Row]:
    data = recsys.datasets.citeulike_a().interactions
    train, test = recsys.splits.given_n(data, n=10, rng=0)
    users = recsys.splits.development_users(data)
    model = recsys.WMF(N_FACTORS, rng=0).fit(train)

    def recall(factors: Factors) -> float:
        scorer = copy.copy(model)
        scorer.user_factors, scorer.item_factors = factors
        return recsys.evaluate(scorer, test, k=300, users=users).means["recall@300"]

    yield from expomf_rows(train, recall)
    yield wmf_row(train, recall)
    yield top_n_row(model)


def expomf_rows(train: recsys.Interactions, recall: Recall) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    rate, ridge = default_exposure_rate(train.matrix), default_precision(train.matrix)
    prior = ExposurePrior(np.full(train.n_items, rate, np.float32))
    start = Parameters(*(random_factors(n, N_FACTORS, rng) for n in train.matrix.shape), prior)
    alpha = beta_prior(rate, recsys.ExpoMF.exposure_strength * train.n_users)
    hyper = Hyperparameters(1.0, ridge, ridge, alpha)
    observed = Observed.of(train.matrix)

    def fits(m_step: MStep) -> Iterator[Parameters]:
        return (fit for fit, _ in iterate_em(start, observed, hyper, m_step))

    # The package's exact step has the textbook loop's iterates, and gets them several times faster.
    exact = [recall(fit[:2]) for fit in islice(fits("exact"), EXACT_ITERATIONS)]
    target = exact[-1] - TOLERANCE
    n_exact = iterations_to(target, exact)
    n_ours = iterations_to(target, (recall(fit[:2]) for fit in islice(fits("majorised"), 100)))

    began = time.perf_counter()
    *_, fit = islice(fits("majorised"), n_ours)
    ours = time.perf_counter() - began
    yield Row(
        "ExpoMF, to within 0.005 of exact EM's recall",
        "textbook loop, float32",
        n_exact * textbook_iteration_time(fit, train, ridge),
        ours,
        goal=20,
        note=f"From one random start, recall {target:.3f} takes {n_exact} exact iterations and "
        f"{n_ours} of ours. The loop is timed on {SAMPLED_SHARE:.0%} of the rows for one "
        f"iteration, and scaled. Exact EM reaches {exact[-1]:.3f} in {EXACT_ITERATIONS}.",
    )

    steps = fits("majorised")
    yield Row(
        "ExpoMF, one iteration",
        "four N×M×K products",
        four_products_time(fit),
        best_time(lambda: next(steps)),
        goal=1 / 2.5,
        note="The products are the floor, so the goal is to take at most 2.5 times as long. They "
        "are timed whole and in cache-sized tiles, and the faster counts.",
    )


def iterations_to(target: float, recalls: Iterable[float]) -> int:
    for number, value in enumerate(recalls, start=1):
        if value >= target:
            return number
    raise RuntimeError(f"Recall never reached {target:.3f}.")


def textbook_iteration_time(fit: Parameters, train: recsys.Interactions, ridge: float) -> float:
    """An E-step, a weighted Gram matrix and a solve for each user and item, on every core."""
    users, items, prior = fit
    priors = np.broadcast_to(prior.bound, train.matrix.shape)

    def half_step_time(factors, others, clicks, priors) -> float:
        def solve_block(first: int, last: int) -> np.ndarray:
            rows, block = slice(first, last), clicks[first:last].toarray()
            weights = e_step(factors[rows] @ others.T, priors[rows], block > 0, 1.0)
            return exact_m_step(others, block, weights, ridge)

        n_sampled = round(SAMPLED_SHARE * len(factors))
        seconds = best_time(lambda: map_blocks(solve_block, n_sampled, 32), repeats=2)
        return seconds * len(factors) / n_sampled

    by_user = half_step_time(users, items, train.matrix, priors)
    return by_user + half_step_time(items, users, train.matrix.T.tocsr(), priors.T)


def four_products_time(fit: Parameters) -> float:
    users, items, _ = fit

    def whole() -> None:
        for factors, others in ((users, items), (items, users)):
            (factors @ others.T) @ others

    def tiled() -> None:
        for factors, others in ((users, items), (items, users)):

            def multiply_block(first: int, last: int, factors=factors, others=others) -> None:
                for column in range(0, len(others), 512):
                    tile = others[column : column + 512]
                    (factors[first:last] @ tile.T) @ tile

            map_blocks(multiply_block, len(factors), 256)

    return min(best_time(whole), best_time(tiled))


def wmf_row(train: recsys.Interactions, recall: Recall) -> Row:
    clicks, ridge = csr_matrix(train.matrix), default_precision(train.matrix)

    def fit_implicit() -> Factors:
        # Our loss times 100: implicit puts the weight 1 on zeros.
        peer = implicit_als(regularization=100 * ridge, alpha=100, iterations=IMPLICIT_ITERATIONS)
        with threadpool_limits(1, "blas"):
            peer.fit(clicks, show_progress=False)
        return peer.user_factors, peer.item_factors

    def fit_ours(n_iterations: int) -> Factors:
        model = recsys.WMF(N_FACTORS, n_iterations, rng=0).fit(train)
        return model.user_factors, model.item_factors

    target = recall(fit_implicit())
    counts = range(IMPLICIT_ITERATIONS, 41)
    n_ours = counts[iterations_to(target, (recall(fit_ours(n)) for n in counts)) - 1]
    return Row(
        "WMF, to the same recall",
        "implicit's ALS",
        best_time(fit_implicit),
        best_time(lambda: fit_ours(n_ours)),
        goal=1,
        note=f"The same loss. implicit reaches recall {target:.3f} in its default "
        f"{IMPLICIT_ITERATIONS} iterations; ours runs {n_ours} and reaches at least that.",
    )


def top_n_row(model: recsys.WMF) -> Row:
    peer, seen = implicit_als(), csr_matrix(model.seen)
    peer.user_factors, peer.item_factors = model.user_factors, model.item_factors

    def recommend_with_implicit() -> None:
        peer.recommend(np.arange(len(model.users)), seen, N=300)

    with threadpool_limits(1, "blas"):
        one_blas_thread = best_time(recommend_with_implicit)
    return Row(
        "Top 300 for every user",
        "implicit's batch recommend",
        min(one_blas_thread, best_time(recommend_with_implicit)),
        best_time(lambda: model.recommend(model.users, n=300)),
        goal=1,
        note="The same factors. Ours includes building the table of ids. implicit is timed with "
        "one BLAS thread and with all, and the faster counts.",
    )


def implicit_als(**settings: float) -> AlternatingLeastSquares:
    with threadpool_limits(1, "blas"):  # as implicit asks, since it runs its own threads
        return AlternatingLeastSquares(
            N_FACTORS, num_threads=cpu_count(), random_state=0, **settings
        )
