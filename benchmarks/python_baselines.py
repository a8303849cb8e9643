"""Typical Python implementations of Q-learning on the cliff: α 0.5, ε 0.1, random ties.

Each function returns steps per CPU second, for `run_count` runs of `step_count` steps.
"""

import random

import gymnasium
import numpy as np

import snaketd
from benchmarks.common import measure_step_rate

ALPHA, EPSILON, START_STATE, GOAL_STATE = 0.5, 0.1, 36, 47
_TABLE = snaketd.load_world("cliff").table
NEXT_STATES, REWARDS = _TABLE.next_state[:, :, 0], _TABLE.reward[:, :, 0]


def measure_gymnasium_rate(run_count, step_count):
    def run_workload():
        env, rng = gymnasium.make("CliffWalking-v1"), np.random.default_rng(0)
        for _ in range(run_count):
            q, (state, _) = np.zeros((48, 4)), env.reset(seed=0)
            for _ in range(step_count):
                greedy_actions = np.flatnonzero(q[state] == q[state].max())
                action = (
                    rng.integers(4)
                    if rng.random() < EPSILON
                    else greedy_actions[rng.integers(len(greedy_actions))]
                )
                next_state, reward, terminated, _, _ = env.step(action)
                q[state, action] += ALPHA * (reward + q[next_state].max() - q[state, action])
                state = env.reset()[0] if terminated else next_state
        return run_count * step_count

    return measure_step_rate(run_workload, 1)


def measure_pure_python_rate(run_count, step_count):
    def run_workload():
        next_states, rewards = NEXT_STATES.tolist(), REWARDS.tolist()
        sample_uniform = random.Random(0).random
        for _ in range(run_count):
            q, state = [[0.0] * 4 for _ in range(48)], START_STATE
            for _ in range(step_count):
                values = q[state]
                max_q = max(values)
                if sample_uniform() < EPSILON:
                    action = int(4 * sample_uniform())
                elif (tie_count := values.count(max_q)) == 1:
                    action = values.index(max_q)
                else:
                    greedy_actions = [index for index in range(4) if values[index] == max_q]
                    action = greedy_actions[int(tie_count * sample_uniform())]
                next_state = next_states[state][action]
                values[action] += ALPHA * (
                    rewards[state][action] + max(q[next_state]) - values[action]
                )
                state = START_STATE if next_state == GOAL_STATE else next_state
        return run_count * step_count

    return measure_step_rate(run_workload, 1)


def measure_numpy_rate(run_count, step_count):
    def run_workload():
        rng, q = np.random.default_rng(0), np.zeros((4, run_count * 48))
        table_offsets, state = np.arange(run_count) * 48, np.full(run_count, START_STATE)
        for _ in range(step_count):
            values = q.take(table_offsets + state, axis=1)
            exploration_samples, action_samples = rng.random((2, run_count))
            cumulative_ties = (values == values.max(axis=0)).cumsum(axis=0)
            action = np.where(
                exploration_samples < EPSILON,
                (4 * action_samples).astype(int),
                (cumulative_ties <= (action_samples * cumulative_ties[3]).astype(int)).sum(axis=0),
            )
            next_state, index = NEXT_STATES[state, action], (action, table_offsets + state)
            q[index] += ALPHA * (
                REWARDS[state, action]
                + q.take(table_offsets + next_state, axis=1).max(axis=0)
                - q[index]
            )
            state = np.where(next_state == GOAL_STATE, START_STATE, next_state)
        return run_count * step_count

    return measure_step_rate(run_workload, 1)
