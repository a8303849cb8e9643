from collections import defaultdict

import numpy as np


class Agent:
    def __init__(self, nA=6):
        self.nA, self.Q = nA, defaultdict(lambda: np.zeros(self.nA))
        self.α, self.γ, self.ε, self.episode = 0.2, 0.95, 1.0, 1

    def chances(self, state):
        chances = np.full(self.nA, self.ε / self.nA)
        chances[np.argmax(self.Q[state])] += 1 - self.ε
        return chances

    def select_action(self, state):
        return np.random.choice(self.nA, p=self.chances(state))

    def step(self, state, action, reward, next_state, done):
        later = 0 if done else self.chances(next_state) @ self.Q[next_state]
        self.Q[state][action] += self.α * (reward + self.γ * later - self.Q[state][action])
        if done:
            self.episode += 1
            self.ε = 1 / self.episode
