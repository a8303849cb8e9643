"""Interactive stepping of one training run, forward and backward.

Stepping back loads a restore point, an in-memory copy of the run at an earlier step, and replays
from there. Stepping forward again repeats the same transitions, including any changes of settings.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import EXPLORATION_INDEX, STEP_SIZE_INDEX
from snaketd.algorithms.common.monitor import PauseCondition, get_mean_errors, get_recent_states
from snaketd.algorithms.config.defaults import get_step_budget
from snaketd.algorithms.config.fixed_policy import get_policy_probabilities
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import BoolArray, IntArray
from snaketd.errors import AgentError
from snaketd.formatting import sanitize_text
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policy_evaluation import compute_start_value
from snaketd.training import evaluation
from snaketd.training.diagnostics import DiagnosticInput, diagnose_convergence
from snaketd.training.initialization import NO_LIMIT
from snaketd.training.inspection.explanation import UpdateExplanation, explain_update
from snaketd.training.inspection.frame_recorder import FrameRecorder
from snaketd.training.inspection.policy_path import PolicyPath, find_policy_path
from snaketd.training.inspection.snapshot import (
    Breakpoint,
    EvaluationPoint,
    LearningCurves,
    Snapshot,
)
from snaketd.training.run import compute_mean_curve
from snaketd.training.state import ERROR_COUNT_ROW, ERROR_SUM_ROW, RETURN_ROW
from snaketd.training.trainer import Trainer, get_last_change_step, get_next_change_step
from snaketd.worlds.world import World, WorldTransition

RESTORE_POINT_INTERVAL_STEPS = 500
MAX_RESTORE_POINT_COUNT = 8
LOG_AXIS_EPISODE_THRESHOLD = 5000
SCHEDULE_INDICES = {
    "epsilon": EXPLORATION_INDEX,
    "temperature": EXPLORATION_INDEX,
    "alpha": STEP_SIZE_INDEX,
}
RESTART_HINT = "Once it is fixed, r starts again."


class RestorePoint(NamedTuple):
    """An in-memory copy of a trainer's settings and run state after `step` steps."""

    step: int
    settings: Settings
    capacity: int
    packed_runs: IntArray


