"""The planners (chapter 4) as methods. The algorithms are in `solvers.dynamic_programming`."""

from snaketd.algorithms.common.method import POLICY_VALUES, create_planner_method
from snaketd.algorithms.config.fixed_policy import get_policy_probabilities
from snaketd.algorithms.config.options import Option, create_int_parser
from snaketd.algorithms.config.settings import Settings
from snaketd.solvers.dynamic_programming import (
    GeneralizedPolicyIteration,
    IterativePolicyEvaluation,
)
from snaketd.worlds.world import World


def create_policy_evaluation(world: World, settings: Settings) -> IterativePolicyEvaluation:
    return IterativePolicyEvaluation(
        world,
        settings.gamma,
        get_policy_probabilities(world, settings.gamma, settings.get_value("policy")),
    )


def create_policy_iteration(world: World, settings: Settings) -> GeneralizedPolicyIteration:
    return GeneralizedPolicyIteration(world, settings.gamma, evaluation_sweep_count=None)


def create_value_iteration(world: World, settings: Settings) -> GeneralizedPolicyIteration:
    return GeneralizedPolicyIteration(world, settings.gamma, evaluation_sweep_count=1)


def create_generalized_policy_iteration(
    world: World, settings: Settings
) -> GeneralizedPolicyIteration:
    return GeneralizedPolicyIteration(world, settings.gamma, settings.get_value("sweeps"))


SWEEPS = Option(
    "sweeps", "evaluation sweeps between improvements", create_int_parser(1, 10_000), "k", 5
)
METHODS = (
    create_planner_method(
        "policy-evaluation",
        "Policy evaluation",
        create_policy_evaluation,
        ("policy",),
        POLICY_VALUES,
    ),
    create_planner_method(
        "policy-iteration", "Policy iteration", create_policy_iteration, progress_unit="iteration"
    ),
    create_planner_method("value-iteration", "Value iteration", create_value_iteration),
    create_planner_method(
        "generalized-policy-iteration",
        "Generalized PI",
        create_generalized_policy_iteration,
        options=(SWEEPS,),
    ),
)
