import numpy as np
import pandas as pd


class RL(object):
    def __init__(self, action_space, learning_rate=0.1, reward_decay=0.9, e_greedy=0.9):
        self.actions = action_space
        self.lr, self.gamma, self.epsilon = learning_rate, reward_decay, e_greedy
        self.q_table = pd.DataFrame(columns=self.actions, dtype=np.float64)

    def check_state_exist(self, state):
        if state not in self.q_table.index:
            self.q_table.loc[state] = [0.0] * len(self.actions)

    def choose_action(self, observation):
        self.check_state_exist(observation)
        if np.random.rand() < self.epsilon:
            row = self.q_table.loc[observation, :]
            return np.random.choice(row[row == np.max(row)].index)
        return np.random.choice(self.actions)

    def learn(self, *args):
        pass


class QLearningTable(RL):
    def learn(self, s, a, r, s_):
        self.check_state_exist(s_)
        target = r + self.gamma * self.q_table.loc[s_, :].max() if s_ != "terminal" else r
        self.q_table.loc[s, a] += self.lr * (target - self.q_table.loc[s, a])
