"""The results screen of a blind race."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll

from snaketd.formatting import format_count
from snaketd.games.race import Race
from snaketd.games.race_benchmark import (
    BenchmarkResult,
    format_benchmark_description,
    iter_benchmark_results,
)
from snaketd.games.race_config import RaceConfig
from snaketd.games.race_file import load_personal_best
from snaketd.games.race_results import compute_coverage
from snaketd.rendering.terminal.palette import MUTED
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key, create_tab_bindings
from snaketd.screens.base.command_palette import Choice
from snaketd.screens.blind import results_messages
from snaketd.screens.blind.race_form import open_race_config_form
from snaketd.screens.blind.results_maps import draw_coverage, draw_reveal_frame
from snaketd.screens.blind.scoreboard import RaceScores, Scoreboard
from snaketd.screens.dialogs.picker import open_picker
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.tabs import DigitTabs
from snaketd.screens.widgets.text_views import TextView
lazy from snaketd.screens.review.review_screen import ReviewScreen

VIEW_TITLES = ("The map", "Curves", "Your visits", "Its visits")
MAP_VIEW, CURVES_VIEW, PLAYER_COVERAGE_VIEW = range(3)
REVEAL_SECONDS = 0.9
BENCHMARK_SLICE_SECONDS = 0.3


class RaceResultsScreen(BaseScreen):
    """The revealed map, both score curves, and the states that each participant visited."""

    NAME = "Fog lifted"
    DEFAULT_CSS = """
    RaceResultsScreen #verdict { padding: 0 1; }
    RaceResultsScreen #views > * { height: 1fr; }
    RaceResultsScreen #benchmark { width: 34; padding: 0 1 0 2; }
    RaceResultsScreen #benchmark > TextView { margin: 1 0 0 0; }
    """
    BINDINGS = [
        bind_key("space,right,tab", "cycle_view(1)", "Next view", "The next view; ← goes back"),
        bind_key("left", "cycle_view(-1)"),
        *create_tab_bindings(len(VIEW_TITLES), "The map, the curves, or what each side explored"),
        bind_key(
            "n", "start_new_race", "Race again", "Race again, with a fresh world or fresh dice"
        ),
        bind_key("r", "review_episode", "Review", "Review an episode with the coach"),
        bind_key("c", "copy_code", "Copy code", "Copy the code that gives others this race"),
        bind_key("o", "configure_race", "Other race", "Set up another race"),
        bind_key("s", "repeat_race", "", "Run the same race again"),
        *COMMON_BINDINGS,
    ]

    def __init__(
        self, race: Race, path: Path | None, create_screen: Callable[[RaceConfig], BaseScreen]
    ) -> None:
        """Create the screen for the finished `race`, which is saved at `path`.

        `create_screen` builds the screen for the next race.
        """
        super().__init__()
        self.race = race
        self.world = race.config.world
        self._path = path
        self._create_screen = create_screen
        self.view_index, self.benchmark_results = MAP_VIEW, list[BenchmarkResult]()
        self.best_score: float | None = None
        self._reveal_end_time = time.monotonic() + REVEAL_SECONDS * self.snake_app.is_animated
        self._participants = race.player, race.opponent
        self._coverages = [compute_coverage(participant) for participant in self._participants]
        self._chart_view = ChartView()
        self._score_chart = results_messages.create_score_chart(race)
        self._benchmark_description_view = TextView()
        self._tabs = DigitTabs(VIEW_TITLES)
        self._scoreboard = Scoreboard()
        self._summary_view = TextView()
        self._map_panel = MapLayout(self._scoreboard, self._summary_view)
        self._benchmark_view = TextView()
        benchmark_panel = VerticalScroll(
            self._benchmark_view, self._benchmark_description_view, id="benchmark", can_focus=False
        )
        self._chart_panel = Horizontal(self._chart_view, benchmark_panel)
        self._chart_panel.display = False

    def compose_body(self) -> ComposeResult:
        yield TextView([results_messages.format_race_result_line(self.race)], id="verdict")
        yield self._tabs
        yield Vertical(self._map_panel, self._chart_panel, id="views")

    def on_mount(self) -> None:
        self.run_in_background(
            partial(load_personal_best, self.race, self._path), self._set_best_score, "best"
        )
        self.animate_until(lambda: self._reveal_fraction == 1)
        self._run_benchmark(iter_benchmark_results(self.race))

    def _set_best_score(self, best_score: float | None) -> None:
        self.best_score = best_score

    def _run_benchmark(self, updates: Iterator[list[BenchmarkResult]]) -> None:
        """Store the latest item of `updates` in `benchmark_results` until none remain.

        `updates` is consumed in background time slices, so that partial results are drawn and the
        work stops when the screen closes.
        """

        def run_slice() -> list[BenchmarkResult] | None:
            deadline, latest_results = time.monotonic() + BENCHMARK_SLICE_SECONDS, None
            while time.monotonic() < deadline and (results := next(updates, None)):
                latest_results = results
            return latest_results

        def handle_results(results: list[BenchmarkResult] | None) -> None:
            if results:
                self.benchmark_results = results
                self._run_benchmark(updates)

        self.run_in_background(run_slice, handle_results, "benchmark")

    @property
    def _reveal_fraction(self) -> float:
        return min(1.0, 1 - (self._reveal_end_time - time.monotonic()) / REVEAL_SECONDS)

    # Key handling.

    def handle_any_key_press(self) -> None:
        self._reveal_end_time = 0.0

    def action_select_tab(self, view_index: int) -> None:
        self.view_index = view_index

    def action_cycle_view(self, offset: int) -> None:
        self.view_index = (self.view_index + offset) % len(VIEW_TITLES)

    def on_digit_tabs_clicked(self, event: DigitTabs.Clicked) -> None:
        self.view_index = event.index
        self.request_redraw()

    def _start_race(self, config: RaceConfig) -> None:
        self.app.switch_screen(self._create_screen(config))

    def action_start_new_race(self) -> None:
        self._start_race(self.race.config.copy_with_new_seed())

    def action_repeat_race(self) -> None:
        self._start_race(self.race.config)

    def action_configure_race(self) -> None:
        open_race_config_form(self, self.snake_app.world, self._start_race, self.race.config)

    def action_copy_code(self) -> None:
        self.app.copy_to_clipboard(self.race.config.command)
        self.snake_app.show_notification("Copied, if your terminal allows it.")

    def action_review_episode(self) -> None:
        def open_review(episode: int) -> None:
            game = self.race.player.games[episode]
            self.ensure_solved(self.world, lambda _: self.app.push_screen(ReviewScreen(game)))

        choices = [
            Choice(
                f"Episode {index + 1}",
                format_count(len(game.moves), "move"),
                partial(open_review, index),
            )
            for index, game in enumerate(self.race.player.games)
        ]
        open_picker(self, "Review", choices[::-1])

    # Rendering.

    def format_heading(self) -> tuple[str, str]:
        return self.world.name, format_count(self.race.config.episode_count, "episode")

    def update_widgets(self) -> None:
        self._tabs.set_active_tab(self.view_index)
        self._map_panel.display = self.view_index != CURVES_VIEW
        self._chart_panel.display = self.view_index == CURVES_VIEW
        self._scoreboard.set_scores(RaceScores.from_race(self.race))
        if self.view_index == MAP_VIEW:
            self._show_map()
        elif self.view_index == CURVES_VIEW:
            self._show_curves()
        else:
            self._show_coverage(self.view_index - PLAYER_COVERAGE_VIEW)

    def _show_map(self) -> None:
        race = self.race
        draw = partial(
            draw_reveal_frame, participant=race.player, reveal_fraction=self._reveal_fraction
        )
        self._map_panel.update_map(self.world, draw, race.player.state)
        summary_lines = results_messages.format_summary_lines(
            race, self._coverages[0], self.best_score
        )
        self._summary_view.set_lines(
            [*summary_lines, "", results_messages.format_share_code_line(race)]
        )

    def _show_curves(self) -> None:
        self._chart_view.set_chart(self._score_chart)
        self._benchmark_view.set_lines(
            results_messages.format_benchmark_lines(self.race, self.benchmark_results)
        )
        self._benchmark_description_view.set_lines(
            [[(format_benchmark_description(self.race), MUTED)]]
        )

    def _show_coverage(self, participant_index: int) -> None:
        participant = self._participants[participant_index]
        self._map_panel.update_map(
            self.world, partial(draw_coverage, participant=participant), participant.state
        )
        self._summary_view.set_lines(
            results_messages.format_coverage_lines(self.race, self._coverages, participant_index)
        )
