"""A user's file as this process knows it. Its code runs only in others, one for each run at a time.

The whole engine runs over there, and its row of words comes back after each chunk of steps.
"""

import contextlib
import time
import weakref
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray, IntArray
from snaketd.autograder.adapters import hosted
from snaketd.autograder.adapters.worker_failures import account_of
from snaketd.autograder.introspection.names import read_names
from snaketd.autograder.isolation.client import CapturedOutput, IsolatedExecutor, WorkerStoppedError
from snaketd.autograder.isolation.protocol import DEFAULT_TIMEOUT_SECONDS
from snaketd.errors import AgentError, InputError
from snaketd.training.initialization import NO_LIMIT
from snaketd.training.trainer import Trainer
from snaketd.worlds.world import World

STUCK = 0.2  # seconds; a chunk of steps takes far less
MOST_RUNS = 250  # in one process, as each loading of the file leaves something behind
MOST_KEPT = 3  # files whose idle processes are kept when another is loaded

_idle: weakref.WeakKeyDictionary[AgentFile, list[Host]] = weakref.WeakKeyDictionary()


def load_agent_method(
    path: Path,
    names_file: str | None = None,
    seconds: float = DEFAULT_TIMEOUT_SECONDS,
    on_print: Callable[[str], object] = lambda line: None,
) -> Method:
    """`seconds` is how long the file may take to load, and its agent to take one step."""
    for hosts in list(_idle.values())[:-MOST_KEPT]:  # a notebook may hold results of many files
        hosts.clear()
    file = AgentFile(path, names_file, seconds, CapturedOutput(on_print))
    host = file.lend()
    file.idle.append(host)
    return replace(
        host.method,
        user_agent=file,
        trainer_factory=RemoteEngine,
        source_path=path,
        cli_arguments=tuple(file.flags()),
    )


def get_agent_files(methods: Iterable[Method]) -> list[AgentFile]:
    return [each.user_agent for each in methods if isinstance(each.user_agent, AgentFile)]


class AgentFile:
    def __init__(
        self, path: Path, names_file: str | None, seconds: float, prints: CapturedOutput
    ) -> None:
        self.path, self.seconds, self.prints = path, seconds, prints
        self.names_file, self.names = names_file, read_names(names_file)
        self.understood: list[str] = []  # once a run has begun
        self._understood_of: tuple[int, str] | None = None

    @property
    def idle(self) -> list[Host]:
        return _idle.setdefault(self, [])

    def note_understood(self, lines: list[str], run: int, settings: Settings) -> None:
        """Of many runs, the same one always speaks, whichever of them ends last."""
        which = run, settings.format_summary()
        if self._understood_of is None or which <= self._understood_of:
            self._understood_of, self.understood = which, lines

    def flags(self) -> list[str]:
        """What to type to get it again."""
        names = ["--names", self.names_file] if self.names_file else []
        timeout = (
            ["--timeout", f"{self.seconds:g}"] if self.seconds != DEFAULT_TIMEOUT_SECONDS else []
        )
        return ["--agent", str(self.path), *names, *timeout]

    def lend(self) -> Host:
        with contextlib.suppress(IndexError):
            while True:
                if (host := self.idle.pop()).child.is_open and host.runs < MOST_RUNS:
                    return host
        return Host(self)


class Host:
    """A process that has loaded the file. It is closed at its first failure."""

    def __init__(self, file: AgentFile) -> None:
        self._path, self._seconds, self._prints = file.path, file.seconds, file.prints
        self.child = IsolatedExecutor([hosted.__name__])
        self.world: World | None = None  # the one that it has been sent
        self.runs, self._names = 0, file.names
        self.child.start_worker()
        self.method = self.ask(hosted.load, self._path, self._names)

    def prepare(self, method: Method) -> None:
        """Each run has the file loaded anew, or a global table would pass from one to the next."""
        if self.runs:
            self.method = self.ask(hosted.load, self._path, self._names)
        self.runs += 1
        if self.method.category != method.category:
            raise AgentError(f"{self._path} now holds another kind of agent; open it again")

    def ask[Answer](self, function: Callable[..., Answer], *arguments: object) -> Answer:
        try:
            return self.child.call(
                function, *arguments, timeout_seconds=self._seconds, on_print=self._prints.add_text
            )
        except WorkerStoppedError as error:
            self.child.close()
            raise AgentError(account_of(error.failure, self._path)) from None
        except BaseException:  # after Ctrl-C too, or its answer would go to the next call
            self.child.close()
            raise


class RemoteEngine(Trainer):
    """A copy of the run that another process is making. That begins when it is first needed."""

    def __init__(
        self, world: World, settings: Settings, seed: int = 0, first: int = 0, **sizes: Any
    ) -> None:
        super().__init__(world, settings, seed, first, 1, **sizes)
        self.file: AgentFile = settings.method.user_agent
        self._given_sizes, self._sent_pause = sizes, self.task.pause_condition
        self._host: Host | None = None
        self._failure = ""
        self._asked_at: float | None = None

    @property
    def waited(self) -> float:
        """The seconds for which an answer has been due. Any thread may ask."""
        asked_at = self._asked_at
        return 0.0 if asked_at is None else time.monotonic() - asked_at

    def abandon(self) -> None:
        """Any thread may. If the agent is stuck, the thread that waits for it goes free."""
        self._failure = self._failure or "this run has been stopped"
        if self._host and self.waited > STUCK:
            self._host.child.close()

    def advance(
        self,
        step_budget: int,
        episode_limit: int = NO_LIMIT,
        update_log: list[Any] | None = None,
        step_limit: int = NO_LIMIT,
    ) -> bool:
        pause = None if self.task.pause_condition is self._sent_pause else self.task.pause_condition
        self._sent_pause = self.task.pause_condition
        goal = step_budget, episode_limit, step_limit
        reached = self._ask(
            hosted.advance,
            *goal,
            update_log is not None,
            self.hyperparameters,
            pause,
            self.planned_episode_count,
        )
        self._take(reached)
        if update_log is not None:
            update_log += reached.notes
        return reached.paused

    def set_world(self, world: World) -> None:
        reached = self._ask(hosted.move_to, world)
        super().set_world(world)
        self._take(reached)

    def get_greedy_policies(self) -> IntArray:
        return self._ask(hosted.policies)

    def get_estimates(self) -> FloatArray:
        """After a failure, they stay as they were."""
        if self._host is None:
            with contextlib.suppress(AgentError):  # the next step will raise it again
                self._ask(hosted.reached)
        return super().get_estimates()

    def _ask[Answer](self, function: Callable[..., Answer], *arguments: object) -> Answer:
        if self._failure:
            raise AgentError(self._failure)
        self._asked_at = time.monotonic()
        try:
            return (self._host or self._begin()).ask(function, *arguments)
        except InputError as error:
            self._failure = str(error)
            raise AgentError(self._failure) from None
        finally:
            self._asked_at = None

    def _begin(self) -> Host:
        self._host = host = self.file.lend()
        weakref.finalize(self, self.file.idle.append, host)
        host.prepare(self.settings.method)
        world, host.world = None if host.world is self.world else self.world, self.world
        settings = replace(self.settings, method=host.method)
        self._take(
            host.ask(
                hosted.begin, world, settings, self.seed, self.first_run_index, self._given_sizes
            )
        )
        return host

    def _take(self, reached: hosted.Reached) -> None:
        self.packed_runs[:], self._next_run_index = reached.rows, reached.next_run
        self.is_finished = reached.finished
        if self.flags.is_monitored:
            self.file.understood = reached.understood
        else:
            self.file.note_understood(reached.understood, self.first_run_index, self.settings)
