"""The blackjack plotter, after Sutton and Barto's Figure 5.2."""

from functools import cached_property

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.rendering.figures.colors import FOREGROUND, MUTED_FOREGROUND, ColorScale
from snaketd.rendering.figures.painter import AxesPainter
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry
from snaketd.rendering.figures.worlds.cells import CellPlotter
from snaketd.rendering.terminal.worlds.blackjack_renderer import BlackjackRenderer
from snaketd.worlds.blackjack import (
    CARD_PROBABILITIES,
    HANDS,
    MAX_TOTAL,
    MIN_PLAYER_TOTAL,
    STICK,
    format_card,
)

TABLE_SIZE, LEFT_MARGIN, TOP_MARGIN, BOTTOM_MARGIN, TABLE_STRIDE = 10, 1.6, 0.9, 1.5, 11.3
TABLE_TITLES = {True: "Usable ace", False: "No usable ace"}
AXIS_FONT_SIZE, VALUE_FONT_SIZE = 0.52, 0.29


class BlackjackPlotter(CellPlotter):
    """A plotter of two tables of player's sum by dealer's card: with and without a usable ace."""

    renderer_class = BlackjackRenderer
    cell_width = 1

    @cached_property
    def centers(self) -> FloatArray:
        positions = [
            (TABLE_STRIDE * (not has_usable_ace) + dealer_card - 1, MAX_TOTAL - player_sum)
            for player_sum, dealer_card, has_usable_ace in HANDS
        ]
        return np.asarray(np.add(positions, (LEFT_MARGIN + 0.5, TOP_MARGIN + 0.5)))

    @property
    def size(self) -> tuple[float, float]:
        return LEFT_MARGIN + TABLE_STRIDE + TABLE_SIZE, TOP_MARGIN + TABLE_SIZE + BOTTOM_MARGIN

    def draw_base_layer(self, painter: AxesPainter) -> None:
        for left, title in zip(
            (LEFT_MARGIN, LEFT_MARGIN + TABLE_STRIDE), TABLE_TITLES.values(), strict=True
        ):
            painter.draw_text((left + TABLE_SIZE / 2, TOP_MARGIN / 2), title, 0.6, bold=True)
            for card in CARD_PROBABILITIES:
                position = left + card - 0.5, TOP_MARGIN + TABLE_SIZE + 0.42
                painter.draw_text(position, format_card(card), AXIS_FONT_SIZE, MUTED_FOREGROUND)
            for player_sum in range(MIN_PLAYER_TOTAL, MAX_TOTAL + 1):
                position = left - 0.15, TOP_MARGIN + MAX_TOTAL - player_sum + 0.5
                painter.draw_text(
                    position, str(player_sum), AXIS_FONT_SIZE, MUTED_FOREGROUND, align="right"
                )
            position = left + TABLE_SIZE / 2, TOP_MARGIN + TABLE_SIZE + 1.1
            painter.draw_text(position, "Dealer showing", AXIS_FONT_SIZE, MUTED_FOREGROUND)
        painter.draw_text(
            (0, TOP_MARGIN / 2), "Player sum", AXIS_FONT_SIZE, MUTED_FOREGROUND, align="left"
        )

    def draw_values(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        if painter.is_legible(VALUE_FONT_SIZE):
            y_offset = 0 if map_data.policy_mask is None else 0.22
            self.draw_value_labels(painter, map_data, color_scale, 0.32, 0.86, y_offset)

    def draw_policy(self, painter: AxesPainter, map_data: MapData) -> None:
        """Draw each hand's action as a letter, and the boundary between stick and hit."""
        has_values = map_data.values is not None and painter.is_legible(VALUE_FONT_SIZE)
        font_size, y_offset = (0.32, -0.2) if has_values else (0.5, 0)
        self.draw_action_labels(painter, map_data, font_size, (0, y_offset), 0.86)
        stick_mask = map_data.available_policy_mask[:, STICK].reshape(
            len(TABLE_TITLES), TABLE_SIZE, TABLE_SIZE
        )
        centers = self.centers.reshape(*stick_mask.shape, 2)
        horizontal_borders = centers[:, :-1][stick_mask[:, :-1] != stick_mask[:, 1:], None]
        vertical_borders = centers[:, :, :-1][stick_mask[:, :, :-1] != stick_mask[:, :, 1:], None]
        corner = np.array([0.5, -0.5])
        borders = [
            horizontal_borders + np.array([(-0.5, -0.5), corner]),
            vertical_borders + np.array([corner, (0.5, 0.5)]),
        ]
        painter.draw_lines(np.concatenate(borders), FOREGROUND, 0.09)

    def format_actions(self, actions: list[int]) -> str:
        return "".join(self.world.action_names[action][0].upper() for action in actions)

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        return [] if self.is_world_only else [LegendEntry("S stick"), LegendEntry("H hit")]
