"""Gymnasium's Taxi world."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

from snaketd import validation
from snaketd.array_types import BoolArray
from snaketd.errors import InputError, quote_value
from snaketd.worlds.spec import OutcomeTable, TransitionEvent, WorldTransition
from snaketd.worlds.table_world import TableSpec

ACTION_NAMES = ("south", "north", "east", "west", "pickup", "dropoff")
PICKUP, DROPOFF = 4, 5
GRID_SIZE = 5
LOCATION_NAMES = "RGYB"
IN_TAXI = len(LOCATION_NAMES)


class TaxiState(NamedTuple):
    """The components of a Taxi state. `TAXI_STATES` lists them in Gymnasium's order."""

    row: int
    column: int
    passenger: int  # an index into LOCATION_NAMES, or IN_TAXI
    destination: int  # an index into LOCATION_NAMES


TAXI_STATES = tuple(
    TaxiState(*components)
    for components in product(
        range(GRID_SIZE), range(GRID_SIZE), range(IN_TAXI + 1), range(IN_TAXI)
    )
)


@dataclass(frozen=True)
class TaxiSpec(TableSpec):
    """The table of Gymnasium's Taxi, with state labels, events and the map's geometry."""

    world_type = "taxi"
    locations: ClassVar = ((0, 0), (0, 4), (4, 0), (4, 3))  # (row, column), as in LOCATION_NAMES
    # The cells that have a wall on their east side.
    east_walls: ClassVar = frozenset({(0, 1), (1, 1), (3, 0), (4, 0), (3, 2), (4, 2)})

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        spec = super().from_dict(config)
        if (len(spec.start), len(spec.actions)) != (len(TAXI_STATES), len(ACTION_NAMES)):
            raise InputError(
                f"a taxi world has {len(TAXI_STATES)} states and {len(ACTION_NAMES)} actions"
            )
        return spec

    def decode_state(self, state: int) -> TaxiState:
        return TAXI_STATES[state]

    def format_state(self, state: int) -> str:
        row, column, passenger, destination = TAXI_STATES[state]
        passenger_text = "riding" if passenger == IN_TAXI else f"rider {LOCATION_NAMES[passenger]}"
        return f"({row},{column}) {passenger_text} to {LOCATION_NAMES[destination]}"

    def parse_state(self, text: str) -> int:
        state_by_label = {self.format_state(state): state for state in range(len(TAXI_STATES))}
        try:
            return validation.parse_name("state", text, state_by_label)
        except InputError:
            examples = "'(2,3) rider R to G' or '(2,3) riding to G'"
            accepted_formats = f"a number below {len(TAXI_STATES)}, or such as {examples}"
            raise InputError(f"state must be {accepted_formats}, not {quote_value(text)}") from None

    def get_event(self, transition: WorldTransition, landing_state: int) -> TransitionEvent:
        if transition.terminated:
            return TransitionEvent("goal", "Delivered!", "delivers")
        if transition.action < PICKUP:
            return TransitionEvent()
        if transition.next_state == transition.state:
            return TransitionEvent(
                "refused", f"No {ACTION_NAMES[transition.action]} here!", "not allowed"
            )
        if transition.action == PICKUP:
            return TransitionEvent("pickup", "The passenger gets in.", "picks up")
        return TransitionEvent("dropoff", "The passenger gets out at the wrong stand.", "drops off")

    def compute_hazard_mask(self, table: OutcomeTable) -> BoolArray:
        """Return the mask of the illegal pickups and dropoffs, the only rewards below -1."""
        return table.reward < -1
