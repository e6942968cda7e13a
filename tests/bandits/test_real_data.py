"""The contextual policies on Shuttle and Mushroom, against known figures and against MABWiser."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from recsys import bandits, datasets
from recsys.data import downloads


def load(name):
    # A download that fails leaves an empty folder.
    if not any((downloads.cache_dir() / name).glob("*")):
        pytest.skip(f"{name} is not in the cache")
    return getattr(datasets, name)()


@pytest.fixture(params=["shuttle", "mushroom"])
def log(request):
    """The arms, a uniformly random log of 2,000 rounds, and 20 other contexts."""
    features, labels = load(request.param)
    rng, arms = np.random.default_rng(0), sorted(set(labels))
    rows = rng.permutation(len(labels))
    played = rng.choice(arms, 2000)
    rewards = (played == labels.to_numpy()[rows[:2000]]).astype(float)
    return arms, played, rewards, features.to_numpy()[rows[:2000]], features.to_numpy()[rows[-20:]]


def test_linucb_averages_at_most_780_mistakes_in_10000_shuttle_rounds():
    world = bandits.ClassificationBandit(*load("shuttle"))
    policy = bandits.LinUCB(world.arms, world.n_features, alpha=1)
    runs = [bandits.simulate(policy, world, 10_000, rng=seed) for seed in range(10)]
    assert np.mean([run.regret[0, -1] for run in runs]) <= 780


def test_linucb_makes_few_mistakes_in_a_pass_over_mushroom():
    world = bandits.ClassificationBandit(*load("mushroom"))
    policy = bandits.LinUCB(world.arms, world.n_features)
    assert bandits.simulate(policy, world, world.n_rows, 3, rng=0).regret[:, -1].mean() < 80


def test_scores_agree_with_mabwiser_once_every_arm_has_data(log):
    mab = pytest.importorskip("mabwiser.mab")
    arms, played, rewards, contexts, probes = log
    ours = bandits.LinUCB(arms, contexts.shape[1], alpha=0.6, l2=2.0)
    ours.update_batch(played, rewards, contexts)
    peer = mab.MAB(arms, mab.LearningPolicy.LinUCB(alpha=0.6, l2_lambda=2.0))
    peer.fit(played, rewards, contexts)
    for x, theirs in zip(probes, peer.predict_expectations(probes), strict=True):
        assert ours.scores(x) == pytest.approx(theirs, abs=1e-9)

    ours = bandits.UCB1(arms, alpha=0.6)
    ours.update_batch(played, rewards)
    peer = mab.MAB(arms, mab.LearningPolicy.UCB1(alpha=0.6))
    peer.fit(played, rewards)
    assert ours.scores() == pytest.approx(peer.predict_expectations())


def test_thompson_draws_have_the_mean_and_spread_of_mabwisers(log):
    mab = pytest.importorskip("mabwiser.mab")
    arms, played, rewards, contexts, probes = log
    pairs = [
        (
            bandits.LinearThompson(arms, contexts.shape[1], alpha=0.6, l2=2.0, rng=0),
            mab.LearningPolicy.LinTS(alpha=0.6, l2_lambda=2.0),
            contexts,
        ),
        (bandits.Thompson(arms, rng=0), mab.LearningPolicy.ThompsonSampling(), None),
    ]
    for ours, rule, inputs in pairs:
        ours.update_batch(played, rewards, inputs)
        peer = mab.MAB(arms, rule, seed=0)
        peer.fit(played, rewards, inputs)
        answers = peer.predict_expectations(np.tile(probes[0], (2000, 1)))
        theirs = np.array([[answer[arm] for arm in arms] for answer in answers])
        mine = np.array([ours.draw_scores(probes[0], None, slice(None)) for _ in range(2000)])
        assert_allclose((mine.mean(axis=0) - theirs.mean(axis=0)) / mine.std(axis=0), 0, atol=0.12)
        assert_allclose(mine.std(axis=0), theirs.std(axis=0), rtol=0.15)
