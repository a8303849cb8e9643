"""A dialog for selecting one entry from a searchable list."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Input, OptionList

from snaketd.formatting import sanitize_text
from snaketd.screens.base.bars import get_active_bindings
from snaketd.screens.base.bindings import TEXT_INPUT_BINDINGS, bind_key
from snaketd.screens.base.command_palette import Choice, filter_choices
from snaketd.screens.base.dialog import BaseDialog
from snaketd.screens.base.help_dialog import HelpDialog
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.input_fields import TextField
from snaketd.screens.widgets.text_views import TextView

MAX_NAME_COLUMN_WIDTH = 19  # a longer name shifts only its own description to the right


def open_picker(
    screen: Screen[None], title: str, choices: Sequence[Choice], current_name: str = ""
) -> None:
    """Open a picker with `current_name` highlighted, and run the selected choice's callback."""

    async def run_choice(choice: Choice | None) -> None:
        if choice:
            await choice.run_callback()

    screen.app.push_screen(PickerDialog(title, choices, current_name), run_choice)


class PickerDialog(BaseDialog[Choice]):
    """A search field above the choices that match it."""

    NAME = "List"
    BINDINGS = [
        bind_key(
            "up",
            "forward_to_list('cursor_up')",
            "",
            "Move through the list; also PgUp and PgDn",
            "↑ ↓",
        ),
        bind_key("down", "forward_to_list('cursor_down')"),
        bind_key("pageup", "forward_to_list('page_up')"),
        bind_key("pagedown", "forward_to_list('page_down')"),
        bind_key("enter", "forward_to_list('select')", "Choose", "Choose the highlighted line"),
        *TEXT_INPUT_BINDINGS,
    ]

    def __init__(self, title: str, choices: Sequence[Choice], current_name: str = "") -> None:
        super().__init__(title)
        self._all_choices = self.choices = choices
        self._initial_index = next(
            (index for index, choice in enumerate(choices) if choice.name == current_name), 0
        )
        self._option_list, self._description_view = (
            OptionList(compact=True),
            TextView(id="description"),
        )
        self._option_list.can_focus = False
        self._name_column_width = min(
            MAX_NAME_COLUMN_WIDTH, max(cell_len(choice.name) for choice in choices)
        )

    def compose_content(self) -> ComposeResult:
        yield TextField(placeholder="Type to search")
        yield self._option_list
        yield self._description_view

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input), scroll_visible=False)
        max_width = max(self._format_choice(choice).cell_length for choice in self._all_choices)
        box_styles = self.query_one("#box").styles
        box_styles.width, box_styles.height = max(44, max_width + 6), len(self._all_choices) + 5
        self._set_choices(self._all_choices, self._initial_index)

    def _format_choice(self, choice: Choice) -> Content:
        name, description = (
            get_display_options(self).apply_ascii_fallback(sanitize_text(text))
            for text in (choice.name, choice.description)
        )
        gap = " " * (2 + max(0, self._name_column_width - cell_len(name)))
        return Content.assemble(" ", (name, "bold"), gap, description)

    def _set_choices(self, choices: Sequence[Choice], highlighted_index: int = 0) -> None:
        self.choices = choices
        self._option_list.set_options(map(self._format_choice, choices))
        self._option_list.highlighted = highlighted_index if choices else None
        self._description_view.set_lines([] if choices else ["Nothing matches."])
        self.call_after_refresh(self._option_list.scroll_to_highlight)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._set_choices(filter_choices(self._all_choices, event.value))

    def on_option_list_option_highlighted(self) -> None:
        """Show the full description below the list if the highlighted row is truncated."""
        if (index := self._option_list.highlighted) is not None:
            choice = self.choices[index]
            is_truncated = self._format_choice(choice).cell_length > self.app.size.width - 6
            self._description_view.set_lines([choice.description] if is_truncated else [])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close_with_result(self.choices[event.option_index])

    async def action_forward_to_list(self, action: str) -> None:
        """Run `action` on the list, which never has the focus."""
        if self.choices:
            await self._option_list.run_action(action)

    def action_show_help(self) -> None:
        self.app.push_screen(HelpDialog(self.NAME, get_active_bindings(self)))
