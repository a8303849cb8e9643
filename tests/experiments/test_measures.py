"""Tests of the total-reward and action measures, and of changing or continuing worlds."""

import numpy as np
import pytest

import snaketd
from snaketd.errors import InputError
from snaketd.experiments.comparison_report import build_comparison_report
from snaketd.experiments.experiment import Experiment, MethodConfig
from snaketd.experiments.measures import parse_measure
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.spread_report import build_spread_report
from snaketd.experiments.statistics import compute_ratio_components, compute_ratio_moments
from snaketd.experiments.target_spread import SpreadExperiment, SpreadRunner
from snaketd.training.jit import compile_policy
from snaketd.worlds.world_file import create_world
from tests.helpers import create_grid_world, create_robot_world


def run_uncompiled_experiment(world, methods, options=None, **experiment_kwargs):
    """Run the space-separated `methods` without requesting compilation, and return the report."""
    method_configs = tuple(map(MethodConfig.from_text, methods.split()))
    runner = ExperimentRunner(
        Experiment(world, method_configs, options or {}, **experiment_kwargs), thread_count=1
    )
    list(runner.run())
    return build_comparison_report(runner)


def create_mdp(**states):
    return create_world(
        {"kind": "mdp", "gamma": 0.5, "start": next(iter(states)), "states": states}
    )


def test_total_reward_includes_partial_episode_and_map_change():
    changes = [{"step": 6, "map": "S.H"}]
    rewards = {"step_reward": 1, "goal_reward": 10, "hole_reward": -5}
    world = create_grid_world("S.G", actions=["right"], changes=changes, **rewards)
    report = run_uncompiled_experiment(world, "sarsa", runs=2, steps=9)
    (result,) = report.build_json_data()["results"]
    assert result["curve"]["mean"].tolist() == [1, 11, 12, 22, 23, 33, 34, 29, 30]
    assert (result["late_reward"], result["greedy_value"]) == (-2, -4)
    assert [row["step"] for row in report.iter_csv_rows()] == list(range(1, 10))
    assert "--steps 9" in report.command and "--episodes" not in report.command


def test_total_reward_is_never_discounted():
    self_loop_world = create_mdp(on={"walk": {"to": "on", "reward": 2}})
    report = run_uncompiled_experiment(self_loop_world, "sarsa policy-iteration", runs=2, steps=50)
    assert report.build_json_data()["results"][0]["total_reward"] == 100


def test_action_fraction_pools_all_choices_in_state():
    # Under the random policy half of all actions leave; the mean per-episode fraction is ln 2.
    world = create_mdp(here={"stay": {"to": "here"}, "leave": {"to": "gone"}}, gone={})
    measure = "action:here:leave"
    report = run_uncompiled_experiment(
        world, "dyna-q", {"epsilon": 1, "n": 1}, runs=30, episodes=20, measure=measure
    )
    (result,) = report.build_json_data()["results"]
    assert result["share"] == pytest.approx(30 * 20 / result["steps"])
    assert result["share"] == pytest.approx(0.5, abs=0.05)


def test_action_fraction_stderr_uses_ratio_estimator():
    action_counts, visit_counts = np.array([1.0, 0, 3, 2]), np.array([2.0, 0, 4, 6])
    fraction = compute_ratio_moments(
        compute_ratio_components(action_counts[:1], visit_counts[:1]).merge(
            compute_ratio_components(action_counts[1:], visit_counts[1:])
        )
    )
    assert fraction.mean == 0.5
    assert fraction.stderr == pytest.approx(
        np.std(action_counts - visit_counts / 2, ddof=1) / 2 / 3
    )


def test_parse_measure_accepts_names_with_colons():
    world = create_mdp(**{"9:00": {"wait": {"to": "end"}, "go:fast": {"to": "end"}}, "end": {}})
    assert parse_measure(world, "action:9:00:go:fast").state_action == (0, 1)
    assert parse_measure(world, "Action:0:1").state_action == (0, 1)


@pytest.mark.parametrize(
    ("kwargs", "expected_message"),
    [
        ({"measure": "action:0:recharge"}, "lacks action"),
        ({"measure": "action:0:fly"}, "action must be"),
        ({"measure": "action:0"}, "action:STATE:ACTION"),
        ({"measure": "total-reward", "episodes": 5}, "give steps"),
        ({"measure": "return", "steps": 5}, "give episodes"),
        ({"steps": 0}, "steps"),
    ],
)
def test_compare_rejects_invalid_measure_arguments(kwargs, expected_message):
    with pytest.raises(InputError, match=expected_message):
        snaketd.compare(create_robot_world(), ["sarsa"], **kwargs)


def test_continuing_world_reports_no_loops_or_truncation():
    report = run_uncompiled_experiment(
        create_robot_world(), "sarsa policy-iteration", {"max-steps": 20}, runs=2, episodes=3
    )
    assert "loops" not in report.table[0] and "step limit" not in " ".join(report.notes)
    agent_result, planner_result = report.build_json_data()["results"]
    assert agent_result["looping_share"] == planner_result["looping_share"] == 0
    assert planner_result["late_return"] == pytest.approx(
        report.charts[0].reference_lines["optimum"]
    )


def test_spread_uses_only_available_actions():
    with pytest.raises(InputError, match="lacks action"):
        SpreadRunner(SpreadExperiment(create_robot_world(), 0, 2))
    runner = SpreadRunner(SpreadExperiment(create_robot_world(), 1, 2, samples=5))
    list(runner.run())
    assert runner.histograms["td"].moments.mean == pytest.approx(runner.true_value)
    assert "never ends" in build_spread_report(runner).notes[0]


def test_spread_seconds_exclude_compilation():
    runner = SpreadRunner(SpreadExperiment(create_robot_world(), 1, 2, samples=5))
    wait_seconds, chunks = compile_policy._compile_wait_seconds, runner.run()
    next(chunks)
    token = wait_seconds.set(wait_seconds.get() + 1000)  # as if compiling had taken this long
    list(chunks)
    wait_seconds.reset(token)
    assert runner.seconds < 0  # the 1,000 s, which never passed, were subtracted
