"""Tests of streaming statistics, experiment execution, rankings, presets and exports."""

import csv
import io
import threading
import tracemalloc
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import snaketd
from snaketd.experiments.comparison_report import build_comparison_report
from snaketd.experiments.experiment import Experiment, MethodConfig
from snaketd.experiments.presets import PRESET_NAMES
from snaketd.experiments.ranking import Score, format_ranking
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.statistics import Histogram, Moments, get_t_critical_value
from snaketd.experiments.target_spread import compute_lambda_weights
from tests.helpers import create_trainer

TEXTBOOK_OPTIONS = {"alpha": 0.5, "epsilon": 0.1}


def create_sarsa_experiment(run_count, episode_count):
    world, method_configs = snaketd.load_world("cliff"), (MethodConfig.from_text("sarsa"),)
    return Experiment(world, method_configs, TEXTBOOK_OPTIONS, run_count, episode_count)


def test_merged_moments_match_numpy():
    samples = np.random.default_rng(0).normal(1e6, 2, (100, 3))
    merged_moments = Moments.from_samples(samples[:7]).merge(Moments.from_samples(samples[7:]))
    assert merged_moments.mean == pytest.approx(samples.mean(axis=0), rel=1e-14)
    assert merged_moments.std == pytest.approx(samples.std(axis=0, ddof=1))


@pytest.mark.parametrize("sample_count", [2, 5, 11, 12, 30, 1000])
def test_t_critical_value_matches_scipy(sample_count):
    assert get_t_critical_value(sample_count) == pytest.approx(
        stats.t.ppf(0.975, sample_count - 1), abs=0.002
    )


def test_histogram_keeps_all_samples_when_range_grows():
    histogram = Histogram()
    for samples in ([1.0, 1, 2], [1e6], [-3e6, 1]):
        histogram.add_samples(np.array(samples))
    assert sum(histogram.counts.values()) == 6 and histogram.counts[0] == 4


def test_lambda_weights_give_remainder_to_full_return():
    assert compute_lambda_weights(0.5, 4).tolist() == [0.5, 0.25, 0.125, 0.125]


def test_compare_equals_mean_of_runs_for_any_thread_count():
    single_thread_result, multi_thread_result = (
        snaketd.compare("cliff", ["sarsa"], 70, 30, jobs=thread_count, **TEXTBOOK_OPTIONS)
        for thread_count in (1, 3)
    )
    assert np.array_equal(single_thread_result.mean_return, multi_thread_result.mean_return)
    assert np.array_equal(single_thread_result.stderr, multi_thread_result.stderr)
    curves = []
    for run_index in range(70):
        trainer = create_trainer("cliff", "sarsa", TEXTBOOK_OPTIONS, first_run_index=run_index)
        trainer.train(30)
        curves.append(trainer.first_run.progress.curve[0, :30])
    assert single_thread_result.mean_return[0] == pytest.approx(np.mean(curves, axis=0))
    assert single_thread_result.stderr[0] == pytest.approx(stats.sem(curves))


def test_compare_memory_does_not_grow_with_run_count():
    peak_bytes = []
    for run_count in (10, 2000, 20_000):
        tracemalloc.start()
        snaketd.compare("cliff", ["sarsa"], run_count, 20, jobs=1, **TEXTBOOK_OPTIONS)
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[2] < 1.5 * peak_bytes[1]


def test_closing_runner_iterator_stops_worker_threads():
    runner = ExperimentRunner(create_sarsa_experiment(10**6, 10**6))
    initial_threads, job_iterator = set(threading.enumerate()), runner.run()
    next(job_iterator)
    workers = set(threading.enumerate()) - initial_threads
    job_iterator.close()
    for worker in workers:
        worker.join(30)
    assert workers and not any(worker.is_alive() for worker in workers)


@pytest.mark.parametrize("name", PRESET_NAMES)
def test_presets_match_reference_values_at_reduced_size(name, cli):
    run_count = {"cliff-step-size": 2, "snake-methods": 4}.get(name, 200)
    checks = [
        check
        for part in cli.run_json(f"reproduce {name} --runs {run_count}")["parts"]
        for check in part["expected"]
    ]
    assert checks and [check for check in checks if not check["agrees"]] == []


def test_compare_reports_whether_difference_is_significant(cli):
    command_line = "compare cliff --runs 60 --epsilon 0.1 --method sarsa:alpha=0.5 --method "
    text = cli.run_text(command_line + "sarsa:alpha=0.5001")
    assert "do not differ significantly" in text.partition("Late return")[2].splitlines()[0]
    text = cli.run_text(command_line + "q-learning:alpha=0.5")
    assert "Late return: SARSA α=0.5 is best (significant at 95%)" in text


