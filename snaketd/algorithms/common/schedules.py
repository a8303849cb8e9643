"""Schedules of ε, the temperature and α: their syntax, and their decay during training."""

import math
from dataclasses import dataclass

from snaketd.algorithms.common.agent import (
    EXPLORATION_INDEX,
    STEP_SIZE_INDEX,
    Agent,
    ExponentialDecay,
)
from snaketd.algorithms.common.jit import jitable
from snaketd.errors import InputError, quote_value
from snaketd.validation import parse_float

MIN_DECAY_VALUE = 1e-200  # replaces a final value of 0, because denormal numbers are slow


@dataclass(frozen=True)
class Schedule:
    """A value that is constant, decays exponentially, or depends on a visit count.

    The value is end + (start - end) × exp(-time / time_constant), where time counts steps or
    episodes. If `visit_offset` is K > 0, it is K / (visits + K - 1) instead.
    """

    start: float
    end: float
    time_constant: float = math.inf
    decays_per_episode: bool = False
    visit_offset: float = 0.0

    @property
    def is_constant(self) -> bool:
        return self.time_constant == math.inf and not self.visit_offset

    def get_value(self, step_count: int, episode_count: int) -> float:
        if self.time_constant == math.inf:
            return self.start
        time = episode_count if self.decays_per_episode else step_count
        return self.end + (self.start - self.end) * math.exp(-time / self.time_constant)

    def to_decay(self) -> ExponentialDecay:
        """Return the incremental form that `decay_schedules` applies."""
        if self.time_constant == math.inf:
            return ExponentialDecay(self.start, 1.0, 1.0)
        factor, end = math.exp(-1 / self.time_constant), self.end or MIN_DECAY_VALUE
        if self.decays_per_episode:
            return ExponentialDecay(end, step_factor=1.0, episode_factor=factor)
        return ExponentialDecay(end, step_factor=factor, episode_factor=1.0)

    def __str__(self) -> str:
        if self.visit_offset:
            return f"{format_exact(self.visit_offset)}/n"
        if self.is_constant:
            return format_exact(self.start)
        unit = "ep" if self.decays_per_episode else ""
        return ":".join(map(format_exact, (self.start, self.end, self.time_constant))) + unit


@jitable
def decay_after_step(agent: Agent) -> None:
    exploration_factor = agent.hyperparameters.exploration_decay.step_factor
    step_size_factor = agent.hyperparameters.step_size_decay.step_factor
    decay_schedules(agent, exploration_factor, step_size_factor)


@jitable
def decay_after_episode(agent: Agent) -> None:
    exploration_factor = agent.hyperparameters.exploration_decay.episode_factor
    step_size_factor = agent.hyperparameters.step_size_decay.episode_factor
    if exploration_factor < 1 or step_size_factor < 1:
        decay_schedules(agent, exploration_factor, step_size_factor)


@jitable
def decay_schedules(agent: Agent, exploration_factor: float, step_size_factor: float) -> None:
    """Decay ε (or the temperature) and α: value = end + (value - end) × factor."""
    values = agent.schedule_values
    end = agent.hyperparameters.exploration_decay.end
    values[EXPLORATION_INDEX] = end + (values[EXPLORATION_INDEX] - end) * exploration_factor
    end = agent.hyperparameters.step_size_decay.end
    values[STEP_SIZE_INDEX] = end + (values[STEP_SIZE_INDEX] - end) * step_size_factor


def format_exact(value: float) -> str:
    """Return the shortest text that parses back to `value`."""
    decimal_text = repr(value).removesuffix(".0")
    scientific_text = f"{value:.1e}".replace(".0e", "e").replace("e+0", "e")
    is_shorter = value >= 1e5 and len(scientific_text) < len(decimal_text)
    return scientific_text if is_shorter and float(scientific_text) == value else decimal_text


def parse_schedule(
    name: str, text: str, low: float, high: float, allows_visit_form: bool = False
) -> Schedule:
    """Parse a number, START:END:STEPS (with the suffix "ep" for episodes), or K/n.

    Raise InputError, naming the option `name`, if `text` is malformed or a value is not between
    `low` and `high`.
    """
    text = "".join(text.lower().split())
    if allows_visit_form and text.endswith("/n"):
        return Schedule(
            1.0, 1.0, visit_offset=parse_float(f"K in {name}'s K/n", text[:-2], 1e-100, 1e12)
        )
    parts = text.split(":")
    if len(parts) == 1 and "/" not in text:
        value = parse_float(name, text, low, high)
        return Schedule(value, value)
    if len(parts) != 3:
        valid_formats = (
            "a number, START:END:STEPS or K/n"
            if allows_visit_form
            else "a number or START:END:STEPS"
        )
        raise InputError(f"{name} must be {valid_formats}, not {quote_value(text)}")
    start, end = (parse_float(name, part, low, high) for part in parts[:2])
    time_constant = parse_float(
        f"STEPS in {name}'s schedule", parts[2].removesuffix("ep"), 1e-100, 1e15
    )
    return Schedule(start, end, time_constant, decays_per_episode=parts[2].endswith("ep"))
