"""The single-core speed of snaketd and other implementations, in million steps per CPU second."""

import os
import subprocess
from functools import partial

import snaketd
from benchmarks import python_baselines
from benchmarks.common import measure_step_rate, print_header, print_row

SETTINGS = {
    "alpha": python_baselines.ALPHA,
    "epsilon": python_baselines.EPSILON,
    "initial": 0,
    "max_steps": 0,
}
RUN_COUNT, EPISODE_COUNT, LONG_RUN_EPISODE_COUNT = 4000, 500, 5_000_000
STEPS_PER_RUN = 10_600  # the approximate total of 500 episodes on the cliff
JAX_STEP_COUNT, JAX_BATCH_SIZES = 3000, (256, 512, 1024, 2048, 4096)
ROUND_COUNT = 5  # the best round counts; implementations alternate, so they see the same load


def run_benchmarks(arguments):
    if hasattr(os, "sched_setaffinity"):  # on several cores, JAX's threads spin while they wait
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    compare_with_jax()
    print()
    compare_with_baselines(arguments.limit)


def run_comparison(world, method):
    """Run `snaketd.compare` on one thread, and return its total step count."""
    return snaketd.compare(world, [method], RUN_COUNT, EPISODE_COUNT, jobs=1, **SETTINGS).steps


def compare_with_jax():
    """Print the rate of `snaketd.compare` beside that of the fastest JAX configuration."""
    from benchmarks import jax_baseline

    trainer_factories = jax_baseline.create_vmap_trainer, jax_baseline.create_flat_trainer
    print_header("", "`compare`", "JAX at its best", "its batch", "ratio")
    for world in map(snaketd.load_world, ("cliff", "snake", "lake8")):
        for method in ("q-learning", "sarsa"):
            train_fns = [
                jax_baseline.compile_trainer(factory, world, method, run_count, JAX_STEP_COUNT)
                for factory in trainer_factories
                for run_count in JAX_BATCH_SIZES
            ]
            train_fns.sort(
                key=lambda train_fn: -measure_step_rate(partial(run_and_count_steps, train_fn), 2)
            )
            assert_rewards_match(world, method, train_fns[0]())
            workloads = [
                partial(run_comparison, world, method),
                *(partial(run_and_count_steps, train_fn) for train_fn in train_fns[:3]),
            ]
            round_rates = [
                [measure_step_rate(workload, 1) for workload in workloads]
                for _ in range(ROUND_COUNT)
            ]
            snaketd_rate, *jax_rates = map(max, zip(*round_rates, strict=True))
            best_jax_rate = max(jax_rates)
            batch_size = train_fns[jax_rates.index(best_jax_rate)]().shape[1]
            rates = (f"{rate / 1e6:.0f}" for rate in (snaketd_rate, best_jax_rate))
            print_row(
                f"{world.name}, {method}", *rates, batch_size, f"{snaketd_rate / best_jax_rate:.2f}"
            )


def run_and_count_steps(train_fn):
    return train_fn().size


def assert_rewards_match(world, method, rewards):
    """Assert that the baseline's mean total reward is within 5 standard errors of snaketd's.

    This shows that both implementations do the same work.
    """
    total_rewards = rewards.sum(axis=0)
    snaketd_report = snaketd.compare(world, [method], 1000, steps=JAX_STEP_COUNT, **SETTINGS)
    difference = abs(float(total_rewards.mean()) - snaketd_report.total_reward[0])
    standard_error = total_rewards.std() * (1 / len(total_rewards) + 1 / 1000) ** 0.5
    assert difference < 5 * standard_error, (world.name, method, difference)


def compare_with_baselines(c_program_path):
    """Print each implementation's rate on the cliff, for many short runs and one long run."""
    from benchmarks import jax_baseline

    cliff = snaketd.load_world("cliff")
    long_jax_train_fn = jax_baseline.compile_trainer(
        jax_baseline.create_vmap_trainer, cliff, "q-learning", 1, 10_000_000
    )
    snaketd_rates = (
        measure_step_rate(partial(run_comparison, cliff, "q-learning")),
        measure_step_rate(
            lambda: snaketd.train(cliff, "q-learning", LONG_RUN_EPISODE_COUNT, **SETTINGS).steps
        ),
    )
    rates = {
        "snaketd": snaketd_rates,
        "JAX": (None, measure_step_rate(partial(run_and_count_steps, long_jax_train_fn))),
        "numpy across seeds": (
            python_baselines.measure_numpy_rate(RUN_COUNT, 3000),
            python_baselines.measure_numpy_rate(1, 20_000),
        ),
        "plain Python": (
            python_baselines.measure_pure_python_rate(100, STEPS_PER_RUN),
            python_baselines.measure_pure_python_rate(1, 1_000_000),
        ),
        "Gymnasium and numpy": (
            python_baselines.measure_gymnasium_rate(5, STEPS_PER_RUN),
            python_baselines.measure_gymnasium_rate(1, 50_000),
        ),
    }
    if c_program_path:
        commands = [
            [c_program_path, *map(str, size)]
            for size in ((RUN_COUNT, EPISODE_COUNT), (1, LONG_RUN_EPISODE_COUNT))
        ]
        rates["hand-written C"] = [
            max(float(subprocess.run(command, capture_output=True).stdout) for _ in range(3))
            for command in commands
        ]
    print_header("Q-learning on the cliff", "many runs", "ratio", "one long run", "ratio")
    for name, baseline_rates in rates.items():
        cells = (
            (f"{baseline_rate / 1e6:.3g}", f"{snaketd_rate / baseline_rate:,.2f}")
            if baseline_rate
            else ("above", "")
            for snaketd_rate, baseline_rate in zip(snaketd_rates, baseline_rates, strict=True)
        )
        print_row(name, *(cell for pair in cells for cell in pair))
