import random


class Robot:
    def __init__(self, valid_actions, alpha=0.5, gamma=0.9, epsilon0=0.5):
        self.valid_actions, self.alpha, self.gamma, self.epsilon = (
            valid_actions,
            alpha,
            gamma,
            epsilon0,
        )
        self.Qtable = dict()

    def ensure(self, state):
        self.Qtable.setdefault(state, {a: 0.0 for a in self.valid_actions})

    def choose_action(self, state):
        self.ensure(state)
        if random.random() < self.epsilon:
            return random.choice(self.valid_actions)
        return max(self.Qtable[state], key=self.Qtable[state].get)

    def update_Qtable(self, cur_state, action, reward, nxt, is_end):
        self.ensure(nxt)
        later = 0 if is_end else max(self.Qtable[nxt].values())
        self.Qtable[cur_state][action] += self.alpha * (
            reward + self.gamma * later - self.Qtable[cur_state][action]
        )
