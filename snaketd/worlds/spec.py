"""`WorldSpec`, the base class of the world types, and the data types that they share.

A subclass that sets `world_type` in any module of this package is registered automatically.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError
from snaketd.module_discovery import import_submodules

MAX_STATES = 40_001  # a 200x200 grid, or 40,000 squares and square 0, which is off the board
MAX_OUTCOMES = 2_000_000
TILE_WIDTH = 4  # in states, for tile coding

Outcome = tuple[float, int, float, bool]  # probability, next state, reward, terminated

_WORLD_TYPES: dict[str, type[WorldSpec]] = {}


class OutcomeTable(NamedTuple):
    """A world's dynamics, as arrays indexed by [state, action, outcome].

    Padding outcomes have probability 0, and an action with only those is unavailable.

    Attributes:
        probability: The probability of the outcome.
        next_state: The state that follows.
        reward: The reward of the transition.
        terminated: Whether the transition terminates the episode.
        landing_state: The state that the action reaches before any snake, ladder or fall.
    """

    probability: FloatArray
    next_state: IntArray
    reward: FloatArray
    terminated: BoolArray
    landing_state: IntArray


class WorldTransition(NamedTuple):
    """One outcome of an action. The first three fields are its index in an `OutcomeTable`."""

    state: int
    action: int
    outcome_index: int
    reward: float
    next_state: int
    terminated: bool


class TransitionEvent(NamedTuple):
    """A notable event in a transition. All fields are empty for an ordinary transition."""

    name: str = ""
    headline: str = ""  # for the player: "Off the cliff!"
    short_text: str = ""  # for the explanation of an update: "falls"


class RevealedCells(NamedTuple):
    """What a transition reveals to a player from whom the map is hidden."""

    path: tuple[int, ...] = ()  # the states visited, up to the landing state
    jump: tuple[int, int] | None = None  # (source state, target state)
    wall_state: int | None = None  # the wall that blocked the action
    edge_direction: str = ""  # the direction in which the map's edge blocked the action


class WorldSpec(ABC):
    """A world's definition: its file keys, its dynamics, and the labels of its states and events.

    Each subclass is one world type.
    """

    world_type: ClassVar[str]  # the value of `kind` in a world file
    key_comments: ClassVar[Mapping[str, str]] = {}  # written beside a file's keys
    multiline_keys: ClassVar[tuple[str, ...]] = ()  # written as a block of lines
    section_keys: ClassVar[tuple[str, ...]] = ()  # each entry is written as [key.entry]
    randomness_source: ClassVar[str] = "luck"  # for messages to the player, such as "the dice"

    def __init_subclass__(cls) -> None:
        if "world_type" in vars(cls):
            _WORLD_TYPES[cls.world_type] = cls

    @classmethod
    @abstractmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        """Create a spec from a world file's keys. Raise InputError if they are invalid."""

    @classmethod
    def is_implied_by(cls, config: Mapping[str, Any]) -> bool:
        """Return whether a `config` without a `kind` key describes this world type."""
        return False

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the spec as a world file's keys, which `World.fingerprint` hashes."""

    @abstractmethod
    def build_table(self) -> OutcomeTable:
        """Return the outcomes of every state and action."""

    @abstractmethod
    def compute_start_probability(self) -> FloatArray:
        """Return the start distribution, indexed by state."""

    @property
    @abstractmethod
    def action_names(self) -> tuple[str, ...]:
        """The name of each action, by index."""

    def get_scheduled_changes(self) -> list[tuple[int, Self]]:
        """Return the (training step, spec) pairs at which another spec replaces this one, in order.

        The new specs have no scheduled changes of their own, and keep each state's available
        actions.
        """
        return []

    def explain_nontermination(self) -> str:
        """Return the reason why no terminal state is reachable, for an error message."""
        return "no episode can terminate"

    def format_state(self, state: int) -> str:
        return str(state)

    def format_action_phrase(self, name: str) -> str:
        """Return the action `name` as a phrase for a sentence, such as "left" or "action 3"."""
        return f"action {name}" if name.isdecimal() else name

    def parse_state(self, text: str) -> int:
        """Return the state for a number or a `format_state` label, or raise InputError."""
        return validation.parse_int("state", text, 0, len(self.compute_start_probability()) - 1)

    def get_event(self, transition: WorldTransition, landing_state: int) -> TransitionEvent:
        """Return the event of `transition`, such as a fall or a ladder, or an empty event."""
        return TransitionEvent()

    def format_landing(self, transition: WorldTransition, landing_state: int) -> str:
        """Return a short phrase for where `transition` lands, such as "the cliff"."""
        return self.format_state(landing_state)

    def get_column_count(self) -> int | None:
        """Return the map's width if states are numbered in row-major order, or else None."""
        return None

    def get_cell_symbol(self, state: int) -> str:
        """Return the map's symbol at `state`, or "" if the world has no text map."""
        return ""

    def get_revealed_cells(self, transition: WorldTransition, landing_state: int) -> RevealedCells:
        """Return the cells that `transition` reveals to a player from whom the map is hidden."""
        return RevealedCells()

    def get_landmarks(self) -> list[tuple[int, str]]:
        """Return (state, label) for each notable map feature, such as a goal, ladder or hole.

        Goals come first.
        """
        return []

    def compute_hazard_mask(self, table: OutcomeTable) -> BoolArray:
        """Return the mask of the outcomes in `table` that hit a hazard, such as a snake or hole."""
        return np.zeros_like(table.terminated)

    def build_tilings(self) -> list[IntArray]:
        """Return each state's tile index in each tiling (Sutton and Barto, section 9.5.4).

        By default, a tile is `TILE_WIDTH` consecutive states, and each tiling is offset by one
        state.
        """
        state = np.arange(len(self.compute_start_probability()))
        return [(state + shift) // TILE_WIDTH for shift in range(TILE_WIDTH)]


def get_world_types() -> dict[str, type[WorldSpec]]:
    """Return every spec class by its `world_type`, importing their modules if necessary."""
    import_submodules("snaketd.worlds")
    return dict(sorted(_WORLD_TYPES.items()))


def build_outcome_table(
    outcomes_by_state: Sequence[Mapping[int, Sequence[Outcome]]], n_actions: int
) -> OutcomeTable:
    """Return the padded table for `outcomes_by_state[state][action]`.

    A state without actions is terminal: each action becomes a terminating self-loop with reward 0.
    """
    rows = np.array(
        [
            (state, action, index, *outcome)
            for state, actions in enumerate(outcomes_by_state)
            for action, outcomes in actions.items()
            for index, outcome in enumerate(outcomes)
        ]
    )
    indices = tuple(rows[:, :3].astype(int).T)
    columns = np.zeros((4, len(outcomes_by_state), n_actions, indices[2].max() + 1))
    columns[:, *indices] = rows[:, 3:].T
    for state, actions in enumerate(outcomes_by_state):
        if not actions:
            columns[:, state, :, 0] = [[1], [state], [0], [True]]
    next_state = columns[1].astype(int)
    return OutcomeTable(
        columns[0].copy(), next_state, columns[2].copy(), columns[3] > 0, next_state
    )


def validate_table_size(state_count: int, action_count: int, outcome_count: int) -> None:
    """Raise InputError if a table of this shape is too large. Call this before allocating it."""
    if state_count > MAX_STATES:
        raise InputError(f"the world has {state_count:,} states; the limit is {MAX_STATES - 1:,}")
    if state_count * action_count * outcome_count > MAX_OUTCOMES:
        raise InputError(
            f"{state_count:,} states x {action_count:,} actions x {outcome_count} outcomes "
            f"exceeds the limit of {MAX_OUTCOMES:,}"
        )
