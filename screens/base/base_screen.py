"""The base class of all full-size screens."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.containers import Container
from textual.geometry import Size
from textual.timer import Timer
from textual.widgets import Static

from snaketd.concurrency import start_thread
from snaketd.rendering.terminal.canvas import Line
from snaketd.screens.base.bars import KeyBar, TitleBar, get_active_bindings
from snaketd.screens.base.base_app import BaseApp, StateChanged, get_running_app
from snaketd.screens.terminal.workarounds import PatchedScreen
from snaketd.screens.widgets.move_animation import ANIMATION_FRAME_SECONDS
from snaketd.solvers.optimal import solve_optimal
from snaketd.worlds.world import World
lazy from snaketd.screens.base.help_dialog import HelpDialog

MIN_TERMINAL_SIZE = 80, 24


class BaseScreen(PatchedScreen[None], inherit_bindings=False):
    """A screen with a title bar, a body and a key bar.

    The screen owns the state that its widgets display. Actions change the state, and
    `update_widgets` then passes it to all widgets at once, at the rate that `FrameThrottle` allows.
    """

    NAME = ""  # shown in the title bar; also the screen's key in assets/help.toml
    AUTO_FOCUS = ""  # subclasses set focus in `on_mount`, before buffered keys are dispatched

    def __init__(self) -> None:
        super().__init__()
        self._title_bar, self._key_bar = TitleBar(), KeyBar()
        self._size_warning = Static(id="too-small", markup=False)
        self._redraw_timer: Timer | None = None
        self._is_redraw_urgent = self._is_drawn = False
        self._animation_timer: Timer | None = None

    @property
    def snake_app(self) -> BaseApp:
        return get_running_app()

    @property
    def body_size(self) -> Size:
        """The size of the area between the bars, available before the first layout."""
        width, height = self.app.size
        return Size(width, max(0, height - 2))

    # Hooks for subclasses.

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the title bar and the key bar."""
        raise NotImplementedError

    def update_widgets(self) -> None:
        """Pass the screen's state to its widgets. Unchanged widgets produce no output."""

    def format_heading(self) -> tuple[str, str]:
        """Return the title bar's subject (shown after `NAME`) and status (right-aligned)."""
        return "", ""

    def get_world_bindings(self) -> Sequence[Binding]:
        """Return the bindings that depend on the world. They are listed before `BINDINGS`."""
        return []

    def customize_binding(self, binding: Binding) -> Binding:
        """Return `binding` reworded for the current state, for the key bar, help and palette."""
        return binding

    def handle_any_key_press(self) -> None:
        """React to a key press of any kind, for example by skipping an animation.

        Called before every key or paste event is dispatched, whether or not the key is bound.
        """

    def get_binding_label(self, binding: Binding) -> str:
        """Return the label of `binding` for the key bar and the command palette."""
        return binding.description

    def format_extra_help(self) -> Sequence[Line]:
        """Return state-dependent lines to add to the screen's help."""
        return []

    # Drawing.

    def compose(self) -> ComposeResult:
        yield self._title_bar
        with Container(id="body"):
            yield from self.compose_body()
        yield self._key_bar
        yield self._size_warning

    def on_mount(self) -> None:
        self.call_next(self.request_redraw)

    def on_resize(self, event: events.Resize) -> None:
        width, height = event.size
        self.set_class(width < MIN_TERMINAL_SIZE[0] or height < MIN_TERMINAL_SIZE[1], "too-small")
        if self.has_class("too-small"):
            requirement_text = "snaketd needs 80x24. Enlarge it, or press q."
            self._size_warning.update(
                f"This terminal is too small: {width}x{height}. {requirement_text}"
            )
        self.request_redraw()

    async def on_key(self, event: events.Key) -> None:
        """Dispatch the world's bindings, since Textual reads only a class's `BINDINGS`."""
        for binding in BindingsMap(self.get_world_bindings()).key_to_bindings.get(event.key, []):
            await self.run_action(binding.action)

    def on_screen_resume(self) -> None:
        self.snake_app.coalesce_frames()
        self.request_redraw()

    def on_state_changed(self, _: StateChanged) -> None:
        self.request_redraw()

    def request_redraw(self, is_urgent: bool = True) -> None:
        """Update the bars and widgets as soon as the frame throttle allows.

        Does nothing if the screen is not mounted, or is inactive and has already been drawn. Pass
        `is_urgent=False` unless the redraw responds to a key press.
        """
        if not (self.is_mounted and self.is_attached):
            return
        if self._is_drawn and not self.is_active:  # a screen behind a dialog is drawn only once
            return
        if self._redraw_timer:
            self._redraw_timer.stop()
            self._redraw_timer = None
            is_urgent = is_urgent or self._is_redraw_urgent
        self._is_redraw_urgent = is_urgent
        delay_seconds = self.snake_app.frame_throttle.compute_delay(is_urgent)
        if not delay_seconds and self.snake_app.input_queue.qsize() > 2:
            delay_seconds = 0.002  # the queued keys would make this frame stale before it is sent
        if delay_seconds > 0:
            redraw = partial(self.request_redraw, is_urgent)
            self._redraw_timer = self.set_timer(delay_seconds, redraw)
            return
        self._is_drawn = True
        self._title_bar.set_title(self.NAME, *self.format_heading())
        self._key_bar.update_key_hints(self)
        self.update_widgets()

    def animate_until(self, is_done: Callable[[], bool], is_urgent: bool = True) -> None:
        """Redraw at every animation frame until `is_done()`, replacing any current animation."""

        def advance_frame() -> None:
            is_finished = is_done()
            self.request_redraw(is_urgent)
            if not is_finished:
                self._animation_timer = self.set_timer(ANIMATION_FRAME_SECONDS, advance_frame)

        if self._animation_timer:
            self._animation_timer.stop()
        self._animation_timer = self.set_timer(ANIMATION_FRAME_SECONDS, advance_frame)

    # Background work.

    def run_in_background[Result](
        self, function: Callable[[], Result], on_result: Callable[[Result], object], group: str = ""
    ) -> None:
        """Call `function` in a thread, then pass its result to `on_result` on the event loop.

        A later call with the same `group` discards this call's result. Textual's thread workers are
        not used, because they block the exit until they finish.
        """

        async def await_result() -> None:
            future = start_thread(function)
            # Tasks start eagerly, and `on_result` must not run before the caller has returned.
            await asyncio.sleep(0)
            with self.snake_app.report_input_errors():
                on_result(await asyncio.wrap_future(future))

        self.run_worker(await_result, group=group, exclusive=True)  # type: ignore[arg-type]

    def run_solver[Result](
        self, world: World, function: Callable[[], Result], on_result: Callable[[Result], object]
    ) -> None:
        """Pass the result of `function` to `on_result`, using a thread if `world` is large."""
        if world.is_small:
            on_result(function())
        else:
            self.run_in_background(function, on_result, "solving")

    def ensure_solved(self, world: World, on_solved: Callable[[World], object]) -> None:
        """Compute the optimal solution of `world`, then call `on_solved(world)`.

        A large world is solved in a thread, with a notification. `on_solved` is skipped if this
        screen is no longer active. Call this before opening a screen that reads the cached solution
        at every frame.
        """

        def handle_solution(_: object) -> None:
            self.snake_app.dismiss_notifications()
            if self.is_active:
                on_solved(world)

        if not world.is_small:
            self.snake_app.show_notification(f"Solving {world.name}…")
        self.run_solver(world, partial(solve_optimal, world, world.gamma), handle_solution)

    def action_go_back(self) -> None:
        if len(self.app.screen_stack) > 1:
            self.app.pop_screen()

    def action_show_help(self) -> None:
        self.app.push_screen(
            HelpDialog(self.NAME, get_active_bindings(self), self.format_extra_help())
        )
