"""Each update function, on numbers small enough to check by hand."""

import numpy as np
import pytest

from snaketd import make_agent
from snaketd.algorithms.common.approximator import add_gradient, refresh_q_row
from snaketd.algorithms.common.exploration import get_behavior_probability
from tests.helpers import create_trainer

A, B, C, TERMINAL_STATE = 0, 1, 2, 47


def create_agent(method, q_rows=None, **settings):
    agent = make_agent("cliff", method, **{"alpha": 0.5, "initial": 0, **settings})
    for state, row in (q_rows or {}).items():
        agent.Q_table[state] = row
    return agent


def feed_episode(agent, *steps, truncated=False):
    """Pass `steps` of (state, action, reward) to `agent.update`. The last ends the episode."""
    for (state, action, reward), next_step in zip(steps, [*steps[1:], None], strict=True):
        next_state, next_action = next_step[:2] if next_step else (TERMINAL_STATE, 0)
        agent.update(
            state,
            action,
            reward,
            next_state,
            not (next_step or truncated),
            next_action,
            truncated and not next_step,
        )


@pytest.mark.parametrize(
    ("method", "target"),
    [("sarsa", -1 + 0.9 * 2), ("q-learning", -1 + 0.9 * 4), ("expected-sarsa", -1 + 0.9 * 3.7)],
)
def test_one_step_methods_use_expected_target(method, target):
    agent = create_agent(method, {A: [10, 0, 0, 0], B: [1, 2, 3, 4]}, gamma=0.9, epsilon=0.2)
    agent.update(A, 0, -1, B, False, next_action=1)
    assert agent.Q_table[A, 0] == pytest.approx(10 + 0.5 * (target - 10))


@pytest.mark.parametrize(
    "method",
    [
        "sarsa",
        "q-learning",
        "expected-sarsa",
        "n-step-sarsa",
        "sarsa-lambda",
        "q-lambda",
        "td0",
        "n-step-td",
        "lambda-return",
        "td-lambda",
    ],
)
@pytest.mark.parametrize(("terminated", "target"), [(False, -6), (True, -1)])
def test_update_bootstraps_on_truncation_but_not_termination(method, terminated, target):
    agent = create_agent(method, {B: -5}, alpha=1)
    agent.update(A, 0, -1, B, terminated, next_action=0, truncated=not terminated)
    assert agent.Q_table[A, 0] == pytest.approx(target)


def test_monte_carlo_uses_and_counts_truncated_episodes():
    agent = create_agent("mc", {TERMINAL_STATE: -5}, alpha=1)
    feed_episode(agent, (A, 0, -1), (B, 0, -1), truncated=True)
    assert agent.Q_table[A, 0] == -2
    trainer = create_trainer("cliff", "mc", {"max-steps": 5})
    trainer.train(7)
    assert (trainer.truncated_episode_count, trainer.step_count) == (7, 35)


def test_tie_breaking_is_uniform_and_seeded():
    sampled_actions = [
        [agent.sample_action(A) for _ in range(400)]
        for agent in (make_agent("cliff", seed=seed, epsilon=0) for seed in (1, 1, 2))
    ]
    assert sampled_actions[0] == sampled_actions[1] != sampled_actions[2]
    assert np.bincount(sampled_actions[0]) == pytest.approx([100] * 4, abs=35)


def test_sarsa_agent_takes_action_used_in_target():
    agent = create_agent("sarsa", {B: [1, 2, 3, 4]}, alpha=1, epsilon=1)
    for _ in range(20):
        agent.update(A, 0, 0, B, False)
        assert agent.Q_table[A, 0] == agent.Q_table[B, agent.sample_action(B)]


def test_training_loop_takes_action_used_in_sarsa_target():
    trainer, update_log = create_trainer("cliff", "sarsa", {"epsilon": 1}), []
    trainer.advance(60, update_log=update_log)
    target_pairs = [(entry.state, entry.action) for entry in update_log[0::4]]
    updated_pairs = [(entry.state, entry.action) for entry in update_log[3::4]]
    assert target_pairs[:-1] == updated_pairs[1:]


def test_expected_sarsa_splits_greedy_probability_among_ties():
    agent = create_agent("expected-sarsa", {B: [1, 1, 0, 0]}, alpha=1, epsilon=0.1)
    agent.update(A, 0, 0, B, False)
    assert agent.Q_table[A, 0] == pytest.approx(0.95)


def test_boltzmann_does_not_overflow():
    agent = make_agent("snake", temperature=0.1)
    agent.Q_table[1] = -100, -101
    assert [
        round(get_behavior_probability(agent.trainer.create_agent_view(), 1, action), 5)
        for action in (0, 1)
    ] == [0.99995, 0.00005]


@pytest.mark.parametrize(("next_action", "expected_value"), [(0, 4), (1, 4), (2, 0)])
def test_watkins_cuts_traces_only_on_nongreedy_action(next_action, expected_value):
    agent = create_agent("q-lambda", {B: [0, 0, -1, -1]}, alpha=1, lambda_=0.5)
    feed_episode(agent, (A, 0, 0), (B, next_action, 8))
    assert agent.Q_table[A, 0] == expected_value