def test_looping_policies_are_counted_and_excluded_from_mean(cli):
    command_line = "compare cliff --method sarsa --alpha 0.5 --epsilon 0.1 --runs 300"
    (result,) = cli.run_json(command_line)["results"]
    assert 0.1 < result["infinite_share"] == result["looping_share"] < 0.3
    assert -19 < result["greedy_value"] <= -15


def test_spread_targets_have_more_variance_and_less_bias_as_n_grows(cli):
    command_line = "spread snake --state 50 --action d6 --samples 4000 --n 4"
    true_value_points = cli.run_json(command_line)["trade_off"]
    # The exact SDs of the TD target and the return, from assets/figures/snake-variance.toml.
    assert true_value_points[0]["sd"] == pytest.approx(0.478, abs=0.02)
    assert true_value_points[-1]["sd"] == pytest.approx(8.374, abs=0.7)
    command_line += " --bootstrap sarsa --episodes 20"
    bootstrapped_points = cli.run_json(command_line)["trade_off"]
    assert abs(bootstrapped_points[0]["bias"]) > 5 > 0.5 > abs(bootstrapped_points[-1]["bias"])


def test_reported_command_reproduces_result(cli):
    original_output = cli.run_json(
        "sweep walk19 --method n-step-td --over alpha=0.2,0.4 --over n=1,4 "
        "--runs 9 --episodes 5 --seed 3"
    )
    repeated_output = cli.run_json(original_output["command"].removeprefix("snaketd "))
    assert len(original_output["results"]) == 4
    assert [result["mean"] for result in original_output["results"]] == [
        result["mean"] for result in repeated_output["results"]
    ]


def test_csv_and_svg_exports_escape_world_name(cli):
    name = "=SUM(1) <b>$x_$ & 悬崖"
    Path("w.toml").write_text(f'name = "{name}"\nmap = "S.G"', encoding="utf-8")
    csv_text = cli.run_text("compare w.toml --runs 2 --episodes 3 --plot p.svg --csv")
    rows = list(csv.DictReader(io.StringIO(csv_text)))
    assert [(row["world"], row["episode"]) for row in rows[:3]] == [
        (f"'{name}", episode) for episode in "123"
    ]
    assert name in "".join(ElementTree.parse("p.svg").getroot().itertext())


@pytest.mark.parametrize(("suffix", "magic_bytes"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plot_flag_writes_png_and_pdf(suffix, magic_bytes, cli):
    cli.run_text(f"spread snake --state 50 --action 1 --samples 200 --lambda 0.5 --plot p.{suffix}")
    assert Path(f"p.{suffix}").read_bytes().startswith(magic_bytes)


def test_ranking_compares_failure_rate_before_mean():
    def format_ranking_against_b(moments, failure_count):
        scores = [Score("a", moments, failure_count), Score("b", Moments(92, -17.0, 9.0), 8)]
        return format_ranking(scores, 1)

    ranking = format_ranking_against_b(Moments(11, -13.0, 0.0), 89)
    assert ranking == "b is best: it fails in 8% of runs, against 89%"
    ranking = format_ranking_against_b(Moments(90, -13.0, 0.0), 10)
    assert ranking.endswith("do not differ significantly")
    assert format_ranking_against_b(Moments(11, -13.0, 0.0), 0) == "a is best (significant at 95%)"
    failed_scores = [Score("a", Moments(), 5), Score("b", Moments(), 5)]
    assert format_ranking(failed_scores, 1) == "every run failed"


def test_convergence_requires_staying_within_tolerance(cli):
    Path("w.toml").write_text(
        'map = "S....\\n.....\\n.....\\n.....\\n....G"\n'
        "step_reward = 0\ngoal_reward = 1\nslip = 0.1"
    )
    (result,) = cli.run_json("compare w.toml --method dyna-q --alpha 1 --runs 24")["results"]
    assert result["looping_share"] > 0.9 and result["episodes_to_tolerance"] is None


def test_partial_report_title_shows_completed_run_count():
    runner = ExperimentRunner(create_sarsa_experiment(1000, 5), thread_count=1)
    with closing(runner.run()) as job_iterator:
        while not runner.has_results:
            next(job_iterator)
        assert build_comparison_report(runner).title == "cliff: 1 of 1,000 runs of 5 episodes"
