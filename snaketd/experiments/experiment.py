"""The specification of a comparison or sweep, shared by the commands, presets and Lab screen."""

import itertools
import math
import re
import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from snaketd import validation
from snaketd.algorithms.common.method import PLANNER, Method
from snaketd.algorithms.config.options import ON, Options, format_option_value, merge_options
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.registry import OPTIONS, find_method, normalize_option_name, parse_options
from snaketd.errors import InputError, quote_value
from snaketd.experiments.measures import TOTAL_REWARD, Measure, parse_measure
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.trainer import get_last_change_step
from snaketd.worlds.world import World

DEFAULT_RUN_COUNT, DEFAULT_EPISODE_COUNT, DEFAULT_STEP_COUNT = 100, 500, 3000
DEFAULT_METHODS = ("sarsa", "q-learning")
MAX_RUN_COUNT = 10_000_000
MAX_EPISODES_PER_RUN = 1_000_000
MAX_STEPS_PER_RUN = 10**13
MAX_CONDITION_COUNT = 400
MAX_CURVE_POINT_COUNT = 20_000_000  # conditions times episodes


class MethodConfig(NamedTuple):
    """A method and the settings that apply only to it, as in `sarsa:alpha=0.1,epsilon=0.2`."""

    method: Method
    options: Options = {}

    @staticmethod
    def from_text(text: str) -> MethodConfig:
        name, *option_texts = re.split(r"[:\s]+", text.strip(), maxsplit=1)
        return MethodConfig(
            find_method(name), parse_option_assignments(option_texts[0]) if option_texts else {}
        )

    def __str__(self) -> str:
        return ":".join(filter(None, [self.method.name, format_option_assignments(self.options)]))


def parse_option_assignments(text: str) -> dict[str, object]:
    """Parse text such as `alpha=0.1,epsilon=0.2` into unparsed values by setting name."""
    assignments: dict[str, object] = {}
    for assignment in filter(None, re.split(r"[,\s]+", re.sub(r"\s*=\s*", "=", text))):
        if "=" not in assignment:
            raise InputError(f"{quote_value(assignment)} is not a setting such as alpha=0.1")
        name, _, value = assignment.partition("=")
        assignments[normalize_option_name(name)] = value
    return assignments


def format_option_assignments(options: Options) -> str:
    return ",".join(f"{name}={format_option_value(value)}" for name, value in options.items())


def parse_sweep(text: str) -> tuple[str, tuple[str, ...]]:
    """Parse text such as `alpha=0.1,0.2,0.5` into the setting's name and unparsed values."""
    name, _, values_text = text.partition("=")
    values = tuple(filter(None, re.split(r"[,\s]+", values_text)))
    if not values:
        raise InputError(f"a sweep must have the form alpha=0.1,0.2,0.5, got {quote_value(text)}")
    return normalize_option_name(name), values


def validate_sweeps(
    sweeps: list[tuple[str, tuple[str, ...]]], options: Options
) -> dict[str, tuple[str, ...]]:
    """Return `sweeps` as a dict. Raise `InputError` if a name repeats or is also in `options`."""
    names = [name for name, _ in sweeps]
    for name in names:
        if name in options or names.count(name) > 1:
            raise InputError(f"{name} is swept, so it cannot be given again")
    return dict(sweeps)


class Condition(NamedTuple):
    """One method with one combination of settings, which is trained for many runs."""

    label: str
    settings: Settings
    series_label: str  # in a sweep, the chart series that has this condition as a point
    sweep_index: int  # the index into the first swept setting's values