@pytest.mark.parametrize("method", ["sarsa-lambda", "q-lambda", "td-lambda"])
@pytest.mark.parametrize("truncated", [False, True])
def test_traces_are_cleared_between_episodes(method, truncated):
    agent = create_agent(method, lambda_=1)
    feed_episode(agent, (A, 0, 2), truncated=truncated)
    feed_episode(agent, (B, 0, 100))
    assert agent.Q_table[A, 0] == 1


@pytest.mark.parametrize(("traces", "expected"), [("accumulating", 3), ("replacing", 2)])
def test_traces_accumulate_or_replace_on_revisit(traces, expected):
    agent = create_agent("sarsa-lambda", lambda_=0.5, traces=traces)
    feed_episode(agent, (A, 0, 0), (A, 0, 4))
    assert agent.Q_table[A, 0] == expected


@pytest.mark.parametrize(("visits", "expected"), [("first", -2), ("every", -1.5)])
@pytest.mark.parametrize("method", ["mc", "mc-prediction"])
def test_monte_carlo_averages_first_or_every_visit(method, visits, expected):
    agent = create_agent(method, alpha="1/n", visits=visits)
    feed_episode(agent, (A, 0, -1), (A, 0, -1))
    assert agent.Q_table[A, 0] == expected


def test_monte_carlo_control_counts_visits_per_pair():
    agent = create_agent("mc", alpha="1/n")
    feed_episode(agent, (A, 0, -1), (A, 1, -1))
    assert agent.Q_table[A, :2].tolist() == [-2, -1]


def test_n_step_updates_every_pair_of_a_short_episode():
    agent = create_agent("n-step-sarsa", alpha=1, n=5, gamma=0.5)
    feed_episode(agent, (A, 0, 1), (B, 0, 2), (C, 0, 4))
    assert agent.Q_table[:3, 0].tolist() == [3, 4, 4]


def test_n_step_bootstraps_after_n_rewards():
    agent = create_agent("n-step-sarsa", {C: 8}, alpha=1, n=2, gamma=0.5)
    feed_episode(agent, (A, 0, 1), (B, 0, 2), (C, 0, 4))
    assert agent.Q_table[A, 0] == 1 + 0.5 * 2 + 0.25 * 8


def test_lambda_return_weights_each_n_step_return():
    agent = create_agent("lambda-return", {B: 10, C: 20}, alpha=1, lambda_=0.5)
    feed_episode(agent, (A, 0, 1), (B, 0, 2), (C, 0, 4))
    assert agent.Q_table[A, 0] == 0.5 * 11 + 0.25 * 23 + 0.25 * 7


@pytest.mark.parametrize("sampling", ["weighted", "ordinary"])
def test_off_policy_gives_a_one_step_episode_weight_one(sampling):
    agent = create_agent("mc-off-policy", {A: [0, 9, 0, 0]}, alpha="1/n", sampling=sampling)
    feed_episode(agent, (A, 0, 3))
    assert agent.Q_table[A, 0] == 3


def test_off_policy_splits_the_target_probability_among_ties():
    agent = create_agent(
        "mc-off-policy", {B: [2, 2, 0, 0]}, alpha="1/n", sampling="ordinary", epsilon=1
    )
    feed_episode(agent, (A, 0, 1), (B, 0, 2))
    assert agent.Q_table[A, 0] == 3 * 0.5 / 0.25


def test_weighted_importance_sampling_gives_weighted_mean():
    agent = create_agent("mc-off-policy", alpha="1/n", epsilon=1)
    feed_episode(agent, (A, 0, 1))  # weight 1
    feed_episode(agent, (A, 0, 0), (B, 0, 6))  # weight 4
    assert agent.Q_table[A, 0] == pytest.approx((1 + 4 * 6) / 5)


def test_double_q_evaluates_argmax_with_other_table():
    results = set()
    for seed in range(8):
        agent = make_agent("cliff", "double-q", seed, alpha=1)
        agent.trainer.first_run.memory.q[:, B] = [[9, 2, 0, 0], [4, 7, 0, 0]]
        agent.update(A, 0, 0, B, False)
        results.add(agent.Q_table[A, 0])
    assert results == {4 / 2, 2 / 2}  # the mean with a table that is still 0


@pytest.mark.parametrize("method", ["dyna-q", "q-replay"])
def test_planning_samples_every_observed_outcome(method):
    agent = make_agent("snake", method, alpha=0.001, n=2000, initial=0)
    for reward in (0, 0, 0, 8):
        agent.update(1, 1, reward, 2, True)
    assert agent.Q_table[1, 1] == pytest.approx(2 * (1 - 0.999**2000), abs=0.3)


