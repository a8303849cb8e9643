"""The chart of each player's square against the move number."""

from typing import NamedTuple

import numpy as np

from snaketd.chart import Chart, Series
from snaketd.games.game import Game
from snaketd.screens.widgets.chart_view import ChartView

SERIES_COLOR_INDICES = 1, 0  # chart colors closest to the player's and the opponent's tokens


class PlayerGame(NamedTuple):
    """A game, with the name that labels its series."""

    name: str
    game: Game


class PositionChart(ChartView):
    """A line for each player's position on a board. Hidden in other worlds."""

    _squares_by_player: object = None

    def set_games(self, player_games: list[PlayerGame], goal_square: int | None) -> None:
        squares_by_player = {
            name: _get_visited_squares(game) for name, game in player_games if game.moves
        }
        self.set_class(bool(goal_square and squares_by_player), "has-data")
        if goal_square and squares_by_player != self._squares_by_player:
            self._squares_by_player = squares_by_player
            series = []
            for (name, squares), color_index in zip(
                squares_by_player.items(), SERIES_COLOR_INDICES, strict=False
            ):
                move_numbers = np.arange(float(len(squares)))
                series.append(
                    Series(name, move_numbers, np.array(squares, float), color_index=color_index)
                )
            self.set_chart(Chart("Position", "move", series, y_range=(0, goal_square)))


def _get_visited_squares(game: Game) -> list[int]:
    return [game.moves[0].state, *(move.next_state for move in game.moves)]
