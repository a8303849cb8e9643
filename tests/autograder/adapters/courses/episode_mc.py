from collections import defaultdict

import numpy as np


class FirstVisitMC:
    def __init__(self, cfg):
        self.n_actions, self.epsilon, self.gamma = cfg.n_actions, cfg.epsilon, cfg.gamma
        self.Q_table = defaultdict(lambda: np.zeros(cfg.n_actions))
        self.total, self.count = defaultdict(float), defaultdict(float)

    def sample_action(self, state):
        if np.random.rand() < self.epsilon:
            return np.random.randint(self.n_actions)
        return self.predict_action(state)

    def predict_action(self, state):
        return np.argmax(self.Q_table[str(state)])

    def update(self, episode):
        G, first = 0, {}
        for step in reversed(episode):
            G = step[2] + self.gamma * G
            first[str(step[0]), step[1]] = G
        for pair, G in first.items():
            self.total[pair] += G
            self.count[pair] += 1
            self.Q_table[pair[0]][pair[1]] = self.total[pair] / self.count[pair]
