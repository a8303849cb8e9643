"""Observation and action spaces: Gymnasium's `Discrete` if installed, or else a fallback."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from snaketd.worlds.env import Env, validate_seed


class FallbackDiscrete:
    """A minimal substitute for Gymnasium's `Discrete`, with the same samples for each seed."""

    shape, dtype, start = (), np.dtype(np.int64), 0

    def __init__(self, n: int, seed: int | None = None) -> None:
        self.n = n
        self.seed(seed)

    def seed(self, seed: int | None = None) -> int | None:
        self.np_random = np.random.default_rng(seed)
        return seed

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            return self.np_random.integers(self.n)
        candidates = self.n if mask is None else np.flatnonzero(mask)
        return self.np_random.choice(candidates, p=probability)

    def contains(self, value: object) -> bool:
        return isinstance(value, int | np.integer) and 0 <= int(value) < self.n

    __contains__ = contains

    def __repr__(self) -> str:
        return f"Discrete({self.n})"


if TYPE_CHECKING or not find_spec("gymnasium"):
    Discrete = FallbackDiscrete
else:
    from gymnasium.spaces import Discrete


class MaskedActionSpace(Discrete):
    """An action space that samples only the actions available in the current state.

    Students' code typically explores with `action_space.sample()`, and passes no mask.
    """

    _env: Env | None = None
    _seeded_at_step = -1  # `_env.total_step_count` at the last call of `seed`

    def __init__(self, env: Env, seed: int | None) -> None:
        super().__init__(env.n_actions, seed=seed)
        self._env = env

    def seed(self, seed: int | None = None) -> Any:
        self._seeded_at_step = self._env.total_step_count if self._env else -1
        return super().seed(None if seed is None else validate_seed(seed))

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if probability is not None:
            return super().sample(mask, probability)
        if mask is None and self._env:
            # Gymnasium's checker seeds the space, samples, and takes that action after a reset.
            mask = self._env.get_action_mask(
                is_before_reset=self._seeded_at_step == self._env.total_step_count
            )
        return super().sample(mask)
