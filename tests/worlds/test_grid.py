"""Tests of grid exits, tiles, bumps, starts and scheduled changes."""

import random
import tomllib

import numpy as np
import pytest

from snaketd import load_world, solve
from snaketd.errors import InputError
from snaketd.worlds.world_file import apply_overrides, create_world, to_toml
from tests.helpers import create_grid_world

FOUR_BY_THREE_MAP = "_ _ _ 1\n_ # _ -1\nS _ _ _"


def get_outcomes(world, state, action_name):
    """Return the (probability, next_state, reward, terminated) of each outcome."""
    action = world.parse_action(action_name)
    probabilities = world.table.probability[state, action]
    transitions = world.get_transitions(state, action)
    return [
        (probabilities[outcome_index], next_state, reward, terminated)
        for _, _, outcome_index, reward, next_state, terminated in transitions
    ]


def compute_random_policy_values(world):
    """Return the uniform policy's values on a four-action grid, independently of the solvers."""
    transition_matrix = np.zeros((world.n_states, world.n_states))
    state = np.arange(world.n_states)[:, None, None]
    np.add.at(
        transition_matrix, (state, world.table.next_state), world.continuation_probability / 4
    )
    decision_state_mask = world.decision_state_mask
    system_matrix = (
        np.eye(world.n_states) - world.gamma * transition_matrix * decision_state_mask[:, None]
    )
    return np.linalg.solve(system_matrix, world.expected_reward.mean(axis=1) * decision_state_mask)


def test_gridworld_values_match_figures_3_2_and_3_5():
    world = load_world("gridworld")
    optimal_values = [21.977485, 24.419428, 21.977485, 19.419428, 17.477485]
    assert solve(world).values[:5] == pytest.approx(optimal_values, abs=1e-6)
    random_policy_values = [3.3090, 8.7893, 4.4276, 5.3224, 1.4922]
    assert compute_random_policy_values(world)[:5] == pytest.approx(random_policy_values, abs=1e-4)


def test_corners_values_match_figure_4_1():
    world = load_world("corners")
    assert compute_random_policy_values(world)[:4] == pytest.approx([0, -14, -20, -22])
    assert world.start_probability.tolist() == [0, *[1 / 14] * 14, 0]


def test_four_by_three_matches_published_values():
    world = load_world("four-by-three")
    assert solve(world).start_value == pytest.approx(0.705308, abs=1e-6)
    berkeley_world = create_grid_world(FOUR_BY_THREE_MAP, step_reward=0, gamma=0.9, slip="1/5")
    assert solve(berkeley_world).start_value == pytest.approx(0.490684, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "step", "path_lengths"),
    [("maze-blocking", 1000, (10, 16)), ("maze-shortcut", 3000, (16, 10))],
)
def test_maze_changes_at_scheduled_step(name, step, path_lengths):
    world = load_world(name)
    values = [
        solve(world.get_phase_at_step(step_count)).start_value for step_count in (step - 1, step)
    ]
    assert values == pytest.approx([0.95 ** (path_length - 1) for path_length in path_lengths])


def test_new_wall_cell_can_be_left_but_not_entered():
    phase, wall_state = load_world("maze-blocking").get_phase_at_step(1000), 35
    assert get_outcomes(phase, wall_state, "up") == [(1, 26, 0, False)]
    assert get_outcomes(phase, 26, "down") == [(1, 26, 0, False)]


def test_exit_is_entered_normally_and_has_only_exit_action():
    world = create_grid_world("S _ +2.5\n_ _ −1")
    assert world.action_names == ("up", "right", "down", "left", "exit")
    assert get_outcomes(world, 1, "right") == [(1, 2, -1, False)]
    assert get_outcomes(world, 2, "exit") == [(1, 2, 2.5, True)]
    assert world.action_mask[[1, 5]].tolist() == [[True] * 4 + [False], [False] * 4 + [True]]
    assert create_grid_world("S_G").n_actions == 4


def test_tile_reward_applies_on_entry_but_not_on_bump():
    tiles = {"m": {"reward": -5}, "T": {"reward": 20, "ends": True}}
    world = create_grid_world("SMt", tiles=tiles, bump_reward=-2)
    assert get_outcomes(world, 0, "right") == [(1, 1, -5, False)]
    assert get_outcomes(world, 1, "up") == [(1, 1, -2, False)]
    assert get_outcomes(world, 1, "right") == [(1, 2, 20, True)]


def test_action_canceled_by_wind_has_no_bump_reward():
    world = create_grid_world("..\nS#\n.G", wind=[1, 0], bump_reward=-9, gamma=0.5)
    assert get_outcomes(world, 2, "down") == [(1, 2, -1, False)]
    assert get_outcomes(world, 0, "up") == [(1, 0, -9, False)]


def test_jump_onto_goal_terminates_with_jump_reward():
    world = create_grid_world("SA#G", tiles={"A": {"to": [0, 3], "reward": 7}}, goal_reward=100)
    assert get_outcomes(world, 0, "right") == [(1, 1, -1, False)]
    assert get_outcomes(world, 1, "left") == [(1, 3, 7, True)]


def test_cliff_fall_restarts_uniformly_over_start_states():
    world = create_grid_world("SCS\n..G", slip=0.5)
    assert world.start_probability.tolist() == [0.5, 0, 0.5, 0, 0, 0]
    assert get_outcomes(world, 4, "up") == [
        (0.25, 3, -1, False),
        (0.25, 0, -100, False),
        (0.25, 2, -100, False),
        (0.25, 5, -1, True),
    ]
    event_names = [world.get_event(transition).name for transition in world.get_transitions(4, 0)]
    assert event_names == ["slip", "fall", "fall", "goal"]


