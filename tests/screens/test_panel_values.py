"""Tests of the numbers, colors and tied actions that Watch's panels show."""

import re

import numpy as np
import pytest

from snaketd.algorithms.common.monitor import create_monitor, get_mean_errors, record_td_error
from snaketd.formatting import format_to_width
from snaketd.screens.watch.panels.base_panel import ColorLegend
from snaketd.training.checkpoint import load_run
from tests.helpers import ROOT
from tests.screens.driver import create_watch_factory, run_app


def run_watch_app(world, *methods):
    return run_app(initial_screen=create_watch_factory(world, *methods))


def test_mean_td_error_is_weighted_mean_of_observed_errors():
    monitor = create_monitor(2, 0)
    record_td_error(monitor, 0, 0, -1.0, 0.0)
    assert get_mean_errors(monitor)[0].tolist() == [-1, 1]
    record_td_error(monitor, 0, 0, 3.0, 0.0)
    means = get_mean_errors(monitor)
    assert means[0, 0] == pytest.approx((0.9 * -1 + 3) / 1.9) and np.isnan(means[1]).all()


def test_run_saved_without_error_weights_gets_them_from_visits():
    state = load_run(ROOT / "tests/compatibility/samples/run-format-1-sarsa.npz").trainer.first_run
    expected = 1 - 0.9 ** state.visit_counts.sum(axis=1)
    assert expected.any() and state.monitor.error_weights == pytest.approx(expected)


async def test_td_error_panel_shows_first_error_without_bias_toward_zero(jit_disabled):
    async with run_watch_app("windy", "q-learning") as driver:
        await driver.train_to_step(1)
        await driver.press("3")
        assert "-1.00" in driver.text and "-0.10" not in driver.text and "-.10" not in driver.text


@pytest.mark.parametrize("panel_key", "236")
@pytest.mark.parametrize("world", ["snake", "cliff"])
async def test_two_agents_share_color_scale_and_print_no_hashes(world, panel_key, jit_disabled):
    async with run_watch_app(world, "sarsa:initial=0", "q-learning:initial=-300") as driver:
        await driver.train_to_step(300)
        await driver.press(panel_key)
        legends = [legend for legend in driver.screen.query(ColorLegend) if legend.is_on_screen]
        assert len(legends) == 2
        assert len({(legend._scale.low, legend._scale.high) for legend in legends}) == 1
        assert "##" not in driver.text


@pytest.mark.parametrize(
    ("value", "width", "expected"),
    [(-100, 4, "-100"), (-100, 3, "<-9"), (-13, 2, "<0"), (100, 2, ">9"), (-1, 1, "-")],
)
def test_value_too_wide_for_cell_becomes_bound(value, width, expected):
    assert format_to_width(value, width) == expected


async def test_policy_iteration_shows_ties_despite_rounding(monkeypatch):
    """In Figure 4.1, 6 of the 14 states have tied greedy actions for the random policy's values."""
    policy_masks = []
    monkeypatch.setattr(
        "snaketd.screens.watch.panels.policy_panel.draw_policy",
        lambda world_map, policy_mask, *_: policy_masks.append(policy_mask),
    )
    async with run_watch_app("corners", "policy-iteration") as driver:
        await driver.train_to_step(1)
        await driver.press("4")
    assert np.count_nonzero(policy_masks[-1].sum(axis=1) > 1) == 6


async def test_update_panel_counts_every_omitted_change(jit_disabled):
    # The random policy does not finish the cliff in 300 steps, so each of them is one update.
    method = "mc:visits=every,epsilon=1,max-steps=300"
    async with run_watch_app("cliff", method) as driver:
        await driver.train_to_step(299)
        await driver.press("7", "full_stop")
        await driver.wait_until_idle()
        table_text = driver.text[driver.text.index("Updated") :]
        listed_count = len(re.findall(r"\(\d+,\d+\) [a-z]+ +-?[\d.]+ +1 ", table_text))
        assert f"… {300 - listed_count} more" in table_text
