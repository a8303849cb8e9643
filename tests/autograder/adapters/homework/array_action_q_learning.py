import numpy as np


class Agent:
    def __init__(
        self, env_spec=None, n_states=None, n_actions=None, alpha=0.2, gamma=0.9, epsilon=0.1
    ):
        self.Q = np.zeros([n_states, n_actions])
        self.a, self.g, self.e = alpha, gamma, epsilon

    def act(self, state):
        greedy = np.flatnonzero(self.Q[state] == self.Q[state].max())
        return np.random.choice(greedy if np.random.rand() > self.e else self.Q.shape[1], 1)

    def update_q_function(self, state, action, reward, next_state, episode_finished):
        self.Q[state, action] += self.a * (
            reward
            + self.g * self.Q[next_state].max() * (not episode_finished)
            - self.Q[state, action]
        )
