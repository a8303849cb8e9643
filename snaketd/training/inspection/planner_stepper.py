"""Interactive stepping of a planner, one sweep at a time, forward and backward."""

import copy
from collections import deque
from functools import partial

import numpy as np

from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray, IntArray
from snaketd.formatting import format_compact, format_count, format_number
from snaketd.solvers.dynamic_programming import (
    GeneralizedPolicyIteration,
    IterativePolicyEvaluation,
    IterativeSolver,
)
from snaketd.solvers.optimal import (
    break_ties_toward_termination,
    find_near_optimal_actions,
    solve_optimal,
)
from snaketd.solvers.policy_evaluation import compute_start_value
from snaketd.solvers.termination import find_stoppable_states
from snaketd.training import evaluation
from snaketd.training.inspection.bellman_backup import SweepRecord
from snaketd.training.inspection.explanation import CalculationRow, UpdateExplanation
from snaketd.training.inspection.policy_path import PolicyPath, find_policy_path
from snaketd.training.inspection.snapshot import (
    Breakpoint,
    EvaluationPoint,
    LearningCurves,
    Snapshot,
)
from snaketd.training.run import create_planner
from snaketd.worlds.world import World

RESTORE_POINT_INTERVAL_SWEEPS = 200
MAX_RESTORE_POINT_COUNT = 8
MAX_EVALUATION_POINT_COUNT = 128


