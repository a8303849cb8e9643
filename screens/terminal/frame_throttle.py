"""Flow control for frames sent to the terminal.

Textual sends every frame, so on a slow connection frames queue up and key presses take seconds to
show. The throttle sends a cursor position query after each frame, and treats the terminal's reply
as an acknowledgment (ack). Frames that do not respond to a key press keep to a byte rate, and wait
while too many bytes are unacknowledged.
"""

import asyncio
import time
from collections import deque
from typing import Any

from textual.app import App
from textual.driver import Driver

from snaketd.screens.terminal.ansi_minifier import minify_ansi

MAX_BYTES_PER_SECOND = 20_000  # at 80x24; scaled by area for a larger terminal that sends acks
CURSOR_POSITION_QUERY = "\x1b[6n"
ACK_TIMEOUT_SECONDS = 3.0
# A frame is delayed while more bytes than this are unacknowledged.
MAX_BACKLOG_BYTES = 1_500
MAX_URGENT_BACKLOG_BYTES = 9_000
RETRY_DELAY_SECONDS = 0.02


class FrameThrottle:
    """A record of the bytes sent and acknowledged, which decides when a frame may be drawn."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._driver: Driver | None = None  # a headless app has none
        self._unacknowledged_frames: deque[tuple[float, int]] = deque()  # (send time, byte count)
        self._has_received_ack = self._is_closing = False
        self._written_byte_count, self._next_frame_time = 0, 0.0

    def wrap_driver_class(self, base_class: type[Driver]) -> type[Driver]:
        """Return a subclass of `base_class` that minifies its output and counts the bytes."""
        throttle = self

        class MeteredDriver(base_class):  # type: ignore[misc, valid-type]
            """A driver that reports its output to `throttle`."""

            def write(self, data: str) -> None:
                data = minify_ansi(data)
                throttle._driver = self
                if data != CURSOR_POSITION_QUERY:
                    throttle._written_byte_count += len(data.encode(errors="replace"))
                super().write(data)

        return MeteredDriver

    def record_frame(self) -> None:
        """Count the newly written bytes against the rate limit, and query the terminal.

        The terminal's reply to the cursor position query acknowledges those bytes.
        """
        byte_count, self._written_byte_count = self._written_byte_count, 0
        if not (byte_count and self._driver) or self._is_closing:
            return
        current_time = time.monotonic()
        area_ratio = self._app.size.area / (80 * 24) if self._has_received_ack else 1
        bytes_per_second = MAX_BYTES_PER_SECOND * max(1, area_ratio)
        start_time = min(max(current_time, self._next_frame_time), current_time + 0.3)
        self._next_frame_time = start_time + byte_count / bytes_per_second
        # A terminal that never replies is queried only once.
        if self._has_received_ack or not self._unacknowledged_frames:
            self._unacknowledged_frames.append((current_time, byte_count))
            self._driver.write(CURSOR_POSITION_QUERY)

    def record_ack(self) -> None:
        self._has_received_ack = True
        if self._unacknowledged_frames:
            self._unacknowledged_frames.popleft()

    def compute_delay(self, is_urgent: bool) -> float:
        """Return the seconds to wait before drawing the next frame.

        A frame that `is_urgent`, because it responds to a key press, is exempt from the rate limit
        and tolerates a larger backlog. Frames unacknowledged for `ACK_TIMEOUT_SECONDS` are removed
        from the backlog.
        """
        current_time = time.monotonic()
        frames, backlog_bytes = self._unacknowledged_frames, 0
        if self._has_received_ack:
            while frames and current_time - frames[0][0] > ACK_TIMEOUT_SECONDS:
                frames.popleft()
            backlog_bytes = sum(byte_count for _, byte_count in frames)
        if is_urgent:
            is_congested = backlog_bytes > MAX_URGENT_BACKLOG_BYTES and len(frames) > 1
            return RETRY_DELAY_SECONDS if is_congested else 0.0
        backlog_delay = RETRY_DELAY_SECONDS if backlog_bytes > MAX_BACKLOG_BYTES else 0.0
        return max(backlog_delay, self._next_frame_time - current_time)

    async def close(self) -> None:
        """Stop sending cursor position queries, and wait up to 0.6 s for the outstanding replies.

        The shell would read a reply that arrives after the app's exit as typed input.
        """
        self._is_closing = True
        while (
            self._unacknowledged_frames
            and time.monotonic() - self._unacknowledged_frames[-1][0] < 0.6
        ):
            await asyncio.sleep(0.005)

    def reopen(self) -> None:
        """Resume sending cursor position queries after `close`."""
        self._is_closing = False
