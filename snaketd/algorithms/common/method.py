"""Declarations of methods.

An `Algorithm` is an update function with what it needs from the training loop. A `Method` adds a
name, options and defaults. Other code tests their attributes, never a method's name.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import Memory, MemoryContext
from snaketd.algorithms.config.options import COMMON_OPTIONS, Option, Options
from snaketd.array_types import FloatArray

UpdateFn = Callable[[Agent, Any, Transition], None]
RefreshFn = Callable[[Agent, Any, int], None]  # recomputes one state's row of agent.q
BackupDepth = Literal["step", "n steps", "traces", "episode"]


@jitable
def skip_refresh(agent: Agent, memory: Any, state: int) -> None:
    """Do nothing: only function approximation needs to recompute `agent.q`."""


class Backup(NamedTuple):
    """The depth and last term of a target, from which `snaketd check` builds a reference update."""

    depth: BackupDepth
    last_term_type: int  # SAMPLED_TERM, MAX_TERM, EXPECTED_TERM or TERMINAL_TERM


class DisplayLabels(NamedTuple):
    """Text and flags for the Update panel, where the update log alone is not enough."""

    pending_text: str = "until the episode ends"  # {n} is the option n
    target_formula: str = ""  # {next_value} is V(s') or Q(s',a')
    step_size_symbol: str = "α"
    advantage_symbol: str = "δ"  # the factor of ∇log π
    extra_updates_template: str = ""  # {updates} counts the updates after the first
    extra_changes_template: str = ""  # {changes} counts the other values that one error changed
    replaces_value: bool = False  # the value is set to the target, with no step size
    shows_last_update: bool = False  # updates run backward, so the last has the longest return
    scales_target: bool = False  # the target is multiplied by the importance ratio


@dataclass(frozen=True)
class Algorithm:
    """An update function, with its memory and its requirements of the training loop."""

    update_fn: UpdateFn
    memory_class: type[Memory] | None = None
    needs_next_action: bool = False
    stores_episode: bool = False  # its memory has a `length`, and grows to fit longer episodes
    refresh_fn: RefreshFn = skip_refresh
    variant_id: int = 0  # a compile-time constant, read as agent.flags.variant_id
    # For a policy-gradient method: returns the state values in its memory.
    critic_values_fn: Callable[[Any], FloatArray] | None = None
    # For an update function that only counts: solves the values from the runs' memory and γ.
    solve_values_fn: Callable[[Any, float], FloatArray] | None = None
    uses_importance_sampling: bool = False
    # The remaining fields are descriptive, so they do not affect which loop is compiled.
    has_unbounded_variance: bool = field(default=False, compare=False)
    backup: Backup | None = field(default=None, compare=False)
    labels: DisplayLabels = field(default=DisplayLabels(), compare=False)

    def __post_init__(self) -> None:
        if self.memory_class and not issubclass(self.memory_class, Memory):
            name = self.memory_class.__name__
            raise TypeError(f"memory_class {name} must define create, is_valid and reset_episode")

    @property
    def is_approximate(self) -> bool:
        return self.refresh_fn is not skip_refresh

    def create_memory(self, context: MemoryContext) -> Memory | None:
        """Create a run's memory, or return None if the algorithm has no `memory_class`."""
        if self.memory_class is None:
            return None
        memory, name = self.memory_class.create(context), self.memory_class.__name__
        if type(memory) is not self.memory_class:
            raise TypeError(f"{name}.create must return a {name}, got {type(memory).__name__}")
        return memory


CONTROL, PREDICTION, PLANNER = "control", "prediction", "planner"
# Values of Method.convergence_target: q*, the q of the exploring policy, or a policy's v.
OPTIMAL_VALUES, ON_POLICY_VALUES, POLICY_VALUES = "optimal", "exploring", "policy"


def _get_no_options(context: Any) -> Options:
    """Return no defaults. A lambda would stop a user's `Method` from being pickled."""
    return {}


class MethodDefaults(NamedTuple):
    """The length and the hyperparameters of a method's default run."""

    get_options: Callable[[Any], Options] = _get_no_options  # takes a DefaultsContext
    million_steps: float = 0  # the run's length on a small world


class Variant(NamedTuple):
    """An alternative form of a method, selected when its `option` has the value `choice`."""

    option: str = ""
    choice: str = ""
    algorithm: Algorithm | None = None
    excluded_options: tuple[str, ...] = ()  # options that do not apply to the variant
    defaults: Options = {}
    step_budget_divisor: int = 1  # a default run has this many times fewer steps


