"""Tests of the `WorldRenderer` interface and the default renderer."""

import numpy as np
import pytest

from snaketd import load_world
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.overlays import ColorScale, draw_policy, draw_values
from snaketd.rendering.terminal.world_map import WorldMap, find_neighbor
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.world_file import create_world
from tests.helpers import create_robot_world, find_action_for_key


def create_table_world(actions):
    """Return a world with too many states for a graph, of which only three are reachable."""
    outcomes = [[[[1, min(state + 1, 2), 0, state == 2]]] * len(actions) for state in range(13)]
    start = [1] + [0] * 12
    return create_world({"kind": "table", "actions": actions, "start": start, "outcomes": outcomes})


def render_policy(world):
    """Return a canvas that shows a two-action policy for a world from `create_table_world`.

    The policy chooses both actions in state 0, action 0 in state 1, and action 1 in every other
    state. Only action 0 is optimal.
    """
    canvas = Canvas(
        *get_renderer(world).compute_print_size(160, shows_values=False), DisplayOptions()
    )
    chosen_mask = np.array([[True, True], [True, False], *[[False, True]] * 11])
    draw_policy(WorldMap(canvas, world), chosen_mask, np.array([[True, False]] * 13))
    return canvas


@pytest.mark.parametrize("names", [("study", "sleep"), ("学习", "睡觉"), ("📚", "dance")])
def test_table_world_policy_shows_action_names(names):
    world, (first_name, second_name) = create_table_world(names), names
    cell_texts = render_policy(world).to_plain_text().splitlines()[1].split()
    assert cell_texts == [f"{first_name}={second_name}", first_name, f"{second_name}!"]
    renderer = get_renderer(world)
    assert not renderer.has_die and not renderer.format_action_legend(is_compact=True)
    assert "3=6" not in renderer.tie_legend and renderer.key_labels.confirm_label == "Go"


def test_wide_character_names_align_by_cell_width():
    wide_canvas, narrow_canvas = (
        render_policy(create_table_world(names)) for names in (("学习", "睡觉"), ("abcd", "efgh"))
    )
    assert [char == " " for char in wide_canvas.chars[1]] == [
        char == " " for char in narrow_canvas.chars[1]
    ]


def test_long_action_names_are_numbered_with_legend():
    world = create_table_world(("move to the left", "move to the right"))
    assert render_policy(world).to_plain_text().splitlines()[1].split() == ["#0=#1", "#0", "#1!"]
    assert get_renderer(world).format_action_legend() == "#0 move to the left  #1 move to the right"


def test_grid_choices_bind_arrows_board_choices_bind_digits_and_both_list_outcomes():
    cliff, board = get_renderer(load_world("cliff")), get_renderer(load_world("classic"))
    assert [find_action_for_key(cliff, 36, key) for key in ("up", "l", "1")] == [0, 1, None]
    assert [text for text, _ in cliff.get_action_choices(36)[1].outcome_spans] == ["the cliff"]
    assert [find_action_for_key(board, 1, key) for key in ("1", "up")] == [0, None]
    outcome_texts = [text for text, _ in board.get_action_choices(1)[0].outcome_spans]
    assert outcome_texts[:3] == ["2", "3", "4↑14"]


def test_slide_runs_from_landing_square_to_next_state():
    world = create_world({"dice": [3], "snakes": [[98, 50]]})
    world_map = WorldMap(Canvas(60, 20, DisplayOptions()), world)
    move = world.get_transition(99, 0, 2)
    renderer = world_map.renderer
    assert renderer.get_die_roll(move) == (3, 3)
    assert renderer.get_token_path(move) == [99, 100, 99, 98]  # bounces back from the last square
    for progress, square in ((0, 98), (1, 50)):
        assert renderer.interpolate_slide(world_map, move, progress) == pytest.approx(
            world_map.get_cell_center(square)
        )


def test_find_neighbor_and_find_state_at_return_states_at_drawn_positions():
    world = load_world("snake")
    directions = (-1, 0), (0, -1), (0, 1)  # up, left, right
    assert [find_neighbor(world, 10, *direction) for direction in directions] == [11, 9, 10]
    world_map = WorldMap(Canvas(70, 30, DisplayOptions()).get_region(3, 2), world)
    for state, cell in world_map.iter_cells():
        assert world_map.find_state_at(cell.left + cell.width - 1, cell.top) == state
    assert world_map.find_state_at(0, 0) is None


def test_digit_keys_index_available_actions():
    self_loop_outcomes = [[1, 0, 0, True]]
    keys = {
        "actions": list("abcdefghijkl"),
        "start": [1],
        "outcomes": [[[], *[self_loop_outcomes] * 11]],
    }
    renderer = get_renderer(create_world({"kind": "table", **keys}))
    choices = renderer.get_action_choices(0)
    assert [choice.action for choice in choices] == list(range(1, 12))
    assert find_action_for_key(renderer, 0, "1") == 1 and choices[-1].keys == ()


def test_unavailable_action_is_never_drawn():
    world, canvas = create_robot_world(), Canvas(80, 20, DisplayOptions())
    high_state_mask = np.array([True, False])
    draw_policy(WorldMap(canvas, world), np.ones((2, 3), bool) & high_state_mask[:, None])
    assert "2 tied" in canvas.to_plain_text() and "recharge" not in canvas.to_plain_text()


def test_value_of_unavailable_action_is_never_drawn():
    outcomes = [[[[1, min(state + 1, 2), 0, state == 2]], []] for state in range(13)]
    config = {"actions": ["go", "wait"], "start": [1] + [0] * 12, "outcomes": outcomes}
    world, canvas = create_world({"kind": "table", **config}), Canvas(160, 48, DisplayOptions())
    q = np.array([[555.0, 777.0]] * 13)
    draw_values(WorldMap(canvas, world), np.zeros(13), np.ones(13, bool), ColorScale(q[:, 0]), q)
    assert "555" in canvas.to_plain_text() and "777" not in canvas.to_plain_text()
