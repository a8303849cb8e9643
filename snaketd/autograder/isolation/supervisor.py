"""The supervisor process: starts workers, relays calls, and exits when the client does.

Its command-line arguments are the modules to import before the first worker starts.
"""

import ctypes
import importlib
import math
import os
import pickle
import queue
import sys
import threading
from typing import IO

from snaketd.autograder.isolation import protocol
from snaketd.autograder.isolation.file_protection import replace_open
from snaketd.autograder.isolation.protocol import CallRequest, StartRequest, WorkerFailure
from snaketd.autograder.isolation.worker_monitor import POLL_INTERVAL_SECONDS, WorkerMonitor

PR_SET_CHILD_SUBREAPER = 36  # from <linux/prctl.h>
IDLE_POLL_INTERVAL_SECONDS = 0.25


class Supervisor:
    """The server of one client's requests, with one worker at a time."""

    def __init__(self, request_pipe: IO[bytes], response_pipe: IO[bytes]) -> None:
        self._request_pipe, self._response_pipe = request_pipe, response_pipe
        self._requests: queue.SimpleQueue[StartRequest | CallRequest] = queue.SimpleQueue()
        self._monitor: WorkerMonitor | None = None
        self._worker_lock = threading.Lock()
        self._start_listener()

    def _start_listener(self) -> None:
        self._listener = threading.Thread(target=self._read_requests, daemon=True)
        self._listener.start()

    def _read_requests(self) -> None:
        """Queue requests up to and including the next `StartRequest`.

        The listener thread then ends, because forking is unsafe while another thread runs.
        """
        request = None
        try:
            while not isinstance(request, StartRequest):
                self._requests.put(request := pickle.load(self._request_pipe))
        except Exception:  # the pipe closes however the client exits
            self.shutdown()

    def shutdown(self) -> None:
        """Kill the worker and exit this process."""
        with self._worker_lock:
            try:
                if self._monitor:
                    self._monitor.stop_worker()
            finally:
                os._exit(0)

    def serve_requests(self) -> None:
        """Serve requests forever. After a failure, every call fails until a `StartRequest`."""
        failure = None
        while True:
            try:
                request = self._requests.get(timeout=IDLE_POLL_INTERVAL_SECONDS)
            except queue.Empty:  # between calls, the user's threads may still be running
                if self._monitor and not failure:
                    failure = self._stop_worker_on_failure(self._monitor.poll_failure())
                continue
            if isinstance(request, StartRequest):
                failure = None
                self._start_worker(request)
            elif failure := failure or self._stop_worker_on_failure(self._relay_call(request)):
                self._send_response(protocol.STOPPED + pickle.dumps(failure))

    def _start_worker(self, request: StartRequest) -> None:
        self._listener.join()
        with self._worker_lock:
            if self._monitor:
                self._monitor.stop_worker()
            self._monitor = WorkerMonitor(request)
        self._start_listener()
        self._send_response(
            protocol.STARTED + pickle.dumps((self._monitor.pid, self._monitor.temp_directory))
        )

    def _stop_worker_on_failure(self, failure: WorkerFailure | None) -> WorkerFailure | None:
        if failure and self._monitor:
            with self._worker_lock:
                self._monitor.stop_worker()
        return failure

    def _relay_call(self, call: CallRequest) -> WorkerFailure | None:
        """Send `call` to the worker and forward its messages. Return any failure detected here."""
        monitor = self._monitor
        assert monitor is not None
        monitor.reset_timeout(call.timeout_seconds)
        try:
            monitor.connection.send(call)
            while not (failure := monitor.poll_failure()):
                if not monitor.connection.poll(POLL_INTERVAL_SECONDS):
                    self._forward_output(monitor)
                elif (message := monitor.connection.recv_bytes())[:1] == protocol.HEARTBEAT:
                    monitor.reset_timeout(call.timeout_seconds)
                elif message[:1] == protocol.PROGRESS:
                    self._send_response(message)
                else:
                    self._forward_output(monitor)
                    self._send_response(message)
                    monitor.reset_timeout(math.inf)
                    return None
        except EOFError, OSError:
            failure = monitor.get_exit_failure()
        self._forward_output(monitor)
        return failure

    def _forward_output(self, monitor: WorkerMonitor) -> None:
        if output := monitor.read_new_output():
            self._send_response(protocol.OUTPUT + pickle.dumps(output))

    def _send_response(self, message: bytes) -> None:
        protocol.send_message(self._response_pipe, message)


def _detach_standard_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Return duplicates of stdin and stdout, and redirect the originals to the null device.

    Neither a `print` nor a forked worker can then write to the client's pipes.
    """
    pipes, null_descriptor = (os.dup(0), os.dup(1)), os.open(os.devnull, os.O_RDWR)

    def redirect_to_null(descriptors: list[int]) -> None:
        while descriptors:
            os.dup2(null_descriptor, descriptors.pop())

    redirect_to_null([0, 1])
    if sys.platform != "win32":
        # The first fork empties this list, since a worker may reuse the numbers and fork again.
        inherited_descriptors = list(pipes)
        os.register_at_fork(after_in_child=lambda: redirect_to_null(inherited_descriptors))
    return os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")


def main(preload_modules: list[str]) -> None:
    supervisor = Supervisor(*_detach_standard_pipes())
    if sys.platform == "linux":  # adopt the worker's orphans, so that they can be killed too
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    replace_open()
    try:
        for module_name in preload_modules:
            importlib.import_module(module_name)
        supervisor.serve_requests()
    finally:
        supervisor.shutdown()


if __name__ == "__main__":
    main(sys.argv[1:])
