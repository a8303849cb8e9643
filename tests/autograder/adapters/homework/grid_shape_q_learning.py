import numpy as np


class GridAgent:
    def __init__(self, rows, cols, n_moves=4, alpha=0.5, gamma=1.0, epsilon=0.1):
        self.cols, self.n_moves = cols, n_moves
        self.alpha, self.gamma, self.epsilon = alpha, gamma, epsilon
        self.state_action_values = np.zeros((rows, cols, n_moves))

    def row(self, state):
        return self.state_action_values[divmod(state, self.cols)]

    def get_action(self, state):
        if np.random.binomial(1, self.epsilon):
            return np.random.choice(self.n_moves)
        return self.row(state).argmax()

    def update_q(self, state, action, reward, state_next, done=False):
        target = reward + (0 if done else self.gamma * self.row(state_next).max())
        self.row(state)[action] += self.alpha * (target - self.row(state)[action])
