"""Tests of `IsolatedExecutor`: failure reports, limits, output capture and cleanup."""

import os
import subprocess
import sys

import psutil
import pytest

from snaketd.autograder.isolation import client
from snaketd.autograder.isolation.client import IsolatedExecutor, WorkerStoppedError


@pytest.fixture(scope="module")
def executor():
    executor = IsolatedExecutor()
    yield executor
    executor.close()


def run_source(executor, source, memory_limit_bytes=10**9, **keywords):
    """Execute `source` in a new worker, under a non-ASCII file name."""
    executor.start_worker(memory_limit_bytes=memory_limit_bytes)
    return executor.call(
        exec, f"exec(compile({source!r}, '学生.py', 'exec'), {{}})", {}, **keywords
    )


def get_failure_location(executor, source, **keywords):
    """Return the failure's cause, and the innermost line number in `source`."""
    with pytest.raises(WorkerStoppedError) as error_info:
        run_source(executor, source, **keywords)
    failure = error_info.value.failure
    line_numbers = (line for file, line in failure.stack_frames if file == "学生.py")
    return failure.cause, next(line_numbers, None)


BLOCK_SIGNALS_SOURCE = (
    "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())"
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("\nwhile True: print('x' * 1000)", ("timeout", 2)),
        ("import time\ntime.sleep(99)", ("timeout", 2)),
        (f"{BLOCK_SIGNALS_SOURCE}\nimport re\nre.match('(a+)+b', 'a' * 99)", ("timeout", 3)),
        ("import os\nos._exit(0)", ("exit", 2)),
        ("import sys\nsys.exit(0)", ("exit", 2)),
        ("import ctypes\nctypes.string_at(0)", ("crash", 2)),
        ("\nraise KeyboardInterrupt", ("crash", 2)),
        ("\ninput()", ("crash", 2)),
        ("\nopen('/dev/tty')", ("crash", 2)),
    ],
)
def test_worker_failure_reports_cause_and_line(executor, source, expected):
    assert get_failure_location(executor, source, timeout_seconds=0.2) == expected
    assert run_source(executor, "") is None


def test_worker_exceeding_memory_limit_is_stopped(executor):
    source = "import time\ndata = b'x' * 10**8; time.sleep(99)"
    assert get_failure_location(executor, source, memory_limit_bytes=8 * 10**7) == ("memory", 2)


def test_output_is_captured_from_descriptors_and_truncated(executor, capfd):
    output = []
    run_source(
        executor,
        "import os; print('a'); os.write(2, b'b\\n' + b'c' * 10**6)",
        on_print=output.append,
    )
    assert "".join(output).startswith("a\nb\nc") and len("".join(output)) == 20_000
    assert capfd.readouterr() == ("", "")


def test_restart_discards_worker_state_and_subprocesses(executor):
    source = "import json, os; json.is_modified = True\nos.system('setsid sleep 99 & echo $!')"
    output = []
    run_source(executor, source, on_print=output.append)
    pid = int("".join(output))
    assert psutil.pid_exists(pid)
    run_source(executor, "import json, os; assert not hasattr(json, 'is_modified')")
    assert not psutil.pid_exists(pid)


def test_untrusted_class_is_not_unpickled():
    executor = IsolatedExecutor()
    executor.start_worker()
    with pytest.raises(WorkerStoppedError, match="returned a Fraction"):
        executor.call(eval, "__import__('fractions').Fraction(1)")


def test_garbage_collected_executor_closes_pipes_and_process():
    supervisor = IsolatedExecutor()._supervisor
    assert supervisor.stdin.closed and supervisor.stdout.closed
    assert supervisor.returncode is not None


def test_worker_starts_without_fork(executor, monkeypatch):
    monkeypatch.setattr(client, "USE_FORK", False)
    executor.start_worker()
    assert executor.call(os.getpid) != os.getpid()
    with pytest.raises(WorkerStoppedError, match="timed out"):
        executor.call(exec, "while True: pass", timeout_seconds=0.1)


def test_hung_worker_exits_when_caller_is_killed():
    script = (
        "from snaketd.autograder.isolation.client import IsolatedExecutor\n"
        "executor = IsolatedExecutor(); executor.start_worker()\n"
        "executor.call(exec, 'print(1)\\nwhile True: pass', on_print=lambda _: print(flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        descendants = psutil.Process(caller.pid).children(recursive=True)
        caller.kill()
    supervisor, worker = descendants
    worker.wait(10)
    assert supervisor.pid != worker.pid and not worker.is_running()


@pytest.mark.skipif(sys.platform != "linux", reason="requires os.sched_setaffinity")
def test_cpu_queue_time_does_not_count_toward_timeout(executor):
    source = (
        "import os, threading, time\n"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "for _ in range(5):\n"
        "    if not os.fork():\n"
        "        while True: pass\n"
        "def work():\n"
        "    while time.process_time() < 0.15: pass\n"
        "thread = threading.Thread(target=work); thread.start(); thread.join()"
    )
    assert run_source(executor, source, timeout_seconds=0.4) is None
