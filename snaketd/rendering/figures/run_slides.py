"""Slides of a run: its estimates beside the exact values, at the end or frame by frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.method import OPTIMAL_VALUES
from snaketd.algorithms.config.settings import Settings, get_schedules
from snaketd.array_types import BoolArray
from snaketd.formatting import format_count
from snaketd.rendering.figures.slide import MapData, Slide
from snaketd.rendering.figures.world_slides import (
    compute_most_probable_action_mask,
    format_world_value,
)
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.training.evaluation import TrueValues, compute_true_values
from snaketd.training.initialization import get_fixed_policy
from snaketd.training.inspection.frame_recorder import (
    Frame,
    compute_greedy_mask,
    record_planner_frames,
)
from snaketd.training.run import Result
from snaketd.worlds.world import World

MAX_FRAME_COUNT = 40
MIN_VISIBLE_CHANGE_FRACTION = 0.002  # of the largest absolute exact value


class Animation(NamedTuple):
    """The recorded frames of one run, and the exact values to compare them with."""

    settings: Settings
    frames: Sequence[Frame]
    true_values: TrueValues  # at the last frame


def _create_final_animation(result: Result, visited_mask: BoolArray | None = None) -> Animation:
    """Return an animation whose only frame is the final state of the run `result`.

    If `result` has a Q-table and a policy, the states outside `visited_mask` are shown as never
    visited.
    """
    world, values, greedy_mask = result.world, result.values, None
    if result.q is not None and result.policy is not None:
        visited_mask = world.decision_state_mask if visited_mask is None else visited_mask
        values = np.where(visited_mask, values, np.nan)
        # Show tied actions only where the policy follows the Q-table. A user's agent need not.
        tie_mask = compute_greedy_mask(world, result.q)
        policy_mask = create_deterministic_policy(world, result.policy) > 0
        follows_q = tie_mask.argmax(axis=1) == result.policy
        greedy_mask = np.where(follows_q[:, None], tie_mask, policy_mask) & visited_mask[:, None]
    frame = Frame(world, result.sweeps or result.episodes, result.steps, values, greedy_mask)
    return Animation(result.settings, [frame], result.true_values)


def create_result_slide(result: Result, visited_mask: BoolArray | None = None) -> Slide:
    """Return the slide of a finished run, captioned with its policy's value or RMS error."""
    (slide,) = create_animation_slides([_create_final_animation(result, visited_mask)])
    world, caption_parts = result.world, [slide.caption]
    if result.greedy_value is not None:
        greedy_text, optimal_text = (
            format_world_value(world, value)
            for value in (result.greedy_value, result.optimal_value)
        )
        caption_parts.append(f"greedy policy's value {greedy_text}, optimal {optimal_text}")
    else:
        caption_parts.append(f"RMS error {result.rms_error:.3g}")
    return slide._replace(caption=";  ".join(filter(None, caption_parts)))


def create_training_slides(result: Result, frames: Sequence[Frame] | None = None) -> list[Slide]:
    """Return the slides of a GIF of the run `result`, from its recorded `frames`.

    If `frames` is None, `result` must be a planner's, and the planner is run again to record them.
    """
    if frames is None:
        return create_planning_slides(result.world, result.settings, result.sweeps or 0)
    return create_animation_slides([Animation(result.settings, frames, result.true_values)])


def create_planning_slides(world: World, settings: Settings, max_sweeps: int) -> list[Slide]:
    """Run a planner for up to `max_sweeps` sweeps, and return the slides of its GIF."""
    true_values = compute_true_values(world, settings, 0, np.zeros(world.action_mask.shape))
    frames = record_planner_frames(world, settings, max_sweeps)
    return create_animation_slides([Animation(settings, frames, true_values)])


