"""The agents on the Watch screen, and the asyncio task that trains them.

Training runs in frames: each one runs the pending commands and the due steps in a worker thread
(the training thread), and then takes a snapshot of each agent. Only one thread at a time modifies
an agent. Screens submit commands, and display the latest snapshots.
"""

import asyncio
import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from snaketd.algorithms.common.method import CONTROL, PLANNER, Method
from snaketd.algorithms.config.options import Options
from snaketd.concurrency import start_thread
from snaketd.errors import InputError
from snaketd.games.game import Opponent
from snaketd.games.opponents import create_greedy_opponent
from snaketd.screens.session.autosave import Autosaver
from snaketd.screens.session.background_compiler import BackgroundCompiler
from snaketd.screens.session.pacing import StepPacer
from snaketd.screens.session.user_agents import get_remote_trainers
from snaketd.training.inspection.snapshot import Breakpoint, Snapshot, Steppable
from snaketd.training.inspection.stepper import Stepper
from snaketd.worlds.world import World

DEFAULT_SPEED, PLANNER_SPEED = 10, 3  # steps per second
NO_POLICY_MESSAGE = "only a control method learns a policy to duel"

Command = Callable[[], object]  # a string result is shown to the user


class CommandQueue:
    """A FIFO queue of callables that screens submit to run in the training thread."""

    def __init__(self) -> None:
        self._pending_commands: deque[Command] = deque()

    def __bool__(self) -> bool:
        return bool(self._pending_commands)

    def add(self, *commands: Command) -> None:
        self._pending_commands.extend(commands)

    def run_next(self) -> str | None:
        """Run and remove the oldest command. Return its result if that is a string, or else None.

        The command stays in the queue until it has returned or raised.
        """
        try:
            result = self._pending_commands[0]()
        finally:
            self._pending_commands.popleft()
        return result if isinstance(result, str) else None

    async def wait_until_empty(self) -> None:
        """Wait up to about 0.1 s for the queue to empty.

        This lets the second of two quick parameter adjustments start from the result of the first.
        """
        for _ in range(50):
            if self._pending_commands:
                await asyncio.sleep(0.002)


