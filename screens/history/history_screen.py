"""The History screen. The screens that it opens are imported lazily."""

from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult

from snaketd.errors import InputError
from snaketd.files import get_modified_time_ns
from snaketd.formatting import format_count
from snaketd.games.game_file import SavedGame, claim_saved_file, load_game, load_saved_games
from snaketd.games.race_file import (
    SavedRace,
    claim_race_file,
    find_best_races,
    load_race,
    load_saved_races,
)
from snaketd.rendering.terminal.canvas import Line, Span
from snaketd.rendering.terminal.palette import ERROR
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.history.table_rows import COLUMNS, format_game_cells, format_race_cells
from snaketd.screens.widgets.text_views import TextView
from snaketd.screens.widgets.virtual_table import VirtualTable
lazy from snaketd.screens.blind.blind_screen import create_race_screen
lazy from snaketd.screens.duel.duel_screen import DuelScreen
lazy from snaketd.screens.empirical_policy.empirical_policy_screen import EmpiricalPolicyScreen
lazy from snaketd.screens.play.play_screen import PlayScreen
lazy from snaketd.screens.review.review_screen import ReviewScreen

MAX_LISTED_ERROR_COUNT, MAX_ERROR_LENGTH = 2, 400
INITIAL_RACE_COUNT = 4  # races loaded for the first frame; each takes milliseconds to replay


class HistoryRecords(NamedTuple):
    """Saved games and races, the personal bests among them, and errors from damaged files."""

    records: list[SavedGame | SavedRace]  # newest first
    best_race_paths: set[Path]
    load_errors: list[str]


def load_history_records(limit: int | None = None) -> HistoryRecords:
    """Load the saved games and races, newest first.

    With `limit`, return at most that many records, of which at most `INITIAL_RACE_COUNT` are races.
    `best_race_paths` is then empty, because computing it needs every race.
    """
    (games, game_errors) = load_saved_games(limit)
    (races, race_errors) = load_saved_races(limit and INITIAL_RACE_COUNT)
    records: list[SavedGame | SavedRace] = [*games, *races]
    records.sort(key=lambda record: -get_modified_time_ns(record.path))
    best_race_paths = (
        set() if limit else {record.path for record in find_best_races(races).values()}
    )
    return HistoryRecords(records[:limit], best_race_paths, game_errors + race_errors)


def resume_race(screen: BaseScreen, path: Path) -> None:
    """Open the race saved at `path`, or its results if it is finished.

    The file of an unfinished race is renamed, so that two processes never write to it.
    """
    race = load_race(path)
    screen.app.push_screen(
        create_race_screen(race, path if race.is_finished else claim_race_file(path))
    )


def resume_game(screen: BaseScreen, path: Path) -> None:
    """Open the game saved at `path` in the Play or Duel screen.

    The file is renamed, so that two processes never write to it.
    """
    game = load_game(path)
    screen_class = DuelScreen if game.opponent else PlayScreen
    screen.ensure_solved(
        game.world, lambda _: screen.app.push_screen(screen_class(game, claim_saved_file(path)))
    )


class HistoryScreen(BaseScreen):
    """A table of saved games and races, from which each can be resumed or reviewed."""

    NAME = "History"
    DEFAULT_CSS = "HistoryScreen TextView { padding: 0 1; }"
    BINDINGS = [
        bind_key(
            "up",
            "move_selection(-1)",
            "",
            "Move through the list; also PgUp, PgDn, Home and End",
            "↑ ↓",
        ),
        bind_key("down", "move_selection(1)"),
        bind_key(
            "enter", "open_record", "Open", "Review a finished game, or resume an unfinished one"
        ),
        bind_key("r", "review_game", "Review", "Review the game, finished or not"),
        bind_key(
            "p", "show_empirical_policy", "Your policy", "Show your policy on this game's world"
        ),
        *COMMON_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__()
        # Load one screenful now. `on_screen_resume` loads the rest in the background.
        self._set_records(load_history_records(self.snake_app.size.height))
        self._detail_view = TextView()
        self._message_view = TextView()
        self._table = VirtualTable(COLUMNS, self.records, self._format_cells)

    def compose_body(self) -> ComposeResult:
        yield self._message_view
        yield self._table
        yield self._detail_view

    def on_mount(self) -> None:
        self.set_focus(self._table, scroll_visible=False)

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.run_in_background, load_history_records, self._set_records)

    def _set_records(self, history_records: HistoryRecords) -> None:
        self.records, self._best_race_paths, self.load_errors = history_records

    def _format_cells(self, record: SavedGame | SavedRace) -> list[list[Span]]:
        if isinstance(record, SavedRace):
            return format_race_cells(record, record.path in self._best_race_paths)
        return format_game_cells(record)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs_record = action in ("open_record", "review_game", "show_empirical_policy")
        return bool(self._table.items) or not needs_record

    def action_move_selection(self, row_offset: int) -> None:
        self._table.set_cursor_row(self._table.cursor_row + row_offset)

    async def on_virtual_table_selected(self) -> None:
        if self.is_active:
            await self.app.run_action("open_record", self)

    def action_open_record(self) -> None:
        record = self._table.selected_item
        if isinstance(record, SavedRace):
            resume_race(self, record.path)
        elif record.game.is_finished:
            self.action_review_game()
        else:
            resume_game(self, record.path)

    def action_review_game(self) -> None:
        record = self._table.selected_item
        if isinstance(record, SavedRace):
            if not record.race.is_finished:
                raise InputError("an unfinished race cannot be reviewed; enter resumes it")
            resume_race(self, record.path)
            return
        game = record.game
        if not game.moves:
            raise InputError("that game has no moves to review")
        self.ensure_solved(game.world, lambda _: self.app.push_screen(ReviewScreen(game)))

    def action_show_empirical_policy(self) -> None:
        record = self._table.selected_item
        if isinstance(record, SavedRace):
            raise InputError("your policy is computed from games, not from blind races")
        world = record.game.world
        self.ensure_solved(world, lambda _: self.app.push_screen(EmpiricalPolicyScreen(world)))

    def format_heading(self) -> tuple[str, str]:
        return "", format_count(len(self.records), "game")

    def update_widgets(self) -> None:
        listed_errors = self.load_errors[:MAX_LISTED_ERROR_COUNT]
        omitted_errors = self.load_errors[MAX_LISTED_ERROR_COUNT:]
        lines: list[Line] = [
            [(f"Skipped {error}"[:MAX_ERROR_LENGTH], ERROR)] for error in listed_errors
        ]
        if omitted_errors:
            lines.append(
                [(f"…and {format_count(len(omitted_errors), 'more damaged file')}.", ERROR)]
            )
        if not self.records:
            lines += ["", "No games yet. Play one, and it will be saved here automatically."]
        self._message_view.set_lines(lines)
        self._table.set_items(self.records)
        self._update_details()

    def on_virtual_table_highlighted(self) -> None:
        self._update_details()

    def _update_details(self) -> None:
        """Show the selected row's world and details in full, since the table truncates them."""
        if self._table.items:
            _, world_spans, *_, detail_spans = self._format_cells(self._table.selected_item)
            self._detail_view.set_lines([[*world_spans, *detail_spans]])
