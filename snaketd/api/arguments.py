"""Validation of single arguments, given as Python values or as the text of command-line flags."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from snaketd import validation
from snaketd.algorithms.registry import normalize_option_name
from snaketd.errors import InputError, quote_value
from snaketd.files import expand_home
lazy from snaketd.autograder.introspection.binding import score_agent_class
lazy from snaketd.autograder.introspection.names import DEFAULT_NAMES, Names, read_names
lazy from snaketd.autograder.isolation.protocol import DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS

FileName = str | os.PathLike[str]
MethodLike = FileName | Callable[..., Any]  # a method's name, or an agent class, function or file
Methods = MethodLike | Iterable[MethodLike]
Setting = object  # a number or text; `policy` also takes a mapping, array, function or result

MAX_JOB_COUNT = 256


def parse_optional_int(name: str, value: object, minimum: int, maximum: int) -> int | None:
    """Parse `value`, a number or its text, as an int. Return None if `value` is None.

    Raise `InputError`, which cites the argument `name`, unless it is from `minimum` to `maximum`.
    """
    if isinstance(value, str):
        return validation.parse_int(name, value, minimum, maximum)
    if value is None:
        return None
    return validation.validate_int(name, unwrap_numpy_scalar(value), minimum, maximum)


def parse_optional_float(name: str, value: object, minimum: float, maximum: float) -> float | None:
    """Parse `value`, a number or its text, as a float. Return None if `value` is None.

    Raise `InputError`, which cites the argument `name`, unless it is from `minimum` to `maximum`.
    """
    if isinstance(value, str):
        return validation.parse_float(name, value, minimum, maximum)
    if value is None:
        return None
    return validation.validate_float(name, unwrap_numpy_scalar(value), minimum, maximum)


def parse_job_count(jobs: object, max_default: int = MAX_JOB_COUNT) -> int:
    """Return `jobs` as an int, or if it is None the number of usable CPUs up to `max_default`."""
    job_count = parse_optional_int("jobs", jobs, 1, MAX_JOB_COUNT)
    return job_count or min(os.process_cpu_count() or 1, max_default)


def parse_timeout(timeout: object) -> float:
    """Return `timeout` in seconds, or the default timeout if it is None."""
    seconds = parse_optional_float("timeout", timeout, 0.1, MAX_TIMEOUT_SECONDS)
    return seconds or DEFAULT_TIMEOUT_SECONDS


def validate_optional_text(name: str, value: object) -> str | None:
    return None if value is None else validation.validate_str(name, value, 1000)


def validate_path(name: str, value: object) -> Path:
    """Return `value` as a path, with a leading `~` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a file path, got {quote_value(value)}")
    return expand_home(value)


def load_name_mapping(names: object) -> Names:
    """Load the mapping from roles, such as the update method, to a user's identifiers.

    `names` is the path of a TOML file, or None for the default mapping.
    """
    return read_names(None if names is None else validate_path("names", names))


def normalize_options(settings: Mapping[str, Setting]) -> dict[str, object]:
    """Return `settings` keyed by flag name (`max-steps`), without those whose value is None."""
    options = {normalize_option_name(name): value for name, value in settings.items()}
    return {name: value for name, value in options.items() if value is not None}


def create_invalid_agent_error(requirement: str, actual: object) -> InputError:
    """Return the error for an argument `actual` that is not an agent.

    The message states `requirement`, or asks for the class if `actual` is an agent instance.
    """
    if score_agent_class(type(actual), DEFAULT_NAMES) > 0:
        name = type(actual).__name__
        return InputError(f"pass the class {name}, not {name}(...): each run creates an instance")
    return InputError(f"{requirement}, got {quote_value(actual)}")


def to_optional_list(values: object) -> list[Any] | None:
    """Return an iterable's items as a list, or None for a scalar, string or class."""
    if isinstance(values, np.ndarray):
        return list(values) if values.ndim else None
    is_scalar = isinstance(values, str | bytes | type) or not isinstance(values, Iterable)
    return None if is_scalar else list(values)  # type: ignore[call-overload]


def unwrap_numpy_scalar(value: object) -> Any:
    return value.item() if isinstance(value, np.generic) else value
