import numpy as np


class Qlearning:
    def __init__(self, learning_rate, gamma, state_size, action_size):
        self.state_size, self.action_size = state_size, action_size
        self.learning_rate, self.gamma = learning_rate, gamma
        self.reset_qtable()

    def reset_qtable(self):
        self.qtable = np.zeros((self.state_size, self.action_size))

    def epsilon_greedy(self, state, eps):
        if np.random.rand() < eps:
            return np.random.randint(self.action_size)
        return self.qtable[state].argmax()

    def update(self, state, action, reward, new_state):
        delta = reward + self.gamma * self.qtable[new_state].max() - self.qtable[state, action]
        self.qtable[state, action] += self.learning_rate * delta
