"""The client of the compiler subprocess, which runs `compiler_server`.

The subprocess stays alive between requests, because update rules share most of their functions and
Numba lowers each function only once.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time

from snaketd.training.jit.loader import CompileError, IRKey, KernelKey

BACKGROUND_NICENESS = 10


class CompilerProcess:
    """A thread-safe handle on a compiler subprocess, which starts at the first request."""

    def __init__(self, niceness: int = 0) -> None:
        self._niceness = niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._is_terminated = False
        self._request_lock = threading.Lock()
        self._pending_ir_requests: set[object] = set()

    def lower_to_ir(self, ir_key: IRKey) -> bytes:
        """Return the LLVM bitcode for `ir_key`, or raise `CompileError`."""
        self._pending_ir_requests.add(token := object())
        try:
            return self._request_with_retry(ir_key)
        finally:
            self._pending_ir_requests.remove(token)

    def precompile(self, kernel_key: KernelKey) -> None:
        """Compile a kernel into the disk cache, after any pending `lower_to_ir` calls."""
        while self._pending_ir_requests:
            time.sleep(0.05)
        self._request_with_retry(kernel_key)

    def terminate(self) -> None:
        """Kill the subprocess, from any thread. Current and later requests fail."""
        self._is_terminated = True
        if process := self._process:
            process.kill()

    def _handle_exit(self, owner_pid: int) -> None:
        if owner_pid == os.getpid():  # a forked child must not kill its parent's subprocess
            self.terminate()
            if self._request_lock.acquire(timeout=1):
                self._close()

    def _close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with contextlib.suppress(OSError):
                process.communicate()

    def _request_with_retry(self, request: IRKey | KernelKey) -> bytes:
        with self._request_lock:
            # An existing subprocess may have exited at its idle timeout, so retry with a new one.
            response = self._send_request(request) if self._process else None
            response = response or self._send_request(request)
        if not isinstance(response, bytes):
            raise CompileError(response or "the compiler process exited")
        return response

    def _send_request(self, request: IRKey | KernelKey) -> bytes | str | None:
        """Return the result, an error message, or None if the subprocess has exited."""
        if self._is_terminated:
            return None
        try:
            process = self._process = self._process or self._start_process()
            assert process.stdin and process.stdout
            pickle.dump((sys.path, dict(os.environ), pickle.dumps(request)), process.stdin)
            process.stdin.flush()
            response: bytes | str = pickle.load(process.stdout)
            return response
        except OSError, EOFError, pickle.UnpicklingError:
            self._close()
            return None
        except BaseException:  # after Ctrl-C, the next request would read this one's response
            self._close()
            raise

    def _start_process(self) -> subprocess.Popen[bytes]:
        atexit.register(self._handle_exit, os.getpid())
        module = "snaketd.training.jit.compiler_server"
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(self._niceness)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # the terminal's signals are for the parent
        )


_shared_processes: dict[tuple[int, bool], CompilerProcess] = {}


def get_shared_process(background: bool) -> CompilerProcess:
    """Return the shared compiler subprocess, the low-priority one if `background` is true.

    The handle is created on first use. A forked child process gets its own.
    """
    return _shared_processes.setdefault(
        (os.getpid(), background), CompilerProcess(BACKGROUND_NICENESS if background else 0)
    )
