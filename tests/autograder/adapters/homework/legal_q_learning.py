import random
from collections import defaultdict


class QLearningAgent:
    def __init__(self, alpha, epsilon, discount, get_legal_actions):
        self.get_legal_actions = get_legal_actions
        self._qvalues = defaultdict(lambda: defaultdict(lambda: 0))
        self.alpha, self.epsilon, self.discount = alpha, epsilon, discount

    def get_qvalue(self, state, action):
        return self._qvalues[state][action]

    def set_qvalue(self, state, action, value):
        self._qvalues[state][action] = value

    def get_value(self, state):
        return max(self.get_qvalue(state, a) for a in self.get_legal_actions(state))

    def update(self, state, action, reward, next_state):
        target = reward + self.discount * self.get_value(next_state)
        self.set_qvalue(
            state, action, (1 - self.alpha) * self.get_qvalue(state, action) + self.alpha * target
        )

    def get_best_action(self, state):
        return max(self.get_legal_actions(state), key=lambda a: self.get_qvalue(state, a))

    def get_action(self, state):
        if random.random() < self.epsilon:
            return random.choice(self.get_legal_actions(state))
        return self.get_best_action(state)
