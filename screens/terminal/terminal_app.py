"""The layer of the app that adapts Textual to the terminal and the connection."""

import asyncio
import sys
from collections.abc import Sequence
from typing import cast

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.filter import LineFilter
from textual.message_pump import MessagePump

from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.terminal.frame_throttle import FrameThrottle
from snaketd.screens.terminal.themes import Ansi16Filter, AsciiFilter, NoColorFilter, create_theme
from snaketd.screens.terminal.workarounds import normalize_keypad_key, replace_invalid_input_bytes

ASCII_FILTER, NO_COLOR_FILTER = AsciiFilter(), NoColorFilter()
FRAME_COALESCING_SECONDS = 0.01
MESSAGE_TIMEOUT_SECONDS = 0.5  # for a widget to process its pending messages


class TerminalApp(App[None]):
    """An app with color and ASCII fallbacks, frame throttling and strictly ordered input."""

    def __init__(self, display_options: DisplayOptions) -> None:
        self.display_options = display_options
        ansi16_filter = Ansi16Filter(display_options.background_color_count)
        self._final_filters = [ansi16_filter] if display_options.is_ansi16 else []
        self.frame_throttle = FrameThrottle(self)
        super().__init__(ansi_color=not display_options.has_color)
        self.animation_level = "none"
        self.input_queue: asyncio.Queue[events.Key | events.Paste] = asyncio.Queue()
        self.set_display_options(display_options)

    def set_display_options(self, display_options: DisplayOptions) -> None:
        self.display_options, theme = display_options, create_theme(display_options)
        self.register_theme(theme)
        self.theme = theme.name

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters: list[LineFilter] = []
        if self.display_options.is_ascii:
            filters.append(ASCII_FILTER)
        if not self.display_options.has_color:
            filters.append(NO_COLOR_FILTER)
        return [*filters, *super().get_line_filters(), *self._final_filters]

    def get_driver_class(self) -> type[Driver]:
        driver_class = super().get_driver_class()  # this imports the module that is patched next
        replace_invalid_input_bytes()
        return self.frame_throttle.wrap_driver_class(driver_class)

    def on_mount(self) -> None:
        sys.setswitchinterval(0.0005)  # background threads release the GIL 10 times sooner
        self.run_worker(self._process_input_queue(), group="keys")

    def coalesce_frames(self) -> None:
        """Delay updates briefly, so that a new screen is sent as one frame instead of several."""
        self.delay_update(FRAME_COALESCING_SECONDS)

    def post_display_hook(self) -> None:
        self.frame_throttle.record_frame()

    async def on_event(self, event: events.Event) -> None:
        """Route cursor position replies to `frame_throttle`, and input to `input_queue`.

        Input is a key or paste event that was not yet forwarded. Textual handles all other events.
        """
        if isinstance(event, events.CursorPosition):
            self.frame_throttle.record_ack()
        elif isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.input_queue.put_nowait(
                normalize_keypad_key(event) if isinstance(event, events.Key) else event
            )
        else:
            await super().on_event(event)

    async def dispatch_input(self, event: events.Key | events.Paste) -> None:
        """Deliver one event from `input_queue` to Textual."""
        await super().on_event(event)

    async def _process_input_queue(self) -> None:
        """Dispatch queued input, each event only after the previous one is fully handled.

        Over SSH, keys arrive in bursts. Without this ordering, a letter could be handled before a
        preceding backspace, or miss a dialog that is still opening.
        """
        while True:
            event = await self.input_queue.get()
            self.call_later(self.dispatch_input, event)
            await _wait_for_pending_messages(self)
            # The key bubbles up to a binding, whose message bubbles up, and may close a dialog.
            for _ in range(3):
                for node in (self.focused or self.screen).ancestors_with_self:
                    await _wait_for_pending_messages(node)
            await self.wait_until_input_ready()
            self.input_queue.task_done()

    async def wait_until_input_ready(self) -> None:
        """Wait for any command palette search to finish, so that Enter acts on its results."""
        if self.screen.has_class("--textual-command-palette"):
            searches = [worker.wait() for worker in self.workers if worker.node is self.screen]
            await asyncio.gather(*searches, return_exceptions=True)

    async def action_suspend_process(self) -> None:  # type: ignore[override]
        await self.frame_throttle.close()
        super().action_suspend_process()
        self.frame_throttle.reopen()


async def _wait_for_pending_messages(node: MessagePump) -> None:
    """Wait until `node` has processed its queued messages, up to `MESSAGE_TIMEOUT_SECONDS`."""
    future = asyncio.get_running_loop().create_future()
    if node.call_later(_resolve_future, future):
        awaitables = [future] if isinstance(node, App) else [future, node.task]
        await asyncio.wait(
            awaitables, timeout=MESSAGE_TIMEOUT_SECONDS, return_when="FIRST_COMPLETED"
        )


def _resolve_future(future: asyncio.Future[None]) -> None:
    """Set the result of `future` to None.

    This wraps `future.set_result` because Textual inspects callbacks, which is slow for built-in
    methods.
    """
    future.set_result(None)


def get_display_options(node: MessagePump) -> DisplayOptions:
    return cast(TerminalApp, node.app).display_options
