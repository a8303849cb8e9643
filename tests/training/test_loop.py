"""The transitions that the training loop produces, and their effect on the update rules."""

from collections import Counter

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.common.features import create_tile_features
from snaketd.worlds.world_file import create_world
from tests.helpers import create_grid_world, create_trainer


@pytest.mark.parametrize(("max_steps", "is_truncated"), [(3, False), (2, True)])
def test_termination_on_last_allowed_step_is_not_truncation(
    collect_transitions, max_steps, is_truncated
):
    world = create_world({"squares": 4, "start": 1, "dice": [1]})
    trainer = create_trainer(world, "sarsa", {"max-steps": max_steps})
    transition = collect_transitions(trainer, max_steps)[-1]
    assert (transition.terminated, transition.truncated) == (not is_truncated, is_truncated)
    assert (trainer.truncated_episode_count, trainer.episode_count) == (is_truncated, 1)


@pytest.mark.parametrize("visits", ["first", "every"])
def test_off_policy_monte_carlo_matches_reference(collect_transitions, visits):
    options = {
        "alpha": "1/n",
        "epsilon": 0.6,
        "initial": 0,
        "gamma": 0.5,
        "sampling": "ordinary",
        "visits": visits,
    }
    trainer = create_trainer("walk5", "mc-off-policy", options)
    q, visit_counts, episode = np.zeros(trainer.first_run.q.shape), Counter(), []

    def get_greedy_probability(state, action):
        greedy_mask = q[state] == q[state].max()
        return greedy_mask[action] / greedy_mask.sum()

    for transition in collect_transitions(trainer, 400):
        pair = transition.state, transition.action
        episode.append((pair, transition.reward, 0.6 / 2 + 0.4 * get_greedy_probability(*pair)))
        discounted_return, importance_ratio = 0, 1
        while transition.terminated and episode:
            pair, reward, probability = episode.pop()
            discounted_return = reward + 0.5 * discounted_return
            if visits == "every" or all(pair != earlier_pair for earlier_pair, _, _ in episode):
                visit_counts[pair] += 1
                q[pair] += (importance_ratio * discounted_return - q[pair]) / visit_counts[pair]
            importance_ratio *= get_greedy_probability(*pair) / probability
    assert q.any()
    assert trainer.first_run.q == pytest.approx(q)


def test_double_q_counts_visits_per_table():
    agent = snaketd.make_agent("cliff", "double-q", alpha="1/n", initial=0)
    for _ in range(20):
        agent.update(0, 0, 8, 47, True)
    assert agent.Q_table[0, 0] == 8  # each table's first update has step size 1


def test_replay_buffer_evicts_oldest_transitions():
    agent = snaketd.make_agent("cliff", "q-replay", alpha=0.5, n=30, memory=2, initial=0)
    for reward in (100, 100, 4, 4):
        agent.update(0, 0, reward, 47, True)
    assert agent.Q_table[0, 0] == pytest.approx(4)


@pytest.mark.parametrize(
    ("world", "expected_shared_counts"), [("snake", [3, 2, 1, 0]), ("cliff", [2, 0, 0, 0])]
)
def test_nearer_states_share_more_tiles(world, expected_shared_counts):
    active_features = create_tile_features(snaketd.load_world(world))
    for state in range(12, 18):
        assert [
            (active_features[state] == active_features[state + distance]).sum()
            for distance in (1, 2, 3, 4)
        ] == expected_shared_counts


@pytest.mark.parametrize(
    "method", ["mc", "n-step-sarsa", "sarsa-lambda", "actor-critic", "gradient-sarsa"]
)
def test_set_world_discards_current_episode(collect_transitions, method):
    options = {"alpha": 0.5, "initial": 0}
    options |= {} if method in ("mc", "n-step-sarsa") else {"lambda": 1}
    options |= {"features": "one-hot"} if method == "gradient-sarsa" else {}
    trainer = create_trainer(
        create_grid_world("S....G.", step_reward=0, goal_reward=1), method, options
    )
    collect_transitions(trainer, 2)
    trainer.set_world(create_grid_world("...#GSG", step_reward=0, goal_reward=1))
    transitions = collect_transitions(trainer, 30)
    assert {transition.state for transition in transitions} == {5}
    assert trainer.first_run.q[5].any() and not trainer.first_run.q[:3].any()


def test_curve_records_undiscounted_return_and_length(collect_transitions):
    keys = {"squares": 4, "dice": [1], "step_reward": -1, "goal_reward": 10, "gamma": 0.5}
    trainer = create_trainer(create_world(keys), "mc")
    collect_transitions(trainer, 6)
    assert trainer.first_run.progress.curve[:, :2].tolist() == [[8, 8], [3, 3]]


def test_outcome_frequencies_match_transition_probabilities(collect_transitions):
    world = create_grid_world("GGG/GSG/GGG", slip=0.3)
    trainer = create_trainer(world, "sarsa", {"epsilon": 0, "alpha": 0, "initial": 0})
    trainer.first_run.q[4, 0] = 1  # always up
    next_state_counts = Counter(
        transition.next_state for transition in collect_transitions(trainer, 4000)
    )
    frequencies = [next_state_counts[state] / 4000 for state in (1, 3, 5)]
    assert frequencies == pytest.approx([0.7, 0.15, 0.15], abs=0.025)
