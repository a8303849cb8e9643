"""The Home screen. Other screens are imported lazily to keep startup fast."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.events import Click

from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, PLAYER, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import HELP_BINDING, QUIT_BINDING, bind_key
from snaketd.screens.base.precompiler import Precompiler
from snaketd.screens.home.menu import HomeMenu
from snaketd.screens.home.menu_items import (
    MENU_GROUPS,
    MENU_ITEMS,
    MenuGroup,
    MenuItem,
    load_menu_groups,
    load_resume_items,
)
from snaketd.screens.widgets.text_views import TextView
from snaketd.screens.widgets.world_view import WorldView
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES, load_named_world
from snaketd.worlds.world import World
lazy from snaketd.course.lessons.progress import find_next_lesson
lazy from snaketd.screens.blind.blind_screen import prompt_for_race
lazy from snaketd.screens.dialogs.prompts import prompt_for_run, prompt_for_world
lazy from snaketd.screens.drill.drill_screen import DrillScreen
lazy from snaketd.screens.duel.duel_screen import prompt_for_duel
lazy from snaketd.screens.editor.editor_screen import EditorScreen
lazy from snaketd.screens.history.history_screen import HistoryScreen, resume_game, resume_race
lazy from snaketd.screens.home.precompilation import iter_startup_trainers
lazy from snaketd.screens.lab.lab_screen import LabScreen
lazy from snaketd.screens.learn.lesson_list_screen import LessonListScreen
lazy from snaketd.screens.learn.lesson_screen import LessonScreen
lazy from snaketd.screens.play.play_screen import PlayScreen
lazy from snaketd.screens.teach.teach_screen import TeachScreen
lazy from snaketd.screens.watch import WatchScreen
lazy from snaketd.training.trainer import Trainer


class HomeScreen(BaseScreen):
    """The main menu, beside a preview of the selected world."""

    NAME = "Home"
    BINDINGS = [
        bind_key("up,k", "move_selection(-1)", "Choose", "Move through the list", "↑ ↓"),
        bind_key("down,j", "move_selection(1)"),
        bind_key("enter,space", "open_selection", "Start", "Start the highlighted choice"),
        bind_key("right", "cycle_world(1)", "World", "Step through the built-in worlds", "← →"),
        bind_key("left", "cycle_world(-1)"),
        bind_key("o", "change_world", "Other world", "Pick any world: a file, a random board"),
        *(
            bind_key(item.shortcut_key, item.action, "", f"{item.name}: {item.description}")
            for item in MENU_ITEMS
        ),
        bind_key("c", "continue_run", "", "Continue the last run"),
        bind_key("g", "continue_game", "", "Continue the unfinished game"),
        bind_key("u", "continue_race", "", "Continue the unfinished race"),
        HELP_BINDING,
        QUIT_BINDING,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._menu = HomeMenu()
        self._world_description = TextView(id="world")
        self._world_view = WorldView()
        self._resume_items: dict[str, MenuItem] = {}
        self._menu_groups: Sequence[MenuGroup] = MENU_GROUPS
        self._drawn_world: World | None = None
        self._menu.set_groups(MENU_GROUPS)

    def compose_body(self) -> ComposeResult:
        heading = TextView([[("What would you like to do?", TEXT | BOLD)]], id="menu-heading")
        yield Vertical(heading, self._menu, self._world_description, id="menu-column")
        yield self._world_view

    def on_screen_resume(self) -> None:
        """Reload the "Continue" items and the next lesson's title from disk, in the background."""
        session = self.snake_app.session
        active_run_description = f"{session.title} on {session.world.name}" if session else ""
        self.call_after_refresh(
            self.run_in_background,
            partial(load_resume_items, active_run_description),
            self._set_resume_items,
        )
        self.call_after_refresh(
            self.run_in_background, load_menu_groups, self._set_menu_groups, "lesson"
        )

    def _set_menu_groups(self, groups: Sequence[MenuGroup]) -> None:
        self._menu_groups = groups

    def _set_resume_items(self, menu_items: list[MenuItem]) -> None:
        self._resume_items = {menu_item.action: menu_item for menu_item in menu_items}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Enable a `continue_*` action only if there is something to resume."""
        return not action.startswith("continue") or action in self._resume_items

    def format_heading(self) -> tuple[str, str]:
        return "", "Learn how machines learn from reward"

    def update_widgets(self) -> None:
        world = self.snake_app.world
        resume_group = MenuGroup(
            "Unfinished", [*self._resume_items.values()], is_always_expanded=True
        )
        self._menu.set_groups([*self._menu_groups, resume_group])
        name_spans = [("World  ", TEXT | BOLD), (f"◂ {world.name} ▸", ACCENT | BOLD)]
        if world.source in BUILTIN_WORLD_NAMES:
            world_number = BUILTIN_WORLD_NAMES.index(world.source) + 1
            name_spans.append((f"  {world_number}/{len(BUILTIN_WORLD_NAMES)}", MUTED))
        self._world_description.set_lines([name_spans, [(world.description, MUTED)]])
        if world is not self._drawn_world:
            self._drawn_world = world
            self._world_view.set_world(world, _draw_start_state)
            schedule_startup_precompilation(self.snake_app.precompiler, world)

    def action_move_selection(self, direction: int) -> None:
        self._menu.move_selection(direction)

    @on(HomeMenu.ItemClicked)
    async def action_open_selection(self) -> None:
        if self.is_active:
            await self.run_action(self._menu.selected_action)

    def action_cycle_world(self, direction: int) -> None:
        """Select the next or previous built-in world, or the first after a custom world."""
        names, source = BUILTIN_WORLD_NAMES, self.snake_app.world.source
        index = (names.index(source) + direction) % len(names) if source in names else 0
        self.snake_app.world = load_named_world(names[index])

    @on(Click, "#world")
    def action_change_world(self) -> None:
        prompt_for_world(self, self.snake_app.world, self._set_world)

    def _set_world(self, world: World) -> None:
        self.snake_app.world = world

    def _open_screen(self, create_screen: Callable[[World], BaseScreen]) -> None:
        """Solve the selected world, then open `create_screen(world)`."""
        self.ensure_solved(
            self.snake_app.world, lambda world: self.app.push_screen(create_screen(world))
        )

    def action_open_next_lesson(self) -> None:
        if lesson := find_next_lesson():
            self.app.push_screen(LessonScreen(lesson, self.snake_app.seed))
        else:
            self.action_open_lessons()

    def action_open_lessons(self) -> None:
        self.app.push_screen(LessonListScreen())

    def action_open_play(self) -> None:
        self._open_screen(PlayScreen.from_world)

    def action_open_blind_race(self) -> None:
        prompt_for_race(self, self.snake_app.world)

    def action_open_duel(self) -> None:
        self.ensure_solved(self.snake_app.world, partial(prompt_for_duel, self))

    def action_open_drills(self) -> None:
        self.app.push_screen(DrillScreen())

    def action_open_teach(self) -> None:
        self._open_screen(TeachScreen.from_world)

    def action_open_watch(self) -> None:
        self._open_screen(WatchScreen.from_world)

    def action_open_comparison(self) -> None:
        self.app.push_screen(WatchScreen.create_cliff_comparison())

    def action_open_lab(self) -> None:
        self._open_screen(LabScreen.from_world)

    def action_open_history(self) -> None:
        self.app.push_screen(HistoryScreen())

    def action_open_editor(self) -> None:
        self._open_screen(EditorScreen)

    def action_open_saved_run(self) -> None:
        prompt_for_run(self, lambda run: self.app.push_screen(WatchScreen.from_saved_run(run)))

    def action_continue_run(self) -> None:
        if self.snake_app.session:
            self.app.push_screen(WatchScreen(self.snake_app.session))
        elif path := self._resume_items["continue_run"].path:
            self.app.push_screen(WatchScreen.from_run_file(path))

    def action_continue_game(self) -> None:
        if path := self._resume_items["continue_game"].path:
            resume_game(self, path)

    def action_continue_race(self) -> None:
        if path := self._resume_items["continue_race"].path:
            resume_race(self, path)


def schedule_startup_precompilation(precompiler: Precompiler, world: World) -> None:
    """Queue background compilation of the default training loops for `world`."""

    # The generator defers the slow lazy import to the precompiler's thread.
    def iter_trainers() -> Iterator[Trainer]:
        yield from iter_startup_trainers(world)

    precompiler.schedule_trainers(iter_trainers, "start")


def _draw_start_state(world_map: WorldMap) -> None:
    draw_base_layer(world_map)
    draw_token(world_map, world_map.get_cell_center(world_map.world.start_state), "YOU", PLAYER)
