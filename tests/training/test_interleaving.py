"""Interleaved runs are bitwise identical to sequential runs."""

import random

import numpy as np
import pytest

from snaketd.training import array_packing
from snaketd.training.batch_loop import Batch, create_slots, train_batch
from snaketd.training.configuration import create_settings
from snaketd.training.sampling import MAX_INTERLEAVED_ACTION_COUNT, build_epsilon_greedy_table
from snaketd.training.state import StopCondition
from snaketd.training.trainer import Trainer
from tests.helpers import create_random_world, create_trainer


def run_interleaved_interpreted(trainer, step_budget, stop_condition):
    """Run the interleaved loop in Python, and return the index of the first unfinished run."""
    handles = [
        trainer._create_run_handle(None, run_index) for run_index in range(len(trainer.packed_runs))
    ]
    task = array_packing.to_memoryviews(trainer.task)
    batch = Batch(True, create_slots().data, task, 0, 1, len(handles), handles.__getitem__)
    return train_batch(trainer.get_agent_functions(), batch, 0, step_budget, stop_condition)[0]


@pytest.mark.parametrize("seed", range(30))
def test_interleaved_matches_sequential_for_any_budget(seed):
    rng, world = random.Random(seed), create_random_world(seed)
    method = rng.choice(["q-learning", "sarsa", "mc-exploring-starts", "double-q", "td0"])
    settings = create_settings(world, method, {"max-steps": rng.choice([1, 7, 40])})
    run_count = rng.choice([2, 7, 8, 9, 20])
    stop_condition = StopCondition(6, rng.choice([30, 10**9]))
    interleaved, sequential = (
        Trainer(world, settings, seed, run_count=run_count, bucket_count=4) for _ in range(2)
    )
    sequential.advance(10**9, stop_condition.episode_limit, [], stop_condition.step_limit)
    while True:
        initial_step_count, step_budget = interleaved.step_count, rng.choice([1, 5, 16, 100])
        if run_interleaved_interpreted(interleaved, step_budget, stop_condition) == run_count:
            break
        assert interleaved.step_count == initial_step_count + step_budget
    assert interleaved.packed_runs.tobytes() == sequential.packed_runs.tobytes()


@pytest.mark.parametrize(
    ("world", "method", "options"),
    [
        ("cliff", "q-learning", {"epsilon": 0.1, "alpha": 0.5}),
        ("lake8", "sarsa", {}),
        ("gym:Taxi-v4", "q-learning", {"max-steps": 30}),  # six actions, and many start states
        ("maze-blocking", "sarsa", {"temperature": 1}),
        ("snake", "expected-sarsa", {"alpha": "1/n"}),
    ],
)
def test_compiled_interleaved_matches_sequential(world, method, options):
    interleaved, sequential = (
        create_trainer(world, method, options, run_count=11) for _ in range(2)
    )
    interleaved.compile()
    assert interleaved._get_kernel_call().arguments.slots[0] == 1, "Batch.is_interleaved is false"
    while interleaved.step_count < 11 * 1500:
        interleaved.advance(997, step_limit=1500)
    while sequential.step_count < 11 * 1500:
        sequential.advance(10**6, update_log=[], step_limit=1500)
    assert interleaved.packed_runs.tobytes() == sequential.packed_runs.tobytes()


def test_interleaved_matches_sequential_with_nan_values():
    interleaved, sequential = (create_trainer("cliff", "q-learning", run_count=2) for _ in range(2))
    interleaved.all_runs.q[:, ::2, ::2] = sequential.all_runs.q[:, ::2, ::2] = np.nan
    run_interleaved_interpreted(interleaved, 10**6, StopCondition(99, 300))
    sequential.advance(10**6, 99, [], 300)
    assert np.array_equal(interleaved.all_runs.visit_counts, sequential.all_runs.visit_counts)


@pytest.mark.parametrize("action_count", range(1, MAX_INTERLEAVED_ACTION_COUNT + 1))
def test_epsilon_greedy_table_is_uniform_over_candidates(action_count):
    greedy_table, exploration_table = build_epsilon_greedy_table(action_count)
    for mask in range(1, 2**action_count):
        is_greedy = np.array([mask >> action & 1 for action in range(action_count)])
        greedy_counts = np.bincount(greedy_table[mask], minlength=action_count)
        exploration_counts = np.bincount(exploration_table[mask], minlength=action_count)
        assert greedy_counts / greedy_table.shape[1] == pytest.approx(is_greedy / is_greedy.sum())
        assert len(set(exploration_counts)) == 1
