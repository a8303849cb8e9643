import numpy as np


class MonteCarloAgent:
    def __init__(self, n_states, n_actions, learning_rate, gamma):
        self.n_actions, self.learning_rate, self.gamma = n_actions, learning_rate, gamma
        self.Q_sa = np.zeros((n_states, n_actions))

    def select_action(self, s, policy="egreedy", epsilon=None, temp=None):
        if policy == "egreedy":
            if epsilon is None:
                raise KeyError("Provide an epsilon")
            if np.random.rand() < epsilon:
                return np.random.randint(self.n_actions)
        return int(np.argmax(self.Q_sa[s]))

    def update(self, states, actions, rewards):
        G = 0
        for t in reversed(range(len(actions))):
            G = rewards[t] + self.gamma * G
            self.Q_sa[states[t], actions[t]] += self.learning_rate * (
                G - self.Q_sa[states[t], actions[t]]
            )
