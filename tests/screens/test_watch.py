"""Tests of the Watch screen's key handling and appearance."""

import asyncio
import threading
from pathlib import Path

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.registry import find_method
from snaketd.autograder.adapters.agent_file import load_agent_method
from snaketd.experiments.experiment import MethodConfig
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.watch.panels import PANELS, PanelState
from snaketd.screens.widgets.world_view import WorldView
from snaketd.training.checkpoint import list_runs, load_run
from tests.autograder.checks.students import Q_LEARNING, SARSA
from tests.screens.driver import TERMINAL_SIZES, create_watch_factory, run_app


@pytest.mark.parametrize("world", ["snake", "cliff"])
async def test_watch_matches_snapshot(world, assert_screenshot):
    async with run_app(world) as driver:
        await driver.press("w")
        await driver.train_to_step(4003)
        for digit in "1234567":
            await driver.press(digit)
            assert_screenshot(driver, f"panel-{digit}")
        await driver.press("2", "v", "enter")
        await driver.train_to_step(4003)
        assert_screenshot(driver, "pair")


async def test_large_terminal_tiles_panels(assert_screenshot):
    async with run_app(size=TERMINAL_SIZES[1]) as driver:
        await driver.press("w")
        await driver.train_to_step(4003)
        assert_screenshot(driver, "tiled")
        await driver.press("6", "3")
        title_offsets = [
            driver.text.index(f"─ {name} ─") for name in ("1 Board", "6 Error", "3 TD error")
        ]
        assert title_offsets == sorted(title_offsets) and "best Q" not in driver.text
        await driver.pilot.click(offset=(120, 35))
        await driver.press("z")
        assert "moving average" in driver.text and "Recent δ" not in driver.text
        await driver.press("z", "4", "v", "enter")
        await driver.train_to_step(4003)
        assert_screenshot(driver, "pair")
        await driver.press("v")
        await driver.submit_text("none")
        await driver.train_to_step(5)
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_until_idle()
        assert "suboptimal" in driver.text
        assert "╭" not in driver.text
        assert "Q-learning" not in driver.text


async def test_every_panel_renders_in_ascii_without_color():
    async with run_app(display=DisplayOptions(has_color=False, is_ascii=True)) as driver:
        await driver.press("w")
        await driver.train_to_step(4003)
        for digit in "1234567?":
            await driver.press(digit)
            styles = [
                segment.style
                for strip in driver.render_strips()
                for segment in strip
                if segment.style
            ]
            assert driver.text.isascii()
            assert all(style.color is None or style.color.is_default for style in styles)


async def test_values_panel_renders_outside_watch_screen():
    class PanelHostScreen(BaseScreen):
        """A screen other than Watch that shows one panel."""

        def compose_body(self):
            self.panel = PANELS[1]()
            yield self.panel

        def update_widgets(self):
            self.panel.update_content(
                PanelState(self.snake_app.session.snapshots[0], selected_state=13)
            )

    async with run_app("cliff") as driver:
        await driver.press("w")
        await driver.train_to_step(50)
        await driver.app.switch_screen(PanelHostScreen())
        await driver.wait_until_idle()
        assert "State (1,1)" in driver.text and "learnt" in driver.text


async def test_click_selects_cell_or_tab():
    async with run_app("cliff") as driver:
        await driver.press("w", "space")
        await driver.pilot.click("DigitTabs", offset=(12, 0))
        await driver.wait_until_idle()
        (view,) = (world_view for world_view in driver.screen.query(WorldView) if world_view.size)
        cell = view.world_map.get_cell(13)
        await driver.pilot.click(view, offset=(cell.left, cell.top))
        await driver.wait_until_idle()
        assert "State (1,1)" in driver.text


async def test_pause_step_back_and_parameter_keys_update_run():
    async with run_app("cliff") as driver:
        await driver.press("w")
        assert "Paused" not in driver.text
        await driver.train_to_step(50)
        previous_text = driver.text
        await driver.press(".", ".", ",", ",")
        assert "Paused" in driver.text and driver.text == previous_text
        await driver.press("a", "A", "E", "g")
        assert "γ 0.999  α 0.1  ε 0.2" in driver.text
        assert driver.app.session.snapshots[0].step_count == 50
        await driver.press("l")
        assert "SARSA has no lambda" in driver.text
        await driver.press("n")
        assert "episode 1  Paused" in driver.text
        await driver.press("u", "enter")
        assert "falls" in driver.text


async def test_watch_run_matches_api_train():
    async with run_app() as driver:
        await driver.press("w")
        expected = snaketd.train("snake", "sarsa", 300)
        await driver.train_to_step(expected.steps)
        assert np.array_equal(driver.app.session.snapshots[0].q[1:10], expected.q[1:10])


async def test_invalid_setting_keeps_form_and_input():
    async with run_app("cliff") as driver:
        await driver.press("w", "space", "s", "down")
        await driver.submit_text("7")
        assert "alpha must be from 0 to 1" in driver.text and driver.screen.focused.value == "7"
        await driver.submit_text("0.25")
        assert "α 0.25" in driver.text


