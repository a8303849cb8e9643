"""Detection of runs that did not converge, with the likely cause and a remedy."""

import math
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.config.defaults import get_default_horizon, get_step_budget
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.config.world_statistics import compute_world_statistics
from snaketd.algorithms.registry import get_method_help
from snaketd.array_types import IntArray
from snaketd.formatting import format_count
from snaketd.solvers.optimal import (
    compute_random_policy_value,
    is_effectively_continuing,
    solve_optimal,
)
from snaketd.training.configuration import create_settings
from snaketd.training.evaluation import (
    PolicyValue,
    TrueValues,
    compute_divergence_threshold,
    evaluate_deterministic_policy,
    get_error_mask,
)
from snaketd.worlds.world import World

MIN_NORMALIZED_SCORE = 0.9  # fraction of the gap from the random policy to the optimum
MAX_RELATIVE_ERROR = 0.1  # fraction of the largest absolute true value
MIN_VISIT_COUNT = 20  # a state with fewer visits counts as rarely reached


class DiagnosticInput(NamedTuple):
    """The settings and final metrics of a run, from which its convergence is diagnosed."""

    initial_world: World  # before any scheduled change; the defaults derive from this
    settings: Settings
    step_count: int
    visit_counts: IntArray
    policy_value: PolicyValue
    rms_error: float
    true_values: TrueValues

    @property
    def world(self) -> World:
        """The world at the run's last step, after any scheduled changes up to that step."""
        return self.initial_world.get_phase_at_step(self.step_count)


class ConvergenceDiagnostic(NamedTuple):
    """Why a run did not converge. `str()` joins the three fields into a message."""

    finding: str  # what is wrong with the result
    cause: str  # the most likely reason
    remedy: str  # a flag with its value, or advice in words

    def __str__(self) -> str:
        return f"{self.finding}: {self.cause}. Try {self.remedy}."


def compute_normalized_score(world: World, gamma: float, value: float) -> float:
    """Scale a policy's start `value` so that the random policy scores 0 and the optimum 1.

    If the gap between those two is negligible or infinite, the scale is the optimal value's
    magnitude, or the largest reward magnitude if the optimal value is 0.
    """
    optimal_value = solve_optimal(world, gamma).start_value
    baseline_value = compute_random_policy_value(world, gamma)
    if value >= optimal_value:
        return 1.0
    if not 1e-3 * abs(optimal_value) < optimal_value - baseline_value < math.inf:
        scale = abs(optimal_value) or float(np.abs(world.distinct_rewards).max())
        baseline_value = optimal_value - scale
    return (value - baseline_value) / (optimal_value - baseline_value)


def compute_relative_error(
    world: World, settings: Settings, rms_error: float, true_values: TrueValues
) -> float:
    """Return `rms_error` divided by the largest absolute true value, or 0 if that is 0."""
    values = true_values.table[get_error_mask(world, settings, true_values)]
    max_magnitude = float(np.abs(values).max(initial=0))
    return rms_error / max_magnitude if max_magnitude else 0.0


def diagnose_convergence(run: DiagnosticInput) -> ConvergenceDiagnostic | None:
    """Return why the run did not converge, or None if it did.

    A prediction run is judged by its relative RMS error, and a control run by the normalized score
    of its greedy policy.
    """
    if run.settings.method.is_prediction:
        error = compute_relative_error(run.world, run.settings, run.rms_error, run.true_values)
        symptom = f"The RMS error is {error:.0%} of the largest value"
        if run.rms_error > compute_divergence_threshold(run.world, run.settings, run.step_count):
            symptom = "The values have diverged"
        if error > MAX_RELATIVE_ERROR:
            return ConvergenceDiagnostic(symptom, *_find_cause_and_remedy(run))
        return None
    normalized_score = compute_normalized_score(
        run.world, run.settings.gamma, run.policy_value.value
    )
    if normalized_score >= MIN_NORMALIZED_SCORE:
        return None
    if run.policy_value.finish_probability < 1 and not is_effectively_continuing(run.world):
        termination_text = (
            "may never finish" if run.policy_value.finish_probability else "never finishes"
        )
        symptom = f"The greedy policy {termination_text}"
    elif normalized_score > 0:
        percentage = math.floor(100 * normalized_score)
        symptom = f"The greedy policy closes only {percentage}% of the gap from random play"
    else:
        symptom = "The greedy policy is no better than random play"
    return ConvergenceDiagnostic(symptom, *_find_cause_and_remedy(run))


def _is_horizon_too_short(world: World, settings: Settings) -> bool:
    """Return whether the `horizon` setting discounts too much for any run to converge.

    That is the case if the policy that is optimal at `settings.effective_gamma` scores below
    `MIN_NORMALIZED_SCORE` at `settings.gamma`.
    """
    policy_value = evaluate_deterministic_policy(
        world, solve_optimal(world, settings.effective_gamma).policy, settings.gamma
    )
    return (
        compute_normalized_score(world, settings.gamma, policy_value.value) < MIN_NORMALIZED_SCORE
    )


def _find_cause_and_remedy(run: DiagnosticInput) -> tuple[str, str]:
    """Return the most likely cause of a run's failure to converge, and a remedy.

    Causes in the user's settings are checked before the method's known weakness.
    """
    world, settings = run.world, run.settings
    if settings.method.user_agent:
        return "your agent has not learnt this world", "more episodes, or snaketd check"
    statistics = compute_world_statistics(world, settings.gamma)
    has_zero_reward_loop = not settings.method.is_prediction and statistics.has_zero_reward_loop
    if (
        has_zero_reward_loop
        and settings.effective_gamma == 1
        and run.policy_value.finish_probability < 1
    ):
        cause = "steps cost 0 at γ 1, so looping ties with finishing"
        return cause, f"--horizon {get_default_horizon(statistics)}"
    if settings.horizon and _is_horizon_too_short(world, settings):
        cause = f"optimal play looks further ahead than the horizon of {settings.horizon:,} steps"
        return cause, f"--horizon {10 * settings.horizon}"
    step_budget = get_step_budget(run.initial_world, settings)
    if run.step_count < step_budget / 2:
        steps_text = format_count(run.step_count, "step")
        cause = f"it has had {steps_text}, and a default run has {format_count(step_budget)}"
        return cause, "more episodes"
    default_options = create_settings(
        run.initial_world, settings.method, {"gamma": settings.gamma, "policy": settings.policy}
    ).format_options()
    options = settings.format_options()
    if changed_names := [name for name in options if default_options.get(name) != options[name]]:
        names = [name for name in changed_names if name != "horizon"] or changed_names
        return f"your {' and '.join(names)} may not suit this world", "the defaults"
    scored_mask = get_error_mask(world, settings, run.true_values).any(axis=1)
    rarely_visited_state_count = int(
        (scored_mask & (run.visit_counts.sum(axis=1) < MIN_VISIT_COUNT)).sum()
    )
    if settings.method.is_prediction and rarely_visited_state_count:
        return (
            f"this policy almost never reaches {format_count(rarely_visited_state_count, 'state')}",
            "--method policy-evaluation, which uses the model",
        )
    method_help = get_method_help(settings.method)
    return method_help.weakness, method_help.remedy
