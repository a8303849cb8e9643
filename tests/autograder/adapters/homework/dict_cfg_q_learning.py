import numpy as np

HYPERPARAMS = {
    "alpha": 0.3,
    "gamma": 0.9,
    "eps": 1.0,
    "eps_min": 0.05,
    "eps_mult": 0.99,
    "verbose": False,
}


class TabularAgent:
    def __init__(self, env, hp):
        self.hp, self.eps, self.verbose = hp, hp["eps"], hp["verbose"]
        self.nA = env.action_space.n
        self._q = [[0.0] * self.nA for _ in range(env.observation_space.n)]

    @property
    def q_table(self):
        return np.array(self._q)

    def __call__(self, obs):
        if np.random.rand() < self.eps:
            return np.random.randint(self.nA)
        return int(np.argmax(self._q[obs]))

    def learn(self, transition):
        obs, act, rew, done, obs2 = transition
        target = rew + self.hp["gamma"] * max(self._q[obs2]) * (not done)
        self._q[obs][act] += self.hp["alpha"] * (target - self._q[obs][act])

    def on_episode_finished(self):
        self.eps = max(self.hp["eps_min"], self.eps * self.hp["eps_mult"])
