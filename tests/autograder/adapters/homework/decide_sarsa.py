import numpy as np


class SARSAAgent:
    def __init__(self, env, gamma=0.9, learning_rate=0.2, epsilon=0.1):
        self.gamma, self.learning_rate, self.epsilon = gamma, learning_rate, epsilon
        self.action_n = env.unwrapped.nA
        self.q = np.zeros((env.unwrapped.nS, self.action_n))

    def decide(self, state):
        if np.random.uniform() > self.epsilon:
            return self.q[state].argmax()
        return np.random.randint(self.action_n)

    def learn(self, state, action, reward, next_state, terminated, truncated, next_action):
        u = reward + self.gamma * self.q[next_state, next_action] * (1.0 - terminated)
        self.q[state, action] += self.learning_rate * (u - self.q[state, action])
