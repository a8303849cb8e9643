"""The `Trainer`, which owns the runs of one method on one world and advances them.

A world with scheduled changes has several phases: a phase is the world between two changes.
"""

import copy
import operator
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, LoopFlags
from snaketd.algorithms.common.exploration import select_action
from snaketd.algorithms.common.rng import create_rngs, derive_run_seeds
from snaketd.algorithms.config.settings import Settings, get_schedules
from snaketd.algorithms.registry import OPTIONS
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError
from snaketd.signals import defer_signals
from snaketd.training import array_packing
from snaketd.training.batch_loop import Batch, RunHandle, create_slots, train_batch
from snaketd.training.evaluation import get_greedy_actions
from snaketd.training.initialization import (
    NO_LIMIT,
    create_hyperparameters,
    create_loop_flags,
    create_run_state,
    create_task,
    should_interleave,
)
from snaketd.training.jit import loader
from snaketd.training.jit.abi import KernelArguments
from snaketd.training.loop import AgentFunctions
from snaketd.training.sampling import build_alias_table, get_dynamics
from snaketd.training.state import ACTION_COUNT_ROW, RunState, StopCondition, create_agent
from snaketd.worlds.world import World

DEFAULT_BUCKET_COUNT = 1024
INITIAL_EPISODE_CAPACITY = 256
MAX_EPISODE_CAPACITY = 1 << 22
CHUNK_SECONDS = 0.02
INITIAL_CHUNK_STEP_COUNT = 1000
MAX_CHUNK_STEP_COUNT = 1 << 22
MAX_CHUNK_GROWTH = 16  # factor between the step counts of successive chunks
# The options that `Trainer.update_settings` can change during a run.
ADJUSTABLE_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.is_adjustable)


def get_next_change_step(world: World, step_count: int) -> int:
    """Return the step of the world's first scheduled change after `step_count`, or `NO_LIMIT`."""
    return next((step for step, _ in world.scheduled_changes if step > step_count), NO_LIMIT)


def group_runs_by_phase(world: World, phase_indices: IntArray) -> Iterator[tuple[World, BoolArray]]:
    """Yield each version of a changing `world` that some run is in, with a mask of those runs.

    `phase_indices` holds each run's index in `world.phases`.
    """
    for phase_index in sorted(set(phase_indices.tolist())):
        yield world.phases[phase_index], phase_indices == phase_index


def get_last_change_step(world: World, step_count: int = NO_LIMIT) -> int:
    """Return the step of the world's last scheduled change up to `step_count`, or 0."""
    return max((step for step, _ in world.scheduled_changes if step <= step_count), default=0)


class KernelCall(NamedTuple):
    """The cached key and arguments of a compiled training loop.

    They are valid while the trainer still holds the same objects as `dependencies`.
    """

    dependencies: tuple[object, ...]
    arguments: KernelArguments
    kernel_key: loader.KernelKey


