from collections import defaultdict

import gymnasium as gym
import numpy as np


class TaxiAgent:
    def __init__(
        self,
        env: gym.Env,
        learning_rate: float,
        initial_epsilon: float,
        epsilon_decay: float,
        final_epsilon: float,
        discount_factor: float = 0.95,
    ):
        self.env, self.lr, self.discount_factor = env, learning_rate, discount_factor
        self.q_values = defaultdict(lambda: np.zeros(env.action_space.n))
        self.epsilon, self.epsilon_decay = initial_epsilon, epsilon_decay
        self.final_epsilon, self.training_error = final_epsilon, []

    def get_action(self, obs):
        if np.random.random() < self.epsilon:
            return self.env.action_space.sample()
        return int(np.argmax(self.q_values[obs]))

    def update(self, obs, action, reward, terminated, next_obs):
        future = (not terminated) * np.max(self.q_values[next_obs])
        error = reward + self.discount_factor * future - self.q_values[obs][action]
        self.q_values[obs][action] += self.lr * error
        self.training_error.append(error)

    def decay_epsilon(self):
        self.epsilon = max(self.final_epsilon, self.epsilon - self.epsilon_decay)