async def test_run_can_be_saved_opened_and_used_as_opponent():
    async with run_app("cliff") as driver:
        await driver.press("w")
        await driver.train_to_step(30_000)
        await driver.press("ctrl+s")
        await driver.submit_text("[/]")
        assert "none of" in driver.text
        await driver.submit_text("[b]我的")
        assert [saved_run.path.stem for saved_run in list_runs(("runs",))[0]] == ["[b]我的"]
    async with run_app() as driver:
        await driver.press("r")
        assert "[b]我的" in driver.text
        await driver.press("enter", "space")
        assert driver.app.session.snapshots[0].step_count >= 30_000
        await driver.press("d", "enter")
        assert driver.screen.duel.opponent.name.startswith("SARSA, 1,")


async def test_user_agent_exception_shows_line_without_crashing_app():
    Path("agent.py").write_text(SARSA.replace("greedy = row", "greedy = 1 / (state - 24) + row"))
    initial_screen = create_watch_factory(
        "cliff", MethodConfig(load_agent_method(Path("agent.py")))
    )
    async with run_app(initial_screen=initial_screen) as driver:
        await driver.train_to_step(100)
        for digit in "1234567":
            await driver.press(digit)
            assert "line 14: ZeroDivisionError" in driver.text
        await driver.press("A")
        assert "only when it starts" in driver.text
        await driver.press("escape")
        assert driver.screen.NAME == "Home"


async def test_run_is_saved_while_training_is_blocked():
    async with run_app("cliff") as driver:
        await driver.press("w")
        await driver.train_to_step(500)
        blocked_event, release_event = threading.Event(), threading.Event()
        driver.app.session.submit_commands(blocked_event.set, release_event.wait)
        await asyncio.to_thread(blocked_event.wait)
        driver.app.save_session()
        release_event.set()
    assert load_run(list_runs()[0][0].path).trainer.step_count == 500


async def test_switch_to_uncompiled_loop_starts_with_small_chunk(monkeypatch):
    async with run_app("cliff") as driver:
        await driver.press("w")
        (stepper,), chunk_sizes = driver.app.session.agents, []
        stepper.trainer.compile()
        await driver.press("f")
        while stepper.trainer.step_count < 5_000_000:
            await asyncio.sleep(0.01)
        original_advance = stepper.advance

        def record_advance(steps, until):
            chunk_sizes.extend([steps] * stepper.settings.alpha.is_constant)
            return original_advance(steps, until)

        monkeypatch.setattr(stepper, "advance", record_advance)
        await driver.press("a")
        while not chunk_sizes:
            await asyncio.sleep(0.01)
        await driver.press("space")
        assert chunk_sizes[0] <= 100


async def test_new_seed_is_kept_after_form_validation_error():
    async with run_app("cliff") as driver:
        await driver.press("w", "space", "s", "up", "5", "down", "down")
        await driver.submit_text("7")
        await driver.submit_text("0.25")
        assert driver.app.session.agents[0].trainer.seed == 5


async def test_builtin_method_is_compiled_after_replacing_user_agent_with_same_flags(monkeypatch):
    compiled_trainers = []
    monkeypatch.setattr("snaketd.training.jit.loader.loaded_kernels", {})
    monkeypatch.setattr(
        "snaketd.training.trainer.compile_trainers",
        lambda trainers, background: compiled_trainers.extend(trainers),
    )
    Path("agent.py").write_text(Q_LEARNING.replace(", next_action=None", ""))
    method_config = MethodConfig(
        load_agent_method(Path("agent.py")), {"alpha": 0.5, "epsilon": 0.1}
    )
    async with run_app(initial_screen=create_watch_factory("cliff", method_config)) as driver:
        await driver.train_to_step(5)
        await driver.press("m")
        await driver.submit_text("q-learning")
        await driver.train_to_step(5)
    assert [trainer.settings.method.name for trainer in compiled_trainers] == ["q-learning"]


async def test_reset_or_world_change_saves_previous_run():
    async with run_app("cliff") as driver:
        await driver.press("w")
        await driver.train_to_step(700)
        await driver.train_to_step(600)
        await driver.press("w")
        await driver.submit_text("lake")
        await driver.train_to_step(500)
        driver.app.save_session()
    saved_runs = {
        (saved_run.world, load_run(saved_run.path).trainer.step_count)
        for saved_run in list_runs()[0]
    }
    assert {("cliff", 700), ("cliff", 600), ("lake", 500)} <= saved_runs


async def test_long_update_fills_panel_and_counts_omitted_terms():
    method_configs = [MethodConfig(find_method("n-step-sarsa"), {"n": 150, "epsilon": 1})]
    async with run_app(initial_screen=create_watch_factory("cliff", *method_configs)) as driver:
        await driver.train_to_step(151)
        await driver.press("7")
        rows = driver.text.splitlines()
        (ellipsis_row,) = (
            y for y, row in enumerate(rows) if row.startswith(" …") and " more" in row
        )
        visible_term_count = ellipsis_row - next(
            y for y, row in enumerate(rows) if "The target" in row
        )
        term_count = len(driver.app.session.snapshots[0].explanation.target_terms)
        assert visible_term_count + int(rows[ellipsis_row].split()[1]) == term_count
        # Below the ellipsis are the last term, the status line and the key bar.
        assert ellipsis_row == len(rows) - 4
