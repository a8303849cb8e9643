"""The client side: calls functions in a worker process that has limits and no terminal."""

import contextlib
import io
import os
import pickle
import re
import shutil
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

lazy import psutil

from snaketd.autograder.isolation import protocol
from snaketd.autograder.isolation.protocol import CallRequest, StartRequest, WorkerFailure
from snaketd.errors import InputError
from snaketd.formatting import sanitize_text

USE_FORK = sys.platform == "linux"  # Windows cannot fork, and on macOS it is not safe
SHUTDOWN_TIMEOUT_SECONDS = 2
TRUSTED_PACKAGES = ("builtins", "collections", "numpy", "pathlib", "snaketd")
WORKER_ENVIRONMENT = {
    "MPLBACKEND": "agg",  # plt.show() would wait for a window to be closed
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",  # sets of strings have the same order in every run
    "PYTHONWARNINGS": "",  # a result must not depend on the caller's warning filters
}
ANSI_ESCAPE_PATTERN = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)?|.)")
MAX_OUTPUT_LINE_COUNT, MAX_OUTPUT_LINE_LENGTH = 50, 200
TRUNCATION_NOTICE = "(it printed more, which is not shown)"

_executors: weakref.WeakSet[IsolatedExecutor] = weakref.WeakSet()


class WorkerStoppedError(InputError):
    """A call that did not return: the worker timed out, ran out of memory, exited or crashed."""

    def __init__(self, failure: WorkerFailure) -> None:
        super().__init__(f"the code {failure.description}")
        self.failure = failure


class IsolatedExecutor:
    """A supervisor process and its current worker. Only one thread may call at a time.

    State that calls leave in the worker persists until the next `start_worker`. The supervisor
    imports `preload_modules` once, before it starts any worker.
    """

    def __init__(self, preload_modules: Sequence[str] = ()) -> None:
        # -P: a random.py in the working directory must not shadow the standard library's.
        command = [
            sys.executable,
            "-P",
            "-m",
            "snaketd.autograder.isolation.supervisor",
            *preload_modules,
        ]
        self._supervisor = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **WORKER_ENVIRONMENT},
            start_new_session=True,  # no controlling terminal, so /dev/tty cannot be opened
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._worker: Any = None
        self._temp_directory: Path | None = None
        self._finalizer = weakref.finalize(self, _stop_supervisor, self._supervisor)
        # Close stdout only on garbage collection: at `close` or exit, a thread may be reading it.
        assert self._supervisor.stdout
        weakref.finalize(self, self._supervisor.stdout.close).atexit = False
        _executors.add(self)

    @property
    def is_open(self) -> bool:
        return self._finalizer.alive

    def start_worker(
        self,
        working_directory: Path = Path(),
        memory_limit_bytes: int = protocol.DEFAULT_MEMORY_LIMIT_BYTES,
    ) -> None:
        """Replace the current worker, if any, with a new process in `working_directory`."""
        self._send_request(
            StartRequest(str(working_directory.resolve()), memory_limit_bytes, USE_FORK)
        )

    def call[Returned](
        self,
        function: Callable[..., Returned],
        *arguments: object,
        timeout_seconds: float = protocol.DEFAULT_TIMEOUT_SECONDS,
        on_progress: Callable[[Any], object] = lambda _: None,
        on_print: Callable[[str], object] = lambda _: None,
    ) -> Returned:
        """Return the result of `function(*arguments)`, called in the worker.

        `on_progress` receives each `send_progress` message, and `on_print` the worker's output. An
        `InputError` from `function` is re-raised. Any other failure raises `WorkerStoppedError`.
        """
        self._send_request(CallRequest(pickle.dumps((function, arguments)), timeout_seconds))
        while True:
            message_type, payload = self._receive_message()
            if message_type == protocol.STARTED:
                self._record_worker(*payload)
            elif message_type == protocol.PROGRESS:
                on_progress(payload)
            elif message_type == protocol.OUTPUT:
                on_print(payload)
            elif message_type == protocol.RETURNED:
                result: Returned = payload
                return result
            else:
                raise payload if message_type == protocol.RAISED else WorkerStoppedError(payload)

    def close(self) -> None:
        """Stop the supervisor, from any thread. A pending `call` raises `WorkerStoppedError`."""
        self._finalizer()

    def _send_request(self, request: StartRequest | CallRequest) -> None:
        assert self._supervisor.stdin
        # If the supervisor has exited, the next read reports the failure.
        with contextlib.suppress(OSError, ValueError):
            protocol.send_message(self._supervisor.stdin, request)

    def _receive_message(self) -> tuple[bytes, Any]:
        """Return the type and payload of the next message from the supervisor."""
        assert self._supervisor.stdout
        try:
            message = pickle.load(self._supervisor.stdout)
            return message[:1], _RestrictedUnpickler(io.BytesIO(message[1:])).load()
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self._clean_up_worker()
            description = (
                str(error) if isinstance(error, _UntrustedClassError) else "lost its process"
            )
            raise WorkerStoppedError(WorkerFailure("crash", description)) from None

    def _record_worker(self, pid: int, temp_directory: Path) -> None:
        with contextlib.suppress(psutil.Error):
            self._temp_directory, self._worker = temp_directory, psutil.Process(pid)

    def _clean_up_worker(self) -> None:
        """Kill the worker and remove its files, in case the supervisor was killed first."""
        self.close()
        if self._worker and self._temp_directory:
            with contextlib.suppress(psutil.Error):
                for process in [self._worker, *self._worker.children(recursive=True)]:
                    process.kill()
            shutil.rmtree(self._temp_directory, ignore_errors=True)


def close_all_executors() -> None:
    """Stop every supervisor and wait for it. Each would also exit when this process does."""
    for executor in list(_executors):
        executor.close()


def _stop_supervisor(supervisor: subprocess.Popen[bytes]) -> None:
    """Close the supervisor's stdin, which makes it exit, and kill it after a timeout."""
    assert supervisor.stdin
    with contextlib.suppress(OSError):
        supervisor.stdin.close()
    try:
        supervisor.wait(SHUTDOWN_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        supervisor.kill()
        supervisor.wait()


class _UntrustedClassError(pickle.UnpicklingError):
    """A pickle that refers to a class outside `TRUSTED_PACKAGES`."""


class _RestrictedUnpickler(pickle.Unpickler):
    """An unpickler that rejects the user's classes, whose code must not run in the client."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in TRUSTED_PACKAGES:
            raise _UntrustedClassError(
                f"returned a {name}, where plain numbers and text are needed"
            )
        return super().find_class(module, name)


class CapturedOutput:
    """The first lines that user code printed, truncated and without terminal escape codes."""

    def __init__(self, on_line: Callable[[str], object] = lambda line: None) -> None:
        self.lines: list[str] = []
        self._on_line = on_line

    def add_text(self, text: str) -> None:
        """Append each nonblank line of `text` to `lines`, and pass it to `on_line`."""
        for line in filter(str.strip, ANSI_ESCAPE_PATTERN.sub("", text).splitlines()):
            if len(self.lines) > MAX_OUTPUT_LINE_COUNT:
                return
            sanitized_line = sanitize_text(line[:MAX_OUTPUT_LINE_LENGTH])
            if len(line) > MAX_OUTPUT_LINE_LENGTH:
                sanitized_line += "..."
            self.lines.append(
                sanitized_line if len(self.lines) < MAX_OUTPUT_LINE_COUNT else TRUNCATION_NOTICE
            )
            self._on_line(self.lines[-1])
