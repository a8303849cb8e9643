import random
from collections import defaultdict


class SARSAgent:
    def __init__(self, actions):
        self.actions = actions
        self.learning_rate, self.discount_factor, self.epsilon = 0.2, 0.9, 0.1
        self.q_table = defaultdict(lambda: [0.0] * len(actions))

    def learn(self, state, action, reward, next_state, next_action):
        old = self.q_table[state][action]
        target = reward + self.discount_factor * self.q_table[next_state][next_action]
        self.q_table[state][action] = old + self.learning_rate * (target - old)

    def get_action(self, state):
        if random.random() < self.epsilon:
            return random.choice(self.actions)
        values = self.q_table[state]
        return random.choice([each for each in self.actions if values[each] == max(values)])
