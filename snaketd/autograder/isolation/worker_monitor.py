"""The supervisor's monitoring of one worker: its time, memory, output and exit status."""

import codecs
import contextlib
import math
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from snaketd.autograder.isolation import worker
from snaketd.autograder.isolation.protocol import StartRequest, WorkerFailure

POLL_INTERVAL_SECONDS = 0.05
POLLS_PER_PROCESS_SCAN = 10  # finding the worker's children requires listing every process
MAX_POLL_INTERVAL_SECONDS = 0.5  # a longer interval means that the machine was suspended
MAX_WALL_TIME_FACTOR = 20  # the limit on wall time under any load, as a multiple of the timeout
MAX_THREAD_DUMP_COUNT = 20
MAX_OUTPUT_BYTES = 20_000  # later output is not forwarded to the client
MAX_KILL_ATTEMPT_COUNT = 10
RUNNABLE_STATUSES = psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP


class WorkerMonitor:
    """A worker process, started on construction, and the enforcement of its limits."""

    def __init__(self, request: StartRequest) -> None:
        self.temp_directory = Path(tempfile.mkdtemp(prefix="snaketd-"))
        self._output_file = (self.temp_directory / worker.OUTPUT_FILE_NAME).open("w+b", buffering=0)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._forwarded_byte_count = 0
        context = multiprocessing.get_context("fork" if request.use_fork else "spawn")
        self.connection, worker_connection = context.Pipe()
        self._worker = context.Process(  # type: ignore[attr-defined]
            target=worker.serve_calls,
            args=(worker_connection, self.temp_directory, request.working_directory),
        )
        self._worker.start()
        worker_connection.close()
        self.pid: int = self._worker.pid
        self._process, self._request, self._is_stopped = psutil.Process(self.pid), request, False
        self._process_tree: list[psutil.Process] = [self._process]
        self._poll_count, self._last_poll_time, self._cpu_seconds = 0, time.monotonic(), 0.0
        self.reset_timeout(math.inf)

    def reset_timeout(self, timeout_seconds: float) -> None:
        """Allow the worker `timeout_seconds` from now."""
        self._timeout_seconds = timeout_seconds
        self._used_seconds = 0.0
        self._timeout_start_time = time.monotonic()

    def poll_failure(self) -> WorkerFailure | None:
        """Return a failure if the worker has exited or exceeded a limit.

        Returns None without checking if the last check was within `POLL_INTERVAL_SECONDS`.
        """
        elapsed_seconds = time.monotonic() - self._last_poll_time
        if elapsed_seconds < POLL_INTERVAL_SECONDS:
            return None
        self._last_poll_time, self._poll_count = time.monotonic(), self._poll_count + 1
        if not self._worker.is_alive():
            return None if self._has_pending_message() else self.get_exit_failure()
        if os.fstat(self._output_file.fileno()).st_size > 50 * MAX_OUTPUT_BYTES:
            self._output_file.truncate(MAX_OUTPUT_BYTES)
        with contextlib.suppress(psutil.Error):
            seconds_since_reset = time.monotonic() - self._timeout_start_time
            self._used_seconds += self._measure_used_seconds(
                min(elapsed_seconds, MAX_POLL_INTERVAL_SECONDS, seconds_since_reset)
            )
            if self._poll_count % POLLS_PER_PROCESS_SCAN == 0:
                self._update_process_tree()
        if sum(map(_get_memory_bytes, self._process_tree)) > self._request.memory_limit_bytes:
            description = f"used more than {self._request.memory_limit_bytes / 1e9:g} GB of memory"
            return WorkerFailure("memory", description, self._capture_stack_frames())
        # The margin lets the worker's own timer dump a traceback first.
        if self._used_seconds > self._timeout_seconds + 2 * POLL_INTERVAL_SECONDS:
            description = f"timed out: it was still running after {self._timeout_seconds:g} s"
            return WorkerFailure("timeout", description, self._capture_stack_frames())
        return None

    def _has_pending_message(self) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.connection.poll())
        return False

    def _measure_used_seconds(self, elapsed_seconds: float) -> float:
        """Return how much of `elapsed_seconds` counts toward the timeout.

        Time spent computing or sleeping counts. Time spent waiting for a CPU core does not.
        """
        cpu_times = self._process.cpu_times()
        total_cpu_seconds = cpu_times.user + cpu_times.system
        cpu_seconds = total_cpu_seconds - self._cpu_seconds
        self._cpu_seconds = total_cpu_seconds
        if sys.platform == "linux":
            threads = (psutil.Process(thread.id) for thread in self._process.threads())
            is_runnable = any(thread.status() in RUNNABLE_STATUSES for thread in threads)
        else:  # other systems report a sleeping process as running
            is_runnable = cpu_seconds > 0
        if not is_runnable:
            return elapsed_seconds
        return max(min(cpu_seconds, elapsed_seconds), elapsed_seconds / MAX_WALL_TIME_FACTOR)

    def _update_process_tree(self) -> None:
        """Refresh the list of the worker and its descendants.

        When workers are forked, every descendant of the supervisor belongs to this worker.
        """
        root_process = psutil.Process() if self._request.use_fork else self._process
        with contextlib.suppress(psutil.Error):
            processes = {*self._process_tree, *root_process.children(recursive=True)}
            self._process_tree = [process for process in processes if process.is_running()]

    def read_new_output(self) -> str:
        """Return the output since the last call, up to `MAX_OUTPUT_BYTES` over all calls."""
        output = self._output_file.read(MAX_OUTPUT_BYTES - self._forwarded_byte_count)
        self._forwarded_byte_count += len(output)
        return self._decoder.decode(output)

    def get_exit_failure(self) -> WorkerFailure:
        """Return the failure of a worker that has exited or closed its connection."""
        self._worker.join(MAX_POLL_INTERVAL_SECONDS)
        exit_code = self._worker.exitcode
        if exit_code is None:
            return WorkerFailure("crash", "closed the pipe that it answers through")
        if 0 <= exit_code < 256:
            description = f"exited (status {exit_code}) before it had finished"
            return WorkerFailure("exit", description, self._read_stack_frames())
        cause = signal.strsignal(-exit_code) if exit_code < 0 else f"status {exit_code:#x}"
        return WorkerFailure("crash", f"crashed Python ({cause})", self._read_stack_frames())

    def _capture_stack_frames(self) -> list[tuple[str, int]]:
        """Make the running worker dump its traceback, and return the frames."""
        if sys.platform != "win32":
            with contextlib.suppress(psutil.Error):
                self._process.send_signal(signal.SIGUSR1)
            time.sleep(2 * POLL_INTERVAL_SECONDS)
        return self._read_stack_frames()

    def _read_stack_frames(self) -> list[tuple[str, int]]:
        """Return each (file, line number) in faulthandler's dumps, latest dump first.

        Each dump lists the main thread last, so the main thread's frames come first here.
        """
        with contextlib.suppress(OSError):
            dumps = (self.temp_directory / worker.STACK_FILE_NAME).read_text("ascii", "replace")
            thread_dumps = "".join(
                reversed(dumps.split("(most recent call first)")[-MAX_THREAD_DUMP_COUNT:])
            )
            frames = re.findall(r'File "(.*)", line (\d+) in', thread_dumps)
            return [(_unescape_path(file), int(line)) for file, line in frames]
        return []

    def stop_worker(self) -> None:
        """Kill the worker and its descendants, and remove its temporary directory."""
        if self._is_stopped:
            return
        self._is_stopped = True
        self._update_process_tree()
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        self._worker.kill()
        self._worker.join()
        for _ in range(MAX_KILL_ATTEMPT_COUNT):  # new processes may start during an attempt
            self._process_tree = [process for process in self._process_tree if process.is_running()]
            if not self._process_tree:
                break
            for process in self._process_tree:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(self._process_tree, POLL_INTERVAL_SECONDS)
            self._update_process_tree()
        self.connection.close()
        self._output_file.close()
        shutil.rmtree(self.temp_directory, ignore_errors=True)


def _get_memory_bytes(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _unescape_path(path: str) -> str:
    """Decode the backslash escapes that faulthandler writes for non-ASCII characters."""
    escape_pattern = r"\\(x[89a-f][0-9a-f]|u[0-9a-f]{4}|U000[0-9a-f]{5})"
    return re.sub(escape_pattern, lambda match: chr(int(match[1][1:], 16)), path)
