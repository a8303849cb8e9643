"""Tests of the drill and question screens. Expected answers are computed from the given values."""

import numpy as np
import pytest

from snaketd import load_world
from snaketd.cli.commands.app import SCREEN_FACTORY_BUILDERS
from snaketd.cli.parser import parse_arguments
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.drill.drill_screen import DrillScreen
from tests.screens.driver import create_watch_factory, run_app


def compute_td_update(question):
    """Return the TD(0) target and new value for `question`."""
    state_name, reward_text, next_state_name = question.transition_text.split(" → ")
    inputs = {name: float(value) for name, value in question.given_values}
    old_value = inputs[f"V({state_name})"]
    next_value = 0 if "terminal" in next_state_name else inputs[f"V({next_state_name})"]
    target = float(reward_text.removeprefix("reward ")) + inputs["γ"] * next_value
    return target, old_value + inputs["α"] * (target - old_value)


async def test_correct_answers_extend_streak_and_diagnosed_mistake_resets_it():
    async with run_app() as driver:
        await driver.press("a")
        for _ in range(2):
            target, new_value = compute_td_update(driver.screen.question)
            await driver.submit_text(f"{target:.3f}".replace(".", ","))
            await driver.submit_text(f"{round(1000 * new_value)}/1000")
            assert driver.text.count("Right.") == 2
            await driver.press("enter")
        await driver.submit_text("two")
        assert "Sorry: type a number" in driver.text and "streak 2  best 2" in driver.text
        target, _ = compute_td_update(driver.screen.question)
        await driver.submit_text(f"{target:.3f}")
        assert "δ =" not in driver.text
        await driver.submit_text(f"{target:.3f}")
        assert "α left out" in driver.text
        assert "δ =" in driver.text
        assert "streak 0  best 2" in driver.text
        await driver.press("escape")
        assert driver.screen.NAME == "Home"


async def test_longest_drill_fits_small_ascii_terminal():
    async with run_app(
        initial_screen=DrillScreen, display=DisplayOptions(has_color=False, is_ascii=True)
    ) as driver:
        to_ascii = driver.app.display_options.apply_ascii_fallback
        for method in "mc-prediction", "td-lambda", "expected-sarsa":
            await driver.press("tab", *method, "enter", *"99", "enter", *"99", "enter")
            question = driver.screen.question
            assert question.method == method and driver.text.isascii()
            reward_text = question.transition_text.split(" → ")[1]
            # The reward is in the heading and on the diagram's arrow. Only a map would show 80%.
            assert driver.text.count(reward_text) == 2 and "80%" not in driver.text
            for line in [*question.calculation_lines, *map(" ".join, question.given_values)]:
                assert " ".join(to_ascii(line).split()) in driver.normalized_text


async def test_learn_command_opens_drills():
    initial_screen = SCREEN_FACTORY_BUILDERS["learn"](
        load_world("snake"), parse_arguments(["learn", "drills"]), 0
    )
    async with run_app(initial_screen=initial_screen) as driver:
        assert "Be the agent" in driver.text and "streak 0" in driver.text


async def test_watch_hides_update_until_answered():
    async with run_app(initial_screen=create_watch_factory("snake", "sarsa")) as driver:
        await driver.train_to_step(0)
        await driver.press("b")
        assert "target =" in driver.text and "= 99" not in driver.text and "δ =" not in driver.text
        await driver.submit_text("99")  # -1 + 100, and the first step size is 1
        await driver.submit_text("99")
        assert driver.text.count("Right.") == 2
        await driver.press("enter")
        assert "= 99.00" in driver.text and "Paused" in driver.text


@pytest.mark.parametrize("methods", [["mc"], ["sarsa", "q-learning"]])
async def test_question_does_not_change_training_run(methods):
    async with run_app(initial_screen=create_watch_factory("snake", *methods)) as driver:
        await driver.train_to_step(3)
        await driver.press("b", "7", "enter", "escape", ".", ".")
        snapshots = driver.app.session.snapshots
        assert snapshots[0].step_count > 5
        await driver.train_to_step(snapshots[0].step_count)
        for actual, expected in zip(snapshots, driver.app.session.snapshots, strict=True):
            assert np.array_equal(actual.q, expected.q)
            assert actual.last_transition == expected.last_transition


async def test_question_pauses_training_and_is_rejected_for_planner():
    async with run_app(initial_screen=create_watch_factory("cliff", "q-learning")) as driver:
        await driver.press("b")
        assert not driver.app.session.is_running
        await driver.press("escape")
        assert driver.app.session.is_running
        await driver.press("m", *"value-iteration", "enter", "b")
        assert "no update to do by hand" in driver.normalized_text