class WatchSession:
    """One or two agents in training, with their speed, pending commands and latest snapshots."""

    def __init__(
        self,
        agents: Sequence[Steppable],
        seed: int,
        run_index: int = 0,
        speed: float | None = None,
        user_options: Sequence[Options] = ({},),
    ) -> None:
        self.user_options = list(user_options)  # per agent, only those that the user set
        self.agents, self.seed, self.run_index = list(agents), seed, run_index
        is_planner = self.methods[0].category == PLANNER
        self.pacer = StepPacer(speed or (PLANNER_SPEED if is_planner else DEFAULT_SPEED))
        self.commands, self.compiler = CommandQueue(), BackgroundCompiler()
        self.snapshots: list[Snapshot] = []
        self.is_running = True
        self.active_breakpoint: Breakpoint | None = None
        # Called after each frame with a command's message, an error or None.
        self.on_update: Callable[[str | InputError | None], None] = lambda _: None
        self._autosaver = Autosaver()
        self._agents_awaiting_breakpoint: list[Steppable] = []
        self._lock, self._wake_event = threading.Lock(), asyncio.Event()
        self.submit_commands(lambda: None)  # so that the first snapshots are taken at once

    @property
    def world(self) -> World:
        return self.agents[0].world

    @property
    def methods(self) -> list[Method]:
        return [agent.settings.method for agent in self.agents]

    @property
    def title(self) -> str:
        return " v ".join(method.title for method in self.methods)

    @property
    def is_busy(self) -> bool:
        """Whether the session is running, has pending commands or is still finishing steps."""
        return self.is_running or bool(self.commands) or self._lock.locked()

    # Requests from screens.

    def submit_commands(self, *commands: Command) -> None:
        """Queue `commands` to run in the training thread, even while paused."""
        self.commands.add(*commands)
        self._wake_event.set()

    def resume(self, active_breakpoint: Breakpoint | None = None) -> None:
        """Resume training. With `active_breakpoint`, run at full speed and pause there."""
        self.active_breakpoint = active_breakpoint
        self._agents_awaiting_breakpoint = list(self.agents)
        self.pacer.start()
        self.is_running = True
        self._wake_event.set()

    def pause(self) -> None:
        self.is_running, self.active_breakpoint = False, None

    def set_speed(self, speed: float) -> None:
        self.pacer.set_speed(speed)
        self._wake_event.set()

    def take_step(self) -> None:
        """Pause, and queue one step for each agent."""
        self.pause()
        self.submit_commands(*(partial(agent.advance, 1) for agent in self.agents))

    def step_back(self) -> None:
        """Pause, and queue an undo of each agent's last step.

        If an agent cannot step back, `on_update` receives an `InputError`.
        """

        def rewind_agents() -> None:
            if False in [agent.step_back() for agent in self.agents]:
                if self.methods[0].user_agent:
                    raise InputError("your own agent cannot be rewound")
                raise InputError("this is as far back as the run goes")

        self.pause()
        self.submit_commands(rewind_agents)

    def replace_agents(self, agents: Sequence[Steppable]) -> None:
        """Switch to `agents`, clear the breakpoint, and queue an autosave of the old runs.

        The old agents' subprocesses are stopped. Steps already in progress finish on the old
        agents.
        """
        old_trainers = get_remote_trainers(self.agents)
        self.agents = list(agents)
        self._agents_awaiting_breakpoint, self.active_breakpoint = [], None
        # Stop the old subprocesses after the switch, or their failure would pause the new agents.
        for trainer in old_trainers:
            trainer.abandon()
        self.submit_commands(self.autosave)

    def can_duel_on(self, world: World) -> bool:
        """Return whether the first agent uses a control method and trains on `world`."""
        return self.methods[0].category == CONTROL and self.world.fingerprint == world.fingerprint

    def create_opponent(self) -> Opponent:
        """Return the first agent's greedy policy as a duel opponent.

        Blocks while the training thread is working, so call it through
        `BaseScreen.run_in_background`. Raises `InputError` for a planner.
        """
        with self._lock:
            if not isinstance(agent := self.agents[0], Stepper):
                raise InputError(NO_POLICY_MESSAGE)
            return create_greedy_opponent(agent.trainer)

    def autosave(self) -> None:
        """Save the latest copies of the runs. Thread-safe, and never waits for training."""
        self._autosaver.save()

    # The training task.

    async def train(self) -> None:
        """Run commands and due steps in a thread, then call `on_update`, until canceled."""
        while True:
            self._wake_event.clear()
            if wait_seconds := self._compute_wait_seconds():
                timeout = None if wait_seconds == math.inf else wait_seconds
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._wake_event.wait(), timeout)
                continue
            try:
                self.on_update(await asyncio.wrap_future(start_thread(self._run_frame)))
            except InputError as error:
                self.on_update(error)

    def _compute_wait_seconds(self) -> float:
        if self.commands or (self.is_running and self.active_breakpoint):
            return 0.0
        return self.pacer.compute_wait_seconds() if self.is_running else math.inf

    def _run_frame(self) -> str | None:
        """Run the pending commands and due steps, and update `snapshots` even on an error.

        Also starts any compilation and copies the runs for autosaving. Returns the last message
        from a command, or None.
        """
        status_text, had_commands = None, bool(self.commands)
        with self._lock:
            try:
                while self.commands:
                    self.pacer.reset_chunk_size()
                    status_text = self.commands.run_next() or status_text
                self.compiler.start(self.agents)
                if self.is_running and self.snapshots:
                    self._advance_agents()
                if not had_commands:
                    self.pacer.yield_to_ui(self._is_interrupted)
                self._autosaver.copy_runs(self.agents)
            finally:
                with self.pacer.measure_snapshot_time():
                    self.snapshots = [agent.create_snapshot() for agent in self.agents]
        return status_text

    def _is_interrupted(self) -> bool:
        return bool(self.commands) or not self.is_running

    def _advance_agents(self) -> None:
        """Take the steps that are due, stopping early for a command or a pause.

        Pauses the session on an `InputError`, or once every agent has stopped or reached the
        breakpoint.
        """
        active_breakpoint, agents = self.active_breakpoint, self.agents
        elapsed_seconds = self.pacer.begin_frame(is_full_speed=bool(active_breakpoint))
        self._autosaver.add_training_time(agents, elapsed_seconds)
        for step_count in self.pacer.iter_chunk_sizes():
            if self.compiler.is_compiling(agents):  # only compiled loops release the GIL
                self.pacer.yield_to_ui(self._is_interrupted)
            if self._is_interrupted():
                break
            active_agents = self._agents_awaiting_breakpoint if active_breakpoint else agents
            try:
                unfinished_agents = [
                    agent
                    for agent in active_agents
                    if not agent.advance(step_count, active_breakpoint)
                ]
            except InputError:
                self.pause()
                raise
            if active_breakpoint == self.active_breakpoint and agents is self.agents:
                self._agents_awaiting_breakpoint = unfinished_agents
                if not unfinished_agents:
                    self.pause()
