import random
from dataclasses import dataclass


@dataclass
class Hyper:
    n_actions: int
    lr: float = 0.2
    gamma: float = 0.9
    epsilon: float = 0.1


class Base:
    def __init__(self, h: Hyper):
        self.h, self.table = h, {}

    def row(self, s):
        return self.table.setdefault(s, [0.0] * self.h.n_actions)

    def behave(self, s):
        if random.random() < self.h.epsilon:
            return random.randrange(self.h.n_actions)
        return max(range(self.h.n_actions), key=self.row(s).__getitem__)


class Sarsa(Base):
    def learn(self, s, a, r, s2, a2, done):
        self.row(s)[a] += self.h.lr * (
            r + (0 if done else self.h.gamma * self.row(s2)[a2]) - self.row(s)[a]
        )
