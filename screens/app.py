"""The application: startup, global commands and shutdown."""

import asyncio
import gc
import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from textual import events
from textual.screen import Screen

from snaketd.concurrency import start_thread
from snaketd.errors import InputError
from snaketd.formatting import sanitize_text
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.base.bars import get_active_bindings
from snaketd.screens.base.base_app import BaseApp, WatchRequested
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import APP_BINDINGS
from snaketd.screens.home.home_screen import HomeScreen, schedule_startup_precompilation
from snaketd.screens.home.menu_items import MENU_ITEMS
from snaketd.screens.terminal.signal_handlers import install_signal_handlers
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES, load_named_world
from snaketd.worlds.world import World
lazy from snaketd.screens.base.command_palette import Choice, create_command_palette
lazy from snaketd.screens.glossary.glossary_dialog import open_glossary
lazy from snaketd.screens.watch import WatchScreen

# A factory returns None if it has opened a dialog instead of creating a screen.
ScreenFactory = Callable[[], BaseScreen | None]
PRELOADED_MODULES = (
    "learn.lesson_screen",
    "play.play_screen",
    "watch",
    "duel.duel_screen",
    "lab.lab_screen",
    "blind.blind_screen",
    "teach.teach_screen",
)


class SnakeApp(BaseApp, inherit_bindings=False):
    """The Textual app, with Home at the bottom of the screen stack."""

    # A screen's own CSS_PATH would make Textual restyle the whole app when that screen first opens.
    CSS_PATH = [
        str(resources.files("snaketd.assets") / "snaketd.tcss"),
        *sorted(Path(__file__).parent.glob("*/*.tcss")),
    ]
    BINDINGS = [*APP_BINDINGS]

    def __init__(
        self,
        world: World | None = None,
        display_options: DisplayOptions | None = None,
        screen_factory: ScreenFactory | None = None,
        seed: int | None = None,
        is_animated: bool = True,
    ) -> None:
        """Create the app. `textual run` requires a default for every parameter.

        `screen_factory` creates the screen to open on top of Home at startup.
        """
        display_options = display_options or DisplayOptions(
            has_color=not os.environ.get("NO_COLOR")
        )
        super().__init__(world or load_named_world("snake"), display_options, seed, is_animated)
        self._screen_factory = screen_factory
        self.exit_status = 0

    def run(self, **options: Any) -> None:
        """Run the app, then save the Watch session and wait for pending file writes.

        Set `exit_status` to the app's return code if that is nonzero, to 1 if a save failed, and
        otherwise to 0.
        """

        def request_exit(status: int) -> None:
            asyncio.run_coroutine_threadsafe(self.exit_gracefully(status), self.event_loop)

        install_signal_handlers(self.save_session, request_exit)
        # The threshold exceeds the allocations of one frame, so drawing triggers no collection.
        gc.set_threshold(20_000)
        gc.freeze()  # exclude objects created by imports from later collections
        super().run(**options)
        save_results = [_save_and_report("the run", self.save_session)]
        for write_future, path in self.pending_writes.items():
            if not write_future.done():
                print(f"Finishing {sanitize_text(path.name)}; ctrl+c cancels it.", flush=True)
            save_results.append(_save_and_report(path.name, write_future.result))
        self.exit_status = self.return_code or int(not all(save_results))

    def get_default_screen(self) -> Screen[None]:
        return HomeScreen()

    def on_mount(self) -> None:
        self.event_loop = asyncio.get_running_loop()
        schedule_startup_precompilation(self.precompiler, self.world)
        if not self.is_headless:
            self.call_after_refresh(self._start_preloading)
        if self._screen_factory:
            with self.report_input_errors():
                if screen := self._screen_factory():
                    self.push_screen(screen)

    def _start_preloading(self) -> None:
        self.precompiler.enable()
        start_thread(self._preload_modules)

    def _preload_modules(self) -> None:
        """Import screens and load worlds between key presses, so that screens open quickly.

        Runs in a background thread.
        """
        for name in PRELOADED_MODULES:
            self.precompiler.wait_until_idle()
            importlib.import_module(f"snaketd.screens.{name}")
        for name in BUILTIN_WORLD_NAMES:  # the world picker shows every description
            self.precompiler.wait_until_idle()
            load_named_world(name)

    async def dispatch_input(self, event: events.Key | events.Paste) -> None:
        if isinstance(self.screen, BaseScreen):
            self.screen.handle_any_key_press()
        await super().dispatch_input(event)

    def on_watch_requested(self, message: WatchRequested) -> None:
        with self.report_input_errors():
            self.switch_screen(WatchScreen.from_world(message.world))

    def action_command_palette(self) -> None:
        """Open the palette with the current screen's bindings and the global commands."""
        screen = self.screen
        if not isinstance(screen, BaseScreen):
            return
        commands = [
            Choice(
                f"{binding.key_display} {screen.get_binding_label(binding)}",
                binding.tooltip,
                partial(screen.run_action, binding.action),
            )
            for binding in get_active_bindings(screen)
            if binding.tooltip and binding.key_display != "arrows"
        ]
        commands.append(
            Choice("Glossary", "What a word or symbol means", self.action_open_glossary)
        )
        if not isinstance(screen, HomeScreen):
            for item in MENU_ITEMS:
                open_item = partial(self._run_home_action, item.action)
                commands.append(Choice(f"Go to {item.name}", item.description, open_item))
        commands.append(
            Choice("ctrl+t Theme", "Switch between dark and light", self.action_toggle_theme)
        )
        self.push_screen(create_command_palette(commands))

    def action_open_glossary(self) -> None:
        open_glossary(self)

    async def _run_home_action(self, action: str) -> None:
        """Close every screen above Home, then run Home's `action`."""
        while len(self.screen_stack) > 1:
            self.pop_screen()
        await self.screen.run_action(action)

    def action_toggle_theme(self) -> None:
        self.set_display_options(
            self.display_options._replace(is_light_theme=not self.display_options.is_light_theme)
        )

    def on_text_selected(self) -> None:
        """Copy the selected text to the clipboard. The usual key, ctrl+c, quits the app."""
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)

    async def action_quit(self) -> None:
        await self.exit_gracefully(0)

    async def exit_gracefully(self, status: int) -> None:
        """Pause training, wait for pending terminal replies, and exit with `status`."""
        self.is_exiting = True
        if self.session:
            self.session.pause()
        await self.frame_throttle.close()
        self.exit(return_code=status)


def _save_and_report(description: str, save: Callable[[], str | None]) -> bool:
    """Call `save`, print the text it returns or its `InputError`, and return whether it succeeded.

    `description` names what is saved, for the error message. This runs after the app has exited,
    when notifications are not available.
    """
    try:
        if status_text := save():
            print(sanitize_text(status_text))
    except InputError as error:
        print(sanitize_text(f"snaketd: {description} was not saved: {error}"), file=sys.stderr)
        return False
    return True
