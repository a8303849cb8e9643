import numpy as np


class TD0:
    def __init__(self, n_states, alpha=0.05, gamma=1.0):
        self.V, self.alpha, self.gamma = np.zeros(n_states), alpha, gamma

    def update(self, state, reward, next_state, done):
        target = reward + self.gamma * self.V[next_state] * (1 - done)
        self.V[state] += self.alpha * (target - self.V[state])
