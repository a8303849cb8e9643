"""The world editor's screen. Each world type supplies its own editing tools."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding

from snaketd.errors import InputError
from snaketd.files import generate_file_stem, get_data_directory, read_text, write_atomically
from snaketd.formatting import format_number
from snaketd.games.coach import format_recommended_actions
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.edit_tools import create_edit_tools
from snaketd.rendering.terminal.overlays import draw_cursor
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED, TEXT
from snaketd.rendering.terminal.world_map import WorldMap, find_neighbor
from snaketd.screens.base.base_app import WatchRequested
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, CURSOR_BINDINGS, bind_key
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.screens.dialogs.prompts import prompt_for_save_path
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.text_views import TextView, format_key_values
from snaketd.screens.widgets.world_view import WorldView
from snaketd.solvers.optimal import Solution, solve_optimal
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from snaketd.worlds.file_update import update_world_file
from snaketd.worlds.world import World
from snaketd.worlds.world_file import MAX_FILE_BYTES, to_toml, validate_termination

MAX_UNDO_DEPTH = 200
EDITED_SUFFIX = " (edited)"


class SolvedDraft(NamedTuple):
    """The optimal solution of an edited world, and the states on its policy's path."""

    solution: Solution
    path_states: list[int]


class EditorScreen(BaseScreen):
    """A map editor that recomputes and shows the optimal policy after each change."""

    NAME = "Edit"
    BINDINGS = [
        bind_key("u", "undo_edit", "Undo", "Undo the last change"),
        bind_key("o", "edit_options", "Options", "Change the size, rewards and rules"),
        bind_key("ctrl+s", "save_world", "Save", "Save it as a world file"),
        bind_key("t", "train_agent", "Train", "Let the agent in Watch learn on this world"),
        *COMMON_BINDINGS,
    ]

    def __init__(
        self, world: World, on_world_edited: Callable[[World], None] | None = None
    ) -> None:
        """Create an editor for `world`.

        When the user presses the Train key, `on_world_edited` receives the edited world and the
        editor closes. Without that callback, a Watch screen replaces the editor.
        """
        self._toolbox = create_edit_tools(world)
        super().__init__()
        self.world, self._on_world_edited = world, on_world_edited
        self.cursor_state = self._toolbox.find_editable_state(world.start_state)
        # A string is the reason why the world has no solution. It is empty while solving.
        self.solved_draft: SolvedDraft | str = ""
        self._source_path = Path(world.source) if _is_user_file(world.source) else None
        self._undo_stack: list[World] = []
        self._draft_path = get_data_directory("worlds") / f"{generate_file_stem()}.toml"
        self._has_draft_save_failed = False
        self._value_view, self._hint_view = TextView(), TextView()
        self._map_layout = MapLayout(self._value_view, self._hint_view)

    def get_world_bindings(self) -> list[Binding]:
        tool_bindings = [
            bind_key(
                tool.keys, f"use_tool('{tool.name}')", tool.label, tool.help_text, tool.key_display
            )
            for tool in self._toolbox.tools
        ]
        return [*CURSOR_BINDINGS, *tool_bindings]

    def compose_body(self) -> ComposeResult:
        yield self._map_layout

    def on_mount(self) -> None:
        self._set_world(self.world)

    # Editing.

    def _apply_edit(self, world: World, is_undoable: bool = True) -> None:
        if is_undoable:
            # `replace` copies the world without its cached tables, which saves memory.
            self._undo_stack = [*self._undo_stack[-MAX_UNDO_DEPTH:], replace(self.world)]
        is_builtin = world.name in BUILTIN_WORLD_NAMES or world.name.startswith("snake:")
        name = world.name + EDITED_SUFFIX * is_builtin
        self._set_world(replace(world, name=name, source=str(self._draft_path)))

    def _set_world(self, world: World) -> None:
        self._toolbox.cancel_pending_edit()
        self.world, self.solved_draft = world, ""
        self.cursor_state = min(self.cursor_state, world.n_states - 1)
        self.run_solver(world, partial(_solve_draft, world), partial(self._handle_solution, world))

    def _handle_solution(self, world: World, solved_draft: SolvedDraft | str) -> None:
        """Store `solved_draft`, unless a later edit has replaced `world`.

        An edited world that has a solution also becomes the app's current world, and is autosaved
        in case the connection drops.
        """
        if world is not self.world:
            return
        self.solved_draft = solved_draft
        if isinstance(solved_draft, SolvedDraft) and world.source == str(self._draft_path):
            self.snake_app.world = world
            try:
                content = to_toml(world).encode()
                write_atomically(self._draft_path, content, create_directory=True, flush=False)
                self._has_draft_save_failed = False
            except InputError as error:
                if not self._has_draft_save_failed:
                    self.snake_app.show_notification(error)
                self._has_draft_save_failed = True

    def action_move_cursor(self, row_offset: int, column_offset: int) -> None:
        self.cursor_state = self._toolbox.find_editable_state(
            find_neighbor(self.world, self.cursor_state, row_offset, column_offset)
        )

    def on_world_view_cell_clicked(self, event: WorldView.CellClicked) -> None:
        self.cursor_state = self._toolbox.find_editable_state(
            min(event.state, self.world.n_states - 1)
        )
        self.request_redraw()

    def action_use_tool(self, tool_name: str) -> None:
        tool_arguments = tool_name, self.world, self.cursor_state
        if form_options := self._toolbox.get_tool_form(*tool_arguments):
            fields = [FormField(*option) for option in form_options]
            apply_form = partial(self._toolbox.apply_tool_form, *tool_arguments)
            open_form(self, tool_name.title(), fields, apply_form, self._apply_edit)
        elif edited_world := self._toolbox.apply_tool(*tool_arguments):
            self._apply_edit(edited_world)

    def action_undo_edit(self) -> None:
        if self._undo_stack:
            self._apply_edit(self._undo_stack.pop(), is_undoable=False)

    def action_go_back(self) -> None:
        if not self._toolbox.cancel_pending_edit():
            super().action_go_back()

    def action_edit_options(self) -> None:
        fields = [FormField(*option) for option in self._toolbox.get_option_fields(self.world)]
        apply_options = partial(self._toolbox.apply_options, self.world)
        open_form(self, "Options", fields, apply_options, self._apply_edit)

    # Saving and training.

    def _require_playable_world(self) -> World:
        """Return the world, or raise `InputError` if it is unsolvable or not yet solved."""
        if isinstance(self.solved_draft, str):
            raise InputError(self.solved_draft or "the world is still being solved; try again")
        return self.world

    def action_save_world(self) -> None:
        world = self._require_playable_world()

        def write_world(path: Path) -> None:
            is_builtin = world.name.removesuffix(EDITED_SUFFIX) in BUILTIN_WORLD_NAMES
            name = path.stem if is_builtin else world.name
            renamed_world = replace(world, name=name, source=str(path))
            write_atomically(path, self._format_world_file(path, renamed_world).encode())
            self._set_world(renamed_world)
            self._source_path, self.snake_app.world = path, renamed_world
            self.snake_app.show_notification(f"Saved {path}. Try: snaketd watch {path}")

        field = FormField("file", str(self._source_path or "my-world.toml"), "A TOML file.")
        prompt_for_save_path(self, "Save the world", field, write_world, _add_toml_suffix)

    def _format_world_file(self, path: Path, world: World) -> str:
        """Return `world` as TOML, with the comments of `path`, or else of the file being edited."""
        for template in (path, *filter(None, [self._source_path])):
            with contextlib.suppress(InputError):  # it does not exist, or is not text
                return update_world_file(read_text(template, MAX_FILE_BYTES), world)
        return to_toml(world)

    def action_train_agent(self) -> None:
        world = self.snake_app.world = self._require_playable_world()
        if self._on_world_edited:
            self._on_world_edited(world)
            self.app.pop_screen()
        else:
            self.post_message(WatchRequested(world))

    # Rendering.

    def format_heading(self) -> tuple[str, str]:
        return self.world.name, f"Cell {self.world.spec.format_state(self.cursor_state)}"

    def update_widgets(self) -> None:
        solved_draft, cursor_state = self.solved_draft, self.cursor_state

        def draw_map(world_map: WorldMap) -> None:
            if isinstance(solved_draft, SolvedDraft):
                self._toolbox.draw(
                    world_map, solved_draft.solution.policy, solved_draft.path_states
                )
            else:
                self._toolbox.draw(world_map, None)
            draw_cursor(world_map, cursor_state)

        self._map_layout.update_map(self.world, draw_map, cursor_state)
        self._value_view.set_lines(self._format_value_lines())
        self._hint_view.set_lines(self._toolbox.format_instructions(self.world, cursor_state))

    def _format_value_lines(self) -> list[Line]:
        """Format the optimal values at the start and the cursor, and the autosave status.

        Without a solution, return the solver's error message or "Solving…" instead.
        """
        if isinstance(self.solved_draft, str):
            return [[(self.solved_draft, ERROR) if self.solved_draft else ("Solving…", MUTED)]]
        world, solution = self.world, self.solved_draft.solution
        start_value_text = format_number(solution.start_value, world.decimals)
        rows = [("Optimal value", start_value_text, ACCENT | BOLD)]
        if world.decision_state_mask[self.cursor_state]:
            cursor_value_text = format_number(solution.values[self.cursor_state], world.decimals)
            rows += [
                ("From this cell", cursor_value_text, TEXT),
                ("Best here", format_recommended_actions(world, self.cursor_state), TEXT),
            ]
        lines = [
            *format_key_values(*rows),
            *self._toolbox.format_policy_legend(world, solution.policy),
        ]
        if self._has_draft_save_failed:
            lines.append([("Not saved: ctrl+s writes a file.", ERROR)])
        elif world.source == str(self._draft_path):
            lines.append([("Saved in the list of worlds; ctrl+s writes a file to share.", MUTED)])
        return lines


def _is_user_file(source: str) -> bool:
    """Return whether `source` is a TOML file outside the directory of autosaved drafts."""
    return source.lower().endswith(".toml") and Path(source).parent != get_data_directory("worlds")


def _add_toml_suffix(name: str) -> Path:
    return Path(name if name.lower().endswith(".toml") else f"{name}.toml")


def _solve_draft(world: World) -> SolvedDraft | str:
    """Solve `world`, or return the error message if it cannot be solved."""
    try:
        validate_termination(world)
        solution = solve_optimal(world, world.gamma)
    except InputError as error:
        return str(error)
    return SolvedDraft(solution, find_policy_path(world, solution.policy).states)
