"""The parsed settings of one run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from snaketd.algorithms.common.method import Algorithm, Method
from snaketd.algorithms.common.schedules import Schedule
from snaketd.algorithms.config.fixed_policy import FixedPolicy
from snaketd.algorithms.config.options import ON, Option, format_option_value
from snaketd.errors import InputError

UNIT_SCHEDULE = Schedule(1.0, 1.0)
# A key of `method_options`. Only an explicit γ overrides one that a user's agent has hard-coded.
EXPLICIT_GAMMA_KEY = "gamma-given"


@dataclass(frozen=True)
class Settings:
    """The method and hyperparameters of a run. A field is None if the method does not use it."""

    method: Method
    gamma: float
    alpha: Schedule | None = None
    epsilon: Schedule | None = None
    temperature: Schedule | None = None
    initial: float | None = None
    lambda_: float | None = None
    n: int | None = None
    max_steps: int | None = None
    traces: str | None = None
    policy: str | FixedPolicy | None = None
    horizon: int | None = None
    method_options: tuple[tuple[str, Any], ...] = ()  # the method's own options, by name

    @staticmethod
    def from_values(method: Method, values: Mapping[str, Any]) -> Settings:
        """Create the settings of `method` from `values`, which maps flag names to parsed values.

        Options that are missing from `values` become None, except "gamma", which is required.
        """
        method_options = tuple(
            (option.name, values[option.name])
            for option in method.method_options
            if option.name in values
        )
        return Settings(
            method,
            gamma=values["gamma"],
            alpha=values.get("alpha"),
            epsilon=values.get("epsilon"),
            temperature=values.get("temperature"),
            initial=values.get("initial"),
            lambda_=values.get("lambda"),
            n=values.get("n"),
            max_steps=values.get("max-steps"),
            traces=values.get("traces"),
            policy=values.get("policy"),
            horizon=values.get("horizon"),
            method_options=method_options,
        )

    def get_value(self, name: str) -> Any:
        """Return the value of the option with the flag name `name`, or None if it is unused."""
        common = {
            "gamma": self.gamma,
            "alpha": self.alpha,
            "epsilon": self.epsilon,
            "temperature": self.temperature,
            "initial": self.initial,
            "lambda": self.lambda_,
            "n": self.n,
            "max-steps": self.max_steps,
            "traces": self.traces,
            "policy": self.policy,
            "horizon": self.horizon,
        }
        return common[name] if name in common else dict(self.method_options).get(name)

    @property
    def algorithm(self) -> Algorithm:
        """The algorithm of the selected variant. Raises InputError for a planner."""
        algorithm = (
            self.method.get_variant(dict(self.method_options)).algorithm or self.method.algorithm
        )
        if algorithm is None:
            raise InputError(f"{self.method.name} is a planner; it does not learn from steps")
        return algorithm

    @property
    def effective_gamma(self) -> float:
        """The discount of updates: γ, limited to 1 - 1/horizon."""
        return min(self.gamma, 1 - 1 / self.horizon) if self.horizon else self.gamma

    def get_active_options(self) -> list[tuple[Option, Any]]:
        values = [(option, self.get_value(option.name)) for option in self.method.declared_options]
        return [(option, value) for option, value in values if value is not None]

    def format_options(self) -> dict[str, str]:
        """Return the options in use, as text that parses back to the same values."""
        return {
            option.name: format_option_value(value) for option, value in self.get_active_options()
        }

    def to_options(self) -> dict[str, object]:
        """Return the options in use as text, except that `policy` stays an object.

        A policy's file may no longer exist, so its name would not be enough to load it again.
        """
        return {**self.format_options(), **({"policy": self.policy} if self.policy else {})}

    def format_summary(self, schedule_texts: Mapping[str, str] | None = None) -> str:
        """Return a one-line summary such as "α 0.5  ε 0.1  γ 1".

        `schedule_texts` replace decaying schedules, by option name.
        """
        parts = []
        for option, value in self.get_active_options():
            if option.is_hidden_in_summary or (
                option.name == "horizon" and self.effective_gamma == self.gamma
            ):
                continue
            text = format_option_value(value)
            if schedule_texts and ":" in text:
                text = schedule_texts.get(option.name, text)
            if option.is_boolean:
                parts += [option.symbol] if text == ON else []
            else:
                parts.append(text if option.choices else f"{option.symbol} {text}")
        return "  ".join(parts)


def get_schedules(settings: Settings) -> tuple[Schedule, Schedule]:
    """Return the exploration and step size schedules, in the order of `Agent.schedule_values`.

    An actor has neither ε nor a temperature, and its softmax uses temperature 1.
    """
    return (
        settings.epsilon or settings.temperature or UNIT_SCHEDULE,
        settings.alpha or UNIT_SCHEDULE,
    )
