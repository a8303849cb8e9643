import random


class QLearn:
    def __init__(self, actions, epsilon=0.1, alpha=0.2, gamma=0.9):
        self.q = {}
        self.epsilon, self.alpha, self.gamma, self.actions = epsilon, alpha, gamma, actions

    def getQ(self, state, action):
        return self.q.get((state, action), 0.0)

    def learnQ(self, state, action, reward, value):
        old = self.getQ(state, action)
        self.q[(state, action)] = old + self.alpha * (value - old)

    def chooseAction(self, state, return_q=False):
        if random.random() < self.epsilon:
            return random.choice(self.actions)
        q = [self.getQ(state, a) for a in self.actions]
        return self.actions[q.index(max(q))]

    def learn(self, state1, action1, reward, state2):
        best = max([self.getQ(state2, a) for a in self.actions])
        self.learnQ(state1, action1, reward, reward + self.gamma * best)
