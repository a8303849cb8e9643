"""Conversion of fatal signals to exceptions, so that cleanup code runs before exit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

FATAL_SIGNALS = [number for number in signal.Signals if number.name in ("SIGHUP", "SIGTERM")]
DEFAULT_HANDLERS = dict.fromkeys(FATAL_SIGNALS, signal.SIG_DFL) | {
    signal.SIGINT: signal.default_int_handler
}

_deferred_errors: ContextVar[list[BaseException] | None] = ContextVar(
    "deferred_errors", default=None
)


@contextmanager
def unwind_on_signal() -> Iterator[None]:
    """Raise SystemExit in the block on SIGHUP or SIGTERM, then end the process by that signal.

    SIGINT still raises KeyboardInterrupt, but `defer_signals` can postpone it. No handler is
    installed outside the main thread, or for a signal that is ignored or has a custom handler.
    """
    received_signals: list[int] = []

    def raise_for_signal(signal_number: int, frame: object) -> None:
        error: BaseException = KeyboardInterrupt()
        if signal_number in FATAL_SIGNALS:
            received_signals.append(signal_number)
            if len(received_signals) > 1:  # both the terminal and the shell send SIGHUP
                return
            error = SystemExit(128 + signal_number)
        if (deferred_errors := _deferred_errors.get()) is None:
            raise error
        deferred_errors.append(error)

    is_main_thread = threading.current_thread() is threading.main_thread()
    previous_handlers = {
        signal_number: signal.signal(signal_number, raise_for_signal)
        for signal_number, handler in DEFAULT_HANDLERS.items()
        if is_main_thread and signal.getsignal(signal_number) == handler
    }
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        if received_signals:
            signal.raise_signal(received_signals[0])


@contextmanager
def defer_signals() -> Iterator[None]:
    """Under `unwind_on_signal`, postpone a signal's exception until this block has ended."""
    errors: list[BaseException] = []
    with _deferred_errors.set(errors):
        yield
    if errors:
        raise errors[0]
