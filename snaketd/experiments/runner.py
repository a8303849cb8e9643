"""Execution of an experiment in batches of runs, on a thread pool.

Batches have fixed sizes and are merged in order, so results do not depend on the thread count.
"""

import os
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait

from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.config.settings import Settings
from snaketd.concurrency import current_pool
from snaketd.experiments.experiment import Condition, Experiment
from snaketd.experiments.run_batch import (
    RunSummary,
    create_batch_trainer,
    run_batch,
    run_planner_batch,
)
from snaketd.training.jit.compile_policy import get_time_excluding_compilation
from snaketd.training.trainer import Trainer

# Small batches first, so that curves appear at once, even before the loops are compiled.
INITIAL_BATCH_SIZES = (1, 2, 5, 40, 208)
MAX_BATCH_RUN_COUNT = 512
MAX_BATCH_LENGTH = {"episode": 256_000, "step": 2_000_000}
MAX_BATCH_BYTES = 16_000_000
POLL_INTERVAL_SECONDS = 0.05


def _is_in_process_user_agent(condition: Condition) -> bool:
    """Return whether the method is a user's class or function, which runs in this process."""
    method = condition.settings.method
    return bool(method.user_agent) and method.source_path is None


class ExperimentRunner:
    """A comparison or sweep in progress. `summaries` has each condition's results so far."""

    def __init__(self, experiment: Experiment, thread_count: int | None = None) -> None:
        self.experiment, self.conditions = experiment, experiment.build_conditions()
        self.summaries = [RunSummary() for _ in self.conditions]
        self.thread_count = thread_count or os.process_cpu_count() or 1
        if any(map(_is_in_process_user_agent, self.conditions)):
            self.thread_count = 1  # in-process agents share Python's global random generators
        self.seconds = 0.0
        self.chunk_count = 0  # training chunks completed by built-in methods
        # The episodes or steps done in unmerged batches, by (condition index, first run index).
        self._pending_batch_progress: dict[tuple[int, int], int] = {}
        self._started_batch_sizes: list[int] = []  # in runs
        self._stop_event = threading.Event()
        self.pause_lock = threading.Lock()  # while it is held, workers block between chunks

    def iter_trainers(self) -> Iterator[Trainer]:
        """Yield a one-run trainer for each condition whose training loop can be compiled."""
        for condition in self.conditions:
            method = condition.settings.method
            if method.category != PLANNER and not method.user_agent:
                yield create_batch_trainer(self.experiment, condition.settings, 0, 1)

    @property
    def min_step_count(self) -> int:
        """A lower bound on the total number of training steps."""
        agent_count = sum(
            condition.settings.method.category != PLANNER for condition in self.conditions
        )
        return agent_count * self.experiment.runs * self.experiment.run_length

    @property
    def progress(self) -> float:
        """The completed fraction of all episodes or steps."""
        completed_length = (
            sum(summary.run_count for summary in self.summaries) * self.experiment.run_length
        )
        total_length = len(self.conditions) * self.experiment.runs * self.experiment.run_length
        return (completed_length + sum(self._pending_batch_progress.copy().values())) / total_length

    @property
    def started_fraction(self) -> float:
        """The fraction of all runs that have started, counting at least one run."""
        return max(1, sum(self._started_batch_sizes)) / (
            len(self.conditions) * self.experiment.runs
        )

    @property
    def has_results(self) -> bool:
        """Whether enough conditions have results for a first report."""
        return all(
            summary.run_count for summary in self.summaries[: len(self.experiment.method_configs)]
        )

    def run(self) -> Generator[None]:
        """Run the experiment, merging each finished batch into `summaries`.

        Yield after each batch or `POLL_INTERVAL_SECONDS` of waiting. Closing the generator stops
        the worker threads.
        """
        start_time = get_time_excluding_compilation()
        queue: deque[tuple[int, int, Future[RunSummary]]] = deque()
        batches = self._iter_batches()
        pool = ThreadPoolExecutor(self.thread_count)
        try:
            while True:
                while len(queue) < 3 * self.thread_count and (batch := next(batches, None)):
                    queue.append((batch[0], batch[1], pool.submit(self._run_batch, pool, *batch)))
                if not queue:
                    break
                condition_index, first_run_index, future = queue[0]
                if wait([future], POLL_INTERVAL_SECONDS).done:
                    self.summaries[condition_index] = self.summaries[condition_index].merge(
                        future.result()
                    )
                    self._pending_batch_progress.pop((condition_index, first_run_index), None)
                    queue.popleft()
                self.seconds = get_time_excluding_compilation() - start_time
                yield
        finally:
            self._stop_event.set()
            # Do not wait: a thread in a long solver call stops only when that call returns.
            pool.shutdown(wait=False, cancel_futures=True)

    def _iter_batches(self) -> Iterator[tuple[int, int, int]]:
        """Yield (condition index, first run index, run count), round-robin over the conditions."""
        round_robin_queue = deque(
            (condition_index, self._iter_run_ranges(condition.settings))
            for condition_index, condition in enumerate(self.conditions)
        )
        while round_robin_queue:
            condition_index, run_ranges = round_robin_queue.popleft()
            if run_range := next(run_ranges, None):
                yield condition_index, *run_range
                round_robin_queue.append((condition_index, run_ranges))

    def _iter_run_ranges(self, settings: Settings) -> Iterator[tuple[int, int]]:
        """Yield (first run index, run count) for each batch of one condition."""
        experiment = self.experiment
        if settings.method.category == PLANNER:
            yield 0, experiment.runs
            return
        max_batch_size = 1
        if not settings.method.user_agent:
            bytes_per_run = Trainer(experiment.world, settings, bucket_count=0).packed_runs.nbytes
            max_size_by_length = MAX_BATCH_LENGTH[experiment.unit] // experiment.run_length
            max_batch_size = max(
                1, min(MAX_BATCH_RUN_COUNT, max_size_by_length, MAX_BATCH_BYTES // bytes_per_run)
            )
        first_run_index, initial_sizes = 0, iter(INITIAL_BATCH_SIZES)
        while first_run_index < experiment.runs:
            run_count = min(
                next(initial_sizes, max_batch_size),
                max_batch_size,
                experiment.runs - first_run_index,
            )
            yield first_run_index, run_count
            first_run_index += run_count

    def _run_batch(
        self, pool: Executor, condition_index: int, first_run_index: int, run_count: int
    ) -> RunSummary:
        def on_chunk(completed_length: int) -> None:
            self._pending_batch_progress[condition_index, first_run_index] = completed_length
            self.chunk_count += not self.conditions[condition_index].settings.method.user_agent
            with self.pause_lock:
                if self._stop_event.is_set():
                    raise CancelledError

        self._started_batch_sizes.append(run_count)
        if not self.experiment.world.is_small:  # let slow solvers spread their work over the pool
            current_pool.set(pool)
        settings = self.conditions[condition_index].settings
        if settings.method.category == PLANNER:
            return run_planner_batch(self.experiment, settings)
        return run_batch(self.experiment, settings, first_run_index, run_count, on_chunk)
