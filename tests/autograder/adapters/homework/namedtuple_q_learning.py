from collections import namedtuple

import numpy as np

Transition = namedtuple("Transition", "state action reward next_state done")


class QAgent:
    def __init__(self, S, A, lr=0.2, df=0.9, explore=0.1):
        self.A, self.lr, self.df, self.explore = A, lr, df, explore
        self.Q = np.zeros((S, A))

    def step(self, state):
        return (
            np.random.randint(self.A) if np.random.rand() < self.explore else self.Q[state].argmax()
        )

    def update(self, t: Transition):
        later = 0 if t.done else self.Q[t.next_state].max()
        self.Q[t.state, t.action] += self.lr * (
            t.reward + self.df * later - self.Q[t.state, t.action]
        )
