import numpy as np


class SARSA:
    def __init__(
        self, env, alpha=0.1, gamma=0.99, epsilon=1.0, epsilon_decay=0.995, min_epsilon=0.05
    ):
        self.env, self.alpha, self.gamma = env, alpha, gamma
        self.epsilon, self.epsilon_decay, self.min_epsilon = epsilon, epsilon_decay, min_epsilon
        self.q_table = np.zeros([env.observation_space.n, env.action_space.n])

    def _epsilon_greedy(self, state):
        if np.random.rand() < self.epsilon:
            return self.env.action_space.sample()
        return np.argmax(self.q_table[state])

    def _update(self, state, action, reward, next_state, next_action, done):
        target = reward + self.gamma * self.q_table[next_state, next_action] * (not done)
        self.q_table[state, action] += self.alpha * (target - self.q_table[state, action])

    def train(self, n_episodes=1000):
        for _ in range(n_episodes):
            state, done = self.env.reset()[0], False
            action = self._epsilon_greedy(state)
            while not done:
                next_state, reward, done, _, _ = self.env.step(action)
                next_action = self._epsilon_greedy(next_state)
                self._update(state, action, reward, next_state, next_action, done)
                state, action = next_state, next_action
            self.epsilon = max(self.min_epsilon, self.epsilon * self.epsilon_decay)
