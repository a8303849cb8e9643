import math, numpy as np
from collections import defaultdict


class SarsaConfig:
    algo = "Sarsa"

    def __init__(self):
        self.train_eps = 300
        self.gamma = 0.9
        self.epsilon_start = 0.95
        self.epsilon_end = 0.01
        self.epsilon_decay = 200
        self.policy_lr = 0.2


class PlotConfig:
    def __init__(self):
        self.save = True
        self.algo = "x"


class Sarsa(object):
    def __init__(self, state_dim, action_dim, sarsa_cfg):
        self.action_dim = action_dim
        self.lr = sarsa_cfg.policy_lr
        self.gamma = sarsa_cfg.gamma
        self.sample_count = 0
        self.epsilon = lambda n: (
            sarsa_cfg.epsilon_end
            + (sarsa_cfg.epsilon_start - sarsa_cfg.epsilon_end)
            * math.exp(-1.0 * n / sarsa_cfg.epsilon_decay)
        )
        self.Q = defaultdict(lambda: np.zeros(action_dim))

    def choose_action(self, state):
        self.sample_count += 1
        return (
            np.argmax(self.Q[state])
            if np.random.rand() > self.epsilon(self.sample_count)
            else np.random.choice(self.action_dim)
        )

    def update(self, state, action, reward, next_state, next_action, done):
        self.Q[state][action] += self.lr * (
            reward
            + (0 if done else self.gamma * self.Q[next_state][next_action])
            - self.Q[state][action]
        )

    def save(self, path):
        import torch
