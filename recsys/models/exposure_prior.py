"""The prior probability that a user has seen an item."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from recsys.models.pairs import pair_products


@dataclass(frozen=True)
class ExposurePrior:
    """μᵢⱼ = boundⱼ · sigmoid(user_gateᵢ · item_gateⱼ), or boundⱼ alone without gates.

    The majorised M-step and the sparse exposure draws both need μᵢⱼ ≤ boundⱼ for every user,
    which this form gives by construction. Shapes: bound (M,), user_gate (N, L), item_gate (M, L).
    """

    bound: np.ndarray
    user_gate: np.ndarray | None = None
    item_gate: np.ndarray | None = None

    def rows(self, users: np.ndarray) -> np.ndarray:
        """μᵢⱼ for the given user rows, shape (len(users), M)."""
        if self.user_gate is None or self.item_gate is None:
            return np.broadcast_to(self.bound, (len(users), len(self.bound)))
        return self.bound * expit(self.user_gate[users] @ self.item_gate.T)

    def pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """μᵢⱼ for each (user row, item column) pair."""
        if self.user_gate is None or self.item_gate is None:
            return self.bound[items]
        return self.bound[items] * expit(
            pair_products(self.user_gate, self.item_gate, users, items)
        )


def beta_prior(mode: float, strength: float) -> tuple[float, float]:
    """(α₁, α₂) of the Beta prior on μⱼ that has this mode and the weight of `strength` users."""
    return 1 + strength * mode, 1 + strength * (1 - mode)
