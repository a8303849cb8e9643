"""Tests of how the screens present the small worlds of an introductory course."""

import pytest

from snaketd import load_world
from snaketd.experiments.experiment import MethodConfig
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.play.move_messages import format_move_path
from snaketd.screens.play.play_screen import PlayScreen
from snaketd.screens.watch import WatchScreen
from snaketd.worlds.world_file import create_world
from tests.screens.driver import run_app


def create_room_world(row_count, column_count, action="go"):
    """Create an MDP laid out as a grid of rooms, with the single action `action`.

    It ends the episode with probability 0.8, and otherwise returns to the first room.
    """
    positions = {
        f"room {row}-{column}": [row, column]
        for row in range(row_count)
        for column in range(column_count)
    }
    first_room, *_, last_room = positions
    outcomes = [
        {"p": 0.8, "to": last_room, "reward": -1},
        {"p": 0.2, "to": first_room, "reward": -2},
    ]
    states = {name: {action: outcomes} for name in positions} | {last_room: {}}
    return create_world({"kind": "mdp", "start": first_room, "states": states, "layout": positions})


async def test_layout_is_fully_visible_with_probabilities_and_rewards():
    async with run_app() as driver:
        await driver.app.push_screen(PlayScreen.from_world(create_room_world(5, 6)))
        await driver.wait_until_idle()
        assert "room 2-0" in driver.text and "room 2-5" in driver.text
        assert " end" in driver.text
        assert "80% room 4-5 -1, 20% room 0-0 -2" in driver.normalized_text


async def test_graph_lists_outcomes_once_for_long_action_name():
    async with run_app() as driver:
        await driver.app.push_screen(
            PlayScreen.from_world(create_room_world(4, 3, "put it off until tomorrow or later"))
        )
        await driver.wait_until_idle()
        assert driver.normalized_text.count("80% room 3-2 -1") == 1
        assert "From room" not in driver.normalized_text


async def test_incompatible_policy_is_dropped_on_world_change():
    async with run_app() as driver:
        method = MethodConfig.from_text("policy-evaluation:policy=stick-on-20")
        await driver.app.push_screen(
            WatchScreen.from_method_configs(load_world("blackjack"), [method])
        )
        await driver.press("w")
        await driver.submit_text("corners")
        assert driver.app.session.world.name == "corners"
        assert driver.app.session.agents[0].settings.policy == "random"
        assert any(
            "does not fit corners" in notification.message
            for notification in driver.app._notifications
        )


@pytest.mark.parametrize(
    ("method", "expected_text"),
    [("td0:batch=true", "Batch TD solves"), ("value-iteration", "Largest |δ|")],
)
async def test_td_error_panel_describes_its_values(method, expected_text):
    async with run_app() as driver:
        await driver.app.push_screen(
            WatchScreen.from_method_configs(load_world("walk5"), [MethodConfig.from_text(method)])
        )
        await driver.train_to_step(3)
        await driver.press("3")
        assert expected_text in driver.normalized_text


def test_taxi_states_have_descriptive_names():
    world = load_world("gym:Taxi-v4")
    waiting_state, riding_state = (((3 * 5 + 2) * 5 + passenger) * 4 + 2 for passenger in (1, 4))
    assert world.parse_state("(3,2) rider G to Y") == waiting_state
    assert world.parse_state("(3,2) riding to Y") == riding_state
    assert format_move_path(world, world.get_transitions(waiting_state, 1)[0]) == "(3,2) → (2,2)"


def test_max_bias_map_merges_bet_labels_and_world_has_four_decimals():
    world, canvas = load_world("max-bias"), Canvas(80, 13, DisplayOptions())
    draw_base_layer(WorldMap(canvas, world, world.parse_state("B")))
    assert "─ bet1 … bet10 ─" in canvas.to_plain_text()
    assert (
        canvas.to_plain_text().count("end") == 2
    )  # the terminal state's box, and the bets' outcome
    assert world.decimals == 4  # a bet wins or loses about 0.8


@pytest.mark.parametrize("name", ["a", "seven 7", "eight 88"])
def test_two_tokens_cover_start_label(name):
    states = {name: {"go": {"to": "z"}}, "z": {}}
    world = create_world({"kind": "mdp", "states": states})
    canvas = Canvas(80, 13, DisplayOptions())
    draw_base_layer(world_map := WorldMap(canvas, world))
    assert "start" in canvas.to_plain_text()
    for token, offset in ("BOT", -1), ("YOU", 1):
        draw_token(world_map, world_map.get_cell_center(0), token, 0, offset)
    assert " B   Y " in canvas.to_plain_text()


async def test_state_table_lists_all_six_taxi_actions():
    async with run_app() as driver:
        watch_screen = WatchScreen.from_method_configs(
            load_world("gym:Taxi-v4"), [MethodConfig.from_text("value-iteration")]
        )
        await driver.app.push_screen(watch_screen)
        await driver.train_to_step(1)
        await driver.press("2")
        assert all(name in driver.text for name in watch_screen.session.world.action_names)


async def test_long_action_name_is_truncated_before_values():
    async with run_app() as driver:
        world = create_room_world(4, 3, "put it off until tomorrow")
        await driver.app.push_screen(
            WatchScreen.from_method_configs(world, [MethodConfig.from_text("value-iteration")])
        )
        await driver.train_to_step(1)
        await driver.press("2")
        table = driver.screen.query_one("ValuesPanel NumericTable")
        table.set_rows(
            [["", "learnt", "exact", "visits"], ["put it off", "-3.677", "-10.800", "12"]]
        )
        await driver.wait_until_idle()
        assert table.size.width < 28 and "-10.800 12" in driver.normalized_text
