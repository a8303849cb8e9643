"""A form dialog that keeps the user's input until it is valid or canceled."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalScroll
from textual.screen import Screen
from textual.widgets import Label

from snaketd.errors import InputError
from snaketd.rendering.terminal.palette import BOLD, ERROR, MUTED
from snaketd.screens.base.bars import get_active_bindings
from snaketd.screens.base.base_app import get_running_app
from snaketd.screens.base.bindings import TEXT_INPUT_BINDINGS, bind_key
from snaketd.screens.base.dialog import BaseDialog
from snaketd.screens.base.help_dialog import HelpDialog
from snaketd.screens.widgets.input_fields import ChoiceField, TextField
from snaketd.screens.widgets.text_views import TextView


class FormField(NamedTuple):
    """The label, initial text and description of one form field."""

    name: str
    text: str
    description: str = ""
    choices: Sequence[str] = ()  # if not empty, the field is a drop-down list


def open_form[Result](
    screen: Screen[None],
    title: str,
    fields: Sequence[FormField],
    parse: Callable[[dict[str, str]], Result | None],
    on_result: Callable[[Result], object] = lambda _: None,
) -> None:
    """Open a form dialog, and pass its parsed result to `on_result` after the dialog closes.

    `parse` receives each field's text by name, and raises `InputError` to keep the form open.
    `on_result` is not called if `parse` returns None or the user cancels. `parse` must not open
    another screen, but `on_result` may.
    """

    def handle_close(result: Result | None) -> None:
        if result is not None:
            with get_running_app().report_input_errors():
                on_result(result)

    screen.app.push_screen(FormDialog(title, fields, parse), handle_close)


class FormDialog[Result](BaseDialog[Result]):
    """A column of labeled fields, above the focused field's description or an error."""

    NAME = "Form"
    BINDINGS = [
        bind_key("enter", "submit_form", "OK", "Submit the form"),
        bind_key("up,shift+tab", "move_focus(-1)", "Field", "Move between fields", "↑ ↓"),
        bind_key("down,tab", "move_focus(1)"),
        *TEXT_INPUT_BINDINGS,
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[FormField],
        parse: Callable[[dict[str, str]], Result | None],
    ) -> None:
        super().__init__(title)
        self.fields, self._parse = fields, parse
        self.input_widgets = [
            ChoiceField(field.text, field.choices) if field.choices else TextField(field.text)
            for field in fields
        ]
        self._description_view = TextView(id="description")

    def compose_content(self) -> ComposeResult:
        width = max(cell_len(field.name) for field in self.fields) + 3
        with VerticalScroll(can_focus=False):
            for field, input_widget in zip(self.fields, self.input_widgets, strict=True):
                label = Label(field.name, markup=False)
                label.styles.width = width
                yield HorizontalGroup(label, input_widget)
        yield self._description_view

    def on_mount(self) -> None:
        self.query_one("#box").styles.height = len(self.fields) + 7
        self.set_focus(self.input_widgets[0], scroll_visible=False)

    @property
    def _focused_index(self) -> int:
        """The index of the field that contains the focus, or 0 if none does."""
        focused_ancestors = self.focused.ancestors_with_self if self.focused else []
        for index, input_widget in enumerate(self.input_widgets):
            if input_widget in focused_ancestors:
                return index
        return 0

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable the form's bindings while a drop-down list is open and needs the keys."""
        return not any(
            isinstance(input_widget, ChoiceField) and input_widget.expanded
            for input_widget in self.input_widgets
        )

    def on_descendant_focus(self) -> None:
        self._description_view.set_lines([[(self.fields[self._focused_index].description, MUTED)]])
        for index, label in enumerate(self.query(Label)):
            label.set_class(index == self._focused_index, "focused-label")

    def on_input_changed(self) -> None:
        self.on_descendant_focus()

    def action_move_focus(self, direction: int) -> None:
        self.set_focus(
            self.input_widgets[(self._focused_index + direction) % len(self.input_widgets)]
        )

    def action_submit_form(self) -> None:
        """Close with the parsed result, or show the `InputError` and stay open."""
        texts = {
            field.name: str(input_widget.value).strip()
            for field, input_widget in zip(self.fields, self.input_widgets, strict=True)
        }
        try:
            result = self._parse(texts)
        except InputError as error:
            self._description_view.set_lines([[(str(error), ERROR | BOLD)]])
            if isinstance(self.focused, TextField):
                self.focused.select_all()
        else:
            self.close_with_result(result)

    def action_show_help(self) -> None:
        self.app.push_screen(HelpDialog(self.NAME, get_active_bindings(self)))
