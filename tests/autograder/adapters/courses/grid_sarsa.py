import numpy as np


class Sarsa:
    def __init__(self, ncol, nrow, epsilon, alpha, gamma, n_action=4):
        self.Q_table = np.zeros([nrow * ncol, n_action])
        self.n_action, self.alpha, self.gamma, self.epsilon = n_action, alpha, gamma, epsilon

    def take_action(self, state):
        if np.random.random() < self.epsilon:
            return np.random.randint(self.n_action)
        return np.argmax(self.Q_table[state])

    def best_action(self, state):
        """A 1 for each action that is best, for printing."""
        return [int(value == self.Q_table[state].max()) for value in self.Q_table[state]]

    def update(self, s0, a0, r, s1, a1):
        error = r + self.gamma * self.Q_table[s1, a1] - self.Q_table[s0, a0]
        self.Q_table[s0, a0] += self.alpha * error
