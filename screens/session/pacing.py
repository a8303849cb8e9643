"""Scheduling of training steps, to hold a requested speed while the UI stays responsive."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SPEEDS = (1, 3, 10, 30, 100, 1_000, 10_000, 100_000, 1_000_000, math.inf)  # steps per second
FRAME_SECONDS = 0.1
CHUNK_SECONDS = 0.015  # the target duration of a chunk, which bounds command latency
KEY_RESPONSE_SECONDS = 0.05  # how long training yields to the UI after a key press
POLL_INTERVAL_SECONDS = 0.004
INITIAL_CHUNK_SIZE = 10  # steps


class StepPacer:
    """A rate limiter for training steps, at `speed` steps per second.

    Steps become due as time passes. A frame is the training between two screen updates. It runs the
    due steps in batches, called chunks, and can be interrupted between chunks.
    """

    def __init__(self, speed: float) -> None:
        self.speed = speed
        self.measured_speed = 0.0  # steps per second
        self._chunk_size, self._pending_step_count = INITIAL_CHUNK_SIZE, 0.0
        self._frame_start_time, self._snapshot_seconds = time.monotonic(), 0.0
        self._key_response_deadline = 0.0

    def start(self) -> None:
        """Restart the clock with one step due, so that no steps accrue during a pause."""
        self._pending_step_count, self._frame_start_time = 1.0, time.monotonic()

    def set_speed(self, speed: float) -> None:
        self.speed, self._pending_step_count = speed, min(self._pending_step_count, 1.0)

    def reset_chunk_size(self) -> None:
        """Reset the steps per chunk to `INITIAL_CHUNK_SIZE`, in case training has become slower."""
        self._chunk_size = INITIAL_CHUNK_SIZE

    def record_key_press(self) -> None:
        self._key_response_deadline = time.monotonic() + KEY_RESPONSE_SECONDS

    def yield_to_ui(self, is_interrupted: Callable[[], bool]) -> None:
        """Sleep while the UI responds to a recent key press, to avoid competing for the GIL.

        Returns early if `is_interrupted()`, since the response may need the training thread.
        """
        while time.monotonic() < self._key_response_deadline and not is_interrupted():
            time.sleep(POLL_INTERVAL_SECONDS)

    def compute_wait_seconds(self) -> float:
        """Return the seconds to wait before the next batch of steps, or 0 at unlimited speed."""
        if self.speed == math.inf:
            return 0.0
        interval_seconds = max(FRAME_SECONDS / 2, (1 - self._pending_step_count) / self.speed)
        return max(0.0, self._frame_start_time + interval_seconds - time.monotonic())

    def begin_frame(self, is_full_speed: bool) -> float:
        """Add the steps due since the previous call, and return the elapsed seconds.

        With `is_full_speed` or an infinite `speed`, the number of due steps is unlimited. Otherwise
        it is capped at one step plus half a second's steps.
        """
        current_time = time.monotonic()
        elapsed_seconds = current_time - self._frame_start_time
        self._frame_start_time = current_time
        if is_full_speed or self.speed == math.inf:
            self._pending_step_count = math.inf
        else:
            self._pending_step_count = min(
                self._pending_step_count + elapsed_seconds * self.speed, 1 + self.speed / 2
            )
        return elapsed_seconds

    def iter_chunk_sizes(self) -> Iterator[int]:
        """Yield step counts to run, until no step is due or the frame's time is used up.

        The time between yields is measured, to update `measured_speed` and to size the next chunk
        to about `CHUNK_SECONDS`.
        """
        frame_start_time, total_step_count = self._frame_start_time, 0
        deadline = frame_start_time + max(FRAME_SECONDS, 4 * min(self._snapshot_seconds, 0.25))
        try:
            while self._pending_step_count >= 1 and (start_time := time.monotonic()) < deadline:
                step_count = int(min(self._chunk_size, self._pending_step_count))
                yield step_count
                end_time = time.monotonic()
                if step_count == self._chunk_size:
                    growth_factor = min(4, CHUNK_SECONDS / (end_time - start_time + 1e-6))
                    self._chunk_size = max(1, int(step_count * growth_factor))
                self._pending_step_count -= step_count
                total_step_count += step_count
                total_seconds = end_time - frame_start_time + self._snapshot_seconds
                self.measured_speed = total_step_count / (total_seconds + 1e-6)
        finally:
            if self._pending_step_count == math.inf:
                self._pending_step_count = 1.0

    @contextmanager
    def measure_snapshot_time(self) -> Iterator[None]:
        """Record the duration of the `with` block as the time needed to take the agents' snapshots.

        The longer that takes, the longer the next frame trains, which limits the snapshots'
        overhead.
        """
        start_time = time.monotonic()
        yield
        self._snapshot_seconds = time.monotonic() - start_time
