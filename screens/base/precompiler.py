"""Background compilation of the training loops that the user is likely to need next."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from snaketd.concurrency import start_thread
from snaketd.errors import InputError
lazy from snaketd.training.jit import loader
lazy from snaketd.training.trainer import Trainer

# A generator function, so that the trainers are constructed in the worker thread.
TrainerSource = Callable[[], Iterator["Trainer"]]
# How long the worker leaves the GIL to the UI after a key press or a new screen.
IDLE_DELAY_SECONDS = 0.3


class Precompiler:
    """A worker that compiles one training loop at a time, newest request first.

    The worker thread exits when nothing is pending, and restarts on the next request.
    """

    def __init__(self) -> None:
        self._pending_trainers: dict[str, Iterator[Trainer]] = {}
        self._lock = threading.Lock()
        self._is_enabled = self._is_worker_running = False
        self._idle_start_time = 0.0

    def enable(self) -> None:
        """Start compiling. Until this call, `schedule_trainers` only queues requests."""
        self._is_enabled = True
        self._start_worker()

    def schedule_trainers(self, trainer_source: TrainerSource, group: str = "screen") -> None:
        """Queue the trainers of `trainer_source`, replacing those still pending in `group`."""
        with self._lock:
            self._pending_trainers.pop(group, None)
            self._pending_trainers[group] = trainer_source()
        self._start_worker()

    def _start_worker(self) -> None:
        self.reset_idle_timer()
        with self._lock:
            if self._is_enabled and not self._is_worker_running:
                self._is_worker_running = True
                start_thread(self._run_worker)

    def reset_idle_timer(self) -> None:
        """Postpone background work until `IDLE_DELAY_SECONDS` from now."""
        self._idle_start_time = time.monotonic() + IDLE_DELAY_SECONDS

    def wait_until_idle(self) -> None:
        while (remaining_seconds := self._idle_start_time - time.monotonic()) > 0:
            time.sleep(remaining_seconds)

    def _run_worker(self) -> None:
        """Compile the loops of the pending trainers until none remain.

        A compilation error stops precompilation permanently. It is reported later, by the screen
        that needs that loop.
        """
        while True:
            self.wait_until_idle()
            with self._lock:
                self._is_worker_running = bool(self._pending_trainers)
                if not self._is_worker_running:
                    return
                group, trainers = next(reversed(self._pending_trainers.items()))
            if not _precompile_next_trainer(trainers):
                with self._lock:
                    if self._pending_trainers[group] is trainers:
                        del self._pending_trainers[group]


def _precompile_next_trainer(trainers: Iterator[Trainer]) -> bool:
    """Take the next trainer from `trainers`, and compile its training loop if necessary.

    Return False if `trainers` is exhausted or an `InputError` is raised, and otherwise True.
    """
    # The settings are speculative, so they may be invalid for the world.
    with contextlib.suppress(StopIteration, InputError):
        if (trainer := next(trainers)).needs_compilation:
            loader.preload_kernel(trainer.kernel_key)
        return True
    return False
