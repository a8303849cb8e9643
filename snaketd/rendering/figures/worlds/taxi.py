"""The plotter of the Taxi world."""

from functools import cached_property

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import FOREGROUND, JUMP, SUBOPTIMAL, ColorScale
from snaketd.rendering.figures.painter import SQUARE, AxesPainter
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry, Marker
from snaketd.rendering.figures.worlds.cells import CellPlotter
from snaketd.rendering.figures.worlds.grid import draw_arrows
from snaketd.rendering.terminal.worlds.taxi_renderer import TaxiRenderer
from snaketd.worlds.taxi import (
    DROPOFF,
    GRID_SIZE,
    IN_TAXI,
    LOCATION_NAMES,
    PICKUP,
    TAXI_STATES,
    TaxiSpec,
)

TITLE_HEIGHT, MAP_GAP = 1.05, 0.5
DIRECTION_NAMES = ["down", "up", "right", "left"]  # south, north, east, west
STAND_COLORS = ("#f2b8a2", "#a9dcc4", "#f7e58a", "#a8cdf0")
PASSENGER_COLOR = "#0072b2"
# (passenger location, destination). Each destination is a row: three other stands, then IN_TAXI.
TRIPS = [
    (origin, destination)
    for destination in range(IN_TAXI)
    for origin in range(IN_TAXI + 1)
    if origin != destination
]


class TaxiPlotter(CellPlotter):
    """A plotter of one 5x5 map for each trip: a pair of passenger location and destination."""

    renderer_class = TaxiRenderer
    spec: TaxiSpec
    cell_width = 1

    @cached_property
    def map_origins(self) -> dict[tuple[int, int], FloatArray]:
        """The top left corner of each trip's map. Without values or a policy, there is one map."""
        if self.is_world_only:
            return {TRIPS[0]: np.array([0.05, 0.05])}
        stride = np.array([GRID_SIZE + MAP_GAP, GRID_SIZE + TITLE_HEIGHT])
        return {
            trip: stride * divmod(index, IN_TAXI)[::-1] + (0, TITLE_HEIGHT)
            for index, trip in enumerate(TRIPS)
        }

    @cached_property
    def centers(self) -> FloatArray:
        default_origin = self.map_origins[TRIPS[0]]
        corners = [
            self.map_origins.get(taxi_state[2:], default_origin) for taxi_state in TAXI_STATES
        ]
        return np.array(corners) + [
            (taxi_state.column + 0.5, taxi_state.row + 0.5) for taxi_state in TAXI_STATES
        ]

    @cached_property
    def visible_mask(self) -> BoolArray:
        return np.array([taxi_state[2:] in self.map_origins for taxi_state in TAXI_STATES])

    @property
    def size(self) -> tuple[float, float]:
        width, height = super().size
        return width + 0.05, height + 0.05

    def get_state_markers(self, state: int) -> list[Marker]:
        taxi_state, stands = TAXI_STATES[state], np.array(self.spec.locations)[:, ::-1] + 0.55
        x, y = self.centers[state]
        passenger_x, passenger_y = (
            (x, y) if taxi_state.passenger == IN_TAXI else stands[taxi_state.passenger] - 0.3
        )
        destination_x, destination_y = stands[taxi_state.destination] + 0.3
        return [
            Marker(x, y, 0.3, colors.AGENT),
            Marker(passenger_x, passenger_y, 0.14, PASSENGER_COLOR),
            Marker(destination_x, destination_y, 0.14, FOREGROUND),
        ]

    def draw_base_layer(self, painter: AxesPainter) -> None:
        walls = np.array([[(x + 1, y), (x + 1, y + 1)] for y, x in sorted(self.spec.east_walls)])
        corners = np.array([*self.map_origins.values()])
        stands = np.array(self.spec.locations)[:, ::-1]
        if self.is_world_only:
            painter.draw_shapes(SQUARE * 0.97, corners[0] + stands + 0.5, STAND_COLORS)
            for stand, name in zip(stands, LOCATION_NAMES, strict=True):
                painter.draw_text(corners[0] + stand + 0.5, name, 0.45, bold=True)
        else:
            for (passenger, destination), corner in self.map_origins.items():
                source_name = "riding" if passenger == IN_TAXI else LOCATION_NAMES[passenger]
                position = corner + np.array([GRID_SIZE / 2, -0.45])
                painter.draw_text(position, f"{source_name} → {LOCATION_NAMES[destination]}", 0.68)
                next_stand = stands[destination if passenger == IN_TAXI else passenger]
                painter.draw_shapes(SQUARE * 0.9, corner + next_stand + 0.5, "none", JUMP, 0.1)
        painter.draw_lines((corners[:, None, None] + walls).reshape(-1, 2, 2), FOREGROUND, 0.1)
        painter.draw_shapes((SQUARE + 0.5) * GRID_SIZE, corners, "none", FOREGROUND, 0.06)

    def draw_values(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        if map_data.policy_mask is None and painter.is_legible(0.45):
            self.draw_value_labels(painter, map_data, color_scale, 0.45, 0.9)

    def draw_policy(self, painter: AxesPainter, map_data: MapData) -> None:
        policy_mask = map_data.available_policy_mask & self.visible_mask[:, None]
        suboptimal_mask = map_data.suboptimal_mask
        draw_arrows(
            painter,
            self.centers,
            policy_mask[:, :PICKUP],
            suboptimal_mask[:, :PICKUP],
            DIRECTION_NAMES,
        )
        for state in np.flatnonzero(policy_mask.any(axis=1) & ~policy_mask[:, :PICKUP].any(axis=1)):
            letters = "P" * int(policy_mask[state, PICKUP]) + "D" * int(policy_mask[state, DROPOFF])
            color = SUBOPTIMAL if suboptimal_mask[state].any() else FOREGROUND
            painter.draw_text(self.centers[state], letters, 0.7, color, max_width=0.8, bold=True)

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        if self.is_world_only:
            return []
        labels = "R → G: from stand R to G", "P pick up", "D drop off"
        return [*map(LegendEntry, labels), LegendEntry("next stop", colors.WHITE, JUMP)]
