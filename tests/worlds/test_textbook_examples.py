"""Tests of Sutton and Barto's examples, and Taxi, against independently computed values."""

import gymnasium
import numpy as np
import pytest

from snaketd import load_world, solve
from snaketd.worlds.blackjack import HIT, STICK
from snaketd.worlds.taxi import TaxiSpec
from snaketd.worlds.world_file import create_world


def test_gambler_optimal_stake_is_never_zero():
    solution = solve("gambler")
    assert solution.values[[25, 50, 75, 99]] == pytest.approx([0.16, 0.4, 0.64, 0.964333], abs=5e-7)
    assert all(
        1 <= solution.policy[capital] <= min(capital, 100 - capital) for capital in range(1, 100)
    )


def test_gambler_fair_coin_value_is_fraction_of_goal():
    world = create_world({"kind": "gambler", "heads": "1/2", "goal": 7})
    assert solve(world).values[1:7] == pytest.approx(np.arange(1, 7) / 7)


def test_blackjack_optimal_policy_matches_reference():
    spec, solution = load_world("blackjack").spec, solve("blackjack")
    assert solution.start_value == pytest.approx(-0.046556, abs=5e-7)
    stick_thresholds = {
        False: [17, 13, 13, 12, 12, 12, 17, 17, 17, 17],
        True: [19, 18, 18, 18, 18, 18, 18, 18, 19, 19],
    }
    assert len(solution.policy) == 200
    for state, action in enumerate(solution.policy):
        total, dealer_card, usable_ace = spec.get_hand(state)
        assert action == (STICK if total >= stick_thresholds[usable_ace][dealer_card - 1] else HIT)
        assert spec.parse_state(spec.format_state(state)) == state


def test_blackjack_stick_on_twenty_values_match_reference():
    world = load_world("blackjack")
    policy = [STICK if world.spec.get_hand(state).total >= 20 else HIT for state in range(200)]
    values = np.zeros(200)
    for _ in range(25):
        next_values = (world.continuation_probability * values[world.table.next_state]).sum(axis=2)
        q = world.expected_reward + next_values
        values = q[range(200), policy]
    assert world.start_probability @ values == pytest.approx(-0.353554, abs=5e-7)
    assert values[world.parse_state("soft 13 v 2")] == pytest.approx(-0.277204, abs=5e-7)


def test_blackjack_events_name_each_outcome():
    world = load_world("blackjack")
    state = world.parse_state("20 v 10")

    def get_event_names(action):
        transitions = world.get_transitions(state, action)
        return [world.get_event(transition).name for transition in transitions]

    assert get_event_names(HIT) == ["card"] + ["bust"] * 9
    assert get_event_names(STICK) == ["win"] * 3 + ["draw", "loss"] + ["win"] * 5


def test_max_bias_and_predictor_values_match_textbook():
    world = load_world("max-bias")
    assert solve(world).values[:2] == pytest.approx([0, -0.1])
    bet_rewards = world.table.reward[1][world.action_mask[1]]
    assert bet_rewards.shape == (10, 20) and bet_rewards.std(axis=1) == pytest.approx(1)
    assert solve("predictor").values[:2] == pytest.approx([0.75, 0.75])
    assert load_world("predictor").start_probability.tolist() == [1 / 8, 7 / 8, 0]


def test_taxi_map_matches_gymnasium():
    world, env = load_world("gym:Taxi-v4"), gymnasium.make("Taxi-v4").unwrapped
    spec, east = world.spec, world.parse_action("east")
    assert isinstance(spec, TaxiSpec) and list(spec.locations) == env.locs
    for state in range(500):
        row, column, *_ = taxi_state = spec.decode_state(state)
        assert taxi_state == tuple(env.decode(state))
        is_blocked = env.P[state][east][0][1] == state
        assert is_blocked == (column == 4 or (row, column) in spec.east_walls)
    assert create_world(world.to_dict()).state_names == world.state_names
