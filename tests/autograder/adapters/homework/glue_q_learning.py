import numpy as np
from agent import BaseAgent


class QLearningAgent(BaseAgent):
    def agent_init(self, agent_init_info):
        self.num_actions = agent_init_info["num_actions"]
        self.epsilon, self.step_size = agent_init_info["epsilon"], agent_init_info["step_size"]
        self.discount = agent_init_info["discount"]
        self.rand_generator = np.random.RandomState(agent_init_info["seed"])
        self.q = np.zeros((agent_init_info["num_states"], self.num_actions))

    def agent_start(self, state):
        if self.rand_generator.rand() < self.epsilon:
            action = self.rand_generator.randint(self.num_actions)
        else:
            action = self.argmax(self.q[state, :])
        self.prev_state, self.prev_action = state, action
        return action

    def agent_step(self, reward, state):
        pair = self.prev_state, self.prev_action
        self.q[pair] += self.step_size * (
            reward + self.discount * self.q[state].max() - self.q[pair]
        )
        return self.agent_start(state)

    def agent_end(self, reward):
        pair = self.prev_state, self.prev_action
        self.q[pair] += self.step_size * (reward - self.q[pair])

    def argmax(self, q_values):
        return self.rand_generator.choice(np.flatnonzero(q_values == q_values.max()))
