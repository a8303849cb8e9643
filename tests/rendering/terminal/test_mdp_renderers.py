"""Tests of the graph, state list, custom layout, blackjack, gambler and Taxi renderers."""

import random
from itertools import pairwise

import numpy as np
import pytest

from snaketd import load_world
from snaketd.rendering.terminal.base_layer import (
    draw_base_layer,
    draw_token,
    highlight_landing_cells,
)
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.overlays import (
    ColorScale,
    draw_cursor,
    draw_policy,
    draw_update_highlights,
    draw_values,
)
from snaketd.rendering.terminal.world_map import WorldMap, find_neighbor
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.rendering.terminal.worlds import blackjack_cards as cards
from snaketd.solvers.optimal import solve_optimal
from snaketd.worlds.blackjack import HANDS
from snaketd.worlds.world_file import create_world
from tests.helpers import create_robot_world, find_action_for_key

DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1))


def create_random_mdp(state_count, outcome_count, seed=0, name_template="s{}", **keys):
    rng, names = random.Random(seed), [name_template.format(state) for state in range(state_count)]

    def sample_outcomes():
        return [
            {"p": f"1/{outcome_count}", "to": target} for target in rng.sample(names, outcome_count)
        ]

    actions_by_state = {
        state_name: {"go": sample_outcomes(), "学习": sample_outcomes()} for state_name in names
    }
    return create_world({"kind": "mdp", "gamma": 0.9, "states": actions_by_state, **keys})


WORLD_FACTORIES = {
    "one": lambda: create_random_mdp(1, 1),
    "sparse": lambda: create_random_mdp(12, 1),
    "dense": lambda: create_random_mdp(12, 5, name_template="图书馆 and a long name {}"),
    "partly laid out": lambda: create_random_mdp(7, 2, layout={"s3": [5, 9], "s1": [0, 0]}),
    "laid out": lambda: create_random_mdp(20, 2, layout={f"s{n}": [n, n % 3] for n in range(15)}),
    "listed": lambda: create_random_mdp(45, 2),
    **{name: lambda name=name: load_world(name) for name in ("max-bias", "gambler", "blackjack")},
    "taxi": lambda: load_world("gym:Taxi-v4"),
}


def render_base_layer(world, focus_state, moves=(), size=(80, 13)):
    canvas = Canvas(*size, DisplayOptions())
    draw_base_layer(WorldMap(canvas, world, focus_state), moves)
    return canvas.to_plain_text()


@pytest.mark.parametrize("name", WORLD_FACTORIES)
def test_layers_respect_ascii_mode_at_any_size_and_cursor_reaches_every_decision_state(name):
    world = WORLD_FACTORIES[name]()
    values = np.resize([0.5, -3e12, np.nan, np.inf, 0], world.n_states)
    for size in ((0, 0), (7, 3), (30, 9), (50, 20), (80, 13)):
        canvas = Canvas(*size, DisplayOptions(has_color=False, is_ascii=True))
        world_map = WorldMap(canvas, world, is_compact=size == (30, 9))
        draw_values(world_map, values, world.decision_state_mask, ColorScale(values))
        draw_policy(world_map, world.action_mask, ~world.action_mask)
        draw_base_layer(world_map)
        action = world_map.renderer.get_available_actions(world.start_state)[0]
        highlight_landing_cells(world_map, world.start_state, action)
        draw_update_highlights(world_map, {world.start_state: 1})
        draw_cursor(world_map, world.start_state)
        draw_token(world_map, world_map.get_cell_center(world.start_state), "YOU", 220)
        assert all(char.isascii() or char in "图书馆学习" for char in canvas.to_plain_text())
    reached_states = [world.start_state]
    for state in reached_states:
        neighbors = {find_neighbor(world, state, *direction) for direction in DIRECTIONS}
        reached_states += neighbors - set(reached_states)
    assert set(reached_states) >= set(np.flatnonzero(world.decision_state_mask))


