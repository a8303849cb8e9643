"""Exact solution of a world for the optimal or a fixed policy, directly or with a planner."""

from collections.abc import Mapping
from typing import NamedTuple

from snaketd.array_types import FloatArray
from snaketd.errors import InputError
from snaketd.solvers.dynamic_programming import GeneralizedPolicyIteration
from snaketd.solvers.optimal import Solution, solve_optimal, solve_policy
from snaketd.worlds.world import World
lazy from snaketd.algorithms.common.method import PLANNER, Method
lazy from snaketd.algorithms.config.fixed_policy import get_policy_probabilities
lazy from snaketd.algorithms.registry import find_method, get_method_names
lazy from snaketd.training.configuration import create_settings
lazy from snaketd.training.run import create_planner


class SolveResult(NamedTuple):
    """A solution, with the options that produced it."""

    gamma: float
    solution: Solution
    planner: Method | None = None  # the named or default one; None if no method or option is given
    sweep_count: int | None = None  # only if a planner was named
    policy_name: str = ""  # this and `policy_probabilities` are set only for a fixed policy
    policy_probabilities: FloatArray | None = None


def solve_with_options(
    world: World, method_name: str | None, options: Mapping[str, object]
) -> SolveResult:
    """Solve `world` with the planner `method_name`, or directly if that is None.

    Without a method or any option, the algorithms package is not imported. Raise `InputError` if
    the method is not a planner or an option is invalid.
    """
    if all(value is None for value in (*options.values(), method_name)):
        return SolveResult(world.gamma, solve_optimal(world, world.gamma))
    default_method_name = (
        "policy-iteration" if options.get("policy") is None else "policy-evaluation"
    )
    method = find_method(method_name or default_method_name)
    if method.category != PLANNER:
        planner_names = ", ".join(get_method_names(PLANNER))
        raise InputError(f"{method.name} is not a planner; solve takes {planner_names}")
    settings = create_settings(world, method, options)
    gamma, planner = settings.gamma, create_planner(world, settings) if method_name else None
    if planner:
        planner.run_until_stable()
    sweep_count = planner.step_count if planner else None
    if settings.policy:
        probabilities = get_policy_probabilities(world, gamma, settings.policy)
        solution = solve_policy(world, gamma, probabilities)
        return SolveResult(
            gamma, solution, method, sweep_count, str(settings.policy), probabilities
        )
    solution = (
        planner.solve()
        if isinstance(planner, GeneralizedPolicyIteration)
        else solve_optimal(world, gamma)
    )
    return SolveResult(gamma, solution, method, sweep_count)
