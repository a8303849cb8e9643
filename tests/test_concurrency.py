"""Tests of nested thread pool use and the synchronized cache."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from snaketd.concurrency import (
    current_pool,
    run_in_current_pool,
    start_thread,
    synchronized_lru_cache,
)


def run_tasks_in_pool(thread_count, tasks):
    def run_tasks():
        current_pool.set(pool)
        return run_in_current_pool(tasks)

    with ThreadPoolExecutor(thread_count) as pool:
        return pool.submit(run_tasks).result(30)


@pytest.mark.parametrize("thread_count", [1, 3])
def test_run_in_current_pool_preserves_task_order(thread_count):
    tasks = [partial(pow, 2, exponent) for exponent in range(6)]
    assert run_tasks_in_pool(thread_count, tasks) == [1, 2, 4, 8, 16, 32]


def test_run_in_current_pool_uses_idle_thread():
    barrier = threading.Barrier(2, timeout=20)
    assert sorted(run_tasks_in_pool(2, [barrier.wait, barrier.wait])) == [0, 1]


def test_synchronized_cache_computes_once_without_blocking_other_keys():
    calls, start_event, release_event = [], threading.Event(), threading.Event()

    @synchronized_lru_cache(4)
    def double(number):
        calls.append(number)
        start_event.set()
        assert number != 1 or release_event.wait(20)
        return 2 * number

    first_future = start_thread(partial(double, 1))
    start_event.wait(20)
    second_future = start_thread(partial(double, 1))
    assert double(2) == 4
    release_event.set()
    assert (first_future.result(), second_future.result(), calls) == (2, 2, [1, 2])
