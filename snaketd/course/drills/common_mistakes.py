"""Common mistakes in computing an update by hand, and the wrong values that they produce."""

from typing import NamedTuple

from snaketd.algorithms.common.update_log import ValueUpdate


class CommonMistake(NamedTuple):
    """A mistake's name and the advice that corrects it, both shown to the student."""

    name: str
    advice: str


MAX_INSTEAD_OF_NEXT = CommonMistake(
    "max for the next action", "Use the action that is actually taken next."
)
NEXT_INSTEAD_OF_MAX = CommonMistake(
    "the next action for the max", "Use the highest Q-value, whichever action is next."
)
MAX_INSTEAD_OF_MEAN = CommonMistake(
    "max for the mean", "Weight each next action by its probability."
)
NEXT_INSTEAD_OF_MEAN = CommonMistake("the next action for the mean", MAX_INSTEAD_OF_MEAN.advice)
MEAN_INSTEAD_OF_MAX = CommonMistake("the mean for the max", "Use only the greedy action's value.")
UNWEIGHTED_MEAN = CommonMistake(
    "an unweighted mean", "The greedy action has an extra probability of 1 - ε."
)
NO_GAMMA = CommonMistake("no γ", "Discount each later term by γ, once for each step.")
GAMMA_ON_REWARD = CommonMistake("γ on the first reward", "The first reward is not discounted.")
GAMMA_ONCE = CommonMistake("γ only once", "Each further step multiplies by γ again: γ, γ², γ³.")
NO_REWARD = CommonMistake("the reward left out", "The target starts with the reward.")
REWARD_ONLY = CommonMistake("the first reward alone", "Add the discounted later terms.")
BOOTSTRAP_FROM_TERMINAL = CommonMistake(
    "a non-zero terminal value", "The value of a terminal state is 0."
)
NO_ALPHA = CommonMistake("α left out", "Multiply the TD error by the step size α.")
WRONG_SIGN = CommonMistake("the sign of δ", "The TD error is the target minus the old value.")
NO_OLD_VALUE = CommonMistake("the target for δ", "Subtract the old value from the target first.")
CHANGE_ONLY = CommonMistake("the change for the new value", "Add the change to the old value.")
NO_TRACE = CommonMistake("the trace left out", "Multiply the change by the trace z.")
EVERY_VISIT = CommonMistake(
    "every visit for the first", "Only the first visit in an episode counts."
)
ONE_STEP = CommonMistake("one step only", "The error propagates back more than one step.")
IN_PLACE_SWEEP = CommonMistake("in-place updates", "Every new value comes from the old table.")


def compute_wrong_updates(change: ValueUpdate, target: float) -> dict[CommonMistake, float]:
    """Return the new estimate that each mistake in applying the update `change` produces.

    These mistakes all start from the correct `target`.
    """
    old_value, effective_step_size = change.old_value, change.step_size * change.weight
    return {
        NO_ALPHA: old_value + change.weight * change.error,
        WRONG_SIGN: old_value - effective_step_size * change.error,
        NO_OLD_VALUE: old_value + effective_step_size * target,
        CHANGE_ONLY: effective_step_size * change.error,
        NO_TRACE: old_value + change.step_size * change.error,
    }


def compute_wrong_targets(values: list[float], gamma: float) -> dict[CommonMistake, float]:
    """Return the target that each mistake in computing a discounted sum produces.

    `values` are the correct terms in time order: the rewards, then any bootstrap value.
    """
    return {
        NO_GAMMA: sum(values),
        GAMMA_ONCE: values[0] + gamma * sum(values[1:]),
        GAMMA_ON_REWARD: gamma * compute_discounted_sum(values, gamma),
        REWARD_ONLY: values[0],
        NO_REWARD: compute_discounted_sum([0.0, *values[1:]], gamma),
    }


def compute_discounted_sum(values: list[float], gamma: float) -> float:
    return sum(gamma**delay * value for delay, value in enumerate(values))
