"""Stepping a hyperparameter up or down through preset values."""

from snaketd.algorithms.common.schedules import Schedule, format_exact
from snaketd.algorithms.config.settings import Settings

PRESET_VALUES: dict[str, tuple[float, ...]] = {
    "alpha": (0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1),
    "epsilon": (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1),
    "temperature": tuple(
        float(f"{digit}e{power}") for power in range(-9, 10) for digit in (1, 2, 5)
    ),
    "gamma": (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1),
    "lambda": (0, 0.2, 0.4, 0.5, 0.6, 0.8, 0.9, 0.95, 1),
    "n": (1, 2, 3, 4, 6, 8, 16, 32, 64),
}
INITIAL_PRESET_VALUES = {"alpha": 0.5, "epsilon": 0.1, "temperature": 1, "lambda": 0.5, "n": 4}


def get_adjusted_value(
    settings: Settings, name: str, direction: int, schedule_value: float | None = None
) -> str:
    """Return the next preset value of the option `name`, as text.

    `direction` is 1 or -1. `schedule_value` is the current value of a decaying schedule.
    """
    value = settings.get_value(name)
    if value is None or (isinstance(value, Schedule) and value.visit_offset):
        return format_exact(INITIAL_PRESET_VALUES[name])
    if isinstance(value, Schedule):
        value = value.start if schedule_value is None else schedule_value
    return format_exact(find_next_preset(PRESET_VALUES[name], value, direction))


def find_next_preset(presets: tuple[float, ...], value: float, direction: int) -> float:
    """Return the nearest preset beyond `value` in `direction`, or `value` if there is none."""
    candidates = [preset for preset in presets if (preset - value) * direction > 0]
    return min(candidates, key=lambda preset: preset * direction, default=value)
