import pytest
from numpy.testing import assert_allclose

from recsys import datasets
from recsys.data import downloads


def needs(name):
    cached = any((downloads.cache_dir() / name).glob("*"))
    return pytest.mark.skipif(not cached, reason=f"{name} is not in the cache")


@needs("shuttle")
def test_shuttle_is_standardised_and_has_an_intercept():
    features, labels = datasets.shuttle()
    assert features.shape == (14_500, 10)
    assert_allclose(features.mean(), [0] * 9 + [1], atol=1e-12)
    assert_allclose(features.std(ddof=0), [1] * 9 + [0])
    assert labels.value_counts().sort_index().tolist() == [11_478, 13, 39, 2155, 809, 4, 2]


@needs("mushroom")
def test_each_mushroom_has_one_value_of_each_trait_and_the_label_is_no_feature():
    features, labels = datasets.mushroom()
    assert features.shape == (8124, 117)
    assert (features.sum(axis=1) == 22).all()
    assert labels.value_counts().to_dict() == {"edible": 4208, "poisonous": 3916}
    assert set(labels[features["odor=f"] == 1]) == {"poisonous"}


@needs("hillstrom")
def test_hillstroms_propensity_is_each_arms_share():
    log = datasets.hillstrom()
    assert (len(log), log["visit"].sum()) == (64_000, 9394)
    shares = log["segment"].map(log["segment"].value_counts(normalize=True))
    assert_allclose(log["propensity"], shares, atol=0.002)
