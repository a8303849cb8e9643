"""The errors that reach users as a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED_NAME_COUNT = 50
MISSING_MATPLOTLIB_MESSAGE = (
    'plots need matplotlib; in the snaketd directory, run pip install ".[plot]"'
)


class InputError(ValueError):
    """An invalid argument, setting or file. The message names the cause.

    A subclass of `ValueError`. The command line prints the message without a traceback.
    """


class AgentError(InputError):
    """A failure in the user's code, or a violation of the agent interface."""


def quote_value(value: object, max_length: int = 40) -> str:
    """Return `repr(value)`, truncated to `max_length` characters, for an error message."""
    text = repr(value)
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def create_unknown_name_error(label: str, name: object, valid_names: Iterable[str]) -> InputError:
    """Return an error for an unknown `name`, which suggests the closest of `valid_names`.

    If none is close, the message lists the valid names. `label` says what `name` refers to, such as
    "method".
    """
    names = list(valid_names)
    if not names:
        return InputError(f"unknown {label} {quote_value(name)}; there are none to choose from")
    name_by_lowercase = {valid_name.lower(): valid_name for valid_name in names}
    close_matches = get_close_matches(str(name)[:80].lower(), name_by_lowercase, n=1)
    names_text = ", ".join(names if len(names) <= MAX_LISTED_NAME_COUNT else [*names[:5], "..."])
    hint = (
        f"did you mean '{name_by_lowercase[close_matches[0]]}'?"
        if close_matches
        else f"choose from {names_text}"
    )
    return InputError(f"unknown {label} {quote_value(name)}; {hint}")
