import argparse

import numpy as np


class QL:
    def __init__(self, opt):
        self.a_dim, self.lr, self.gamma, self.noise = opt.a_dim, opt.lr, opt.gamma, opt.exp_noise
        self.Q = np.zeros((opt.s_dim, opt.a_dim))

    def select_action(self, s, deterministic):
        if not deterministic and np.random.uniform(0, 1) < self.noise:
            return np.random.choice(self.a_dim)
        return np.argmax(self.Q[s, :])

    def train(self, s, a, r, s_next, dw):
        self.Q[s, a] += self.lr * (
            r + (1 - dw) * self.gamma * np.max(self.Q[s_next]) - self.Q[s, a]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, default=0.2)
    parser.add_argument("--gamma", type=float, default=0.9)
    parser.add_argument("--exp_noise", type=float, default=0.1)
    opt = parser.parse_args()
