import numpy as np


class Agent:
    def choose_action(self, state):
        if np.random.uniform(0, 1) < self.epsilon:
            return self.action_space.sample()
        return np.argmax(self.Q[state, :])


class SarsaAgent(Agent):
    def __init__(self, epsilon, alpha, gamma, num_state, num_actions, action_space):
        self.epsilon, self.alpha, self.gamma = epsilon, alpha, gamma
        self.Q = np.zeros((num_state, num_actions))
        self.action_space = action_space

    def update(self, prev_state, next_state, reward, prev_action, next_action):
        target = reward + self.gamma * self.Q[next_state, next_action]
        self.Q[prev_state, prev_action] += self.alpha * (target - self.Q[prev_state, prev_action])
