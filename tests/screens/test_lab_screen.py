"""Tests of the Lab screen."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from textual import events

from snaketd import load_world
from snaketd.autograder.adapters.agent_file import load_agent_method
from snaketd.experiments.experiment import Experiment, MethodConfig
from snaketd.files import read_asset
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.lab.experiment_editing import SPREAD, convert_experiment_type
from snaketd.screens.lab.lab_screen import LabScreen
from snaketd.screens.lab.parameter_steppers import ParameterStepper
from tests.screens.driver import TERMINAL_SIZES, run_app

SMALL_EXPERIMENT_OPTIONS = {"runs": 2, "episodes": 10}


def create_lab_factory(*method_configs, world="cliff", **settings):
    method_configs = method_configs or tuple(map(MethodConfig.from_text, ("sarsa", "q-learning")))
    experiment = Experiment(
        load_world(world), method_configs, **SMALL_EXPERIMENT_OPTIONS | settings
    )
    return partial(LabScreen, experiment)


async def start_small_spread_experiment(driver):
    driver.screen.start_experiment(
        replace(convert_experiment_type(driver.screen.experiment, SPREAD), samples=200)
    )
    await driver.press("L", "L")


def create_user_agent_lab_factory(source):
    Path("agent.py").write_text(source, encoding="utf-8")
    return create_lab_factory(MethodConfig(load_agent_method(Path("agent.py"))), runs=2, episodes=5)


async def test_export_matches_cli_and_run_opens_in_watch(cli, jit_disabled):
    async with run_app(initial_screen=create_lab_factory(runs=8, episodes=3)) as driver:
        await driver.press("a", "e", "E")
        await driver.press("x")
        await driver.submit_text("out.json")
        exported_report = json.loads(Path("out.json").read_text())
        await driver.press("o", "down")
        await driver.submit_text("7")
        assert driver.screen.NAME == "Watch"
        assert driver.app.session.agents[0].trainer.first_run_index == 7
    cli_report = cli.run_json(exported_report["command"].removeprefix("snaketd "))
    assert "--alpha 0.05 --epsilon 0.1" in exported_report["command"]
    assert cli_report["results"][1]["mean_return"] == exported_report["results"][1]["mean_return"]


async def test_preset_shows_reference_values():
    async with run_app() as driver:
        await driver.press("l", "p", "enter")
        assert driver.text.count("agrees") == 2 and "-27.5" in driver.text


async def test_keys_clicks_and_wheel_control_steppers_and_tabs(jit_disabled):
    async with run_app(
        initial_screen=create_lab_factory(options={"alpha": "0.2", "epsilon": "0.1"})
    ) as driver:
        await driver.press("right", "up")
        assert "[ε 0.2]" in driver.text and " α 0.2 " in driver.text
        alpha_stepper = driver.screen.query(ParameterStepper).first()
        await driver.pilot.click(alpha_stepper)
        await driver.press("down")
        assert "[α 0.1]" in driver.text
        alpha_stepper.post_message(
            events.MouseScrollUp(alpha_stepper, 0, 0, 0, 0, 0, False, False, False)
        )
        await driver.wait_until_idle()
        await driver.press("c")
        assert "--alpha 0.2 --epsilon 0.2" in driver.app.clipboard
        await driver.press("l")
        assert "lambda is not adjustable here" in driver.normalized_text
        await driver.press("right")  # any key dismisses the notification
        await driver.pilot.click("DigitTabs", offset=(12, 0))
        await driver.wait_until_idle()
        assert "best α" in driver.text and "[ε 0.2]" in driver.text
        await driver.pilot.click("#view-counter")
        await driver.wait_until_idle()
        assert "v 2/2" in driver.text and "Tied:" in driver.normalized_text


async def test_invalid_form_stays_open_and_keeps_experiment(jit_disabled):
    async with run_app(initial_screen=create_lab_factory()) as driver:
        lab_screen = driver.screen
        await driver.press("s", "down")
        await driver.submit_text("0")
        assert "runs must be" in driver.normalized_text and lab_screen.experiment.runs == 2
        await driver.submit_text("3")
        assert driver.screen is lab_screen and "3 runs of 10 episodes" in driver.text
        await driver.press("x")
        await driver.submit_text("out.gif")
        assert "must end in .json" in driver.normalized_text


async def test_long_results_table_scrolls(jit_disabled):
    methods = (MethodConfig.from_text(f"sarsa:alpha=0.{index}") for index in range(11, 31))
    async with run_app(initial_screen=create_lab_factory(*methods, runs=1, episodes=2)) as driver:
        lab_screen = driver.screen
        last_row = " ".join(lab_screen.report.table[-1][:2])
        assert last_row not in driver.normalized_text
        await driver.press("pagedown", "pagedown")
        assert last_row in driver.normalized_text


async def test_double_width_agent_name_keeps_columns_aligned():
    source = read_asset("starter_agent.py").replace("class Agent", "class 学习率步长")
    async with run_app(initial_screen=create_user_agent_lab_factory(source)) as driver:
        assert "● 学习率步长  " in driver.text and "\n 学习率步长 " in driver.text
        assert {strip.cell_length for strip in driver.render_strips()} == {80}
        header, row = (
            line for line in driver.text.splitlines() if "RMS" in line or "not yet" in line
        )
        assert len(header) == len(row) + 5  # five characters take two cells each
        await driver.press("v")
        assert "学习率步长" in driver.text


async def test_agent_exception_stops_experiment_with_notification():
    source = read_asset("starter_agent.py").replace("next_value = 0.0", "next_value = 1 / 0")
    async with run_app(
        initial_screen=create_user_agent_lab_factory(source.replace(" if terminated ", " if True "))
    ) as driver:
        assert "ZeroDivisionError" in driver.normalized_text and "Stopped" in driver.text


async def test_every_view_renders_in_ascii_without_color(jit_disabled):
    async with run_app(
        initial_screen=create_lab_factory(), display=DisplayOptions(has_color=False, is_ascii=True)
    ) as driver:
        for key in "avv23":
            await (start_small_spread_experiment(driver) if key == "3" else driver.press(key))
            styles = [
                item.style for strip in driver.render_strips() for item in strip if item.style
            ]
            assert driver.text.isascii()
            assert all(item.color is None or item.color.is_default for item in styles)


@pytest.mark.parametrize(
    ("world", "size"),
    [("snake", TERMINAL_SIZES[0]), ("cliff", TERMINAL_SIZES[0]), ("snake", TERMINAL_SIZES[1])],
    ids=["board", "grid", "large"],
)
async def test_lab_matches_snapshot(world, size, assert_screenshot, monkeypatch, jit_disabled):
    for module in ("screens.lab.live_job", "experiments.comparison_report"):
        monkeypatch.setattr(f"snaketd.{module}.format_duration", lambda _: "1.0 s")
    steps = {"compare": "ae", "policies": "v", "summary": "v", "sweep": "2"}
    async with run_app(initial_screen=create_lab_factory(world=world), size=size) as driver:
        for name, keys in steps.items():
            await driver.press(*keys)
            if size == TERMINAL_SIZES[0]:
                assert_screenshot(driver, name)
        await start_small_spread_experiment(driver)
        assert_screenshot(driver, "spread")
