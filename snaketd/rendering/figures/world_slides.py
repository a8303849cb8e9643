"""Slides of a world and of its exact solution."""

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.formatting import format_compact, format_number
from snaketd.rendering.figures.slide import MapData, Slide
from snaketd.solvers.optimal import Solution, solve_optimal
from snaketd.worlds.world import World

MAX_PHASE_COUNT = 4


def create_world_slide(world: World) -> Slide:
    """Return a slide of `world` without values or a policy.

    A world that changes has a map for each of up to `MAX_PHASE_COUNT` phases.
    """
    phases = _get_titled_phases(world)
    return Slide(world.name, "", [MapData(phase, title) for title, phase in phases])


def _get_titled_phases(world: World) -> list[tuple[str, World]]:
    """Return (heading, phase) for each phase of `world`.

    If there are more than `MAX_PHASE_COUNT`, only the earliest ones and the last are returned.
    """
    if not world.scheduled_changes:
        return [("", world)]
    phases = [("At first", world)]
    phases += [(f"From step {step:,}", phase) for step, phase in world.scheduled_changes]
    if len(phases) > MAX_PHASE_COUNT:
        last_heading, last_phase = phases[-1]
        phases[MAX_PHASE_COUNT - 1 :] = [(f"{last_heading}, the last of many", last_phase)]
    return phases


def create_solution_slide(solution: Solution, policy_name: str = "given") -> Slide:
    """Return a slide of the exact values and the policy in `solution`.

    If `solution` is optimal and the world changes, later phases are solved and shown too. If it
    evaluates a fixed policy, `policy_name` names that policy in the title.
    """
    world, gamma, probabilities = solution.world, solution.gamma, solution.probabilities
    if probabilities is None:
        description, maps = "optimal values and policy", []
        for title, phase in _get_titled_phases(world):
            phase_solution = solution if phase is world else solve_optimal(phase, gamma)
            maps.append(
                MapData(phase, title, phase_solution.values, phase_solution.best, is_exact=True)
            )
    else:
        description = f"values of the {policy_name} policy"
        policy_mask = compute_most_probable_action_mask(world, probabilities)
        maps = [MapData(world, "", solution.values, policy_mask, is_exact=True)]
    start_value_text = format_world_value(world, solution.start_value)
    if world.scheduled_changes:
        start_value_text += " at first"
    caption = f"γ = {format_compact(gamma)};  value from the start {start_value_text}"
    return Slide(f"{world.name}: {description}", caption, maps)


def compute_most_probable_action_mask(world: World, probabilities: FloatArray) -> BoolArray | None:
    """Return the mask of a policy's most probable actions, or None if it is uniformly random."""
    max_probabilities = probabilities.max(axis=1, keepdims=True)
    most_probable_mask = np.isclose(probabilities, max_probabilities) & (probabilities > 0)
    is_uniform = (most_probable_mask == world.action_mask)[world.decision_state_mask].all()
    return None if is_uniform else most_probable_mask


def format_world_value(world: World, value: float) -> str:
    """Format `value` with the world's number of decimals and a Unicode minus sign."""
    return format_number(value, world.decimals).replace("-", "−")
