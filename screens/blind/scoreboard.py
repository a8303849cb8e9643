"""The scoreboard of a race: the player's and the agent's score in each episode."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from snaketd.formatting import format_compact, format_to_width
from snaketd.games.race import Race
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import BOLD, DIM, MUTED, OPPONENT, PLAYER
from snaketd.screens.widgets.canvas_widget import CanvasWidget

EPISODE_COLUMN_WIDTH, SCORE_WIDTH, MAX_BAR_WIDTH, MAX_ROW_COUNT = 3, 6, 16, 10


class RaceScores(NamedTuple):
    """Both participants' scores in the finished episodes of a race."""

    player_scores: Sequence[float]
    agent_scores: Sequence[float]
    episode_count: int
    agent_name: str

    @classmethod
    def from_race(cls, race: Race, is_last_pending: bool = False) -> Self:
        """Return both participants' scores in the episodes that the player has finished.

        The agent's scores in later episodes are omitted, because they would be a hint. Pass
        `is_last_pending` to omit the last finished episode too, while its final move is being
        animated.
        """
        finished_count, config = len(race.player.scores) - is_last_pending, race.config
        player_scores = race.player.scores[:finished_count]
        agent_scores = race.opponent.scores[:finished_count]
        return cls(player_scores, agent_scores, config.episode_count, config.method_title)


def format_score(score: float) -> str:
    """Format `score` with at most two decimals, or two significant digits if it is below 1.

    The text fits `SCORE_WIDTH`. `world.decimals` is not used, because it would hint at the size of
    unseen rewards.
    """
    text = format_compact(round(score, 2) if abs(score) >= 1 else float(f"{score:.2g}"))
    return text if len(text) <= SCORE_WIDTH else format_to_width(score, SCORE_WIDTH)


def format_reward(reward: float) -> str:
    return "+" * (reward > 0) + format_score(reward)


class Scoreboard(CanvasWidget):
    """A row of scores and bars for each episode, with a star for its winner."""

    DEFAULT_CSS = "Scoreboard { min-height: 4; }"
    _scores: RaceScores | None = None

    def set_scores(self, scores: RaceScores) -> None:
        if scores != self._scores:
            self._scores = scores
            self.styles.max_height = 2 + min(scores.episode_count, MAX_ROW_COUNT)
            self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        if not (scores := self._scores):
            return
        width = min((canvas.width - EPISODE_COLUMN_WIDTH) // 2, SCORE_WIDTH + 3 + MAX_BAR_WIDTH)
        player_column = canvas.get_region(EPISODE_COLUMN_WIDTH, 0, width)
        agent_column = canvas.get_region(EPISODE_COLUMN_WIDTH + width, 0, width)
        player_column.draw_text(SCORE_WIDTH - 3, 0, "YOU", PLAYER | BOLD)
        agent_name = agent_column.truncate_text(scores.agent_name.rjust(SCORE_WIDTH), width)
        agent_column.draw_text(0, 0, agent_name, OPPONENT | BOLD)

        finished_count, row_count = len(scores.player_scores), canvas.height - 2
        first_episode = max(0, min(finished_count + 1, scores.episode_count) - row_count)
        episodes = range(first_episode, min(scores.episode_count, first_episode + row_count))
        for y, episode in enumerate(episodes, 1):
            canvas.draw_text(0, y, f"{episode + 1:>2}", MUTED if episode <= finished_count else DIM)
        canvas.draw_text(0, row_count + 1, "all", MUTED)

        for column, column_scores, other_scores, foreground in (
            (player_column, scores.player_scores, scores.agent_scores, PLAYER),
            (agent_column, scores.agent_scores, scores.player_scores, OPPONENT),
        ):
            for y, episode in enumerate(episodes, 1):
                if episode < finished_count:
                    score = column_scores[episode]
                    fraction, is_winner = (
                        _normalize_score(score, scores),
                        score > other_scores[episode],
                    )
                    _draw_score(column.get_region(0, y), score, fraction, foreground, is_winner)
                else:
                    marker = ("▸", foreground | BOLD) if episode == finished_count else ("·", DIM)
                    column.draw_text(SCORE_WIDTH - 1, y, *marker)
            total_text = format_score(sum(column_scores)).rjust(SCORE_WIDTH)
            column.draw_text(0, row_count + 1, total_text, foreground | BOLD)


def _normalize_score(score: float, scores: RaceScores) -> float:
    """Scale `score` to [0, 1] over the range that spans 0 and all `scores`."""
    all_scores = 0, *scores.player_scores, *scores.agent_scores
    low, high = min(all_scores), max(all_scores)
    return (score - low) / (high - low) if high > low else 1.0


def _draw_score(
    row: Canvas, score: float, fraction: float, foreground: int, is_winner: bool
) -> None:
    """Draw `score`, a star if `is_winner`, and a bar that fills `fraction` of the row."""
    x = row.draw_text(0, 0, format_score(score).rjust(SCORE_WIDTH), foreground | BOLD * is_winner)
    x = row.draw_text(x, 0, "★" if is_winner else " ", foreground | BOLD)
    row.draw_text(x + 1, 0, "━" * round(1 + fraction * (row.width - x - 3)), foreground)