@dataclass(frozen=True)
class Method:
    """A named learning or planning method, or a user's agent."""

    name: str
    title: str
    category: str  # CONTROL, PREDICTION or PLANNER
    algorithm: Algorithm | None  # None for a planner
    convergence_target: str
    option_names: tuple[str, ...]  # of all the options that it takes
    method_options: tuple[Option, ...] = ()  # the options that are not in COMMON_OPTIONS
    defaults: MethodDefaults = field(default=MethodDefaults(), compare=False)
    variants: tuple[Variant, ...] = field(default=(), compare=False)
    option_minimums: Mapping[str, int] = field(default_factory=dict, compare=False)
    progress_unit: str = "episode"  # for a planner, "sweep" or "iteration"
    exploring_starts: bool = False  # each episode starts with a random state and action
    planner_factory: Callable[[Any, Any], Any] | None = None  # takes a World and Settings
    user_agent: Any = None  # a user's class, function or file, which replaces the algorithm
    trainer_factory: Callable[..., Any] | None = None  # replaces Trainer for a user's agent
    source_path: Path | None = None  # the file that a user's agent was loaded from
    cli_arguments: tuple[str, ...] = ()  # the flags that load that file again
    default_episode_count: int = 0  # the default argument of a user's function

    @property
    def is_actor(self) -> bool:
        """Whether the method's table holds a policy's preferences instead of action values."""
        return self.category == CONTROL and self.convergence_target == POLICY_VALUES

    @property
    def is_prediction(self) -> bool:
        """Whether the method evaluates a fixed policy, from samples or from the model."""
        return self.category == PREDICTION or (
            self.category == PLANNER and self.convergence_target == POLICY_VALUES
        )

    @property
    def declared_options(self) -> list[Option]:
        """The method's options in display order, which has `policy` last."""
        common_options = [
            option for name, option in COMMON_OPTIONS.items() if name in self.option_names
        ]
        return sorted(
            [*common_options, *self.method_options], key=lambda option: option.name == "policy"
        )

    def get_variant(self, user_options: Options) -> Variant:
        """Return the variant that `user_options` select, or an empty one."""
        option_texts = {name: str(value).lower() for name, value in user_options.items()}
        matches = (
            variant
            for variant in self.variants
            if option_texts.get(variant.option) == variant.choice
        )
        return next(matches, Variant())


OptionSpecs = tuple[str | Option, ...]  # a common option's name, or a method's own Option


def create_control_method(
    name: str,
    title: str,
    algorithm: Algorithm,
    convergence_target: str,
    defaults: MethodDefaults,
    options: OptionSpecs = (),
    **method_fields: Any,
) -> Method:
    """Create a control method, which takes the usual options of control as well as `options`."""
    is_actor = convergence_target == POLICY_VALUES  # an actor explores by its own softmax policy
    exploration_options = () if is_actor else ("epsilon", "temperature")
    options = ("gamma", "alpha", *exploration_options, "initial", *options, "max-steps", "horizon")
    return Method(
        name,
        title,
        CONTROL,
        algorithm,
        convergence_target,
        *_split_options(options),
        defaults,
        **method_fields,
    )


def create_prediction_method(
    name: str,
    title: str,
    algorithm: Algorithm,
    defaults: MethodDefaults,
    options: OptionSpecs = (),
    **method_fields: Any,
) -> Method:
    """Create a method that estimates the state values of the `policy` option."""
    options = ("gamma", "alpha", "initial", "policy", *options, "max-steps")
    return Method(
        name,
        title,
        PREDICTION,
        algorithm,
        POLICY_VALUES,
        *_split_options(options),
        defaults,
        **method_fields,
    )


def create_planner_method(
    name: str,
    title: str,
    planner_factory: Callable[[Any, Any], Any],
    options: OptionSpecs = (),
    convergence_target: str = OPTIMAL_VALUES,
    progress_unit: str = "sweep",
) -> Method:
    """Create a dynamic programming method, which uses the model and takes no steps."""
    options = ("gamma", *options)
    return Method(
        name,
        title,
        PLANNER,
        None,
        convergence_target,
        *_split_options(options),
        progress_unit=progress_unit,
        planner_factory=planner_factory,
    )


def _split_options(options: OptionSpecs) -> tuple[tuple[str, ...], tuple[Option, ...]]:
    """Return the names of all `options`, and those that are a method's own."""
    names = tuple(option if isinstance(option, str) else option.name for option in options)
    return names, tuple(option for option in options if isinstance(option, Option))
