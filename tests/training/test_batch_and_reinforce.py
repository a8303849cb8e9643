"""Batch updating and REINFORCE match manual calculations and the textbook's pseudocode."""

import numpy as np
import pytest

from snaketd import InputError, make_agent
from tests.helpers import create_grid_world, create_robot_world, create_trainer

A, B, TERMINAL_STATE = 0, 1, 47


def pair_with_returns(transitions):
    """Return each transition of the completed episodes, paired with its return at γ = 0.9."""
    episode_ends = [
        index + 1
        for index, transition in enumerate(transitions)
        if transition.terminated or transition.truncated
    ]
    return [
        (
            transitions[index],
            sum(0.9**k * transition.reward for k, transition in enumerate(transitions[index:end])),
        )
        for start, end in zip([0, *episode_ends], episode_ends, strict=False)
        for index in range(start, end)
    ]


@pytest.mark.parametrize(("method", "expected_value"), [("td0", 0.75), ("mc-prediction", 0)])
def test_batch_methods_match_textbook_example_6_4(method, expected_value):
    agent = make_agent("cliff", method, batch=True, initial=5)
    agent.update(A, 0, 0, B, False)
    for reward in (0, 1, 1, 1, 1, 1, 1, 0):
        agent.update(B, 0, reward, TERMINAL_STATE, True)
    assert agent.Q_table[:3, 0] == pytest.approx([expected_value, 0.75, 5])


@pytest.mark.parametrize(
    "world", ["walk5", create_grid_world("S.C/..G", slip=0.2), create_robot_world()]
)
@pytest.mark.parametrize("method", ["td0", "mc-prediction"])
def test_batch_solution_matches_repeated_updates(collect_transitions, method, world):
    options = {"batch": True, "gamma": 0.9, "initial": 0.5, "max-steps": 7}
    trainer = create_trainer(
        world, method, options | ({} if method == "td0" else {"visits": "every"})
    )
    batch = pair_with_returns(collect_transitions(trainer, 40))
    values = np.full(trainer.world.n_states, 0.5)
    increments = 1
    while np.abs(increments).max() > 1e-10:
        increments = np.zeros(len(values))
        for transition, discounted_return in batch:
            next_value = 0 if transition.terminated else values[transition.next_state]
            target = transition.reward + 0.9 * next_value if method == "td0" else discounted_return
            increments[transition.state] += 0.025 * (target - values[transition.state])
        values += increments
    assert trainer.get_estimates()[0, :, 0] == pytest.approx(values, abs=1e-6)


def test_batch_td_keeps_initial_value_in_closed_loop():
    agent = make_agent("cliff", "td0", batch=True, initial=3)
    agent.update(A, 0, -1, B, False)
    agent.update(B, 0, -1, A, False, truncated=True)
    assert agent.Q_table[:2, 0].tolist() == [3, 3]
    agent.update(B, 0, -1, TERMINAL_STATE, True)
    assert agent.Q_table[:2, 0] == pytest.approx([-4, -3])  # B = -1 + A/2, and A = -1 + B


def test_boolean_options_are_flags_without_values(cli):
    report = cli.run_json("train --batch walk5 --method td0 --episodes 1")
    assert report["settings"]["batch"] == "true" and "alpha" not in report["settings"]
    report = cli.run_json("train walk5 --method reinforce --no-baseline --episodes 1")
    assert report["settings"]["baseline"] == "false"
    with pytest.raises(InputError, match="with batch true cannot use alpha"):
        make_agent("walk5", "td0", batch=True, alpha=0.1)


@pytest.mark.parametrize(("baseline", "advantages"), [(True, [2, 3]), (False, [3, 4])])
def test_reinforce_matches_manual_calculation(baseline, advantages):
    options = {"alpha": 0.5, "actor_alpha": 0.1, "gamma": 0.5, "initial": 1}
    agent = make_agent("cliff", "reinforce", baseline=baseline, **options)
    agent.update(A, 0, 1, B, False)
    assert not agent.Q_table.any()
    agent.update(B, 0, 4, TERMINAL_STATE, True)  # the returns are 3 and 4
    log_policy_gradient = [0.75, -0.25, -0.25, -0.25]
    assert agent.Q_table[:2] == pytest.approx(0.1 * np.outer(advantages, log_policy_gradient))
    assert agent.trainer.get_estimates()[0, :2, 0].tolist() == [2, 2.5]


@pytest.mark.parametrize(
    "world", [create_grid_world("S../..G", slip=0.2), create_robot_world()], ids=["slip", "robot"]
)
@pytest.mark.parametrize("baseline", [True, False])
def test_reinforce_matches_textbook_pseudocode(collect_transitions, baseline, world):
    options = {"alpha": 0.2, "actor-alpha": 0.01, "gamma": 0.9, "initial": 0, "max-steps": 20}
    trainer = create_trainer(world, "reinforce", options | {"baseline": baseline})
    theta, w = np.where(world.action_mask, 0, -np.inf), np.zeros(world.n_states)
    for transition, discounted_return in pair_with_returns(collect_transitions(trainer, 300)):
        delta = discounted_return - w[transition.state] * baseline
        w[transition.state] += 0.2 * delta
        policy = np.exp(theta[transition.state]) / np.exp(theta[transition.state]).sum()
        theta[transition.state] += (
            0.01 * delta * (np.eye(world.n_actions)[transition.action] - policy)
        )
    assert theta[0].any()
    assert trainer.first_run.q == pytest.approx(theta)
