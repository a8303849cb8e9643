"""Immutable snapshots of an agent for the screens, and the interface that produces them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np

from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.formatting import format_count
from snaketd.solvers.optimal import Solution, is_effectively_continuing
from snaketd.training.evaluation import PolicyValue, TrueValues
from snaketd.training.inspection.bellman_backup import SweepRecord
from snaketd.training.inspection.explanation import UpdateExplanation
from snaketd.training.inspection.policy_path import PolicyPath
from snaketd.worlds.world import World, WorldTransition


class Breakpoint(NamedTuple):
    """An event at which `Steppable.advance` stops.

    The events are the end of an episode, a hazard such as a fall, hole or snake ("mishap"), an
    exploratory action, and a visit to `state`.
    """

    event: Literal["episode", "mishap", "exploring", "visit"]
    state: int = 0


class EvaluationPoint(NamedTuple):
    """A run's start value and RMS error at one time. Run files store the fields in this order."""

    step: float
    episode: float
    start_value: float  # of the greedy policy; for prediction, the estimate
    rms_error: float
    # Sums over all episodes so far.
    return_sum: float = 0.0
    error_sum: float = 0.0  # of |δ|
    update_count: float = 0.0


class LearningCurves(NamedTuple):
    """The mean return and TD error at each of `episodes`."""

    episodes: FloatArray
    returns: FloatArray
    errors: FloatArray  # mean |δ|; for a planner, the largest value change
    is_logarithmic: bool = False  # whether `episodes` is meant for a logarithmic axis


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A consistent copy of an agent's state, with the exact values to compare it with."""

    world: World
    settings: Settings
    step_count: int
    episode_count: int  # sweeps or iterations, for a planner
    q: FloatArray
    estimates: FloatArray
    visit_counts: IntArray
    errors: FloatArray  # [state, (mean δ, mean |δ|)]
    optimal_solution: Solution
    true_values: TrueValues
    rms_error: float
    actions: IntArray  # the greedy policy, or the policy being predicted
    policy_value: PolicyValue
    policy_path: PolicyPath
    curves: LearningCurves
    evaluation_points: list[EvaluationPoint]
    explanation: UpdateExplanation | None
    # The relative size, from 0 to 1, of the last update's change to each state.
    update_magnitudes: dict[int, float] = field(default_factory=dict)
    # A planner's state values. Its `q` is a one-step lookahead from these.
    planner_values: FloatArray | None = None
    sweep_record: SweepRecord | None = None
    agent_state: int | None = None
    last_transition: WorldTransition | None = None
    recent_states: list[int] = field(default_factory=list)
    episode_return: float = 0.0
    episode_step_count: int = 0
    truncated_episode_count: int = 0
    exploration_rate: float = 0.0
    step_size: float = 0.0
    failure_message: str = ""  # why training cannot continue, or empty
    has_converged: bool = False
    convergence_warning: str = ""  # for an agent, empty until the default step budget is used
    last_change_step: int = 0  # the step after which the world last changed, or 0

    @property
    def unit(self) -> str:
        """The noun for what `episode_count` counts: "episode", "sweep" or "iteration"."""
        return self.settings.method.progress_unit

    @property
    def visited_mask(self) -> BoolArray:
        """A mask of the decision states that were visited at least once."""
        return np.asarray(self.visit_counts.any(axis=1) & self.world.decision_state_mask)

    def format_current_settings(self) -> str:
        """Format the settings, with each schedule replaced by its current value."""
        schedule_values = {
            "alpha": self.step_size,
            "epsilon": self.exploration_rate,
            "temperature": self.exploration_rate,
        }
        return self.settings.format_summary(
            {name: f"{value:.3g}" for name, value in schedule_values.items()}
        )

    def compute_greedy_errors(self) -> FloatArray:
        """Return the estimate minus the exact value, for each state's greedy action."""
        greedy_indices = np.arange(len(self.estimates)), self.estimates.argmax(axis=1)
        with np.errstate(invalid="ignore"):
            return np.asarray(
                self.estimates[greedy_indices] - self.true_values.table[greedy_indices]
            )

    def collect_diagnostics(self) -> list[str]:
        """Return messages about the run: world changes, loops, truncation and unvisited states."""
        messages = [self.convergence_warning] if self.convergence_warning else []
        if self.last_change_step:
            messages.insert(0, f"The map changed at step {format_count(self.last_change_step)}.")
        if (loop_states := self.policy_path.loop_states) and self.episode_count:
            loop_text = " → ".join(map(self.world.spec.format_state, loop_states[:3]))
            if len(loop_states) > 3:
                loop_text += " …"
            can_finish = self.policy_value.finish_probability != 0
            termination_text = "may never finish" if can_finish else "never finishes"
            messages.append(f"The greedy policy {termination_text}: it loops at {loop_text}.")
        if self.truncated_episode_count and not is_effectively_continuing(self.world):
            messages.append(
                f"{format_count(self.truncated_episode_count, 'episode')} truncated at "
                f"{format_count(self.settings.max_steps or 0, 'step')}."
            )
        unvisited_count = int(np.count_nonzero(self.world.decision_state_mask & ~self.visited_mask))
        if unvisited_count and self.episode_count:
            messages.append(f"{format_count(unvisited_count, 'state')} never visited.")
        if not self.true_values.has_converged:
            messages.append(
                "At this exploration rate the values and the policy keep changing each other, "
                "so the exact values shown are approximate."
            )
        return messages


class Steppable(Protocol):
    """The interface through which screens step built-in agents, planners and users' agents."""

    @property
    def world(self) -> World: ...

    @property
    def settings(self) -> Settings: ...

    def advance(self, step_count: int, until: Breakpoint | None = None) -> bool:
        """Take up to `step_count` steps.

        Return whether stepping stopped early, at the breakpoint `until` or because it cannot
        continue.
        """

    def step_back(self) -> bool:
        """Undo one step if possible, and return whether a step was undone."""

    def create_snapshot(self) -> Snapshot: ...
