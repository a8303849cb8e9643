"""Daemon threads, nested use of a thread pool, and a thread-safe cache."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor, Future
from contextvars import ContextVar
from functools import lru_cache, wraps

# The pool that the current thread belongs to, set when the pool's other threads may be idle.
current_pool: ContextVar[Executor | None] = ContextVar("current_pool", default=None)


def start_thread[Result](task: Callable[[], Result]) -> Future[Result]:
    """Run `task` in a daemon thread, and return a future of its result.

    Unlike a pool's thread, a daemon thread does not delay exit while the compiler or a user's loop
    is busy.
    """
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def run_in_current_pool[Result](tasks: Iterable[Callable[[], Result]]) -> list[Result]:
    """Run `tasks`, and return their results in order.

    If `current_pool` is set, its idle threads share the tasks. The calling thread runs every task
    that no other thread has started, so a full pool cannot deadlock.
    """
    if not (pool := current_pool.get()):
        return [task() for task in tasks]
    submissions = [(task, pool.submit(task)) for task in tasks]
    local_results = {future: task() for task, future in reversed(submissions) if future.cancel()}
    return [
        local_results[future] if future in local_results else future.result()
        for _, future in submissions
    ]


def synchronized_lru_cache[**Arguments, Result](
    max_size: int,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Return an LRU cache decorator in which concurrent calls share one computation.

    A call waits while another thread computes the result for the same arguments. The cache holds
    `max_size` results.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @lru_cache(max_size)
        def get_cache_entry(key: Hashable) -> tuple[threading.Lock, list[Result]]:
            return threading.Lock(), []

        @wraps(function)
        def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            lock, results = get_cache_entry((args, *kwargs.items()))
            with lock:
                if not results:
                    results.append(function(*args, **kwargs))
            return results[0]

        return wrapper

    return decorate