class PlannerStepper:
    """An interactive planner, whose step is one sweep or one iteration of policy iteration.

    It implements `Steppable`.
    """

    def __init__(self, world: World, settings: Settings) -> None:
        self.world, self.settings = world, settings
        self._planner = create_planner(world, settings)
        self._previous_planner: IterativeSolver | None = None
        # A sweep replaces the planner's arrays and never mutates them, so shallow copies suffice.
        self._restore_points = deque([copy.copy(self._planner)], maxlen=MAX_RESTORE_POINT_COUNT)
        # Each evaluation point, with the largest value change of its sweep.
        self._history: list[tuple[EvaluationPoint, float]] = []

    def advance(self, step_count: int, until: Breakpoint | None = None) -> bool:
        """Run up to `step_count` sweeps, or just one if any breakpoint `until` is given.

        Return True if `until` is given or the planner has converged.
        """
        for _ in range(1 if until else step_count):
            if self._planner.has_converged:
                break
            self._run_sweep()
            sweep_count = self._planner.step_count
            if sweep_count % RESTORE_POINT_INTERVAL_SWEEPS == 0:
                self._restore_points.append(copy.copy(self._planner))
            # The interval doubles as the run grows, which bounds the length of the history.
            interval = 1 << (sweep_count // MAX_EVALUATION_POINT_COUNT).bit_length()
            if sweep_count % interval == 0:
                self._history = [entry for entry in self._history if entry[0].step % interval == 0]
                max_change = float(np.abs(self._planner.value_deltas).max())
                self._history.append((self._create_evaluation_point(), max_change))
        return bool(until) or self._planner.has_converged

    def _run_sweep(self) -> None:
        self._previous_planner = copy.copy(self._planner)
        self._planner.run_sweep()

    def step_back(self) -> bool:
        """Undo one sweep, by replaying from an earlier copy of the planner.

        Return False, and change nothing, if no copy is old enough.
        """
        target_step = self._planner.step_count - 1
        if target_step < self._restore_points[0].step_count:
            return False
        while len(self._restore_points) > 1 and self._restore_points[-1].step_count >= target_step:
            self._restore_points.pop()
        self._planner, self._previous_planner = copy.copy(self._restore_points[-1]), None
        while self._planner.step_count < target_step:
            self._run_sweep()
        self._history = [entry for entry in self._history if entry[0].step <= target_step]
        return True

    def _compute_greedy_actions(self) -> IntArray:
        """Return each state's greedy action, or -1 for a state in which no action is taken.

        A tie with a zero-reward loop is broken in favor of the action that terminates.
        """
        planner = self._planner
        if planner.has_converged and isinstance(planner, GeneralizedPolicyIteration):
            return planner.solve().policy
        world, zero_reward_loop_mask = self.world, find_stoppable_states(self.world, planner.gamma)
        if not zero_reward_loop_mask.any():
            return evaluation.get_greedy_actions(world, planner.q)
        # A zero-reward loop, such as a stake of 0, ties with the best action at convergence.
        greedy_mask = find_near_optimal_actions(
            world, planner.gamma, planner.q, np.abs(np.nan_to_num(planner.values, neginf=0))
        )
        actions = break_ties_toward_termination(
            world, greedy_mask, zero_reward_loop_mask & (planner.values <= 0)
        )
        return np.where(world.decision_state_mask, actions, -1)

    def _get_estimates(self) -> FloatArray:
        return self._planner.values[:, None] if self.settings.policy else self._planner.q

    def _evaluate_policy(self, actions: IntArray) -> evaluation.PolicyValue:
        """Return the exact start value of the policy `actions`.

        If the planner evaluates a fixed policy, ignore `actions` and return its current estimate.
        """
        if self.settings.policy:
            return evaluation.PolicyValue(
                compute_start_value(self.world, self._planner.values), 1.0
            )
        return evaluation.evaluate_deterministic_policy(self.world, actions, self.settings.gamma)

    def _format_improper_policy_warning(self) -> str:
        planner = self._planner
        if not isinstance(planner, IterativePolicyEvaluation) or not planner.divergent_mask.any():
            return ""
        state_count_text = format_count(int(planner.divergent_mask.sum()), "state")
        return f"This policy may never end from {state_count_text}: no sweep reaches the value -∞."

    def _create_evaluation_point(self) -> EvaluationPoint:
        world, settings, planner = self.world, self.settings, self._planner
        true_values = evaluation.compute_true_values(world, settings, 0, planner.q)
        error = evaluation.compute_rms_error(world, settings, self._get_estimates(), true_values)
        return EvaluationPoint(
            planner.step_count,
            planner.step_count,
            self._evaluate_policy(self._compute_greedy_actions()).value,
            float(error),
        )

    def create_snapshot(self) -> Snapshot:
        world, settings, planner = self.world, self.settings, self._planner
        actions, current_point = self._compute_greedy_actions(), self._create_evaluation_point()
        sweep_record = (
            SweepRecord(self._previous_planner, copy.copy(planner))
            if self._previous_planner
            else None
        )
        sweep_numbers = np.array([point.step for point, _ in self._history], dtype=float)
        unit = settings.method.progress_unit
        return Snapshot(
            world,
            settings,
            planner.step_count,
            planner.step_count,
            q=planner.q,
            estimates=self._get_estimates(),
            visit_counts=np.full(planner.q.shape, planner.step_count),
            errors=np.column_stack([planner.value_deltas, np.abs(planner.value_deltas)]),
            optimal_solution=solve_optimal(world, settings.gamma),
            true_values=evaluation.compute_true_values(world, settings, 0, planner.q),
            rms_error=current_point.rms_error,
            actions=actions,
            policy_value=self._evaluate_policy(actions),
            policy_path=PolicyPath([], []) if settings.policy else find_policy_path(world, actions),
            curves=LearningCurves(
                sweep_numbers,
                np.full(len(sweep_numbers), np.nan),
                np.array([change for _, change in self._history]),
            ),
            evaluation_points=[*(point for point, _ in self._history), current_point],
            explanation=_explain_sweep(sweep_record, unit) if sweep_record else None,
            planner_values=planner.values,
            sweep_record=sweep_record,
            has_converged=planner.has_converged,
            convergence_warning=self._format_improper_policy_warning(),
        )


def _explain_sweep(sweep_record: SweepRecord, unit: str) -> UpdateExplanation:
    """Explain a sweep by the Bellman backup of the state whose value changed most.

    `unit` is the headline's noun: "sweep" or "iteration".
    """
    planner = sweep_record.after
    world, format_value = planner.world, partial(format_number, decimals=planner.world.decimals)
    operation_text = "evaluate exactly" if planner.uses_exact_evaluation else "one backup per state"
    if planner.is_improvement_step:
        operation_text = f"improve, then {operation_text}"
    explanation = UpdateExplanation(f"{unit.capitalize()} {planner.step_count}: {operation_text}")
    state = int(np.abs(planner.value_deltas).argmax())
    if not planner.value_deltas[state]:
        explanation.comment = "No value changed."
        return explanation

    backup = sweep_record.compute_backup(state)
    action_backups = [action_backup for action_backup in backup.actions if action_backup.weight]
    formula = "Σ p (r + γ V(s'))"
    if backup.is_maximizing:  # any one of the tied actions gives the max
        action_backups = [tied_backup._replace(weight=1.0) for tied_backup in action_backups[-1:]]
        formula = f"max {formula}"
    terms = [
        f"{action_backup.weight * probability:.3g} × ({format_compact(reward)} + "
        f"{format_compact(planner.gamma)} × {format_value(next_value)})"
        for action_backup in action_backups
        for probability, reward, _, next_value in action_backup.branches
    ]
    if backup.is_zero_reward_loop:
        formula, substitution = "a zero-reward loop", ""
    else:
        substitution = terms[0] + " + …" * (len(terms) > 1)
    new_text, old_text = format_value(backup.new_value), format_value(backup.old_value)
    change_text = format_value(planner.value_deltas[state])
    explanation.rows = [
        CalculationRow("V(s)", formula, substitution, new_text),
        CalculationRow("change", "new - old", f"{new_text} - {old_text}", change_text),
    ]
    action_text = (
        world.action_names[action_backups[0].action] if len(action_backups) == 1 else "at random"
    )
    explanation.subject = f"Changed most: {world.spec.format_state(state)}, playing {action_text}"
    return explanation
