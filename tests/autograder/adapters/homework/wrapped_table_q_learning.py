import numpy as np


class EpsilonGreedy:
    def __init__(self, epsilon):
        self.epsilon = epsilon

    def choose_action(self, q):
        return np.random.randint(len(q)) if np.random.rand() < self.epsilon else int(np.argmax(q))


class QTable:
    def __init__(self, n, m):
        self.table = np.zeros((n, m))

    def __getitem__(self, k):
        return self.table[k]

    def __setitem__(self, k, v):
        self.table[k] = v


class Agent:
    def __init__(self, n_states, n_actions, alpha=0.3, gamma=0.9, epsilon=0.1):
        self.q, self.explorer, self.alpha, self.gamma = (
            QTable(n_states, n_actions),
            EpsilonGreedy(epsilon),
            alpha,
            gamma,
        )

    def act(self, state):
        return self.explorer.choose_action(self.q[state])

    def learn(self, state, action, reward, next_state, done):
        self.q[state, action] += self.alpha * (
            reward + self.gamma * self.q[next_state].max() * (1 - done) - self.q[state, action]
        )
