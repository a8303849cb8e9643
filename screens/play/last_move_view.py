"""The widget that shows the last move."""

from textual.app import ComposeResult
from textual.containers import HorizontalGroup

from snaketd.games.game import Game
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, TEXT
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.play.move_messages import format_move_path
from snaketd.screens.widgets.die_view import DieView
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.text_views import TextView
from snaketd.worlds.world import World


class LastMoveView(HorizontalGroup):
    """The last die roll and its result, or the current state in a world without a die."""

    DEFAULT_CSS = """
    LastMoveView > TextView { width: 1fr; }
    LastMoveView.has-die > TextView { height: 5; padding: 1 0 0 1; }
    """

    def __init__(self, world: World) -> None:
        self._renderer = get_renderer(world)
        super().__init__(classes="has-die" if self._renderer.has_die else "")
        self._die_view, self._text_view = DieView(), TextView()

    def compose(self) -> ComposeResult:
        if self._renderer.has_die:
            yield self._die_view
        yield self._text_view

    def set_game(self, game: Game, animation: MoveAnimation | None) -> None:
        """Show the last move of `game`, which must exclude the move that `animation` shows."""
        world, last_move = game.world, game.moves[-1] if game.moves and not animation else None
        headline = get_renderer(world).format_headline(last_move) if last_move else ""
        event_span = (headline, ACCENT | BOLD)
        lines: list[Line] = []
        if not self._renderer.has_die:
            lines = [
                [(f"You are at {world.spec.format_state(game.state)}. ", TEXT | BOLD), event_span]
            ]
        elif animation:
            self._die_view.set_face(animation.die_face, animation.remaining_roll_frames)
        elif last_move and (roll := self._renderer.get_die_roll(last_move)):
            self._die_view.set_face(roll[0])
            roll_text = f"{world.action_names[last_move.action]} rolled {roll[0]}"
            lines = [
                [(roll_text, MUTED)],
                [(format_move_path(world, last_move), TEXT | BOLD)],
                [event_span],
            ]
        else:
            self._die_view.set_face(None)
            lines = [self._renderer.objective_text]
        self._text_view.set_lines(lines)
