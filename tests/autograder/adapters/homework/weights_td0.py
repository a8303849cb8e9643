import numpy as np


class TDPrediction:
    def __init__(self, n_states, step_size=0.1, discount=1.0):
        self.w = np.zeros(n_states)
        self.step_size, self.discount = step_size, discount

    def update(self, s, a, r, s_next, terminal):
        self.w[s] += self.step_size * (
            r + (0 if terminal else self.discount * self.w[s_next]) - self.w[s]
        )
