import math
from collections import defaultdict

import numpy as np


class Config:
    def __init__(self):
        self.env_name, self.device = "CliffWalking-v0", "cpu"
        self.lr, self.gamma = 0.25, 0.9
        self.epsilon_start, self.epsilon_end, self.epsilon_decay = 0.9, 0.02, 200


class Sarsa:
    def __init__(self, cfg):
        self.cfg, self.device, self.count = cfg, cfg.device, 0
        self.Q = defaultdict(lambda: np.zeros(cfg.n_actions))

    def sample(self, state):
        cfg, self.count = self.cfg, self.count + 1
        gap = cfg.epsilon_start - cfg.epsilon_end
        self.epsilon = cfg.epsilon_end + gap * math.exp(-self.count / cfg.epsilon_decay)
        chances = np.ones(cfg.n_actions) * self.epsilon / cfg.n_actions
        chances[self.predict(state)] += 1 - self.epsilon
        return np.random.choice(np.arange(len(chances)), p=chances)

    def predict(self, state):
        return np.argmax(self.Q[state])

    def update(self, state, action, reward, next_state, next_action, done):
        target = reward if done else reward + self.cfg.gamma * self.Q[next_state][next_action]
        self.Q[state][action] += self.cfg.lr * (target - self.Q[state][action])
