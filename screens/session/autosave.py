"""Periodic saving of the runs that train on the Watch screen."""

import threading
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from snaketd.files import generate_file_stem
from snaketd.training import checkpoint
from snaketd.training.inspection.snapshot import Steppable
from snaketd.training.inspection.stepper import Stepper

AUTOSAVE_INTERVAL_SECONDS = 30


class Autosaver:
    """A writer of autosave files. It keeps copies of runs, so saving never waits for training."""

    def __init__(self) -> None:
        self._file_names: WeakKeyDictionary[Steppable, str] = WeakKeyDictionary()
        self._training_seconds: WeakKeyDictionary[Steppable, float] = WeakKeyDictionary()
        # Maps a file name to the run and its training time in seconds.
        self._unsaved_runs: dict[str, tuple[checkpoint.SavedRun, float]] = {}
        self._last_save_time, self._save_lock = time.monotonic(), threading.Lock()

    def add_training_time(self, agents: Sequence[Steppable], seconds: float) -> None:
        for agent in agents:
            self._training_seconds[agent] = self._training_seconds.get(agent, 0.0) + seconds

    def copy_runs(self, agents: Sequence[Steppable]) -> None:
        """Store a copy of each agent's run, and call `save` if an autosave is due.

        One is due every `AUTOSAVE_INTERVAL_SECONDS`. Planners, user-written agents and runs with no
        steps are skipped. Only the training thread may call this method.
        """
        for agent in agents:
            if (
                isinstance(agent, Stepper)
                and not agent.settings.method.user_agent
                and agent.trainer.step_count
            ):
                name = self._file_names.setdefault(agent, generate_file_stem())
                run = checkpoint.SavedRun(agent.trainer.copy(), agent.evaluation_points[:])
                with self._save_lock:  # a save in progress would discard the new copy
                    self._unsaved_runs[name] = run, self._training_seconds.get(agent, 0.0)
        if time.monotonic() - self._last_save_time > AUTOSAVE_INTERVAL_SECONDS:
            self.save()

    def save(self) -> None:
        """Write the stored copies to disk, and discard them from memory. Thread-safe."""
        with self._save_lock:
            self._last_save_time = time.monotonic()
            # Write the first agent last, because Home offers to continue the newest autosave.
            for name, (run, seconds) in reversed(self._unsaved_runs.copy().items()):
                checkpoint.write_autosave(name, checkpoint.serialize_run(*run, seconds))
                del self._unsaved_runs[name]
