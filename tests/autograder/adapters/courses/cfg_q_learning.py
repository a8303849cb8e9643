import math
from collections import defaultdict

import numpy as np


class QLearning:
    def __init__(self, n_states, n_actions, cfg):
        self.n_actions, self.lr, self.gamma = n_actions, cfg.lr, cfg.gamma
        self.epsilon, self.sample_count = cfg.epsilon_start, 0
        self.epsilon_start, self.epsilon_end = cfg.epsilon_start, cfg.epsilon_end
        self.epsilon_decay = cfg.epsilon_decay
        self.Q_table = defaultdict(lambda: np.zeros(n_actions))

    def sample_action(self, state):
        self.sample_count += 1
        fade = math.exp(-1.0 * self.sample_count / self.epsilon_decay)
        self.epsilon = self.epsilon_end + (self.epsilon_start - self.epsilon_end) * fade
        if np.random.uniform(0, 1) > self.epsilon:
            return self.predict_action(state)
        return np.random.choice(self.n_actions)

    def predict_action(self, state):
        return np.argmax(self.Q_table[str(state)])

    def update(self, state, action, reward, next_state, terminated):
        later = 0 if terminated else np.max(self.Q_table[str(next_state)])
        row = self.Q_table[str(state)]
        row[action] += self.lr * (reward + self.gamma * later - row[action])
