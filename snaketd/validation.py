"""Validation of single values from files (`validate_*`) and from typed text (`parse_*`).

An invalid value raises an `InputError` that names the key and the value.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
lazy from fractions import Fraction

import numpy as np

from snaketd.errors import InputError, create_unknown_name_error, quote_value

MAX_ABS_REWARD = 1e15
FLOAT32_TOLERANCE = 1e-6  # the rounding error of probabilities that were once float32
FRACTION_PATTERN = re.compile(r"\s*(\d{1,15}(?:\.\d{1,15})?)\s*/\s*(\d{1,15})\s*")

# The keys that all world types share, and the comments written beside keys in a world file.
COMMON_KEYS = ("kind", "name", "description", "gamma", "time_limit")
COMMON_COMMENTS = {"gamma": "the discount, from 0 to 1", "time_limit": "the default step limit"}
STEP_REWARD_COMMENT = "paid for an ordinary step"
TERMINAL_REWARD_COMMENT = "paid instead of step_reward; ends the episode"


def validate_keys(config: Mapping[str, Any], allowed_keys: Iterable[str]) -> None:
    """Raise `InputError` if `config` has a key that is not in `allowed_keys`."""
    names = list(allowed_keys)
    for key in config:
        if key not in names:
            raise create_unknown_name_error("key", key, names)


def validate_float(
    key: str, value: object, low: float = -MAX_ABS_REWARD, high: float = MAX_ABS_REWARD
) -> float:
    """Return `value` as a finite float from `low` to `high`, inclusive."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"{key} must be a number, not {quote_value(value)}")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, not {value}")
    if not low <= value <= high:
        raise InputError(f"{key} must be from {low:g} to {high:g}, not {quote_value(value)}")
    return float(value)


def validate_probability(key: str, value: object) -> float:
    """Return `value`, a number or a string such as "1/3", as a float from 0 to 1."""
    if isinstance(value, str):
        match = FRACTION_PATTERN.fullmatch(value)
        if not (match and int(match[2])):
            accepted_formats = 'a number such as 0.25, or a fraction in quotes such as "1/3"'
            raise InputError(f"{key} must be {accepted_formats}, not {quote_value(value)}")
        value = float(match[1]) / int(match[2])
    if isinstance(value, float) and -FLOAT32_TOLERANCE < value < 1 + FLOAT32_TOLERANCE:
        return min(1.0, max(0.0, float(value)))  # clip rounding error
    return validate_float(key, value, 0, 1)


def validate_distribution(probabilities: Sequence[float]) -> None:
    """Raise `InputError` unless `probabilities` sum to 1.

    If they look like rounded fractions, such as 0.33, the message suggests the exact fraction.
    """
    total = math.fsum(probabilities)
    if math.isclose(total, 1):
        return
    nearest_fractions = [
        Fraction(probability).limit_denominator(13) for probability in probabilities
    ]
    inexact_fractions = [
        fraction
        for fraction, probability in zip(nearest_fractions, probabilities, strict=True)
        if float(fraction) != probability
    ]
    hint = ""
    if sum(nearest_fractions) == 1 and any(inexact_fractions):
        hint = f'; write a fraction in quotes, such as "{next(filter(None, inexact_fractions))}"'
    raise InputError(f"the probabilities sum to {total:.12g}, not 1{hint}")


def validate_bool(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {quote_value(value)}")
    return value


def validate_int(key: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`, inclusive. 3.0 is accepted as 3."""
    if isinstance(value, np.integer) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int):
        raise InputError(f"{key} must be an integer, not {quote_value(value)}")
    if not low <= value <= high:
        raise InputError(
            f"{key} must be from {low:,} to the limit of {high:,}, not {quote_value(value)}"
        )
    return value


def validate_str(key: str, value: object, max_length: int) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} must be text in quotes, not {quote_value(value)}")
    if len(value) > max_length:
        raise InputError(f"{key} has {len(value):,} characters; the limit is {max_length:,}")
    return value


def validate_choice(key: str, value: object, options: Sequence[str]) -> str:
    """Return `value`, stripped and in lowercase, which must be one of `options`."""
    normalized_value = validate_str(key, value, 100).strip().lower()
    if normalized_value not in options:
        raise create_unknown_name_error(key, value, options)
    return normalized_value


def validate_list(key: str, value: object, example: str) -> Sequence[Any]:
    """Return `value`, which must be a list or tuple. The error message shows `example`."""
    if not isinstance(value, list | tuple):
        raise InputError(f"{key} must be a list such as {example}, not {quote_value(value)}")
    return value


def validate_dict(key: str, value: object, example: str) -> Mapping[str, Any]:
    """Return `value`, which must be a dict. The error message shows `example`."""
    if not isinstance(value, dict):
        raise InputError(f"{key} must be a table such as {example}, not {quote_value(value)}")
    return value


def parse_name(label: str, text: str, index_by_name: Mapping[str, int]) -> int:
    """Return the index that `text` gives, as a name in `index_by_name` or else as a number.

    Case and spaces are ignored unless they distinguish two names. If nothing matches, raise an
    `InputError` that describes `text` as an unknown `label`, such as "state".
    """
    if text in index_by_name:
        return index_by_name[text]
    normalized_text = "".join(text.lower().split())
    matches = [
        index
        for name, index in index_by_name.items()
        if "".join(name.lower().split()) == normalized_text
    ]
    if len(matches) == 1:
        return matches[0]
    if (
        normalized_text.isdecimal()
        and len(normalized_text) < 10
        and int(normalized_text) < len(index_by_name)
    ):
        return int(normalized_text)
    raise create_unknown_name_error(label, text, index_by_name)


def parse_float(name: str, text: str, low: float, high: float) -> float:
    """Parse `text` as a float from `low` to `high`, or raise an `InputError` about `name`.

    The error message describes a positive `low` below 1e-50 as "above 0".
    """
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        hint = "; write decimals with a point and thousands without a comma" if "," in text else ""
        raise InputError(f"{name} must be a number, not {quote_value(text)}{hint}") from None
    if not low <= value <= high:
        range_text = "above 0 and at most" if 0 < low < 1e-50 else f"from {low:,.12g} to"
        raise InputError(f"{name} must be {range_text} {high:,.12g}, not {quote_value(text)}")
    return value + 0.0  # converts -0.0 to 0.0


def parse_int(name: str, text: str, low: int, high: int) -> int:
    """Parse `text` as an int from `low` to `high`. Notation such as "1e6" is accepted."""
    digits = text.strip()
    is_integer = digits.removeprefix("-").isdecimal() and len(digits) < 30
    value = int(digits) if is_integer else parse_float(name, text, low, high)
    if value != int(value):
        raise InputError(f"{name} must be an integer, not {quote_value(text)}")
    return validate_int(name, int(value), low, high)