class Stepper:
    """An interactive training run that can step back, and explains its latest update.

    It implements `Steppable`. The trainer must have been created with `is_monitored=True`.
    """

    def __init__(
        self, trainer: Trainer, evaluation_points: list[EvaluationPoint] | None = None
    ) -> None:
        self.trainer = trainer
        self.evaluation_points = evaluation_points or []
        self.frame_recorder = FrameRecorder(trainer)
        self._restore_points: deque[RestorePoint] = deque(maxlen=MAX_RESTORE_POINT_COUNT)
        self._settings_by_step: dict[int, Settings] = {}  # keyed by the step after which they apply
        self._failure_message = ""
        self._breakpoint: Breakpoint | None = None
        self._clear_last_step()

    @property
    def world(self) -> World:
        return self.trainer.world

    @property
    def settings(self) -> Settings:
        return self.trainer.settings

    @property
    def explanation(self) -> UpdateExplanation | None:
        return self._explanation

    def get_schedule_value(self, name: str) -> float | None:
        """Return the current ε, temperature or α, to three significant digits.

        Return None if `name` is not "epsilon", "temperature" or "alpha".
        """
        if name not in SCHEDULE_INDICES:
            return None
        return float(f"{self.trainer.first_run.schedule_values[SCHEDULE_INDICES[name]]:.3g}")

    def advance(self, step_count: int, until: Breakpoint | None = None) -> bool:
        """Take up to `step_count` steps, and explain the last one.

        Return True if the breakpoint `until` was hit, or if training has failed or finished.
        """
        trainer = self.trainer
        if self._get_failure_message() or trainer.is_finished:
            return True
        self._save_restore_point_if_due()
        target_step = trainer.step_count + step_count
        episode_limit = trainer.episode_count + 1 if until == Breakpoint("episode") else NO_LIMIT
        self._set_breakpoint(until)
        try:
            # Only the last step is explained, by replaying it after an early stop. A user's agent
            # cannot be replayed, so with a breakpoint all of its steps are explained.
            explains_every_step = until and self.settings.method.user_agent
            if not explains_every_step and self._run_to_step(target_step - 1, episode_limit):
                if trainer.is_finished:
                    self._clear_last_step()
                else:
                    self._seek_to_step(trainer.step_count)
                return True
            has_stopped = self._take_explained_step(episode_limit)
            while not has_stopped and trainer.step_count < target_step:
                has_stopped = self._take_explained_step(episode_limit)
        except AgentError as error:
            self._clear_last_step()  # unexplained steps may have followed the last explained one
            self._failure_message = f"{sanitize_text(str(error))}. {RESTART_HINT}"
            has_stopped = True
        finally:
            self._set_breakpoint(None)
        return has_stopped or bool(self._get_failure_message())

    def step_back(self) -> bool:
        """Undo one step. Return False for a user's agent, or without an old restore point."""
        step = self.trainer.step_count - 1
        if (
            self.settings.method.user_agent
            or not self._restore_points
            or step < self._restore_points[0].step
        ):
            return False
        self._seek_to_step(step)
        return True

    def update_settings(self, settings: Settings) -> None:
        """Apply `settings` from the current step on, and discard changes made at later steps."""
        current_step = self.trainer.step_count
        oldest_step = self._restore_points[0].step if self._restore_points else current_step
        self._settings_by_step = {
            step: step_settings
            for step, step_settings in self._settings_by_step.items()
            if oldest_step <= step < current_step
        } | {current_step: settings}
        self.trainer.update_settings(settings)

    def switch_world(self, world: World) -> None:
        """Continue in an edited `world`. Earlier steps can no longer be undone."""
        self.trainer.set_world(world)
        self._restore_points.clear()
        self._settings_by_step.clear()
        self._clear_last_step()

    def _clear_last_step(self) -> None:
        self._last_transition: WorldTransition | None = None
        self._episode_return = float(self.trainer.first_run.progress.episode_return[0])
        self._explanation: UpdateExplanation | None = None
        self._update_magnitudes: dict[int, float] = {}

    def _save_restore_point_if_due(self) -> None:
        trainer = self.trainer
        if (
            not self._restore_points
            or trainer.step_count - self._restore_points[-1].step >= RESTORE_POINT_INTERVAL_STEPS
        ):
            self._restore_points.append(
                RestorePoint(
                    trainer.step_count,
                    trainer.settings,
                    trainer.task.capacity,
                    trainer.packed_runs.copy(),
                )
            )

    def _seek_to_step(self, step: int) -> None:
        """Rewind the run to `step` by replaying from a restore point, and explain that step.

        Later restore points, evaluation points and frames are discarded.
        """
        while len(self._restore_points) > 1 and self._restore_points[-1].step >= step:
            self._restore_points.pop()
        restore_point, trainer = self._restore_points[-1], self.trainer
        self._set_breakpoint(None)
        trainer.update_settings(restore_point.settings)
        trainer.restore_runs(restore_point.capacity, restore_point.packed_runs)
        self.evaluation_points = [point for point in self.evaluation_points if point.step <= step]
        self.frame_recorder.discard_frames_after(step)
        self._clear_last_step()
        if step > restore_point.step:
            # A restore point shortly before `step` makes the next step back fast.
            self._run_to_step(step - 1 - RESTORE_POINT_INTERVAL_STEPS, NO_LIMIT)
            if len(self._restore_points) < MAX_RESTORE_POINT_COUNT:
                self._save_restore_point_if_due()
            self._run_to_step(step - 1, NO_LIMIT)
            self._take_explained_step(NO_LIMIT)

    def _run_to_step(
        self, target_step: int, episode_limit: int, update_log: list[Any] | None = None
    ) -> bool:
        """Train up to `target_step`, and return whether training stopped early.

        On the way, apply the recorded changes of settings and record evaluation points.
        """
        trainer = self.trainer
        while trainer.step_count < target_step:
            if trainer.step_count in self._settings_by_step:
                trainer.update_settings(self._settings_by_step[trainer.step_count])
            next_change_step = get_next_change_step(self.world, trainer.step_count)
            settings_steps = [step for step in self._settings_by_step if step > trainer.step_count]
            pause_step = min(target_step, next_change_step, *settings_steps)
            next_evaluation_episode = self._get_next_evaluation_episode()
            has_hit_breakpoint = trainer.advance(
                pause_step - trainer.step_count,
                min(episode_limit, next_evaluation_episode),
                update_log,
            )
            if trainer.step_count == next_change_step:
                self._set_breakpoint(self._breakpoint)  # rebuild the mask for the new phase
            if trainer.episode_count == next_evaluation_episode:
                self._record_evaluation_point()
            if has_hit_breakpoint or trainer.episode_count == episode_limit or trainer.is_finished:
                return True
        return False

    def _take_explained_step(self, episode_limit: int) -> bool:
        """Take one step with an update log, and explain it. Return whether training stopped."""
        trainer, world = self.trainer, self.trainer.current_world
        update_log: list[Any] = []
        previous_q = trainer.first_run.q.copy()
        previous_truncated_count = trainer.truncated_episode_count
        previous_return = float(trainer.first_run.progress.episode_return[0])
        previous_step_count = trainer.step_count
        has_stopped = self._run_to_step(previous_step_count + 1, episode_limit, update_log)
        if trainer.step_count == previous_step_count:  # a user's function returned without a step
            return has_stopped
        last_step = trainer.first_run.monitor.last_step
        transition_indices = np.unravel_index(last_step.outcome, world.table.probability.shape)
        self._last_transition = world.get_transition(*map(int, transition_indices))
        self._episode_return = previous_return + self._last_transition.reward
        selection_label = "explored" if last_step.is_exploratory else "greedy"
        if trainer.flags.uses_fixed_policy:
            selection_label = f"{self.settings.policy} policy"
        elif self.settings.method.exploring_starts and last_step.episode_step == 1:
            selection_label = "exploring start"
        self._explanation = explain_update(
            world,
            self.settings,
            self._last_transition,
            selection_label,
            update_log,
            trainer.truncated_episode_count > previous_truncated_count,
        )
        with np.errstate(invalid="ignore", over="ignore"):
            q_changes = np.nan_to_num(np.abs(trainer.first_run.q - previous_q).max(axis=1))
        self._update_magnitudes = {
            state: float(q_changes[state] / q_changes.max())
            for state in np.flatnonzero(q_changes).tolist()
        }
        if changes := self._explanation.changes:
            max_weight = max(abs(change.weight) for change in changes) or 1.0
            sorted_changes = sorted(changes, key=lambda change: abs(change.weight))
            self._update_magnitudes |= {
                change.state: abs(change.weight) / max_weight for change in sorted_changes
            }
        return has_stopped

    def _set_breakpoint(self, until: Breakpoint | None) -> None:
        """Store `until`, and make the trainer pause at that event in the world's current map."""
        self._breakpoint = until
        world, event = self.trainer.current_world, until.event if until else ""
        pause_mask: BoolArray = np.zeros(world.table.probability.shape, dtype=bool)
        if event == "mishap":
            pause_mask = world.hazard_mask
        elif until and event == "visit":
            pause_mask = (world.table.next_state == until.state) | (
                world.table.landing_state == until.state
            )
        self.trainer.task = self.trainer.task._replace(
            pause_condition=PauseCondition(pause_mask.ravel(), on_exploration=event == "exploring")
        )

    def _get_next_evaluation_episode(self) -> int:
        """Return the episode of the next evaluation point.

        The interval grows so that each doubling of the episode count has equally many points.
        """
        episode_count = max(
            self.trainer.episode_count,
            int(self.evaluation_points[-1].episode) if self.evaluation_points else 0,
        )
        evaluation_interval = (
            1 << (episode_count // (32 if self.world.is_small else 2)).bit_length()
        )
        return (episode_count // evaluation_interval + 1) * evaluation_interval

    def _record_evaluation_point(self) -> None:
        trainer = self.trainer
        _, rms_error, _, policy_value = self._evaluate_run()
        curve = trainer.first_run.progress.curve
        sums = curve[[RETURN_ROW, ERROR_SUM_ROW, ERROR_COUNT_ROW]].sum(axis=1).tolist()
        self.evaluation_points.append(
            EvaluationPoint(
                trainer.step_count, trainer.episode_count, policy_value.value, rms_error, *sums
            )
        )
        self.frame_recorder.record_frame_if_due()

    def _compute_learning_curves(self) -> LearningCurves:
        """Return the mean return and mean |δ| by episode.

        A run of more than `LOG_AXIS_EPISODE_THRESHOLD` episodes does most of its learning early, so
        its curves are for a logarithmic axis if it has evaluation points from episode 1 on.
        """
        is_logarithmic = (
            self.trainer.episode_count > LOG_AXIS_EPISODE_THRESHOLD
            and bool(self.evaluation_points)
            and self.evaluation_points[0].episode == 1
        )
        if is_logarithmic:
            episodes = np.array([point.episode for point in self.evaluation_points], dtype=float)
            sums = np.diff([(0, 0, 0), *(point[-3:] for point in self.evaluation_points)], axis=0).T
            returns, errors, update_counts = sums / np.diff(episodes, prepend=0)
        else:
            episodes, returns = compute_mean_curve(self.trainer, RETURN_ROW)
            errors, update_counts = (
                compute_mean_curve(self.trainer, row)[1] for row in (ERROR_SUM_ROW, ERROR_COUNT_ROW)
            )
        mean_errors = np.divide(
            errors, update_counts, out=np.full(len(episodes), np.nan), where=update_counts > 0
        )
        return LearningCurves(episodes, returns, mean_errors, is_logarithmic)

    def _evaluate_run(
        self,
    ) -> tuple[evaluation.TrueValues, float, IntArray, evaluation.PolicyValue]:
        """Return the true values, the RMS error, the policy's actions and the policy's value.

        For control, the policy is the greedy one and its value is exact. For prediction, the
        actions are the fixed policy's most likely ones and the value is the agent's estimate.
        """
        world, settings, run = self.trainer.current_world, self.settings, self.trainer.first_run
        estimates = self.trainer.get_estimates()[0]
        true_values = evaluation.compute_true_values(
            world, settings, float(run.schedule_values[EXPLORATION_INDEX]), run.q
        )
        rms_error = float(evaluation.compute_rms_error(world, settings, estimates, true_values))
        if settings.method.is_prediction:
            policy = get_policy_probabilities(world, settings.gamma, settings.get_value("policy"))
            actions = evaluation.get_greedy_actions(world, policy)
            policy_value = evaluation.PolicyValue(compute_start_value(world, estimates[:, 0]), 1.0)
        else:
            actions = evaluation.get_greedy_actions(world, run.q)
            policy_value = evaluation.evaluate_deterministic_policy(world, actions, settings.gamma)
        return true_values, rms_error, actions, policy_value

    def _get_failure_message(self) -> str:
        """Return why training cannot continue (divergence or an agent's error), or ""."""
        trainer = self.trainer
        if evaluation.has_diverged(
            self.world, self.settings, trainer.get_estimates(), trainer.step_count
        ).any():
            return f"Stopped: {evaluation.format_divergence_message(self.settings)}, then reset."
        return self._failure_message

    def create_snapshot(self) -> Snapshot:
        trainer, settings = self.trainer, self.settings
        world, run = trainer.current_world, trainer.first_run
        step_count, episode_count = trainer.step_count, trainer.episode_count
        true_values, rms_error, actions, policy_value = self._evaluate_run()
        if self._last_transition:
            agent_state = self._last_transition.next_state
            episode_step_count = run.monitor.last_step.episode_step
        else:
            episode_step_count = run.progress.counters.episode_step
            agent_state = run.progress.counters.state if episode_step_count else world.start_state

        diagnostic = None
        if step_count >= get_step_budget(self.world, settings):
            summary = DiagnosticInput(
                self.world,
                settings,
                step_count,
                run.visit_counts,
                policy_value,
                rms_error,
                true_values,
            )
            diagnostic = diagnose_convergence(summary)
        current_point = EvaluationPoint(step_count, episode_count, policy_value.value, rms_error)
        shows_path = settings.policy in (None, "optimal")
        # A transition from just before a world change cannot be drawn on the new map.
        is_same_phase = world is self.world.get_phase_at_step(step_count - 1)
        return Snapshot(
            world,
            settings,
            step_count,
            episode_count,
            q=run.q.copy(),
            estimates=trainer.get_estimates()[0].copy(),
            visit_counts=run.visit_counts.copy(),
            errors=get_mean_errors(run.monitor),
            optimal_solution=solve_optimal(world, settings.gamma),
            true_values=true_values,
            rms_error=rms_error,
            actions=actions,
            policy_value=policy_value,
            policy_path=find_policy_path(world, actions) if shows_path else PolicyPath([], []),
            curves=self._compute_learning_curves(),
            evaluation_points=[*self.evaluation_points, current_point],
            explanation=self._explanation,
            update_magnitudes=self._update_magnitudes,
            agent_state=agent_state,
            last_transition=self._last_transition if is_same_phase else None,
            last_change_step=get_last_change_step(self.world, step_count),
            recent_states=get_recent_states(run.monitor) if self._last_transition else [],
            episode_return=self._episode_return,
            episode_step_count=episode_step_count,
            truncated_episode_count=trainer.truncated_episode_count,
            exploration_rate=float(run.schedule_values[EXPLORATION_INDEX]),
            step_size=float(run.schedule_values[STEP_SIZE_INDEX]),
            failure_message=self._get_failure_message(),
            convergence_warning=str(diagnostic or ""),
        )
