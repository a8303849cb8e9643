"""The heuristic that decides when to compile a training job that started in the interpreter."""

import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from time import process_time  # CPU time: machine load slows the compiler and job equally

from snaketd.training.jit import loader
from snaketd.training.trainer import Trainer, compile_trainers

MIN_STEP_SECONDS = 1.5e-6  # lower bound for one interpreted step
MIN_SAMPLE_SECONDS = 0.15  # measurement time before an extrapolation can justify lowering
NOTIFICATION_THRESHOLD_SECONDS = 1.0
COMPILING_MESSAGE = "Compiling, which is needed only once..."

# Called with COMPILING_MESSAGE before a long compilation, and with "" after it.
compile_status_callback: ContextVar[Callable[[str], None]] = ContextVar(
    "compile_status_callback", default=lambda _: None
)
_compile_wait_seconds = ContextVar("compile_wait_seconds", default=0.0)
# This process's interpreted time for each IRKey, so that many short jobs can justify compiling.
_interpreted_seconds: Counter[object] = Counter()


class CompilePolicy:
    """A timer for one job that compiles its trainers once that is expected to save time.

    `min_step_count` is a lower bound on the job's steps. With `background`, the compiler runs at
    low priority.
    """

    def __init__(
        self, trainers: Iterable[Trainer], min_step_count: float = 0, background: bool = False
    ):
        self._background, self._last_check_time = background, process_time()
        self._trainers = {
            trainer.kernel_key: trainer for trainer in trainers if trainer.needs_compilation
        }
        self._min_job_seconds = min_step_count * MIN_STEP_SECONDS
        self._load_seconds: dict[loader.KernelKey, float] = {}
        self._elapsed_seconds = 0.0
        # (elapsed seconds, progress) over the second half of the elapsed time.
        self._progress_samples = deque([(0.0, 0.0)])
        self.compile_if_faster(0.0)

    def reset_timer(self) -> None:
        """Restart the timer, so that the time since the last check does not count as training."""
        self._last_check_time = process_time()

    def compile_if_faster(self, progress: float, started_fraction: float = 1.0) -> None:
        """Compile the training loops that are expected to save more time than compiling takes.

        Call this periodically during the job. `progress` is its completed fraction, or 0 if
        unknown. `started_fraction` is the fraction of its runs that have started; each remaining
        run is assumed to take as long as those.
        """
        if not self._trainers:
            return
        ir_keys = {key.ir_key for key in self._trainers}
        seconds = process_time() - self._last_check_time
        _interpreted_seconds.update(dict.fromkeys(ir_keys, seconds / len(ir_keys)))
        self._elapsed_seconds += seconds
        remaining_seconds = max(
            self._estimate_remaining_seconds(progress),
            self._elapsed_seconds * (1 - started_fraction) / started_fraction,
        )
        previous_job_seconds = (
            sum(_interpreted_seconds[ir_key] for ir_key in ir_keys) - self._elapsed_seconds
        )
        # Jobs like the earlier ones may follow. If `progress` is 0, expect the elapsed time again.
        likely_seconds = previous_job_seconds + (
            min(self._elapsed_seconds, remaining_seconds) if progress else self._elapsed_seconds
        )
        expected_seconds = max(self._min_job_seconds - self._elapsed_seconds, likely_seconds)
        if (
            progress < 1
            and max(expected_seconds, remaining_seconds) > loader.estimate_lookup_seconds()
        ):
            self._load_seconds = self._load_seconds or {
                kernel_key: loader.estimate_load_seconds(kernel_key)
                for kernel_key in self._trainers
            }
            self._compile_kernels(self._select_kernels(expected_seconds, remaining_seconds))
        self.reset_timer()

    def _estimate_remaining_seconds(self, progress: float) -> float:
        """Record `progress`, and estimate the job's remaining time, or 0 without new progress.

        Only the recent rate is extrapolated, as the first episodes are by far the longest.
        """
        self._progress_samples.append((self._elapsed_seconds, progress))
        while (
            self._progress_samples[1][0] <= self._elapsed_seconds / 2
            and self._progress_samples[1][1] < progress
        ):
            self._progress_samples.popleft()
        sample_seconds, sample_progress = self._progress_samples[0]
        if progress <= sample_progress:
            return 0.0
        return (
            (self._elapsed_seconds - sample_seconds) * (1 - progress) / (progress - sample_progress)
        )

    def _select_kernels(
        self, expected_seconds: float, remaining_seconds: float
    ) -> list[loader.KernelKey]:
        """Return the kernels to compile now, given two estimates of the job's remaining time.

        Return all kernels, or else those whose IR is cached, if that saves more time than it takes.
        Otherwise return those whose machine code is cached, which cost nothing to load.
        """
        lowered_keys = [
            key for key, cost in self._load_seconds.items() if cost < loader.LOWERING_SECONDS
        ]
        for kernel_keys in list(self._load_seconds), lowered_keys:
            cost = self._estimate_compile_seconds(kernel_keys)
            is_estimate_reliable = self._elapsed_seconds > min(MIN_SAMPLE_SECONDS, cost / 3)
            job_seconds = max(expected_seconds, remaining_seconds * is_estimate_reliable)
            if job_seconds * len(kernel_keys) / len(self._load_seconds) > cost:
                return kernel_keys
        return [key for key in lowered_keys if self._load_seconds[key] == 0]

    def _estimate_compile_seconds(self, kernel_keys: list[loader.KernelKey]) -> float:
        """Estimate the total time to compile `kernel_keys`.

        Kernels of one update rule share their IR. Each rule after the first takes half as long to
        lower, because the rules share most of their functions.
        """
        costs = [self._load_seconds[key] for key in kernel_keys]
        ir_keys = {
            key.ir_key for key in kernel_keys if self._load_seconds[key] >= loader.LOWERING_SECONDS
        }
        if not ir_keys:
            return sum(costs)
        extra_kernel_count = sum(cost > 0 for cost in costs) - len(ir_keys)
        return (
            max(costs) * (1 + len(ir_keys)) / 2 + loader.SPECIALIZATION_SECONDS * extra_kernel_count
        )

    def _compile_kernels(self, kernel_keys: list[loader.KernelKey]) -> None:
        """Compile `kernel_keys`. On failure, warn and leave their trainers interpreted."""
        start_time = time.perf_counter()
        should_notify = (
            self._estimate_compile_seconds(kernel_keys) >= NOTIFICATION_THRESHOLD_SECONDS
        )
        self._load_seconds = {
            key: cost for key, cost in self._load_seconds.items() if key not in kernel_keys
        }
        try:
            if should_notify:
                compile_status_callback.get()(COMPILING_MESSAGE)
            compile_trainers(
                [self._trainers.pop(kernel_key) for kernel_key in kernel_keys], self._background
            )
        except loader.CompileError as error:
            warnings.warn(f"compiling failed, so this runs slowly: {error}", stacklevel=1)
        finally:
            if should_notify:
                compile_status_callback.get()("")
        _compile_wait_seconds.set(_compile_wait_seconds.get() + time.perf_counter() - start_time)


def get_time_excluding_compilation() -> float:
    """Return `time.perf_counter()` minus the time that this thread has waited for the compiler."""
    return time.perf_counter() - _compile_wait_seconds.get()
