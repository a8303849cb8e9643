"""Saving and exiting on a signal or a dropped connection. The only POSIX-specific module.

The handler runs in its own thread, because the event loop may be blocked in a write to a
disconnected terminal.
"""

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable

from snaketd.concurrency import start_thread

SAVE_TIMEOUT_SECONDS, EXIT_TIMEOUT_SECONDS = 1.2, 0.5


def install_signal_handlers(
    save: Callable[[], object], request_exit: Callable[[int], object]
) -> None:
    """On SIGHUP, SIGTERM, SIGINT or a hangup, call `save` and end the process.

    `request_exit(status)` asks the app to exit; after `EXIT_TIMEOUT_SECONDS` the exit is forced.
    Call this function from the main thread, before the app starts.
    """
    try:
        import termios
    except ImportError:  # Windows relies on the periodic autosave
        return
    exit_signals = {signal.SIGHUP, signal.SIGTERM, signal.SIGINT}
    signal_read_fd, signal_write_fd = os.pipe()
    os.set_blocking(signal_write_fd, False)
    signal.set_wakeup_fd(signal_write_fd, warn_on_full_buffer=False)
    for signal_number in exit_signals:
        signal.signal(signal_number, lambda *_: None)  # the wakeup fd delivers the signal
    terminal_attributes = termios.tcgetattr(0) if os.isatty(0) else []  # textual-serve gives a pipe

    def handle_exit_signal() -> None:
        status = 128 + _wait_for_exit_signal(signal_read_fd, exit_signals)
        with contextlib.suppress(Exception):  # the process must exit even if saving fails
            start_thread(save).result(SAVE_TIMEOUT_SECONDS)
        with contextlib.suppress(Exception):
            termios.tcgetattr(0)  # fails if no terminal is left to restore
            request_exit(status)
            time.sleep(EXIT_TIMEOUT_SECONDS)
            termios.tcsetattr(0, termios.TCSANOW, terminal_attributes)
        os._exit(status)

    start_thread(handle_exit_signal)


def _wait_for_exit_signal(signal_read_fd: int, exit_signals: set[signal.Signals]) -> int:
    """Block until one of `exit_signals` arrives, and return it. A hangup on stdin is SIGHUP."""
    poll = select.poll()
    poll.register(signal_read_fd, select.POLLIN)
    poll.register(0, 0)  # an empty event mask still reports a hangup
    while True:
        for fd, event_mask in poll.poll():
            if fd == signal_read_fd:
                if received_signals := set(os.read(signal_read_fd, 64)) & exit_signals:
                    return received_signals.pop()
            elif event_mask & select.POLLNVAL:
                # macOS cannot poll a terminal, so only SIGHUP reports a hangup there.
                poll.unregister(0)
            else:
                return signal.SIGHUP
