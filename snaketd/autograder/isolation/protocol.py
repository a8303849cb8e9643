"""The messages between client, supervisor and worker, and the default resource limits."""

import pickle
from typing import IO, NamedTuple

DEFAULT_TIMEOUT_SECONDS = 10.0  # without a result or a heartbeat; the default of --timeout
MAX_TIMEOUT_SECONDS = 86_400
DEFAULT_MEMORY_LIMIT_BYTES = 2 * 10**9  # for the worker and its subprocesses together
MAX_FILE_BYTES = 10**9

# Message types: the first byte of each message from the worker or the supervisor.
STARTED, HEARTBEAT, PROGRESS, OUTPUT, RETURNED, RAISED, STOPPED = (bytes([tag]) for tag in range(7))


class StartRequest(NamedTuple):
    """A request to kill the current worker and start a new one."""

    working_directory: str
    memory_limit_bytes: int
    use_fork: bool


class CallRequest(NamedTuple):
    """A request to call a function in the current worker."""

    payload: bytes  # the pickled (function, arguments), which only the worker unpickles
    timeout_seconds: float


class WorkerFailure(NamedTuple):
    """The reason why a worker stopped."""

    cause: str  # timeout, memory, exit or crash
    description: str  # such as "ran for more than 10 s"
    stack_frames: list[tuple[str, int]] = []  # (file, line number), innermost first


def send_message(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()