def test_actor_critic_updates_value_and_preferences():
    agent = create_agent("actor-critic", actor_alpha=0.1)
    agent.update(A, 1, 4, B, False)
    assert agent.trainer.get_estimates()[0, A, 0] == 2
    assert agent.Q_table[A] == pytest.approx([-0.1, 0.3, -0.1, -0.1])


def test_actor_update_uses_generalized_advantage():
    agent = create_agent("actor-critic", actor_alpha=1, alpha=0, lambda_=0.5, gamma=0.8)
    feed_episode(agent, (A, 1, 1), (B, 0, 2), (C, 0, 4))
    assert agent.Q_table[A, 1] == pytest.approx(0.75 * (1 + 0.4 * 2 + 0.16 * 4))


@pytest.mark.parametrize(("method", "expected"), [("td0", 0.75), ("mc-prediction", 0)])
def test_td_and_monte_carlo_match_textbook_example_6_4(method, expected):
    agent = create_agent(method, alpha=0.003)
    for _ in range(3000):
        feed_episode(agent, (A, 0, 0), (B, 0, 0))
        for reward in (1, 1, 1, 0, 1, 1, 1):
            feed_episode(agent, (B, 0, reward))
    assert agent.Q_table[A, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("method", "options", "equivalent_method", "equivalent_options"),
    [
        ("n-step-sarsa", {"n": 1}, "sarsa", {}),
        ("sarsa-lambda", {"lambda": 0}, "sarsa", {}),
        ("n-step-td", {"n": 1}, "td0", {}),
        ("td-lambda", {"lambda": 0}, "td0", {}),
        ("lambda-return", {"lambda": 1}, "mc-prediction", {"visits": "every"}),
        ("sarsa-lambda", {"lambda": 1, "view": "forward"}, "mc", {"visits": "every"}),
        ("dyna-q", {"n": 0}, "q-learning", {}),
        ("q-lambda", {"lambda": 0}, "q-learning", {}),
        ("gradient-sarsa", {"features": "one-hot", "lambda": 0.7}, "sarsa-lambda", {"lambda": 0.7}),
        ("gradient-q", {"features": "one-hot", "lambda": 0.7}, "q-lambda", {"lambda": 0.7}),
    ],
)
def test_method_reduces_to_its_special_case(method, options, equivalent_method, equivalent_options):
    agents = [
        create_agent(method, gamma=0.9, **options),
        create_agent(equivalent_method, gamma=0.9, **equivalent_options),
    ]
    rng = np.random.default_rng(0)
    for _ in range(30):
        episode = rng.integers(0, 4, (rng.integers(1, 9), 3)).tolist()
        for agent in agents:
            feed_episode(agent, *episode)
    assert agents[0].Q_table.any()
    assert agents[0].Q_table == pytest.approx(agents[1].Q_table)


@pytest.mark.parametrize("features", ["one-hot", "tiles", "network"])
def test_gradients_match_finite_differences(features):
    trainer = create_trainer("lake", "gradient-sarsa", {"features": features})
    agent, approximator = trainer.create_agent_view(), trainer.first_run.memory
    approximator.weights[:] = np.random.default_rng(0).normal(size=approximator.weights.shape)

    def compute_q():
        refresh_q_row(agent, approximator, 6)
        return agent.q[6, 2] / approximator.output_scaling[1]

    gradients = np.zeros(approximator.weights.shape)
    for index in np.ndindex(gradients.shape):
        old_value = compute_q()
        approximator.weights[index] += 1e-7
        gradients[index] = (compute_q() - old_value) / 1e-7
    add_gradient(agent, approximator, 6, 2)
    assert approximator.traces.eligibility == pytest.approx(gradients, abs=1e-5)


def test_boltzmann_samples_and_averages_by_softmax():
    agent = create_agent("expected-sarsa", {B: np.log([1, 2, 3, 4])}, alpha=1, temperature=1)
    frequencies = np.bincount([agent.sample_action(B) for _ in range(4000)]) / 4000
    assert frequencies == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.025)
    agent.update(A, 0, 0, B, False)
    assert agent.Q_table[A, 0] == pytest.approx(np.log([1, 2, 3, 4]) @ [0.1, 0.2, 0.3, 0.4])


def test_trace_remains_active_after_twenty_steps():
    agent = create_agent("sarsa-lambda", alpha=1, lambda_=0.5)
    feed_episode(agent, *((state, 0, 0) for state in range(20)), (20, 0, 2**20))
    assert agent.Q_table[0, 0] == 1


def test_critic_uses_eligibility_traces():
    agent = create_agent("actor-critic", alpha=1, lambda_=0.5)
    feed_episode(agent, (A, 0, 0), (B, 0, 8))
    assert agent.trainer.get_estimates()[0, A, 0] == 4


def test_step_size_is_divided_among_active_tiles():
    agent = create_agent("gradient-sarsa", features="tiles")
    feed_episode(agent, (13, 0, 8))
    assert agent.Q_table[[13, 14, 15], 0].tolist() == [4, 2, 0]
