"""The compiler subprocess, which answers each pickled request with bytes or an error message."""

import gc
import os
import pickle
import queue
import sys
import threading
from typing import Any, BinaryIO

lazy from snaketd.training.jit import cache, loader
lazy from snaketd.training.jit.frontend import lower_to_ir

IDLE_TIMEOUT_SECONDS = 300  # the process then exits, to free its memory


def serve_requests() -> None:
    """Answer requests from stdin on stdout. Raise `queue.Empty` at the idle timeout."""
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    # On Windows, loading a library can hang while a thread reads stdin, so read a duplicate.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_read_requests, args=[pipe, requests], daemon=True).start()
    response_stream, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.disable()  # collections would repeatedly scan Numba's many long-lived objects
    while True:
        sys.path[:], environment, request = requests.get(timeout=IDLE_TIMEOUT_SECONDS)
        # Of the parent's NUMBA_* variables, only the cache directory is meant for this process.
        os.environ.clear()
        for name, value in environment.items():
            if name == "NUMBA_CACHE_DIR" or not name.startswith("NUMBA_"):
                os.environ[name] = value
        try:
            response: bytes | str = _handle_request(pickle.loads(request))
        except Exception as error:
            response = f"{type(error).__name__}: {error}"
        pickle.dump(response, response_stream)
        response_stream.flush()


def _read_requests(pipe: BinaryIO, requests: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:  # the parent has exited
        os._exit(0)


def _handle_request(request: Any) -> bytes:
    """Return the bitcode for an `IRKey`, or the object code for a `KernelKey`, and cache it."""
    ir_key = request.ir_key if isinstance(request, loader.KernelKey) else request
    if not (bitcode := cache.read_entry(ir_key.cache_key)):
        cache.write_entry(ir_key.cache_key, bitcode := lower_to_ir(*ir_key))
    return bitcode if request is ir_key else loader.specialize_kernel(request, bitcode)


if __name__ == "__main__":
    try:
        if hasattr(os, "nice"):
            os.nice(int(sys.argv[1]))
        serve_requests()
    finally:
        os._exit(0)
