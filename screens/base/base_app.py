"""State and services shared by all screens. Screens depend on `BaseApp`, not on `SnakeApp`."""

import asyncio
import contextlib
import itertools
import secrets
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from textual import events
from textual.actions import ActionParseResult
from textual.dom import DOMNode
from textual.message import Message

from snaketd.concurrency import start_thread
from snaketd.errors import InputError
from snaketd.formatting import sanitize_text
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.base.precompiler import Precompiler
from snaketd.screens.terminal.terminal_app import TerminalApp
from snaketd.worlds.world import World
lazy from snaketd.screens.session import WatchSession

NOTIFICATION_TIMEOUT_SECONDS = 30  # a key press dismisses a notification sooner
MAX_NOTIFICATION_LENGTH = 600

_running_app: ContextVar[BaseApp] = ContextVar("running_app")


class StateChanged(Message, bubble=False):
    """A request for the active screen to redraw, because its state may have changed."""


@dataclass
class WatchRequested(Message):
    """A request to replace the current screen with the Watch screen for `world`.

    Posting a message spares the sender an import of the Watch screen.
    """

    world: World


class BaseApp(TerminalApp):
    """The base class of the app, with the current world, the Watch session and notifications."""

    def __init__(
        self, world: World, display_options: DisplayOptions, seed: int | None, is_animated: bool
    ) -> None:
        super().__init__(display_options)
        self.world, self.is_animated = world, is_animated
        self.seed = secrets.randbelow(1_000_000) if seed is None else seed  # of the first game
        self.session: WatchSession | None = None  # outlives the Watch screen
        self.pending_writes: dict[Future[str], Path] = {}  # completed even after quitting
        self.is_exiting = False
        self.precompiler = Precompiler()
        self._game_counter = itertools.count()
        self._has_notifications = False
        _running_app.set(self)

    def allocate_seed(self) -> int:
        """Return `seed` on the first call, and the next higher integer on each later call.

        Each game thus has its own seed, which `--seed` accepts to replay that game.
        """
        return self.seed + next(self._game_counter)

    def save_session(self) -> None:
        """Autosave the training run of the Watch screen, if there is one. Thread-safe.

        Games and edited worlds need no such call: they are saved after every change.
        """
        if self.session:
            self.session.autosave()

    def show_notification(self, message: str | InputError) -> None:
        """Show `message` as a toast, styled as an error if it is an `InputError`."""
        is_error = isinstance(message, InputError)
        text = sanitize_text(f"Sorry: {message}" if is_error else str(message))
        self._has_notifications = True
        self.notify(
            self.display_options.apply_ascii_fallback(text)[:MAX_NOTIFICATION_LENGTH],
            severity="error" if is_error else "information",
            timeout=NOTIFICATION_TIMEOUT_SECONDS,
            markup=False,
        )

    def write_in_background(self, path: Path, write: Callable[[], str | None]) -> None:
        """Call `write` in a thread that outlives the current screen, and report the result.

        Any text that `write` returns is appended to the "Saved `path`" notification.
        """
        write_future = start_thread(lambda: f"Saved {path.absolute()} {write() or ''}".strip())
        self.pending_writes[write_future] = path
        self.show_notification(f"Saving {path.name}…")

        async def notify_when_written() -> None:
            await asyncio.gather(asyncio.wrap_future(write_future), return_exceptions=True)
            if not self.is_exiting:  # otherwise `SnakeApp.run` prints the result
                del self.pending_writes[write_future]
                self.dismiss_notifications()
                with self.report_input_errors():
                    self.show_notification(write_future.result())

        self.run_worker(notify_when_written)  # type: ignore[arg-type]

    def dismiss_notifications(self) -> None:
        if self._has_notifications:
            self._has_notifications = False
            self.clear_notifications()

    @contextlib.contextmanager
    def report_input_errors(self) -> Iterator[None]:
        """Suppress an `InputError` raised in the block, and show it as a notification.

        Then request a redraw of the active screen, whether or not that error occurred.
        """
        try:
            yield
        except InputError as error:
            self.show_notification(error)
        if self.screen_stack:
            self.screen.post_message(StateChanged())

    async def dispatch_input(self, event: events.Key | events.Paste) -> None:
        self.dismiss_notifications()
        self.precompiler.reset_idle_timer()
        await super().dispatch_input(event)

    async def run_action(
        self,
        action: str | ActionParseResult,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Run `action`, show any `InputError` as a notification, and request a redraw."""
        with self.report_input_errors():
            return await super().run_action(action, default_namespace, namespaces)
        return True


def get_running_app() -> BaseApp:
    """Return the app of the current context. Works before a screen is mounted."""
    return _running_app.get()
