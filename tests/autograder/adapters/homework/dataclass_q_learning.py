from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Learner:
    num_states: int
    num_actions: int
    step_size: float = 0.2
    discount: float = 0.99
    explore_prob: float = 0.2
    q: np.ndarray = field(init=False)
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def __post_init__(self):
        self.q = np.zeros((self.num_states, self.num_actions))

    def act(self, s: int, greedy: bool = False) -> int:
        if not greedy and self.rng.random() < self.explore_prob:
            return int(self.rng.integers(self.num_actions))
        return int(self.q[s].argmax())

    def observe(self, s: int, a: int, r: float, s_next: int, *, terminal: bool) -> None:
        target = r + (0 if terminal else self.discount * self.q[s_next].max())
        self.q[s, a] += self.step_size * (target - self.q[s, a])
