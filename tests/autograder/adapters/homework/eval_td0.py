from collections import defaultdict

import numpy as np


class TdAgent:
    def __init__(self):
        self.gamma, self.alpha, self.V = 0.9, 0.01, defaultdict(lambda: 0)

    def get_action(self, state):
        return np.random.choice(4)

    def eval(self, state, reward, next_state, done):
        next_V = 0 if done else self.V[next_state]
        self.V[state] += (reward + self.gamma * next_V - self.V[state]) * self.alpha
