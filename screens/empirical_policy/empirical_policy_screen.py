"""The screen that analyzes the player's empirical policy, titled "Your policy"."""

from textual.app import ComposeResult
from textual.widgets import ContentSwitcher

from snaketd.formatting import format_count
from snaketd.games.empirical_policy import EmpiricalPolicy, compute_empirical_policy
from snaketd.games.game import Opponent
from snaketd.games.game_file import load_world_games
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.empirical_policy.views import (
    PolicyComparisonView,
    RegretHistoryView,
    StateRegretView,
)
from snaketd.screens.review.learned_policy import request_learned_policy
from snaketd.worlds.world import World

VIEW_NAMES = ("Side by side", "Costly states", "Over time")


class EmpiricalPolicyScreen(BaseScreen):
    """The player's policy beside a learned and an optimal one, and regret by state and by game."""

    NAME = "Your policy"
    BINDINGS = [
        *(
            bind_key(str(index + 1), f"select_tab({index})", name, name)
            for index, name in enumerate(VIEW_NAMES)
        ),
        *COMMON_BINDINGS,
    ]

    def __init__(self, world: World) -> None:
        super().__init__()
        self.world = world
        self.empirical_policy: EmpiricalPolicy | None = None
        self.learned_policy: Opponent | None = None
        self._views = PolicyComparisonView(world), StateRegretView(world), RegretHistoryView()
        self._current_view: PolicyComparisonView | StateRegretView | RegretHistoryView = (
            self._views[0]
        )
        self._switcher = ContentSwitcher(*self._views, initial=self._current_view.id)

    def compose_body(self) -> ComposeResult:
        yield self._switcher

    def on_mount(self) -> None:
        world = self.world
        self.run_in_background(
            lambda: compute_empirical_policy(world, load_world_games(world)),
            self._set_empirical_policy,
        )
        request_learned_policy(self, world, self._set_learned_policy)

    def action_select_tab(self, index: int) -> None:
        self._current_view = self._views[index]

    def _set_empirical_policy(self, policy: EmpiricalPolicy) -> None:
        self.empirical_policy = policy

    def _set_learned_policy(self, policy: Opponent | None) -> None:
        self.learned_policy = policy

    def format_heading(self) -> tuple[str, str]:
        policy = self.empirical_policy
        return self.world.name, format_count(policy.game_count, "game") if policy else "Reading…"

    def update_widgets(self) -> None:
        self._switcher.current = self._current_view.id
        if self.empirical_policy:
            self._current_view.set_policies(self.empirical_policy, self.learned_policy)
