"""The worker process, which runs the user's code. It serves calls until it is killed."""

import contextlib
import faulthandler
import io
import os
import pickle
import signal
import sys
import time
import traceback
from os import _exit
from pathlib import Path
from typing import Any, NoReturn
lazy import resource

from snaketd.autograder.isolation import protocol
from snaketd.autograder.isolation.file_protection import enable_protection
from snaketd.autograder.isolation.protocol import CallRequest, WorkerFailure
from snaketd.errors import InputError

OUTPUT_FILE_NAME, STACK_FILE_NAME = "output", "stack"  # files that the supervisor reads


class _WorkerState:
    """The process-wide state of a worker. In any other process, `connection` is None."""

    connection: Any = None
    pid = 0
    stack_file: io.FileIO
    timeout_seconds = 0.0
    next_heartbeat_time = float("inf")


def send_progress(progress_message: object) -> None:
    """Send `progress_message` to the client at once, so that it survives a later failure.

    Does nothing outside a worker.
    """
    if _WorkerState.connection:
        _send_message(protocol.PROGRESS, progress_message)


def send_heartbeat() -> None:
    """Restart the current call's timeout. Rate-limited, so cheap enough for every step."""
    if time.monotonic() > _WorkerState.next_heartbeat_time:
        _send_message(protocol.HEARTBEAT)
        _reset_traceback_timer()


def serve_calls(connection: Any, temp_directory: Path, working_directory: str) -> NoReturn:
    """Isolate this process, then execute each `CallRequest` that arrives on `connection`."""
    _WorkerState.connection, _WorkerState.pid = connection, os.getpid()
    _isolate_process(temp_directory)
    enable_protection(temp_directory)
    os.chdir(working_directory)
    while True:
        try:
            call: CallRequest = connection.recv()
        except EOFError, OSError:
            _exit(0)
        _WorkerState.timeout_seconds = call.timeout_seconds
        _reset_traceback_timer()
        try:
            function, arguments = pickle.loads(call.payload)
            _send_message(protocol.RETURNED, function(*arguments))
        except InputError as error:
            _send_message(protocol.RAISED, error)
        except BaseException as error:
            _send_message(protocol.STOPPED, _create_failure(error))
        faulthandler.cancel_dump_traceback_later()


def _send_message(message_type: bytes, payload: object = None) -> None:
    if os.getpid() != _WorkerState.pid:  # the user's code forked, and this is the child
        _exit(0)
    with contextlib.suppress(Exception):  # the user's code may have closed the streams
        sys.stdout.flush()
        sys.stderr.flush()
    _WorkerState.connection.send_bytes(message_type + pickle.dumps(payload))


def _reset_traceback_timer() -> None:
    """Schedule a traceback dump for when the timeout expires.

    faulthandler's timer needs neither signals nor the GIL, so it locates any hang.
    """
    faulthandler.dump_traceback_later(
        _WorkerState.timeout_seconds, repeat=True, file=_WorkerState.stack_file
    )
    _WorkerState.next_heartbeat_time = time.monotonic() + _WorkerState.timeout_seconds / 50


def _create_failure(error: BaseException) -> WorkerFailure:
    frames = [
        (frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)
    ]
    if isinstance(error, SystemExit):
        return WorkerFailure("exit", "called exit() before it had finished", frames[::-1])
    if isinstance(error, MemoryError):
        return WorkerFailure("memory", "asked for more memory than there is", frames[::-1])
    description = f"{type(error).__name__}: {str(error)[:200]}".removesuffix(": ")
    return WorkerFailure("crash", f"stopped with {description}", frames[::-1])


def _exit_with_traceback(status: int) -> NoReturn:
    """Replace `os._exit`: record the calling line for the supervisor, then exit."""
    if os.getpid() == _WorkerState.pid:
        faulthandler.dump_traceback(_WorkerState.stack_file, all_threads=False)
    _exit(status)


class _UnavailableStdin(io.TextIOBase):
    """A `sys.stdin` whose reads fail with an explanation."""

    def read(self, size: int | None = -1) -> NoReturn:
        raise EOFError("it waits for input, but nobody can type here")

    readline = read


def _isolate_process(temp_directory: Path) -> None:
    """Redirect the standard streams, enable traceback dumps and set resource limits.

    The redirection is of file descriptors, so that it also captures the output of C code.
    """
    output_descriptor = os.open(temp_directory / OUTPUT_FILE_NAME, os.O_WRONLY | os.O_APPEND)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output_descriptor, 1)
    os.dup2(output_descriptor, 2)
    sys.stdin = _UnavailableStdin()
    sys.stdout, sys.stderr = (
        os.fdopen(descriptor, "w", 1, "utf-8", "replace", closefd=False) for descriptor in (1, 2)
    )
    sys.argv = ["agent"]  # course code often parses its flags as it loads
    sys.dont_write_bytecode = True
    _WorkerState.stack_file = io.FileIO(temp_directory / STACK_FILE_NAME, "a")
    faulthandler.enable(_WorkerState.stack_file)
    os._exit = _exit_with_traceback
    if sys.platform != "win32":
        os.setpgid(0, 0)
        faulthandler.register(signal.SIGUSR1, _WorkerState.stack_file)
        for limit, max_value in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_FSIZE, protocol.MAX_FILE_BYTES),
        ):
            with contextlib.suppress(ValueError):  # the hard limit is already lower
                resource.setrlimit(limit, (max_value, max_value))
