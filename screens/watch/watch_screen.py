"""The Watch screen and its key bindings. `panel_layout` arranges the panels."""

import contextlib
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from textual.app import ComposeResult
from textual.binding import Binding

from snaketd.algorithms.config.preset_values import find_next_preset
from snaketd.algorithms.registry import find_method
from snaketd.errors import InputError
from snaketd.experiments.experiment import MethodConfig
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import BOLD, ERROR
from snaketd.rendering.terminal.world_map import find_neighbor
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import (
    CURSOR_BINDINGS,
    HELP_BINDING,
    QUIT_BINDING,
    bind_key,
    create_parameter_bindings,
    create_tab_bindings,
)
from snaketd.screens.dialogs import prompts
from snaketd.screens.dialogs.method_help import format_method_help
from snaketd.screens.session import WatchSession, reconfiguration
from snaketd.screens.session.pacing import SPEEDS
from snaketd.screens.session.user_agents import (
    SLOW_AGENT_THRESHOLD_SECONDS,
    UserAgentNotifier,
    format_agent_file_help,
    format_wait_message,
)
from snaketd.screens.session.watch_session import DEFAULT_SPEED, NO_POLICY_MESSAGE
from snaketd.screens.watch import dialogs
from snaketd.screens.watch.introduction import (
    INTRODUCTION_SPEED,
    IntroductionView,
    record_first_single_agent_visit,
)
from snaketd.screens.watch.messages import format_progress, format_session_description
from snaketd.screens.watch.panel_layout import PanelGrid, PanelLayout, PanelSelection
from snaketd.screens.watch.panels import PANELS, PanelState
from snaketd.screens.watch.panels.policy_panel import PolicyPanel
from snaketd.screens.watch.panels.update_panel import UpdatePanel
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.tabs import DigitTabs
from snaketd.screens.widgets.text_views import TextView
from snaketd.screens.widgets.world_view import WorldView
from snaketd.training.checkpoint import SavedRun, load_run
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.snapshot import Breakpoint, Snapshot, Steppable
from snaketd.training.inspection.stepper import Stepper
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.world import World
lazy from snaketd.screens.duel.duel_screen import prompt_for_duel
lazy from snaketd.screens.duel.opponent_form import WATCHED_OPPONENT
lazy from snaketd.screens.editor.editor_screen import EditorScreen
lazy from snaketd.screens.watch.figure_export import prompt_for_figure_export

MAX_ANIMATED_SPEED = 3  # steps per second; faster steps are not animated


