"""Tests of convergence times, against runs that are trained and evaluated one at a time."""

import math
from collections import Counter

import numpy as np
import pytest

import snaketd
from snaketd.experiments import convergence
from snaketd.experiments.experiment import Experiment, MethodConfig
from snaketd.experiments.jobs import run_job
from snaketd.experiments.runner import ExperimentRunner
from snaketd.training.evaluation import evaluate_deterministic_policy
from snaketd.training.trainer import Trainer
from tests.helpers import create_grid_world, create_trainer

EPISODE_COUNT, RUN_COUNT, TOLERANCE = 40, 53, 1.0


def compute_reference_convergence_time(experiment, settings, run_index):
    world, convergence_time = experiment.world, math.inf
    trainer = Trainer(world, settings, first_run_index=run_index)
    optimal_value = snaketd.solve(world).start_value
    for check_time in convergence.get_convergence_check_times(experiment):
        trainer.train(check_time)
        policy = trainer.first_run.q.argmax(axis=1)
        value = evaluate_deterministic_policy(world, policy, world.gamma).value
        is_converged = value >= optimal_value - TOLERANCE
        convergence_time = min(convergence_time, check_time) if is_converged else math.inf
    return convergence_time


@pytest.mark.parametrize(
    ("batch_state_count", "pauses_to_record"), [(1, False), (1000, False), (1000, True)]
)
@pytest.mark.parametrize("slip", [0, 0.1])
def test_convergence_times_match_per_run_reference(
    slip, batch_state_count, pauses_to_record, monkeypatch
):
    monkeypatch.setattr(
        "snaketd.experiments.run_batch.can_record_policies_in_loop",
        lambda *_: not pauses_to_record,
    )
    monkeypatch.setattr(convergence, "BATCH_STATE_COUNT", batch_state_count)
    world, options = create_grid_world("S../.#./..G", slip=slip), {"alpha": 0.9, "epsilon": 0.3}
    method_configs = (MethodConfig.from_text("sarsa"),)
    experiment = Experiment(
        world, method_configs, options, RUN_COUNT, EPISODE_COUNT, tolerance=TOLERANCE
    )
    run_job(runner := ExperimentRunner(experiment, thread_count=1))
    expected = [
        compute_reference_convergence_time(experiment, runner.conditions[0].settings, run_index)
        for run_index in range(RUN_COUNT)
    ]
    assert len(set(expected)) > 3
    assert runner.summaries[0].convergence_time_counts == Counter(expected)
    assert runner.summaries[0].median_convergence_time == np.median(expected)


@pytest.mark.parametrize("world", ["cliff", "gambler"])
def test_policies_recorded_in_loop_match_those_of_paused_run(world):
    recording_trainer, reference_trainer = (
        create_trainer(world, "sarsa", run_count=9, evaluation_episodes=check_times)
        for check_times in ([1, 5], ())
    )
    recording_trainer.compile()
    recording_trainer.train(7)
    for check_index, episode_count in enumerate([1, 5]):
        reference_trainer.train(episode_count)
        recorded_policies = recording_trainer.all_runs.progress.greedy_policies[:, check_index]
        decision_state_mask = recording_trainer.world.decision_state_mask
        assert np.array_equal(
            recorded_policies[:, decision_state_mask],
            reference_trainer.get_greedy_policies()[:, decision_state_mask],
        )
