from collections import defaultdict

import numpy as np


class McAgent:
    def __init__(self, action_size=4):
        self.gamma, self.epsilon, self.action_size = 0.9, 0.1, action_size
        self.Q, self.cnts, self.memory = defaultdict(lambda: 0), defaultdict(lambda: 0), []

    def get_action(self, state):
        if np.random.rand() < self.epsilon:
            return np.random.choice(self.action_size)
        return np.argmax([self.Q[state, a] for a in range(self.action_size)])

    def add(self, state, action, reward):
        self.memory.append((state, action, reward))

    def reset(self):
        self.memory.clear()

    def update(self):
        G = 0
        for state, action, reward in reversed(self.memory):
            G = self.gamma * G + reward
            self.cnts[state, action] += 1
            self.Q[state, action] += (G - self.Q[state, action]) / self.cnts[state, action]
