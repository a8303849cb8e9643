import gym
import matplotlib.pyplot as plt
import numpy as np
from tqdm import trange
from utils import plot_rewards

ALPHA, GAMMA, EPSILON = 0.3, 0.95, 0.2
env = gym.make("FrozenLake-v0")
N_ACTIONS = env.action_space.n


class Agent:
    def __init__(self):
        self.qtable = np.zeros((env.observation_space.n, N_ACTIONS))

    def pick(self, state):
        if np.random.rand() < EPSILON:
            return env.action_space.sample()
        return self.qtable[state].argmax()

    def value_update(self, s, a, r, next_s, done):
        best = 0 if done else self.qtable[next_s].max()
        self.qtable[s, a] += ALPHA * (r + GAMMA * best - self.qtable[s, a])


agent = Agent()
returns = []
for episode in trange(10**9):
    state, done = env.reset(), False
    while not done:
        action = agent.pick(state)
        after, reward, done, _ = env.step(action)
        agent.value_update(state, action, reward, after, done)
        state = after
    returns.append(reward)
print(sum(returns) / len(returns))
plot_rewards(returns)
plt.show()