def create_animation_slides(animations: Sequence[Animation]) -> list[Slide]:
    """Return up to `MAX_FRAME_COUNT` slides that show `animations` side by side.

    If the runs have the same exact values, each slide shows those only once.
    """
    if len(animations) == 1:  # dropping frames would desynchronize several runs
        animations = [animations[0]._replace(frames=_drop_similar_frames(animations[0]))]
    names = [animation.settings.method.title for animation in animations]
    title = f"{' v '.join(names)} on {animations[0].frames[-1].world.name}"
    caption = "  v  ".join(
        dict.fromkeys(animation.settings.format_summary() for animation in animations)
    )
    frame_count = min(MAX_FRAME_COUNT, max(len(animation.frames) for animation in animations))
    pair_sequences = [
        _create_map_pairs(animation, frame_count, name if len(animations) > 1 else "Estimate")
        for animation, name in zip(animations, names, strict=True)
    ]
    has_same_true_values = all(
        np.array_equal(animation.true_values.table, animations[0].true_values.table, equal_nan=True)
        and animation.frames[-1].world is animations[0].frames[-1].world
        for animation in animations
    )
    slides = []
    for pairs in zip(*pair_sequences, strict=True):
        if has_same_true_values:
            maps = [*(estimate for estimate, _ in pairs), pairs[0][1]]
        else:
            maps = [map_data for pair in pairs for map_data in pair]
        slides.append(Slide(title, caption, maps))
    return slides


def _drop_similar_frames(animation: Animation) -> list[Frame]:
    """Return the first and last frames, and those in which the values or the world change.

    A change of values counts if it exceeds `MIN_VISIBLE_CHANGE_FRACTION` of the largest absolute
    exact value, relative to the previous frame kept.
    """
    finite_true_values = animation.true_values.table[np.isfinite(animation.true_values.table)]
    tolerance = MIN_VISIBLE_CHANGE_FRACTION * np.abs(finite_true_values).max(initial=0)
    *earlier_frames, last_frame = animation.frames
    distinct_frames = earlier_frames[:1]
    for frame in earlier_frames[1:]:
        with np.errstate(all="ignore"):
            is_close = np.isclose(
                frame.values, distinct_frames[-1].values, rtol=0, atol=tolerance, equal_nan=True
            )
        if not (is_close.all() and frame.world is distinct_frames[-1].world):
            distinct_frames.append(frame)
    return [*distinct_frames, last_frame]


def _create_map_pairs(
    animation: Animation, frame_count: int, name: str
) -> list[tuple[MapData, MapData]]:
    """Return the (estimate, exact values) maps of `frame_count` evenly spaced frames."""
    true_maps = {
        world: _create_true_value_map(animation, world)
        for world in {frame.world for frame in animation.frames}
    }
    unit = animation.settings.method.progress_unit
    pairs = []
    for index in np.linspace(len(animation.frames) - 1, 0, frame_count).round().astype(int)[::-1]:
        world, episode, _, values, greedy_mask = animation.frames[index]
        true_map = true_maps[world]
        title = f"{name} after {format_count(episode, unit)}"
        if greedy_mask is None:
            estimate = MapData(world, title, values, true_map.policy_mask)
        else:
            optimal_mask = solve_optimal(world, animation.settings.gamma).best
            estimate = MapData(world, title, values, greedy_mask, optimal_mask)
        pairs.append((estimate, true_map))
    return pairs


def _create_true_value_map(animation: Animation, world: World) -> MapData:
    """Return a map of the exact values that the run should converge to in `world`.

    `world` is one phase of the run's world. For an actor in an earlier phase, the map has the
    optimal values instead.
    """
    settings, true_values = animation.settings, animation.true_values
    last_frame = animation.frames[-1]
    if world is not last_frame.world:  # an earlier phase
        if settings.method.is_actor:  # the actor's policy in that phase was not recorded
            solution = solve_optimal(world, settings.gamma)
            return MapData(
                world, "Exact: the optimal values", solution.values, solution.best, is_exact=True
            )
        exploration_schedule = get_schedules(settings)[0]
        exploration = exploration_schedule.get_value(last_frame.step_count, last_frame.episode)
        true_values = compute_true_values(world, settings, exploration, true_values.table)
    fixed_policy = get_fixed_policy(world, settings)
    if settings.method.is_actor:
        policy_mask = None
    elif fixed_policy is not None and last_frame.greedy_mask is None:
        policy_mask = compute_most_probable_action_mask(world, fixed_policy)
    elif settings.method.convergence_target == OPTIMAL_VALUES:
        policy_mask = solve_optimal(world, settings.effective_gamma).best
    else:
        policy_mask = compute_greedy_mask(world, true_values.table)
    description = true_values.name.removeprefix("q*, ").replace("the values while", "values while")
    values = np.fmax.reduce(true_values.table, axis=1)
    return MapData(world, f"Exact: {description}", values, policy_mask, is_exact=True)
