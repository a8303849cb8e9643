"""Introductory text that explains a method and its symbols to a beginner."""

from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.common.schedules import Schedule
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.config.world_statistics import compute_world_statistics
from snaketd.formatting import format_compact
from snaketd.worlds.world import World

PLANNER_DESCRIPTION = (
    "A planner does not play: it uses the world's model. Each sweep computes every state's value, "
    "the total reward to expect from there, from the values of the next states."
)


def describe_method(world: World, settings: Settings) -> list[str]:
    """Return paragraphs that introduce the method in `settings` and its symbols to a beginner.

    Each paragraph fits in three rows of 78 columns.
    """
    discount_text = _describe_discount(settings.gamma)
    if settings.method.category == PLANNER:
        return [PLANNER_DESCRIPTION, discount_text]
    if settings.method.is_prediction:
        objective_text = (
            "BOT plays, and learns a value V for each state: the total reward to expect from it."
        )
        notation_text = "V(s) is the value of the state s that it left; s' is the next state."
    else:
        objective_text = (
            "BOT plays, and learns a value Q for each action: the total reward to expect after it."
        )
        notation_text = "Q(s,a) is the value of action a in state s; s' and a' come next."
    update_text = (
        f"{notation_text} The target is a new estimate: the return, or the reward r plus γ times "
        "the next value. The error δ, or TD error, is the target minus the old estimate."
    )
    return [
        f"{objective_text} {_describe_initial_values(world, settings)}",
        update_text,
        *([_describe_step_size(settings.alpha)] if settings.alpha else []),
        f"{_describe_exploration(settings)} {discount_text}".lstrip(),
    ]


def _describe_initial_values(world: World, settings: Settings) -> str:
    if settings.method.user_agent or settings.method.is_actor or settings.algorithm.is_approximate:
        return "It begins knowing nothing, so its first values are placeholders."
    initial_value = settings.initial or 0
    prefix = f"It begins knowing nothing, so all start at {format_compact(initial_value)}"
    if (
        not settings.method.is_prediction
        and initial_value >= compute_world_statistics(world, settings.gamma).max_return
    ):
        return f"{prefix}, an optimistic value: untried actions look best, and get tried."
    return f"{prefix}: a placeholder, which experience will correct."


def _describe_step_size(alpha: Schedule) -> str:
    prefix = "α, the step size, is the fraction of the error that an update corrects."
    if offset := alpha.visit_offset:
        fractions_text = f"1, {offset:g}/{offset + 1:g}, {offset:g}/{offset + 2:g}"
        return (
            f"{prefix} α {alpha} shrinks it with n, the number of times that a value was "
            f"updated: {fractions_text} and so on. So values change fast at first, then converge."
        )
    schedule_text = _describe_schedule("α", alpha)
    return f"{prefix} At 1 a value jumps to its target; at 0 it stays. {schedule_text}"


def _describe_exploration(settings: Settings) -> str:
    if settings.epsilon:
        schedule_text = _describe_schedule("ε", settings.epsilon)
        return f"ε is the probability of a random action, to explore. {schedule_text}"
    if settings.temperature:
        schedule_text = _describe_schedule("T", settings.temperature)
        return f"T, the temperature, sets how often it tries lower-valued actions. {schedule_text}"
    return ""


def _describe_schedule(symbol: str, schedule: Schedule) -> str:
    if schedule.is_constant:
        return f"Here {symbol} is {schedule}."
    start_text, end_text = format_compact(schedule.start), format_compact(schedule.end)
    return f"Here {symbol} goes from {start_text} to {end_text} over time."


def _describe_discount(gamma: float) -> str:
    if gamma == 1:
        return "γ, the discount, is 1: a late reward counts as much as an early one."
    return f"γ, the discount, multiplies a reward by {format_compact(gamma)} per step of delay."
