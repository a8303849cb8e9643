"""The arguments of an update function: the agent, and one transition."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from snaketd.algorithms.common.jit import Fixed, assume_nonnegative, jitable
from snaketd.algorithms.common.monitor import TrainingMonitor
from snaketd.algorithms.common.rng import to_bounded_int
from snaketd.array_types import FloatArray, IntArray

NO_ACTION = -1
MAX_UNROLLED_ACTION_COUNT = 16
EXPLORATION_INDEX, STEP_SIZE_INDEX = 0, 1  # of Agent.schedule_values


class Transition(NamedTuple):
    """One step of experience: (s, a, r, s', a'), and how the episode ended, if it did."""

    state: int
    action: int
    reward: float
    next_state: int
    next_action: int  # NO_ACTION unless the algorithm has needs_next_action
    terminated: bool  # next_state is terminal, so its value is 0
    truncated: bool  # the step limit was reached; next_state still has a value


class LoopFlags(NamedTuple):
    """The branch conditions that become constants when the training loop is compiled."""

    algorithm: Any  # an Algorithm; compiled code cannot read this field
    unrolled_action_count: int  # 0 if there are many actions, or some are unavailable
    needs_next_action: bool
    stores_episode: bool
    uses_fixed_policy: bool  # actions come from Task.policy, not from Q
    is_prediction: bool  # Q has one column, of state values
    uses_boltzmann: Annotated[bool, Fixed.UNLESS_MONITORED]
    uses_visit_step_size: Annotated[bool, Fixed.UNLESS_MONITORED]  # α is K/n
    has_step_decay: Annotated[bool, Fixed.UNLESS_MONITORED]  # a schedule decays at every step
    is_stochastic: bool
    is_continuing: bool  # the world has no terminal state, so reported returns are discounted
    is_approximate: bool
    variant_id: int  # a copy of Algorithm.variant_id
    is_monitored: bool  # Agent.monitor is kept up to date
    uses_demonstrations: bool  # a person selects the actions, so a max covers only visited ones
    counts_action: bool = False  # selections of Task.counted_action are counted
    is_interleaved: bool = False  # see training.batch_loop


class ExponentialDecay(NamedTuple):
    """A schedule in incremental form.

    The value's distance from `end` is multiplied by `step_factor` after each step, and by
    `episode_factor` after each episode.
    """

    end: float
    step_factor: float
    episode_factor: float


class Hyperparameters(NamedTuple):
    """The common hyperparameters, which can change without recompiling."""

    gamma: float  # the discount of updates, which the horizon option may lower
    return_gamma: float  # the discount of a continuing world's reported returns
    lambda_: float
    n: int
    visit_offset: float  # K in K/n
    uses_replacing_traces: bool
    exploration_decay: ExponentialDecay
    step_size_decay: ExponentialDecay


class AvailableActions(NamedTuple):
    """The actions of each state. Read them with `get_available_actions`."""

    action_count: Annotated[int, Fixed.VALUE]  # in the whole world
    by_state: list[tuple[int, ...]]
    flat_actions: IntArray  # by_state, concatenated for compiled code
    offsets: IntArray  # a state's actions are flat_actions[offsets[state] : offsets[state + 1]]
    epsilon_greedy_table: Annotated[IntArray, Fixed.SHAPE]  # see training.sampling


class Agent(NamedTuple):
    """One run's Q-table, visit counts, random generator and hyperparameters."""

    # [state, action]; -∞ for an unavailable action
    q: Annotated[FloatArray, Fixed.VALUE | Fixed.COLUMN_COUNT]
    visit_counts: Annotated[IntArray, Fixed.COLUMN_COUNT]
    rng: Annotated[IntArray, Fixed.VALUE]
    schedule_values: Annotated[FloatArray, Fixed.VALUE]  # the current ε or temperature, and α
    action_weights: FloatArray  # scratch space for one state's softmax weights
    monitor: TrainingMonitor
    available_actions: AvailableActions
    hyperparameters: Hyperparameters
    flags: Annotated[LoopFlags, Fixed.VALUE]
    update_log: list[Any] | None  # if not None, updates log their arithmetic here


def get_available_actions(agent: Agent, state: int) -> Sequence[int]:
    """Return the actions of `state` in ascending order.

    The compiled version is in `training.jit.numba_intrinsics`.
    """
    return agent.available_actions.by_state[state]


@jitable
def sample_uniform_action(agent: Agent, state: int, random_bits: int) -> int:
    """Return an available action, selected uniformly by `random_bits`."""
    actions = get_available_actions(agent, state)
    return actions[assume_nonnegative(to_bounded_int(random_bits, len(actions)))]


@jitable
def get_action_count(agent: Agent) -> int:
    """Return the number of actions in the whole world."""
    return agent.available_actions.action_count