@pytest.mark.parametrize("size", [(50, 20), (80, 13)])
@pytest.mark.parametrize("seed", range(4))
def test_edges_connect_their_nodes_and_avoid_other_nodes(seed, size):
    world = create_random_mdp(9 + seed, 1 + seed, seed)
    layout = WorldMap(Canvas(*size, DisplayOptions()), world, 0).layout
    state_by_cell = {
        (box.x + x, box.y + y): state
        for state, box in layout.iter_visible_boxes()
        for x in range(box.width)
        for y in range(box.height)
    }
    paths = layout.get_edge_paths(0)
    assert {target for source, target in paths if source == 0} == {
        move.next_state for action in (0, 1) for move in world.get_transitions(0, action)
    }
    for edge, path in paths.items():
        assert (state_by_cell[path[0]], state_by_cell[path[-1]]) == edge
        assert not state_by_cell.keys() & set(path[1:-1])
        assert all(abs(x0 - x1) + abs(y0 - y1) == 1 for (x0, y0), (x1, y1) in pairwise(path))


def test_transition_table_lists_focus_state_actions():
    assert "search ▸ 80% 0 +5  20% 1 +5" in render_base_layer(create_robot_world(), 0)
    assert "recharge ▸ 0" in render_base_layer(create_robot_world(), 1)
    max_bias_world = load_world("max-bias")
    text = render_base_layer(max_bias_world, max_bias_world.parse_state("B"))
    assert text.count("mean -0.1") == 1  # identical actions share one entry


def test_truncated_state_names_remain_distinct():
    text = render_base_layer(
        create_random_mdp(12, 5, name_template="a very long name {}"), 0, size=(50, 20)
    )
    assert all(f" {state} " in text.replace("\n", " ") for state in (1, 4, 7, 10))


def compute_hand_total(hand):
    hard_total = sum(hand)
    return (hard_total + 10, True) if 1 in hand and hard_total <= 11 else (hard_total, False)


def test_generated_cards_match_hand_totals():
    for hand in HANDS:
        player_cards = cards.generate_player_cards(hand)
        assert compute_hand_total(player_cards) == (hand.total, hand.usable_ace)
    for upcard in range(1, 11):
        for final_total in range(17, 27):
            hand = cards.generate_dealer_cards(upcard, final_total)
            assert hand[0] == upcard and compute_hand_total(hand)[0] == final_total
            assert all(
                compute_hand_total(hand[:card_count])[0] < 17 for card_count in range(1, len(hand))
            )


def test_blackjack_shows_hit_card_and_dealer_result():
    world = load_world("blackjack")
    hit = world.get_transition(world.parse_state("soft 13 v 6"), 0, 4)
    stick = world.get_transition(hit.next_state, 1, 5)
    hit_text = render_base_layer(world, hit.next_state, [hit])
    assert all(expected in hit_text for expected in ("soft 18", "║5", "shows 6"))
    stick_text = render_base_layer(world, hit.next_state, [hit, stick])
    assert all(expected in stick_text for expected in ("22, bust", "win"))


@pytest.mark.parametrize("size", [(50, 20), (80, 13)])
def test_blackjack_policy_chart_matches_figure_5_2(size):
    world, canvas = load_world("blackjack"), Canvas(*size, DisplayOptions())
    draw_policy(WorldMap(canvas, world), solve_optimal(world, 1).best)
    rows = {
        line.split()[0]: "".join(line.split())
        for line in canvas.to_plain_text().split("\n")
        if line
    }
    assert rows["18"] == "18HSSSSSSSHH18SSSSSSSSSS" and rows["12"] == "12HHHHHHHHHH12HHHSSSHHHH"


def test_gambler_policy_lists_tied_stakes():
    world, canvas = load_world("gambler"), Canvas(80, 13, DisplayOptions())
    renderer, solution = get_renderer(world), solve_optimal(world, 1)
    chosen_mask = renderer.get_printed_action_mask(
        solution.policy[:, None] == np.arange(51), solution.best
    )
    draw_policy(WorldMap(canvas, world, 51), chosen_mask)
    assert "At 51: 1 or 49" in canvas.to_plain_text()


def test_taxi_binds_keys_and_shows_passenger_and_destination():
    world = load_world("gym:Taxi-v4")
    state = world.parse_state("(2,3) rider R to G")
    actions = [
        find_action_for_key(get_renderer(world), state, key) for key in ("up", "left", "g", "d")
    ]
    action_names = [world.action_names[action] for action in actions]
    assert action_names == ["north", "west", "pickup", "dropoff"]
    assert "at R, to ★ G" in render_base_layer(world, state)
