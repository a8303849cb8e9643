"""Tests of how tables and plots report diverged runs."""

import numpy as np
import pytest

import snaketd
from snaketd.experiments.jobs import create_job, run_job
from snaketd.experiments.presets import limit_experiment_size, load_preset
from snaketd.rendering.figures.charts import create_chart_figure

DIVERGING_FLAGS = "--lambda 0.9 --initial 0 --traces accumulating --max-steps 0 --episodes 10"
SWEEP_COMMAND = f"sweep walk19 --method td-lambda --over alpha=0.2,0.5,0.9,1 {DIVERGING_FLAGS}"


def test_sweep_lists_diverged_settings_separately(cli):
    (row,) = [line for line in cli.run_text(SWEEP_COMMAND).splitlines() if line.startswith("TD(λ)")]
    assert row.split()[:2] == ["TD(λ)", "0.2"] and row.split()[-3:] == ["none", "0.9", "1"]
    results = cli.run_json(SWEEP_COMMAND)["results"]
    assert [result["diverged_share"] > 0 for result in results] == [False, False, True, True]


def test_compare_labels_diverged_method(cli):
    text = cli.run_text(f"compare walk19 --method td-lambda:alpha=1 --method td0 {DIVERGING_FLAGS}")
    assert "α=1 (diverged)" in text and "runs diverged" in text and "do not differ" not in text


def test_monte_carlo_with_step_size_one_is_not_diverged():
    result = snaketd.sweep("cliff", "mc-prediction", {"alpha": [1]}, runs=4, episodes=3)
    assert np.all(result.diverged_share == 0)


def run_preset(name, run_count):
    parts = load_preset(name).parts
    jobs = [create_job(limit_experiment_size(part.experiment, run_count, 0)) for part in parts]
    return [run_job(job, lambda _: None) for job in jobs]


def test_two_sweep_figure_is_widescreen_labeled_and_marks_divergence():
    figure = create_chart_figure(run_preset("lambda", 20))
    assert np.divide(*figure.get_size_inches()) == pytest.approx(16 / 9)
    titles = [axes.get_title().partition(" on ")[0] for axes in figure.axes]
    assert titles == ["(a) λ-return", "(b) TD(λ)"]
    legends = [[text.get_text() for text in axes.get_legend().texts] for axes in figure.axes]
    assert ["diverged" in legend for legend in legends] == [False, True]
