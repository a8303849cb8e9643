"""The value of the `policy` option: "random", "optimal", or a table of probabilities."""

from dataclasses import dataclass, field

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_deterministic_policy, create_uniform_policy
from snaketd.worlds.world import World


@dataclass(frozen=True)
class FixedPolicy:
    """Action probabilities by [state, action], stored as bytes so that the policy is hashable."""

    name: str
    shape: tuple[int, ...]
    probability_bytes: bytes = field(repr=False)

    @staticmethod
    def from_probabilities(name: str, probabilities: FloatArray) -> FixedPolicy:
        return FixedPolicy(name, probabilities.shape, probabilities.astype(float).tobytes())

    @property
    def probabilities(self) -> FloatArray:
        return np.frombuffer(self.probability_bytes).reshape(self.shape).copy()

    def __str__(self) -> str:
        return self.name


def get_policy_probabilities(world: World, gamma: float, policy: str | FixedPolicy) -> FloatArray:
    """Return the action probabilities of `policy`, by [state, action]."""
    if isinstance(policy, FixedPolicy):
        return policy.probabilities
    if policy == "optimal":
        return create_deterministic_policy(world, np.maximum(solve_optimal(world, gamma).policy, 0))
    return create_uniform_policy(world)