class WatchScreen(BaseScreen):
    """A live view of a `WatchSession`, with keys to step, inspect and reconfigure it."""

    NAME = "Watch"
    BINDINGS = [
        bind_key("space", "toggle_pause", "Run", "Run or pause"),
        bind_key("full_stop", "take_step", "Step", "Take one step, or go back one", ". ,"),
        bind_key("comma", "step_back"),
        bind_key("plus,equals_sign", "change_speed(1)", "Speed", "Go faster or slower", "+ -"),
        bind_key("minus,underscore", "change_speed(-1)"),
        bind_key("i", "toggle_introduction", "", "Explain this run in plain words; enter reads on"),
        bind_key("enter", "advance_introduction"),
        bind_key("b", "ask_question", "", "Be the agent: work the next update out yourself"),
        bind_key("m", "change_method", "Method", "Change the method"),
        bind_key("w", "change_world", "World", "Change the world"),
        bind_key("s", "edit_settings", "Settings", "Change any setting"),
        bind_key("f", "toggle_full_speed", "Full speed", "Run at full speed, or 10 steps a second"),
        bind_key("n", "finish_episode", "Episode", "Run to the end of this episode"),
        bind_key(
            "u", "choose_breakpoint", "Until", "Run until a hazard, an exploratory step or a visit"
        ),
        bind_key("r", "restart_run", "Reset", "Start the run again"),
        bind_key("v", "choose_second_method", "Versus", "Set a second agent beside this one"),
        *create_tab_bindings(len(PANELS), "Switch panel"),
        *CURSOR_BINDINGS,
        bind_key("pagedown", "scroll_page(1)", "", "Scroll a planner's backup", "pgup pgdn"),
        bind_key("pageup", "scroll_page(-1)"),
        bind_key("z", "toggle_zoom", "", "On a wide terminal, show one panel or several"),
        *create_parameter_bindings("a", "alpha", "α"),
        *create_parameter_bindings("e", "epsilon", "ε"),
        *create_parameter_bindings("t", "temperature", "the temperature"),
        *create_parameter_bindings("g", "gamma", "γ"),
        *create_parameter_bindings("l", "lambda", "λ"),
        bind_key("ctrl+s,S", "save_run", "", "Save this run under a name"),
        bind_key("p", "export_figure", "", "Save a picture for a slide, or a GIF of the run"),
        bind_key("o", "open_run", "", "Open a saved run"),
        bind_key("d", "start_duel", "", "Duel this agent"),
        bind_key("x", "edit_world", "", "Edit the world under the agent"),
        bind_key("escape", "go_back", "Leave", "Pause, and go back", "esc"),
        HELP_BINDING,
        QUIT_BINDING,
    ]

    def __init__(self, session: WatchSession) -> None:
        super().__init__()
        if self.snake_app.session not in (None, session):
            with contextlib.suppress(InputError):  # the periodic autosave reports failures
                self.snake_app.save_session()
        self.session = self.snake_app.session = session
        self.panel_selection = PanelSelection()
        self.selected_state: int | None = None
        self._move_animations: dict[Snapshot, MoveAnimation] = {}
        self._is_question_pending = False  # suspends drawing, which would reveal the answer
        self._is_key_response_pending = True  # whether the next snapshots respond to a key press
        self._tabs = DigitTabs([panel.CAPTION for panel in PANELS])
        self._panel_layout = PanelLayout()
        self._failure_view, self.introduction_view = TextView(id="failure"), IntroductionView()
        self._user_agent_notifier = UserAgentNotifier()
        self._precompiled_agents: list[Steppable] = []
        session.on_update = self._handle_session_update

    @classmethod
    def from_method_configs(
        cls,
        world: World,
        method_configs: Sequence[MethodConfig],
        seed: int = 0,
        run_index: int = 0,
        speed: float | None = None,
    ) -> Self:
        """Create the screen with a new session, with one agent per item of `method_configs`.

        The first visit with one learning agent is recorded on disk. It opens the introduction, and
        `speed` (steps per second) then defaults to `INTRODUCTION_SPEED`.
        """
        agents = []
        for config in method_configs:
            settings = create_settings(world, config.method, config.options)
            agents.append(reconfiguration.create_steppable(world, settings, seed, run_index))
        if shows_introduction := record_first_single_agent_visit(agents):
            speed = speed or INTRODUCTION_SPEED
        user_options = [config.options for config in method_configs]
        screen = cls(WatchSession(agents, seed, run_index, speed, user_options))
        screen.introduction_view.page_index = 0 if shows_introduction else None
        return screen

    @classmethod
    def from_world(cls, world: World) -> Self:
        """Create the screen with a new SARSA agent on `world`."""
        return cls.from_method_configs(world, [MethodConfig(find_method("sarsa"))])

    @classmethod
    def create_cliff_comparison(cls) -> Self:
        """Create the screen with SARSA and Q-learning on the cliff, at the Policy panel."""
        method_configs = [
            MethodConfig(find_method(name), {"epsilon": 0.1}) for name in ("sarsa", "q-learning")
        ]
        screen = cls.from_method_configs(load_named_world("cliff"), method_configs, speed=1000)
        screen.action_select_tab(PANELS.index(PolicyPanel))
        return screen

    @classmethod
    def from_run_file(cls, path: Path) -> Self:
        return cls.from_saved_run(load_run(path, is_monitored=True))

    @classmethod
    def from_saved_run(cls, saved_run: SavedRun, speed: float | None = None) -> Self:
        trainer, evaluation_points = saved_run
        agent = Stepper(trainer, evaluation_points)
        return cls(WatchSession([agent], trainer.seed, trainer.first_run_index, speed))

    def on_mount(self) -> None:
        self.run_worker(self.session.train, group="training")  # type: ignore[arg-type]
        self.set_interval(SLOW_AGENT_THRESHOLD_SECONDS, self._poll_user_agents)

    def _poll_user_agents(self) -> None:
        """Request a redraw if a user-written agent is slow, or if a failure is displayed.

        A blocked agent produces no snapshots, so nothing else would update its "Waiting" message.
        """
        if format_wait_message(self.session.agents) or self._failure_view.display:
            self.request_redraw()

    def handle_any_key_press(self) -> None:
        self.session.pacer.record_key_press()

    # Drawing.

    def compose_body(self) -> ComposeResult:
        yield self._tabs
        yield self._panel_layout
        yield self.introduction_view
        yield self._failure_view

    def _handle_session_update(self, message: str | InputError | None) -> None:
        """Notify the user of `message`, and redraw with the session's new snapshots.

        Also shows new messages about agent files, starts move animations, and schedules
        precompilation if the agents were replaced.
        """
        if message:
            self.snake_app.show_notification(message)
        if not any(snapshot.failure_message for snapshot in self.session.snapshots):
            agent_messages = self._user_agent_notifier.iter_new_messages(self.session.methods)
            if text := " ".join(agent_messages):
                self.snake_app.show_notification(text)
        if (agents := self.session.agents) is not self._precompiled_agents:
            self._precompiled_agents = agents
            self.snake_app.precompiler.schedule_trainers(
                partial(reconfiguration.iter_constant_schedule_trainers, agents)
            )
        self._move_animations = self._create_animations()
        self.request_redraw(is_urgent=not self.session.is_running or self._is_key_response_pending)
        self._is_key_response_pending = False
        if self._is_move_animating:
            self.animate_until(lambda: not self._is_move_animating, is_urgent=False)

    def _create_animations(self) -> dict[Snapshot, MoveAnimation]:
        """Return an animation of each snapshot's last transition, keyed by snapshot.

        The result is empty if animation is off, or if training is paused, running to a breakpoint
        or faster than `MAX_ANIMATED_SPEED`.
        """
        session, speed = self.session, self.session.pacer.speed
        if (
            not (self.snake_app.is_animated and session.is_running)
            or session.active_breakpoint
            or speed > MAX_ANIMATED_SPEED
        ):
            return {}
        return {
            snapshot: MoveAnimation(
                snapshot.world, snapshot.last_transition, max_seconds=0.9 / speed
            )
            for snapshot in session.snapshots
            if snapshot.last_transition
        }

    @property
    def _is_move_animating(self) -> bool:
        return self.session.is_running and not all(
            animation.is_done for animation in self._move_animations.values()
        )

    @property
    def _cursor_state(self) -> int:
        return (
            self.session.world.start_state if self.selected_state is None else self.selected_state
        )

    def update_widgets(self) -> None:
        if self._is_question_pending:
            return
        session = self.session
        animations = self._move_animations if self._is_move_animating else {}
        # Just after a change of world, the snapshots may still be of the previous world.
        snapshots = [
            snapshot for snapshot in session.snapshots if snapshot.world in session.world.phases
        ]
        self._tabs.set_active_tab(self.panel_selection.current_index)
        self.introduction_view.update_page(session.agents[0])
        if snapshots:
            panel_states = [
                PanelState(snapshot, self.selected_state, animations.get(snapshot), snapshots)
                for snapshot in snapshots
            ]
            self._panel_layout.update_panes(panel_states, self.panel_selection)
        failure_message = next(
            (snapshot.failure_message for snapshot in snapshots if snapshot.failure_message),
            session.compiler.failure_message,
        )
        failure_message = format_wait_message(session.agents) or failure_message
        if failure_message and not self._failure_view.display:
            self.snake_app.dismiss_notifications()  # toasts would cover the failure view
        self._failure_view.display = bool(failure_message)
        self._failure_view.set_lines([[(failure_message, ERROR | BOLD)]])

    def format_heading(self) -> tuple[str, str]:
        return format_session_description(self.session), format_progress(self.session)

    def get_binding_label(self, binding: Binding) -> str:
        if binding.action == "toggle_pause" and self.session.is_running:
            return "Pause"
        return binding.description

    def format_extra_help(self) -> list[Line]:
        return [
            *format_method_help(*self.session.methods),
            *format_agent_file_help(self.session.methods),
        ]

    # Actions that change the view.

    def action_select_tab(self, panel_index: int) -> None:
        self.panel_selection.select_panel(panel_index)

    def action_toggle_introduction(self) -> None:
        self.introduction_view.page_index = 0 if self.introduction_view.page_index is None else None

    def action_advance_introduction(self) -> None:
        if self.introduction_view.page_index is not None:
            self.introduction_view.page_index += 1

    def action_toggle_zoom(self) -> None:
        self.panel_selection.is_zoomed = not self.panel_selection.is_zoomed

    def action_move_cursor(self, row_offset: int, column_offset: int) -> None:
        self.selected_state = find_neighbor(
            self.session.world, self._cursor_state, row_offset, column_offset
        )

    def action_scroll_page(self, direction: int) -> None:
        for panel in self.query(UpdatePanel):
            panel.scroll_page(direction)

    def on_digit_tabs_clicked(self, message: DigitTabs.Clicked) -> None:
        self.panel_selection.select_panel(message.index)
        self.request_redraw()

    def on_panel_grid_panel_clicked(self, message: PanelGrid.PanelClicked) -> None:
        self.panel_selection.select_panel(message.panel_index)
        self.request_redraw()

    def on_world_view_cell_clicked(self, message: WorldView.CellClicked) -> None:
        if message.state < self.session.world.n_states:  # the map may show the previous world
            self.selected_state = message.state
            self.request_redraw()

    # Actions that control training.

    def action_toggle_pause(self) -> None:
        if self.session.is_running:
            self.session.pause()
        else:
            self.session.resume()

    def action_take_step(self) -> None:
        self.session.take_step()

    def action_step_back(self) -> None:
        self.session.step_back()

    def action_change_speed(self, direction: int) -> None:
        self.session.set_speed(find_next_preset(SPEEDS, self.session.pacer.speed, direction))

    def action_toggle_full_speed(self) -> None:
        is_full_speed = self.session.pacer.speed == math.inf and self.session.is_running
        self.session.set_speed(DEFAULT_SPEED if is_full_speed else math.inf)
        self.session.resume()

    def action_finish_episode(self) -> None:
        self.session.resume(Breakpoint("episode"))

    async def action_ask_question(self) -> None:
        self._is_question_pending = True
        try:
            await dialogs.open_next_update_question(self, self.session)
        finally:
            self._is_question_pending = False

    def action_choose_breakpoint(self) -> None:
        dialogs.prompt_for_breakpoint(self, self.session, self._cursor_state)

    # Actions that reconfigure the session.

    def on_screen_resume(self) -> None:
        """Exempt the next redraw from rate limiting: a dialog may have changed the agents."""
        self._is_key_response_pending = True

    def action_restart_run(self) -> None:
        session = self.session
        reconfiguration.restart_agents(
            session, session.world, [agent.settings for agent in session.agents]
        )
        self._is_key_response_pending = True

    async def action_adjust_parameter(self, name: str, direction: int) -> None:
        await reconfiguration.adjust_parameter(self.session, name, direction)
        self._is_key_response_pending = True

    def action_change_world(self) -> None:
        def set_world(world: World) -> None:
            self._restart_in_world(world)
            self.snake_app.world = world

        prompts.prompt_for_world(self, self.session.world, set_world)

    def _restart_in_world(self, world: World) -> None:
        """Restart the same methods in `world`, and clear the selected state.

        Shows a notification if the user's `policy` option is invalid for `world` and was dropped.
        """
        had_policy = any("policy" in options for options in self.session.user_options)
        reconfiguration.restart_with_methods(self.session, world, self.session.methods)
        if had_policy and not any("policy" in options for options in self.session.user_options):
            self.snake_app.show_notification(
                f"Your policy does not fit {world.name}, so the default is used."
            )
        self.selected_state, self._is_key_response_pending = None, True

    def action_change_method(self) -> None:
        dialogs.prompt_for_first_method(self, self.session)

    def action_choose_second_method(self) -> None:
        dialogs.prompt_for_second_method(self, self.session)

    def action_edit_settings(self) -> None:
        dialogs.prompt_for_settings(self, self.session)

    # Actions that save the run or open another screen.

    def action_save_run(self) -> None:
        dialogs.prompt_to_save_run(self, self.session)

    def action_export_figure(self) -> None:
        prompt_for_figure_export(self, self.session)

    def action_open_run(self) -> None:
        prompts.prompt_for_run(
            self, lambda run: self.app.switch_screen(WatchScreen.from_saved_run(run))
        )

    def action_start_duel(self) -> None:
        if not self.session.can_duel_on(self.session.world):
            raise InputError(NO_POLICY_MESSAGE)
        self.session.pause()
        prompt_for_duel(self, self.session.world, default_opponent=WATCHED_OPPONENT)

    def action_edit_world(self) -> None:
        on_world_edited = partial(self._continue_in_world, was_running=self.session.is_running)
        self.app.push_screen(EditorScreen(self.session.world, on_world_edited))
        self.session.pause()

    def _continue_in_world(self, world: World, was_running: bool) -> None:
        """Move the agents to the edited `world`, or restart them there if it is incompatible.

        Training then resumes if `was_running`, and otherwise pauses.
        """
        if not reconfiguration.try_switch_world(self.session, world):
            self._restart_in_world(world)
        if was_running:
            self.session.resume()
        else:
            self.session.pause()

    def action_go_back(self) -> None:
        self.session.pause()
        super().action_go_back()
