"""Tests of the transitions of boards and grids, and of `Env`."""

import numpy as np
import pytest

from snaketd import load_world, make_env
from snaketd.errors import InputError
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.board import BoardSpec
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from snaketd.worlds.world_file import create_world
from tests.helpers import create_grid_world, create_random_world, create_robot_world


def get_outcomes(world, state, action):
    return [
        (transition.next_state, transition.reward, transition.terminated)
        for transition in world.get_transitions(state, action)
    ]


@pytest.mark.parametrize("name", [*BUILTIN_WORLD_NAMES, "snake:7"])
def test_builtin_world_has_valid_outcome_table(name):
    world = load_world(name)
    probability_sums = world.table.probability.sum(axis=2)
    decision_mask = world.decision_state_mask
    assert np.allclose(probability_sums[decision_mask], world.action_mask[decision_mask])
    assert np.isin(probability_sums.round(12), (0, 1)).all()
    assert world.start_probability.sum() == pytest.approx(1, abs=1e-14)
    assert world.table.next_state.min() >= 0 and world.table.next_state.max() < world.n_states


def test_cliff_fall_costs_100_without_terminating():
    assert get_outcomes(load_world("cliff"), 36, 1) == [(36, -100, False)]


@pytest.mark.parametrize(
    ("overshoot", "squares"),
    [("bounce", [99, 100, 99, 98]), ("stay", [99, 100, 98, 98]), ("win", [99, 100, 100, 100])],
)
def test_overshoot_mode_determines_next_square(overshoot, squares):
    world = create_world({"kind": "board", "dice": [4], "overshoot": overshoot})
    assert get_outcomes(world, 98, 0) == [
        (square, 100 if square == 100 else -1, square == 100) for square in squares
    ]


def test_bounce_is_followed_by_at_most_one_jump():
    world = create_world({"kind": "board", "dice": [3], "snakes": [[98, 50], [50, 2]]})
    assert [transition.next_state for transition in world.get_transitions(99, 0)] == [100, 99, 50]
    assert world.spec.get_path(world.get_transition(99, 0, 2), 98) == [100, 99, 98]


def test_board_squares_have_serpentine_layout():
    renderer = get_renderer(load_world("snake"))
    positions = [renderer.get_position(square) for square in (1, 10, 11, 20, 100)]
    assert positions == [(9, 0), (9, 9), (8, 9), (8, 0), (0, 0)]


def test_wind_applies_from_source_column():
    world = load_world("windy")
    assert get_outcomes(world, 32, 1)[0][0] == 33
    assert get_outcomes(world, 36, 1)[0][0] == 17


def test_slip_outcomes_respect_walls_and_edges():
    world = create_grid_world("S#/.G", slip=0.2)
    assert [transition.next_state for transition in world.get_transitions(0, 1)] == [0, 0, 2]
    assert world.table.probability[0, 1].tolist() == [0.1, 0.8, 0.1]


def test_random_board_has_ten_distinct_two_way_links():
    for seed in range(20):
        jumps = load_world(f"snake:{seed}").spec.jumps
        assert len(jumps) == 20 and all(jumps[target] == source for source, target in jumps.items())
    assert load_world("snake:1").spec != load_world("snake:2").spec


def compute_reference_next_square(board, square, face):
    next_square = square + face
    if next_square > board.squares:
        if board.overshoot == "stay":
            return square
        next_square = board.squares if board.overshoot == "win" else 2 * board.squares - next_square
    return dict(board.ladders + board.snakes).get(next_square, next_square)


def test_board_table_matches_reference_implementation():
    boards = [
        world for world in map(create_random_world, range(60)) if isinstance(world.spec, BoardSpec)
    ]
    assert len(boards) > 15
    for world in boards:
        for square in np.flatnonzero(world.decision_state_mask).tolist():
            for action, side_count in enumerate(world.spec.dice):
                expected = [
                    compute_reference_next_square(world.spec, square, face)
                    for face in range(1, side_count + 1)
                ]
                transitions = world.get_transitions(square, action)
                assert [transition.next_state for transition in transitions] == expected


def test_env_reports_truncation_separately_from_termination():
    env = make_env("cliff", max_steps=2)
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    assert env.reset() == (36, {})
    assert env.step(0) == (24, -1, False, False, {})
    assert env.step(1) == (25, -1, False, True, {})


def test_discounted_world_may_be_continuing_with_masked_actions():
    world = create_robot_world()
    assert world.action_mask.tolist() == [[True, True, False], [True] * 3] and world.is_continuing
    with pytest.raises(InputError, match="lower gamma"):
        create_world({**world.to_dict(), "gamma": 1})