class Trainer:
    """The state and training of `run_count` independent runs, numbered from `first_run_index`.

    Results do not depend on how the work is divided into calls or among trainers. A scheduled world
    change happens at the same step of every run.

    `is_monitored` records the TD errors and last step that `Stepper` needs. `bucket_count` is the
    length of the learning curve, `target_count` the number of targets that the monitor can record,
    and `capacity` the episode length that the update rule's memory initially holds. `counted_pair`
    is a (state, action) whose selection frequency is added to the curve. `is_multi_run` marks a
    trainer that has part of a larger set of runs, so that all parts share one kernel. After each
    episode count in `evaluation_episodes`, a run records its greedy policy in
    `progress.greedy_policies`.
    """

    def __init__(
        self,
        world: World,
        settings: Settings,
        seed: int = 0,
        first_run_index: int = 0,
        run_count: int = 1,
        *,
        is_monitored: bool = False,
        bucket_count: int = DEFAULT_BUCKET_COUNT,
        target_count: int = 0,
        capacity: int = INITIAL_EPISODE_CAPACITY,
        counted_pair: tuple[int, int] | None = None,
        is_multi_run: bool = False,
        evaluation_episodes: Sequence[int] = (),
    ) -> None:
        self.world, self.settings = world, settings
        self.seed, self.first_run_index = seed, first_run_index
        self._counted_pair, self._is_multi_run = counted_pair, is_multi_run or run_count > 1
        self.evaluation_episodes = evaluation_episodes
        self.flags = self._create_flags(is_monitored)
        self.hyperparameters = create_hyperparameters(settings)
        self._set_task(world, capacity)
        self._buffer_sizes = bucket_count, target_count, len(evaluation_episodes)
        self._allocate_runs(run_count)
        self.all_runs.rng[:] = create_rngs(derive_run_seeds(seed, first_run_index, run_count))
        # The runs before `_next_run_index` have reached `_stop_condition`.
        self._next_run_index, self._stop_condition = 0, StopCondition(0, 0)
        self._chunk_step_count = INITIAL_CHUNK_STEP_COUNT
        # A user's function receives its episode count at the start, and may finish earlier.
        self.planned_episode_count: int | None = None
        self.is_finished = False

    def _create_flags(self, is_monitored: bool) -> LoopFlags:
        flags = create_loop_flags(self.world, self.settings, is_monitored)
        return flags._replace(counts_action=self._counted_pair is not None)

    def _set_task(self, phase: World, capacity: int) -> None:
        state, action = self._counted_pair or (0, 0)
        task = create_task(phase, self.settings, capacity, self.evaluation_episodes)
        if phase is not self.world:  # a state keeps its actions while it is unreachable
            available_actions = get_dynamics(self.world).available_actions
            task = task._replace(
                dynamics=task.dynamics._replace(available_actions=available_actions)
            )
        self._phase, self.task = phase, task._replace(counted_state=state, counted_action=action)

    def _enter_phase(self, phase: World) -> None:
        """Switch to the dynamics of `phase`, the world after a scheduled change or an edit.

        The pause condition is kept if the outcome table has the same size.
        """
        pause_condition = self.task.pause_condition
        self._set_task(phase, self.task.capacity)
        if len(pause_condition.outcome_mask) == len(self.task.pause_condition.outcome_mask):
            self.task = self.task._replace(pause_condition=pause_condition)

    def _allocate_runs(self, run_count: int) -> None:
        """Allocate `packed_runs`, one initialized row per run, and create the views of it."""
        bucket_count, *other_sizes = self._buffer_sizes
        template = create_run_state(
            self.world,
            self.settings,
            self.flags.is_monitored,
            bucket_count,
            self.task.capacity,
            *other_sizes,
        )
        if self.flags.counts_action:
            curve = np.zeros((ACTION_COUNT_ROW + 1, template.progress.curve.shape[1]))
            template = template._replace(progress=template.progress._replace(curve=curve))
        self.packed_runs: IntArray = np.tile(array_packing.pack_tree(template), (run_count, 1))
        # Each array of `all_runs` has a leading run axis.
        self.all_runs: RunState = array_packing.unpack_tree(template, self.packed_runs)
        self.first_run: RunState = array_packing.unpack_tree(template, self.packed_runs[0])
        self._cached_call: KernelCall | None = None
        self.first_run_view: RunState = array_packing.to_memoryviews(self.first_run)
        self._counters = np.asarray(self.all_runs.progress.counters)

    @property
    def step_count(self) -> int:
        """The number of steps, summed over all runs."""
        return int(self._counters["step_count"].sum())

    @property
    def episode_count(self) -> int:
        """The number of completed episodes, summed over all runs."""
        return int(self._counters["episode_count"].sum())

    @property
    def truncated_episode_count(self) -> int:
        """The number of episodes that reached the step limit, summed over all runs."""
        return int(self._counters["truncated_episode_count"].sum())

    @property
    def current_world(self) -> World:
        """The world after the scheduled changes that the first run has reached."""
        return self.world.get_phase_at_step(int(self._counters["step_count"][0]))

    def get_phase_indices(self) -> IntArray:
        """Return each run's current index in `world.phases`."""
        change_steps = [step for step, _ in self.world.scheduled_changes]
        return np.searchsorted(change_steps, self._counters["step_count"], side="right")

    def iter_current_worlds(self) -> Iterator[tuple[World, BoolArray]]:
        """Yield each version of the changing world that a run is in, with a mask of its runs."""
        return group_runs_by_phase(self.world, self.get_phase_indices())

    @property
    def kernel_key(self) -> loader.KernelKey:
        """The cache key of the compiled training loop for the current settings."""
        return self._get_kernel_call().kernel_key

    @property
    def is_compiled(self) -> bool:
        return not self.settings.method.user_agent and self.kernel_key in loader.loaded_kernels

    @property
    def needs_compilation(self) -> bool:
        """Whether the compiled training loop is yet to be loaded. False for a user's agent."""
        return not (self.settings.method.user_agent or self.is_compiled)

    def compile(self, background: bool = False) -> None:
        compile_trainers([self], background)

    def _get_kernel_call(self) -> KernelCall:
        """Return the cached `KernelCall`, rebuilding it if a dependency was replaced.

        Another thread may call this while the trainer changes, so each attribute is read only once.
        """
        cached_call = self._cached_call
        dependencies = self.flags, self.hyperparameters, self.task, self.first_run, self.packed_runs
        if cached_call and all(
            map(operator.is_, cached_call.dependencies, dependencies, strict=False)
        ):
            return cached_call
        flags, hyperparameters, task, run, packed_runs = dependencies
        handle = RunHandle.from_agent(
            create_agent(run, task.dynamics.available_actions, hyperparameters, flags, None), run
        )
        is_interleaved = self._is_multi_run and should_interleave(flags, run)
        address_layout = run.q.ctypes.data, packed_runs.strides[0], len(packed_runs)
        arguments = KernelArguments(
            Batch(is_interleaved, create_slots(), task, *address_layout, handle)
        )
        ir_key = loader.IRKey(
            flags.algorithm.update_fn, flags.algorithm.refresh_fn, arguments.fields
        )
        call = self._cached_call = KernelCall(
            dependencies, arguments, loader.KernelKey(ir_key, arguments.constants)
        )
        return call

    def advance(
        self,
        step_budget: int,
        episode_limit: int = NO_LIMIT,
        update_log: list[Any] | None = None,
        step_limit: int = NO_LIMIT,
    ) -> bool:
        """Take up to `step_budget` steps in total over all runs.

        Each run stops at `episode_limit` episodes or `step_limit` steps. The compiled loop is used
        if it is loaded and `update_log` is None; otherwise the interpreter runs, and the update
        rule appends its arithmetic to any `update_log`. Return whether a run stopped at
        `task.pause_condition`.
        """
        if not self.world.scheduled_changes:
            return self._run_steps(step_budget, episode_limit, step_limit, update_log)
        # All runs complete one phase before any run enters the next.
        final_step_count = self.step_count + step_budget
        while (is_unfinished := self._get_unfinished_mask(episode_limit, step_limit)).any():
            current_step = int(self._counters["step_count"][is_unfinished].min())
            if self.world.get_phase_at_step(current_step) is not self._phase:
                self._enter_phase(self.world.get_phase_at_step(current_step))
            last_step = min(step_limit, get_next_change_step(self.world, current_step))
            is_paused = self._run_steps(
                final_step_count - self.step_count, episode_limit, last_step, update_log
            )
            if (
                is_paused
                or self._next_run_index < len(self.packed_runs)
                or self.step_count == final_step_count
            ):
                return is_paused
        return False

    def _get_unfinished_mask(self, episode_limit: int, step_limit: int) -> BoolArray:
        return np.asarray(
            (self._counters["episode_count"] < episode_limit)
            & (self._counters["step_count"] < step_limit)
        )

    def _run_steps(
        self, step_budget: int, episode_limit: int, step_limit: int, update_log: list[Any] | None
    ) -> bool:
        """Take up to `step_budget` steps, stopping each run at `episode_limit` or `step_limit`.

        Return whether a run paused. `step_limit` must not be past the next change of the world.
        """
        if (episode_limit, step_limit) != self._stop_condition or len(self.packed_runs) == 1:
            self._next_run_index, self._stop_condition = 0, StopCondition(episode_limit, step_limit)
        self.ensure_capacity(
            int(self._counters["episode_step"].max()) if self.flags.stores_episode else 0
        )
        if update_log is None and loader.loaded_kernels and self.is_compiled:
            call = self._get_kernel_call()
            kernel_result = loader.loaded_kernels[call.kernel_key](
                call.arguments.slots, self._next_run_index, step_budget, episode_limit, step_limit
            )
            self._next_run_index, is_paused = kernel_result // 2, bool(kernel_result % 2)
        else:
            self._next_run_index, is_paused = self._run_interpreted(
                step_budget, self._stop_condition, update_log
            )
        return is_paused

    def _run_interpreted(
        self, step_budget: int, stop_condition: StopCondition, update_log: list[Any] | None
    ) -> tuple[int, bool]:
        """Run `train_batch` in Python, and return its (next run index, is_paused)."""
        task = array_packing.to_memoryviews(self.task)
        handles = partial(self._create_run_handle, update_log)
        batch = Batch(False, create_slots(), task, 0, 1, len(self.packed_runs), handles)
        return train_batch(
            self.get_agent_functions(), batch, self._next_run_index, step_budget, stop_condition
        )

    def _create_run_handle(self, update_log: list[Any] | None, run_index: int) -> RunHandle:
        run = self.first_run_view
        if run_index > 0:
            run = array_packing.to_memoryviews(
                array_packing.unpack_tree(self.first_run, self.packed_runs[run_index])
            )
        return RunHandle.from_agent(self.create_agent_view(update_log, run), run)

    def get_agent_functions(self) -> AgentFunctions:
        algorithm = self.flags.algorithm
        return AgentFunctions(algorithm.update_fn, algorithm.refresh_fn, select_action)

    def create_agent_view(
        self, update_log: list[Any] | None = None, run: RunState | None = None
    ) -> Agent:
        """Create an `Agent` for the interpreter, on the arrays of `run` or the first run."""
        available_actions = array_packing.to_memoryviews(self.task.dynamics.available_actions)
        return create_agent(
            run or self.first_run_view,
            available_actions,
            self.hyperparameters,
            self.flags,
            update_log,
        )

    def train_in_chunks(
        self, episode_limit: int = NO_LIMIT, step_limit: int = NO_LIMIT
    ) -> Iterator[None]:
        """Train each run to `episode_limit` or `step_limit`, yielding every `CHUNK_SECONDS`.

        The interval is approximate.
        """
        while not self.is_finished and self._get_unfinished_mask(episode_limit, step_limit).any():
            start_time = time.perf_counter()
            with defer_signals():  # a run cannot be saved in the middle of a step
                self.advance(self._chunk_step_count, episode_limit, step_limit=step_limit)
            elapsed_seconds = time.perf_counter() - start_time
            if self._next_run_index < len(self.packed_runs) or elapsed_seconds > CHUNK_SECONDS:
                growth = min(MAX_CHUNK_GROWTH, CHUNK_SECONDS / max(elapsed_seconds, 1e-9))
                self._chunk_step_count = max(1, int(self._chunk_step_count * growth))
            self._chunk_step_count = min(self._chunk_step_count, MAX_CHUNK_STEP_COUNT)
            yield

    def train(self, episode_limit: int) -> None:
        """Train until every run has completed `episode_limit` episodes."""
        for _ in self.train_in_chunks(episode_limit):
            pass

    def ensure_capacity(self, episode_length: int) -> None:
        """Double the episode buffer if an episode of `episode_length` steps fills it.

        Do nothing for a method that stores no episodes. Raise `InputError` if the length has
        reached `MAX_EPISODE_CAPACITY`.
        """
        if not self.flags.stores_episode or episode_length < self.task.capacity:
            return
        if episode_length >= MAX_EPISODE_CAPACITY:
            raise InputError(
                f"an episode exceeded the {MAX_EPISODE_CAPACITY:,} steps that this method can "
                "store; set max-steps"
            )
        self.resize_memory(2 * self.task.capacity)

    def resize_memory(self, capacity: int) -> None:
        """Reallocate the runs for the current settings and episodes of `capacity` steps.

        The contents are copied as far as they fit. Earlier views of the arrays become stale.
        """
        old_runs = self.all_runs
        self.task = self.task._replace(capacity=capacity)
        self._allocate_runs(len(self.packed_runs))
        for (_, old_array), (_, new_array) in zip(
            array_packing.iter_leaves(old_runs),
            array_packing.iter_leaves(self.all_runs),
            strict=True,
        ):
            overlap = tuple(
                slice(min(sizes)) for sizes in zip(old_array.shape, new_array.shape, strict=True)
            )
            new_array[overlap] = old_array[overlap]

    def set_fixed_policy(self, policy: FloatArray, state: int, action: int) -> None:
        """Start each episode with `action` in `state`, then sample actions from `policy`."""
        self.flags = self.flags._replace(uses_fixed_policy=True)
        self.task = self.task._replace(
            policy=build_alias_table(policy),
            start_distribution=build_alias_table(np.ones((1, 1))),
            start_state=np.array([state]),
            start_action=np.array([action]),
        )

    def copy(self) -> Trainer:
        """Return a trainer with its own copy of every run's state."""
        clone = copy.copy(self)
        clone._allocate_runs(len(self.packed_runs))
        clone.packed_runs[:] = self.packed_runs
        return clone

    def restore_runs(self, capacity: int, packed_runs: IntArray) -> None:
        """Overwrite all runs with `packed_runs`, a copy made at episode capacity `capacity`."""
        if capacity != self.task.capacity:
            self.resize_memory(capacity)
        self.packed_runs[:] = packed_runs

    def update_settings(self, settings: Settings) -> None:
        """Continue with `settings`, which may differ only in `ADJUSTABLE_OPTIONS`.

        The current ε or temperature and α are recomputed for the first run only.
        """
        old_settings, self.settings = self.settings, settings
        self.hyperparameters = create_hyperparameters(settings)
        self.flags = self._create_flags(self.flags.is_monitored)
        self._enter_phase(self.current_world)
        if settings.method_options != old_settings.method_options:  # these are stored in `memory`
            self.resize_memory(self.task.capacity)
        self.first_run.schedule_values[:] = [
            schedule.get_value(self.step_count, self.episode_count)
            for schedule in get_schedules(settings)
        ]

    def set_world(self, world: World) -> None:
        """Continue in an edited `world` of the same size, discarding the current episode.

        Only the first run's episode is discarded, so this is for a trainer with one run.
        """
        self.world = world
        self.update_settings(self.settings)
        if self.first_run.memory is not None:
            self.first_run.memory.reset_episode()
        self.first_run.progress.counters.episode_step = 0
        self.first_run.progress.episode_return[0] = 0.0

    def get_greedy_policies(self) -> IntArray:
        """Return the greedy actions by [run, state], with -1 for non-decision states."""

        actions = np.empty(self.all_runs.q.shape[:2], dtype=np.int64)
        for world, run_mask in self.iter_current_worlds():
            actions[run_mask] = get_greedy_actions(world, self.all_runs.q[run_mask])
        return actions

    def get_estimates(self) -> FloatArray:
        """Return the value estimates by [run, state, action]. State values have one column.

        The result may be a view of the runs' own tables. For a batch method it is solved on each
        call.
        """
        if solve_values_fn := self.flags.algorithm.solve_values_fn:
            values: FloatArray = solve_values_fn(self.all_runs.memory, self.hyperparameters.gamma)
            return values
        critic_values_fn = self.flags.algorithm.critic_values_fn
        estimates: FloatArray = (
            critic_values_fn(self.all_runs.memory) if critic_values_fn else self.all_runs.q
        )
        return estimates


def compile_trainers(trainers: Iterable[Trainer], background: bool = False) -> None:
    """Load each trainer's compiled training loop, compiling it if it is not cached.

    With `background`, the compiler has low priority. Trainers of users' agents are skipped.
    """
    for trainer in trainers:
        if trainer.needs_compilation:
            loader.load_kernel(trainer.kernel_key, background)


def create_trainer(
    world: World,
    settings: Settings,
    seed: int = 0,
    first_run_index: int = 0,
    run_count: int = 1,
    **trainer_options: Any,
) -> Trainer:
    """Create a `Trainer`, or for a user's agent a single-run subclass that ignores `run_count`."""
    if factory := settings.method.trainer_factory:
        trainer: Trainer = factory(world, settings, seed, first_run_index, **trainer_options)
        return trainer
    return Trainer(world, settings, seed, first_run_index, run_count, **trainer_options)
