"""The `Option` type, its parsers, and the options that many methods share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from snaketd import validation
from snaketd.algorithms.common.schedules import format_exact, parse_schedule
from snaketd.validation import parse_float, parse_int

Options = Mapping[str, object]  # unparsed values by flag name
OFF, ON = "false", "true"


class Option(NamedTuple):
    """One setting: a flag of the commands, a keyword in Python and a field in the app."""

    name: str
    help: str
    parse: Callable[[str, str], Any]  # takes the option's name and text
    symbol: str
    default: object = None  # a value, or a function of WorldStatistics
    choices: tuple[str, ...] = ()
    stable_choice: str = ""  # the choice to advise when values diverge
    is_adjustable: bool = False  # it may change during a run, because no array size depends on it
    is_hidden_in_summary: bool = False

    @property
    def is_boolean(self) -> bool:
        """Whether the option is on or off, and therefore a flag without a value."""
        return self.choices == (OFF, ON)


def create_choice_option(name: str, help: str, *choices: str, stable_choice: str = "") -> Option:
    """Create an option whose value is one of `choices`, by default the first."""
    parse = partial(validation.validate_choice, options=choices)
    return Option(name, help, parse, name, choices[0], choices, stable_choice)


def create_boolean_option(name: str, help: str) -> Option:
    """Create an option that is off by default."""
    return create_choice_option(name, help, OFF, ON)._replace(default=None)


def create_float_parser(low: float, high: float) -> Callable[[str, str], float]:
    return partial(parse_float, low=low, high=high)


def create_int_parser(low: int, high: int) -> Callable[[str, str], int]:
    return partial(parse_int, low=low, high=high)


_parse_alpha = partial(parse_schedule, low=0, high=1, allows_visit_form=True)
_parse_epsilon = partial(parse_schedule, low=0, high=1)
_parse_temperature = partial(parse_schedule, low=1e-100, high=1e18)
_HORIZON_HELP = "limit gamma in updates to 1 - 1/X, which penalises zero-reward loops; 0 for none"
_POLICY_HELP = "the policy to evaluate: random, optimal, a .toml file or a saved run"
COMMON_OPTIONS: dict[str, Option] = {
    option.name: option
    for option in (
        Option(
            "gamma", "discount, from 0 to 1", create_float_parser(0, 1), "γ", is_adjustable=True
        ),
        Option(
            "alpha", "step size: 0.1, START:END:STEPS or K/n", _parse_alpha, "α", is_adjustable=True
        ),
        Option(
            "epsilon",
            "probability of a random action: 0.1 or START:END:STEPS",
            _parse_epsilon,
            "ε",
            is_adjustable=True,
        ),
        Option(
            "temperature",
            "Boltzmann exploration: 1 or START:END:STEPS",
            _parse_temperature,
            "T",
            is_adjustable=True,
        ),
        Option(
            "initial",
            "initial value of the table",
            create_float_parser(-1e18, 1e18),
            "initial",
            0,
            is_hidden_in_summary=True,
        ),
        Option(
            "lambda",
            "0 is one-step TD, 1 is Monte Carlo",
            create_float_parser(0, 1),
            "λ",
            0.5,
            is_adjustable=True,
        ),
        Option(
            "n",
            "steps in a return, or planning steps after each real step",
            create_int_parser(0, 100_000),
            "n",
            3,
        ),
        Option(
            "max-steps",
            "step limit of an episode; 0 for none",
            create_int_parser(0, 10**15),
            "limit",
            is_hidden_in_summary=True,
        ),
        Option("horizon", _HORIZON_HELP, create_int_parser(0, 10**12), "horizon"),
        create_choice_option(
            "traces",
            "accumulating or replacing",
            "accumulating",
            "replacing",
            stable_choice="replacing",
        )._replace(default="replacing"),
        # Parsing a policy needs the world, so training.policy_loading does it.
        Option("policy", _POLICY_HELP, lambda _, text: text, "policy", "random"),
    )
}
BATCH = create_boolean_option("batch", "learn from all episodes so far, repeated to convergence")


def format_option_value(value: object) -> str:
    return format_exact(float(value)) if isinstance(value, float) else str(value)


def merge_options(base: Options, overrides: Options) -> dict[str, object]:
    """Return `base` updated with `overrides`. Overriding ε or the temperature removes both."""
    overrides_exploration = "epsilon" in overrides or "temperature" in overrides
    retained_options = {
        name: value
        for name, value in base.items()
        if not (overrides_exploration and name in ("epsilon", "temperature"))
    }
    return {**retained_options, **overrides}


def parse_seed(value: object, name: str = "seed") -> int:
    return parse_int(name, format_option_value(value), 0, 2**63 - 1)
