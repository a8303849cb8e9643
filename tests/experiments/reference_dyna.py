"""Dyna-Q and Dyna-Q+ on the two changing mazes, written from the book without using snaketd.

Running this file prints the reference values for Figures 8.4 and 8.5.
"""

import random
from statistics import mean, stdev

ALPHA, EPSILON, GAMMA, PLANNING_STEP_COUNT, KAPPA, RUN_COUNT = 1.0, 0.1, 0.95, 20, 0.001, 100
START_STATE, GOAL_STATE, ACTION_OFFSETS = (5, 3), (0, 8), ((-1, 0), (1, 0), (0, -1), (0, 1))
# The step of the change, the gaps in row 3 before and after it, and the steps of a run.
MAZES = {"maze-blocking": (1000, {8}, {0}, 3000), "maze-shortcut": (3000, {0}, {0, 8}, 6000)}


def get_next_state(state, action, open_columns):
    row, column = state[0] + ACTION_OFFSETS[action][0], state[1] + ACTION_OFFSETS[action][1]
    is_open = 0 <= row < 6 and 0 <= column < 9 and (row != 3 or column in open_columns)
    return (row, column) if is_open else state


def simulate_run_rewards(maze, kappa, seed):
    change_step, open_columns_before, open_columns_after, step_count = MAZES[maze]
    rng, state, rewards = random.Random(seed), START_STATE, []
    q = {(row, column): [0.0] * 4 for row in range(6) for column in range(9)}
    model, visited_states = {}, []
    for step in range(1, step_count + 1):
        greedy_actions = [action for action in range(4) if q[state][action] == max(q[state])]
        action = rng.randrange(4) if rng.random() < EPSILON else rng.choice(greedy_actions)
        next_state = get_next_state(
            state, action, open_columns_before if step <= change_step else open_columns_after
        )
        reward = float(next_state == GOAL_STATE)
        rewards.append(reward)
        q[state][action] += ALPHA * (reward + GAMMA * max(q[next_state]) - q[state][action])
        if state not in model:
            visited_states.append(state)
            model[state] = (
                [(untried_action, 0.0, state, 0) for untried_action in range(4)] if kappa else []
            )
        other_entries = [entry for entry in model[state] if entry[0] != action]
        model[state] = [*other_entries, (action, reward, next_state, step)]
        for model_state in rng.choices(visited_states, k=PLANNING_STEP_COUNT):
            entry = model[model_state][int(rng.random() * len(model[model_state]))]
            model_action, model_reward, model_next_state, last_visit_step = entry
            bonus = kappa * (step - last_visit_step) ** 0.5
            target = model_reward + bonus + GAMMA * max(q[model_next_state])
            q[model_state][model_action] += ALPHA * (target - q[model_state][model_action])
        state = START_STATE if next_state == GOAL_STATE else next_state
    return rewards


if __name__ == "__main__":
    for maze, (change, _, _, steps) in MAZES.items():
        for kappa in (0, KAPPA):
            runs = [simulate_run_rewards(maze, kappa, seed) for seed in range(RUN_COUNT)]
            for metric, values in {
                "total at the change": [sum(run[:change]) for run in runs],
                "total at the end": [sum(run) for run in runs],
                "late reward per step": [mean(run[steps * 4 // 5 :]) for run in runs],
            }.items():
                stderr = stdev(values) / RUN_COUNT**0.5
                print(f"{maze}, kappa {kappa}, {metric}: {mean(values):.4g}, stderr {stderr:.2g}")
