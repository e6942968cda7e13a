"""Bandits and exposure-aware recommenders, as derived in the accompanying book."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts without pandas, numba or torch.
_HOMES = {
    "ACF": "recsys.models.baselines.autoencoders",
    "CDL": "recsys.models.baselines.autoencoders",
    "CTR": "recsys.models.baselines.ctr",
    "CVAE": "recsys.models.baselines.autoencoders",
    "ContentKNN": "recsys.models.baselines.neighbours",
    "CovariateExpoMF": "recsys.models.covariates.model",
    "Evaluation": "recsys.evaluation",
    "ExpoMF": "recsys.models.expomf",
    "Interactions": "recsys.data.interactions",
    "ItemFeatures": "recsys.data.item_features",
    "LDAKNN": "recsys.models.baselines.neighbours",
    "LoopRun": "recsys.online.feedback_loop",
    "Popularity": "recsys.models.popularity",
    "TextWMF": "recsys.models.text.model",
    "VAHR": "recsys.models.vahr.model",
    "WMF": "recsys.models.wmf",
    "evaluate": "recsys.evaluation",
    "load": "recsys.loading",
    "run_loop": "recsys.online.feedback_loop",
    "thompson_recommend": "recsys.online.thompson",
}
_MODULES = {
    "bandits": "recsys.bandits",
    "datasets": "recsys.data.datasets",
    "simulators": "recsys.data.simulators",
    "splits": "recsys.data.splits",
}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'recsys' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