@dataclass(frozen=True)
class Experiment:
    """A comparison of methods on one world, or a sweep if `sweep_values` is not empty."""

    world: World
    method_configs: tuple[MethodConfig, ...]
    options: Options = field(default_factory=dict)  # for every method that supports them
    runs: int = DEFAULT_RUN_COUNT
    episodes: int = DEFAULT_EPISODE_COUNT
    seed: int = 0
    sweep_values: dict[str, tuple[str, ...]] = field(default_factory=dict)  # at most two settings
    measure: str | None = None
    tolerance: float | None = None
    y_range: tuple[float, float] | None = None
    steps: int | None = None  # the run length if the measure is total-reward; replaces `episodes`

    @property
    def measure_name(self) -> str:
        """The measure's name: `measure` if that is set, or else a default.

        The default is "total-reward" if `steps` is set, "error" if every method is a prediction
        method, and otherwise "return".
        """
        if self.steps is not None and not self.measure:
            return TOTAL_REWARD
        is_prediction = all(
            method_config.method.is_prediction for method_config in self.method_configs
        )
        return self.measure or ("error" if is_prediction else "return")

    @cached_property
    def resolved_measure(self) -> Measure:
        """The `Measure` that `measure_name` names."""
        return parse_measure(self.world, self.measure_name)

    @property
    def is_step_based(self) -> bool:
        return self.resolved_measure.measure_type == TOTAL_REWARD

    @property
    def unit(self) -> str:
        return "step" if self.is_step_based else "episode"

    @property
    def run_length(self) -> int:
        """The length of a run, in episodes or steps according to `unit`.

        By default, a step-based run lasts at least as long after the last map change as before it.
        """
        if self.is_step_based:
            return self.steps or max(DEFAULT_STEP_COUNT, 2 * get_last_change_step(self.world))
        return self.episodes

    def build_conditions(self) -> list[Condition]:
        """Return a condition for each method and each combination of swept values.

        The first swept setting varies fastest. Raise `InputError` if the experiment is invalid.
        """
        self._validate()
        sweeps = dict(reversed(self.sweep_values.items()))
        conditions = []
        for method, method_options in self.method_configs:
            base_options = merge_options(self.options, method_options)
            title = _format_label(self._get_method_title(method), method_options)
            for indexed_values in itertools.product(*map(enumerate, sweeps.values())):
                swept_options = dict(zip(sweeps, (text for _, text in indexed_values), strict=True))
                options = filter_supported_options(
                    method, merge_options(base_options, swept_options)
                )
                series_options = dict(list(swept_options.items())[:-1])
                series_title = "" if len(self.method_configs) == 1 and series_options else title
                condition = Condition(
                    label=_format_label(title, swept_options),
                    settings=create_settings(self.world, method, options),
                    series_label=_format_label(series_title, series_options),
                    sweep_index=indexed_values[-1][0] if indexed_values else 0,
                )
                conditions.append(condition)
        return conditions

    def _get_method_title(self, method: Method) -> str:
        """Return the title of `method`, or its file name or path if that title is ambiguous.

        A title is ambiguous if user agents from several files have it.
        """
        paths = {
            other.source_path
            for other, _ in self.method_configs
            if other.title == method.title and other.source_path
        }
        if len(paths) < 2 or method.source_path is None:
            return method.title
        has_unique_names = len({path.name for path in paths}) == len(paths)
        return method.source_path.name if has_unique_names else str(method.source_path)

    def _validate(self) -> None:
        """Raise `InputError` if the sizes, methods, settings or measure are invalid or conflict."""
        if not self.method_configs:
            raise InputError("name at least one method")
        validation.validate_int("runs", self.runs, 1, MAX_RUN_COUNT)
        validation.validate_int("episodes", self.episodes, 1, MAX_EPISODES_PER_RUN)
        if self.steps is not None:
            validation.validate_int("steps", self.steps, 1, MAX_STEPS_PER_RUN)
        if not self.is_step_based and self.steps is not None:
            raise InputError(f"steps={self.steps} requires measure {TOTAL_REWARD}; give episodes")
        if len(self.sweep_values) > 2:
            raise InputError(f"a sweep varies at most 2 settings, got {len(self.sweep_values)}")
        condition_count = len(self.method_configs) * math.prod(map(len, self.sweep_values.values()))
        if condition_count > MAX_CONDITION_COUNT or (
            condition_count * self.episodes > MAX_CURVE_POINT_COUNT and not self.is_step_based
        ):
            raise InputError(
                f"the limit is {MAX_CONDITION_COUNT} combinations, "
                f"and {MAX_CURVE_POINT_COUNT:,} episodes over all of them"
            )
        parse_options(self.options)
        shared_options = merge_options(self.options, dict.fromkeys(self.sweep_values))
        for name in shared_options:
            if not any(
                name
                in filter_supported_options(config.method, {**shared_options, **config.options})
                for config in self.method_configs
            ):
                raise InputError(f"none of the methods can use {name}")
        for method_config in self.method_configs:
            create_settings(self.world, method_config.method, method_config.options)
            if self.resolved_measure.measure_type == "value" and method_config.method.is_prediction:
                raise InputError(f"{method_config.method.name} has no greedy policy to evaluate")
            if self.sweep_values and method_config.method.category == PLANNER:
                raise InputError(
                    f"{method_config.method.name} is a planner; a sweep needs methods that learn"
                )

    def format_command(self) -> str:
        """Return the shell command that repeats this experiment."""
        argv = [
            "snaketd",
            "sweep" if self.sweep_values else "compare",
            self.world.source or "WORLD.toml",
        ]
        for method_config in self.method_configs:
            method = method_config.method
            if method.cli_arguments:
                argv += method.cli_arguments
            else:  # a built-in method, or a class or function of which only the name is known
                argv += ["--agent" if method.user_agent else "--method", str(method_config)]
        for name, values in self.sweep_values.items():
            argv += ["--over", f"{name}={','.join(values)}"]
        optional_flags = {
            "seed": self.seed or None,
            "measure": self.measure,
            "tolerance": self.tolerance,
        }
        size_flags = {"runs": self.runs, f"{self.unit}s": self.run_length}
        return shlex.join(argv + format_flags({**self.options, **size_flags, **optional_flags}))

    def raise_if_step_based(self) -> None:
        """Raise `InputError` if runs are step-based. Call this if the user specified `episodes`."""
        if self.is_step_based:
            raise InputError(f"measure {TOTAL_REWARD} is step-based; give steps, not episodes")


def format_flags(options: Options) -> list[str]:
    """Return the command-line arguments that set `options`, skipping values of None.

    A boolean option gives `--name` if true. If false, it gives `--no-name`, or nothing if false is
    its default.
    """
    arguments = []
    for name, value in options.items():
        if value is None:
            continue
        if name not in OPTIONS or not OPTIONS[name].is_boolean:
            arguments += [f"--{name}", format_option_value(value)]
        elif parse_options({name: value})[name] == ON:
            arguments.append(f"--{name}")
        elif OPTIONS[name].default:
            arguments.append(f"--no-{name}")
    return arguments


def _format_label(title: str, options: Options) -> str:
    """Return `title` followed by `options` in their short form: `SARSA α=0.1`."""
    parts = [
        format_option_value(value)
        if OPTIONS[name].choices and not OPTIONS[name].is_boolean
        else f"{OPTIONS[name].symbol}={format_option_value(value)}"
        for name, value in options.items()
    ]
    return " ".join(filter(None, [title, *parts]))


def get_default_run_count(world: World) -> int:
    """Return the Lab screen's default number of runs, which is lower in a large world."""
    return 1000 if world.is_small else 20


def create_default_experiment(world: World) -> Experiment:
    return Experiment(
        world,
        tuple(map(MethodConfig.from_text, DEFAULT_METHODS)),
        runs=get_default_run_count(world),
    )
