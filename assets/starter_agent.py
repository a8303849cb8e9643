"""A Q-learning agent to start from. Change `update`, then try:

snaketd check agent.py --method q-learning
snaketd watch cliff --agent agent.py
"""

import numpy as np


class Agent:
    # snaketd passes the keywords that you declare. It also knows lambda_, n, temperature and
    # initial.
    def __init__(
        self,
        n_states: int,
        n_actions: int,
        alpha: float = 0.5,
        gamma: float = 1,
        epsilon: float = 0.1,
        seed: int = 0,
    ) -> None:
        self.Q_table = np.zeros((n_states, n_actions))
        self.n_actions, self.alpha, self.gamma, self.epsilon = n_actions, alpha, gamma, epsilon
        self.random = np.random.default_rng(seed)

    def sample_action(self, state: int) -> int:
        """Sample an ε-greedy action for training, breaking ties at random."""
        if self.random.random() < self.epsilon:
            return int(self.random.integers(self.n_actions))
        best = np.flatnonzero(self.Q_table[state] == self.Q_table[state].max())
        return int(best[self.random.integers(len(best))])

    def predict_action(self, state: int) -> int:
        """Return the greedy action, for evaluation."""
        return int(self.Q_table[state].argmax())

    # For SARSA, add the keyword next_action. To be told when an episode reaches the step limit,
    # add truncated.
    def update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        next_value = 0.0 if terminated else self.Q_table[next_state].max()
        target = reward + self.gamma * next_value
        self.Q_table[state, action] += self.alpha * (target - self.Q_table[state, action])
