"""The quantities that an experiment can chart, and the parsing of names like `action:A:left`."""

from typing import NamedTuple

from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.worlds.env import format_unavailable_action
from snaketd.worlds.world import World

TOTAL_REWARD, ACTION_FRACTION = "total-reward", "action"
ACTION_MEASURE_SYNTAX = "action:STATE:ACTION"


class Measure(NamedTuple):
    """A quantity that an experiment charts and ranks by."""

    measure_type: str
    title: str
    sign: int  # 1 if higher is better, and -1 if lower is better
    state_action: tuple[int, int] | None = None  # the counted pair, for ACTION_FRACTION


MEASURES = {
    measure.measure_type: measure
    for measure in (
        Measure("return", "Return per episode", 1),
        Measure("steps", "Steps per episode", -1),
        Measure("error", "RMS error", -1),
        Measure("value", "Exact value of the final greedy policy", 1),
        Measure(TOTAL_REWARD, "Total reward", 1),
    )
}


def parse_measure(world: World, text: str) -> Measure:
    measure_type, separator, state_action_text = text.strip().partition(":")
    if measure_type.lower() == ACTION_FRACTION:
        state, action = _parse_state_action(world, state_action_text)
        validate_state_action(world, state, action)
        title = f"Fraction of {world.action_names[action]} in {world.spec.format_state(state)}"
        return Measure(ACTION_FRACTION, title, 1, (state, action))
    if separator or measure_type.lower() not in MEASURES:
        raise create_unknown_name_error("measure", text, [*MEASURES, ACTION_MEASURE_SYNTAX])
    return MEASURES[measure_type.lower()]


def _parse_state_action(world: World, text: str) -> tuple[int, int]:
    """Return the state and action indices that `text`, in the form `STATE:ACTION`, names.

    Names may contain colons, so each colon is tried as the separator. Raise `InputError` unless
    exactly one pair matches.
    """
    state_actions = set()
    parse_errors: list[InputError] = []
    for colon_index in (index for index, character in enumerate(text) if character == ":"):
        state = None
        try:
            state = world.parse_state(text[:colon_index])
            state_actions.add((state, world.parse_action(text[colon_index + 1 :])))
        except InputError as error:
            # An error from a split whose state parsed is the most specific, so it goes first.
            parse_errors.insert(len(parse_errors) if state is None else 0, error)
    if len(state_actions) > 1:
        raise InputError(f"measure {quote_value(text)} is ambiguous; give the state's number")
    if state_actions:
        return state_actions.pop()
    if parse_errors:
        raise parse_errors[0]
    raise InputError(f"an action measure must have the form {ACTION_MEASURE_SYNTAX}")


def validate_state_action(world: World, state: int, action: int) -> None:
    """Raise `InputError` if `action` can never be taken in `state`."""
    label = world.spec.format_state(state)
    if not any(phase.decision_state_mask[state] for phase in world.phases):
        raise InputError(f"no action is ever taken in state {label}")
    if not world.action_mask[state, action]:
        raise InputError(format_unavailable_action(world, state, action))
