"""Background training of a duel's opponent."""

from concurrent.futures import CancelledError

from snaketd.errors import InputError
from snaketd.formatting import format_count, sanitize_text
from snaketd.games.game import Opponent
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import BOLD, ERROR, MUTED, OPPONENT, TEXT
from snaketd.screens.duel.opponent_form import OpponentFactory
from snaketd.training.jit.compile_policy import compile_status_callback
from snaketd.training.trainer import Trainer


class OpponentTrainer:
    """A background task that creates a duel's opponent and records its training progress."""

    def __init__(self, opponent_factory: OpponentFactory) -> None:
        self._opponent_factory = opponent_factory
        self.failure_message = self._progress_text = self._compile_status = ""
        self._has_waited_for_compiler = self._has_compile_failed = self._is_stopped = False

    def run(self) -> Opponent | None:
        """Call the opponent factory and return its result. Call from a worker thread.

        Return None if `stop` interrupts the training, or if the factory raises `InputError`, whose
        text is stored in `failure_message`.
        """
        compile_status_callback.set(self._handle_compile_status)
        try:
            return self._opponent_factory(self._handle_progress)
        except InputError as error:
            self.failure_message = sanitize_text(str(error))
        except CancelledError:
            pass
        return None

    def stop(self) -> None:
        self._is_stopped = True

    def _handle_compile_status(self, status_text: str) -> None:
        self._compile_status, self._has_waited_for_compiler = status_text, True

    def _handle_progress(self, trainer: Trainer, progress: float | None) -> None:
        if self._is_stopped:
            raise CancelledError
        percent_text = "" if progress is None else f", {min(progress, 1):.0%}"
        self._progress_text = format_count(trainer.episode_count, "episode") + percent_text
        self._has_compile_failed = self._has_waited_for_compiler and trainer.needs_compilation

    def format_status(self, has_player_finished: bool) -> list[Line]:
        """Format the training progress or the failure, and what the player can do next."""
        if self.failure_message:
            hint = "Press o to try again, or for another opponent."
            return [[(self.failure_message, ERROR | BOLD)], [(hint, TEXT)]]
        lines: list[Line] = [[("BOT is training…", OPPONENT | BOLD)]]
        if progress := "Compiling, only this once" if self._compile_status else self._progress_text:
            lines.append([(progress, TEXT)])
        if self._has_compile_failed:
            lines.append([("Compiling failed, so this is slow.", ERROR | BOLD)])
        hint = "The result comes next." if has_player_finished else "Play on: it will catch up."
        return [*lines, [(hint, MUTED)], ""]