def test_to_dict_omits_unused_optional_keys():
    config = create_grid_world("S_G", bump_reward=-1, tiles={}, changes=[]).to_dict()
    assert not config.keys() & {"bump_reward", "tiles", "changes", "start"}


def test_all_grid_features_round_trip_through_toml():
    tiles = {"A": {"to": [0, 0]}, "M": {}, "T": {"reward": 1e-7, "ends": True}}
    changes = [{"step": 9, "map": "# M 3\nT _ 1"}, {"step": 5, "map": "_ A 2\nT _ -4"}]
    world = create_grid_world(
        "_ A 1e-9\nT M -10", tiles=tiles, changes=changes, start="anywhere", bump_reward=0
    )
    assert create_world(tomllib.loads(to_toml(world))).spec == world.spec
    assert apply_overrides(world, {}).spec == world.spec
    assert [step for step, _ in world.scheduled_changes] == [5, 9]


def create_change_config(map_text, step=5):
    return {"changes": [{"step": step, "map": map_text}]}


@pytest.mark.parametrize(
    ("map_text", "config", "expected_message"),
    [
        ("..G", {}, 'start = "anywhere"'),
        ("#G", {"start": "anywhere"}, "no cell in which an action"),
        ("S.G", {"start": [0, 0]}, 'start must be "anywhere"'),
        ("S..-1", {}, "row 1, column 4: an exit has spaces around it"),
        ("S 1e99", {}, "row 1, column 2: an exit must be from"),
        ("SXG", {}, r"row 1, column 2.*\[tiles\] can add X"),
        ("####\n#S G\n####", {}, r'row 2, column 4.*map = \["####", "#S_G", "####"\]'),
        ([[" ", 1], ["S", "#"]], {}, r'map = \["_ 1", "S #"\]'),
        ("[[' ',+1],\n ['S','#']]", {}, r'map = \["_ \+1", "S #"\]'),
        ('["SF",\n "HG"]', {}, r'map = \["SF", "HG"\]'),
        ("S.G", {"slip": "2/0"}, "slip must be a number"),
        ("S.G", {"tiles": {"G": {}}}, "other than C, F, G"),
        ("S.G", {"tiles": {"a": {}, "A": {}}}, "given twice"),
        ("S.G", {"tiles": {"slip": 0.1}}, r"other keys go above \[tiles\]"),
        ("S.G", {"tiles": {"A": {"rewrd": 1}}}, "tile A: .*did you mean 'reward'"),
        ("SAG", {"tiles": {"A": {"to": [1, 0]}}}, "off the map"),
        ("SA#G", {"tiles": {"A": {"to": [0, 2]}}}, "wall at row 1, column 3"),
        ("SAG", {"tiles": {"A": {"to": [0, 0], "ends": True}}}, "not both"),
        ("S.G", create_change_config("S..G"), "step 5: its map is 1x4, but the first is 1x3"),
        (
            "S.G",
            create_change_config("S 1 G"),
            "step 5: map row 1, column 2: .*changes the actions",
        ),
        ("S.G", create_change_config("S#G"), "step 5: no reachable terminal state"),
        ("S.G", create_change_config("..G"), "step 5: the map has no start"),
        ("S.G", create_change_config("SG.", step=0), "step of a change must be from 1"),
        ("C" + "." * 2000 + "G", {"start": "anywhere"}, "exceeds the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_grid_error_names_cause_and_location(map_text, config, expected_message):
    with pytest.raises(InputError, match=expected_message):
        create_world({"map": map_text, **config})


def test_fuzzed_map_loads_or_raises_single_line_error():
    tokens = [*"SSG..__#CHAM", " 1 ", " -2.5 ", " ", "\n", "\n", *"[',-9ß²\x1b"]
    invalid_values = [None, True, -1, 0.5, "1/3", "anywhere", [], [[]], [0, 0], [{}], {}, {"A": 1}]
    rng, accepted_count = random.Random(12), 0

    def generate_map():
        if rng.random() < 0.5:
            return "".join(rng.choices(tokens, k=rng.randrange(9)))
        return "\n".join(" ".join(rng.choices(tokens[:14], k=3)) for _ in range(2))

    for _ in range(1500):
        tiles = {"A": {"to": [rng.randrange(2), rng.randrange(3)]}, "M": {"reward": 3}}
        config = {"map": generate_map(), "gamma": 0.9, "slip": rng.choice([0, 0.2]), "tiles": tiles}
        if rng.random() < 0.2:
            config |= create_change_config(generate_map())
        if rng.random() < 0.4:
            target = rng.choice([config, tiles["A"]])
            names = ["map", "start", "tiles", "changes", "slip", "to", "ends", "reward"]
            target[rng.choice(names)] = rng.choice(invalid_values)
        try:
            world = create_world(config)
        except InputError as error:
            assert str(error).isprintable(), config
            continue
        accepted_count += 1
        probability_sums = world.table.probability.sum(axis=2)[world.decision_state_mask]
        assert np.allclose(probability_sums, world.action_mask[world.decision_state_mask]), config
        assert probability_sums.any(axis=1).all(), config
        assert create_world(tomllib.loads(to_toml(world))).spec == world.spec, config
    assert accepted_count > 100
