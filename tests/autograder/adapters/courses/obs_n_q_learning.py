import numpy as np


class QLearningAgent:
    def __init__(self, obs_n, act_n, learning_rate=0.1, gamma=0.9, e_greed=0.1):
        self.act_n, self.lr, self.gamma, self.epsilon = act_n, learning_rate, gamma, e_greed
        self.Q = np.zeros((obs_n, act_n))

    def sample(self, obs):
        if np.random.uniform(0, 1) < 1 - self.epsilon:
            return self.predict(obs)
        return np.random.choice(self.act_n)

    def predict(self, obs):
        return np.random.choice(np.where(self.Q[obs] == self.Q[obs].max())[0])

    def learn(self, obs, action, reward, next_obs, done):
        target = reward if done else reward + self.gamma * self.Q[next_obs].max()
        self.Q[obs, action] += self.lr * (target - self.Q[obs, action])
