"""Background compilation of training loops while their agents run interpreted."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

from snaketd.concurrency import start_thread
from snaketd.formatting import sanitize_text
from snaketd.training.inspection.snapshot import Steppable
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.trainer import Trainer


class BackgroundCompiler:
    """A compiler of agents' training loops, with one background thread for each distinct loop.

    `failure_message` describes the last compilation error, and is "" if there was none.
    """

    def __init__(self) -> None:
        self.failure_message = ""
        self._started_keys: set[object] = set()

    def is_compiling(self, agents: Sequence[Steppable]) -> bool:
        return bool(_get_uncompiled_trainers(agents)) and not self.failure_message

    def start(self, agents: Sequence[Steppable]) -> None:
        """Start compiling each training loop that `agents` need, unless it was started before."""
        for trainer in _get_uncompiled_trainers(agents):
            if trainer.kernel_key not in self._started_keys:
                self._started_keys.add(trainer.kernel_key)
                future = start_thread(partial(trainer.compile, background=True))
                future.add_done_callback(self._record_failure)

    def _record_failure(self, future: Future[None]) -> None:
        if error := future.exception():
            self.failure_message = format_compile_error(error)


def format_compile_error(error: BaseException) -> str:
    return sanitize_text(f"Compiling failed, so this runs slowly: {error}")[:300]


def _get_uncompiled_trainers(agents: Sequence[Steppable]) -> list[Trainer]:
    trainers = [agent.trainer for agent in agents if isinstance(agent, Stepper)]
    return [trainer for trainer in trainers if trainer.needs_compilation]
