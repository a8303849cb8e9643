from abc import ABC, abstractmethod

import numpy as np


class TDAgent(ABC):
    def __init__(self, observation_space, action_space, lr=0.2, gamma=0.9, eps=0.1):
        self.n, self.lr, self.gamma, self.eps = action_space.n, lr, gamma, eps
        self.values = np.zeros((observation_space.n, self.n))

    def policy(self, obs):
        best = self.values[obs] == self.values[obs].max()
        return self.eps / self.n + (1 - self.eps) * best / best.sum()

    def act(self, obs):
        return np.random.choice(self.n, p=self.policy(obs))

    @abstractmethod
    def bootstrap(self, obs): ...

    def update(self, obs, action, next_obs, reward, terminated, truncated):
        target = reward + (0 if terminated else self.gamma * self.bootstrap(next_obs))
        self.values[obs, action] += self.lr * (target - self.values[obs, action])


class ExpectedSarsa(TDAgent):
    def __init__(self, *args, name="expected", **kwargs):
        super().__init__(*args, **kwargs)
        self.name = name

    def bootstrap(self, obs):
        return self.policy(obs) @ self.values[obs]
