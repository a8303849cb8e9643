"""Recording of an agent's values and greedy policy during a run, for figures and GIFs."""

import math
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import BoolArray, FloatArray
from snaketd.solvers.dynamic_programming import IterativePolicyEvaluation, IterativeSolver
from snaketd.training.run import ProgressCallback, Result, create_planner, run_training
from snaketd.training.trainer import Trainer
from snaketd.worlds.world import World

# Ratio between the episodes of successive frames, because most learning happens early.
FRAME_INTERVAL_GROWTH = 1.1
MAX_FRAME_COUNT = 200
TIE_RELATIVE_TOLERANCE = 1e-10


class Frame(NamedTuple):
    """The state values and greedy actions at one point of a run."""

    world: World  # after any scheduled changes up to that point
    episode: int  # the sweep, for a planner
    step_count: int
    values: FloatArray  # in control, NaN for a state that was never visited
    greedy_mask: BoolArray | None  # includes ties; None for prediction


def compute_greedy_mask(world: World, q: FloatArray) -> BoolArray:
    """Return a [state, action] mask of the available actions that tie for the highest `q`."""
    q = np.where(world.action_mask & ~np.isnan(q), q, -np.inf)
    is_tied = np.isclose(q, q.max(axis=1, keepdims=True), rtol=TIE_RELATIVE_TOLERANCE, atol=0)
    return np.asarray(is_tied & world.action_mask)


def capture_frame(trainer: Trainer) -> Frame:
    """Return the current frame of the trainer's first run."""
    world, run = trainer.current_world, trainer.first_run
    values, greedy_mask = trainer.get_estimates()[0].max(axis=1), None
    # Prediction keeps all values, because function approximation estimates unvisited states too.
    if not trainer.settings.method.is_prediction:
        visited_mask = run.visit_counts.sum(axis=1) > 0
        values = np.where(visited_mask, values, np.nan)
        greedy_mask = compute_greedy_mask(world, run.q) & visited_mask[:, None]
    return Frame(world, trainer.episode_count, trainer.step_count, values, greedy_mask)


class FrameRecorder:
    """A recorder of one run's frames, at geometrically growing intervals."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self.frames = trainer, [capture_frame(trainer)]
        # The intervals grow from this episode: the start of recording, or the last world change.
        self._phase_start_episode = trainer.episode_count

    def get_next_frame_episode(self, completed_episode_count: int) -> int:
        """Return the episode of the next frame, which is above `completed_episode_count`."""
        episode_offset = math.ceil(
            FRAME_INTERVAL_GROWTH * (self.frames[-1].episode - self._phase_start_episode)
        )
        return max(completed_episode_count + 1, self._phase_start_episode + episode_offset)

    def record_frame_if_due(self) -> None:
        """Record a frame if one is due. At `MAX_FRAME_COUNT`, first drop every second frame."""
        last_frame = self.frames[-1]
        if self._trainer.episode_count >= self.get_next_frame_episode(last_frame.episode):
            frame = capture_frame(self._trainer)
            if frame.world is not last_frame.world:
                self._phase_start_episode = frame.episode
            self.frames = [*self.frames[:: 2 if len(self.frames) >= MAX_FRAME_COUNT else 1], frame]

    def train(
        self, episode_count: int | None, on_progress: ProgressCallback | None = None
    ) -> Result:
        """Train for `episode_count` more episodes as `run_training` does, recording frames."""

        def on_pause(fraction: float) -> None:
            self.record_frame_if_due()
            if on_progress:
                on_progress(fraction)

        return run_training(self._trainer, episode_count, on_pause, self.get_next_frame_episode)

    def discard_frames_after(self, step: int) -> None:
        """Discard the frames captured after step number `step`."""
        self.frames = [frame for frame in self.frames if frame.step_count <= step]
        self._phase_start_episode = min(self._phase_start_episode, self.frames[-1].episode)

    def collect_frames(self) -> list[Frame]:
        """Return the recorded frames, ending with a frame of the current step."""
        current_frame = capture_frame(self._trainer)
        return [
            *(frame for frame in self.frames if frame.step_count < current_frame.step_count),
            current_frame,
        ]


def record_planner_frames(world: World, settings: Settings, max_sweep_count: int) -> list[Frame]:
    """Run a new planner for up to `max_sweep_count` sweeps, and return frames of its values.

    The frames are at geometrically growing intervals, and include the first and last. Planners are
    deterministic, so they match the sweeps of any earlier run with the same `settings`.
    """
    planner = create_planner(world, settings)
    frames = [_capture_planner_frame(planner)]
    while not planner.is_stable and planner.step_count < max_sweep_count:
        planner.run_sweep()
        is_last = planner.is_stable or planner.step_count == max_sweep_count
        if is_last or planner.step_count >= FRAME_INTERVAL_GROWTH * frames[-1].episode:
            frames.append(_capture_planner_frame(planner))
    return frames


def _capture_planner_frame(planner: IterativeSolver) -> Frame:
    greedy_mask = (
        None
        if isinstance(planner, IterativePolicyEvaluation)
        else compute_greedy_mask(planner.world, planner.q)
    )
    return Frame(planner.world, planner.step_count, planner.step_count, planner.values, greedy_mask)
