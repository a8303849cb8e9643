"""The performance of each method with its default settings, on randomly generated worlds."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import snaketd
from benchmarks.common import print_header, print_row
from snaketd.algorithms.common.method import CONTROL, PREDICTION
from snaketd.algorithms.registry import get_method_names
from snaketd.training.diagnostics import compute_normalized_score, compute_relative_error
from snaketd.worlds.procedural import generate_student_world

FIRST_SEED = 70_000  # the defaults were tuned on seeds below 1,000


def score_default_run(world, method):
    """Train `method` on `world`, and return its score and the CPU seconds taken.

    For control, the score is the fraction of the gap from the random policy's value to the optimal
    value that was closed. For prediction, it is 1 minus the relative error. A diverged run has -∞.
    """
    snaketd.train(world, method, episodes=0)  # compile outside the timing
    start_time = time.thread_time()
    try:
        result = snaketd.train(world, method)
    except snaketd.InputError:  # the values diverged
        return -np.inf, time.thread_time() - start_time
    if result.greedy_value is None:
        score = 1 - compute_relative_error(
            world, result.settings, result.rms_error, result.true_values
        )
    else:
        score = compute_normalized_score(world, world.gamma, result.greedy_value)
    return score, time.thread_time() - start_time


def run_benchmarks(arguments):
    worlds = [generate_student_world(FIRST_SEED + index) for index in range(arguments.worlds)]
    small_world_mask = np.array([world.decision_state_mask.sum() <= 150 for world in worlds])
    print_header("", "worlds at 0.9", "at 0.7", "longest run up to 150 states, s", "longest, s")
    for method in arguments.method or get_method_names(CONTROL, PREDICTION):
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(score_default_run, worlds, [method] * len(worlds)))
        scores, seconds = np.array(results).T
        pass_rates = (f"{(scores >= threshold).mean():.1%}" for threshold in (0.9, 0.7))
        print_row(
            method, *pass_rates, f"{seconds[small_world_mask].max():.1f}", f"{seconds.max():.1f}"
        )
