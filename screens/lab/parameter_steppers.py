"""Widgets that show an experiment's hyperparameters, adjustable by arrow keys or mouse wheel."""

from collections.abc import Mapping
from dataclasses import dataclass

from textual.containers import HorizontalGroup
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from snaketd.algorithms.registry import OPTIONS
from snaketd.rendering.terminal.palette import ACCENT, BOLD, TEXT
from snaketd.screens.lab.experiment_editing import ADJUSTABLE_OPTIONS
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.text_views import to_content

MIN_VALUE_WIDTH = 4  # cells reserved, so that a new value seldom shifts the other steppers
MAX_VALUE_WIDTH = 8


class ParameterStepper(Widget, can_focus=True):
    """A focusable label that shows one option's symbol and value."""

    ALLOW_SELECT = False

    @dataclass
    class Stepped(Message):
        """A request to increase (`direction` 1) or decrease (-1) `option_name` by one step."""

        option_name: str
        direction: int

    option_name = ""
    _value = ""

    def set_parameter(self, option_name: str, value: str) -> None:
        """Show `option_name` with `value`. An empty `option_name` hides the stepper."""
        value = Content(value).truncate(MAX_VALUE_WIDTH, ellipsis=True).plain
        if (option_name, value) != (self.option_name, self._value):
            self.option_name, self._value = option_name, value
            self.styles.width = self.render().cell_length
            self.refresh()
        self.display = bool(option_name)

    def render(self) -> Content:
        if not self.option_name:
            return Content()
        label = f"{OPTIONS[self.option_name].symbol} {self._value}"
        span = (f"[{label}]", ACCENT | BOLD) if self.has_focus else (f" {label} ", TEXT)
        return to_content([span], get_display_options(self)).pad_right(
            max(0, MIN_VALUE_WIDTH - len(self._value))
        )

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Stepped(self.option_name, 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Stepped(self.option_name, -1))


class ParameterStepperRow(HorizontalGroup):
    """A row with one stepper for each adjustable option."""

    def __init__(self) -> None:
        self._steppers = [ParameterStepper() for _ in ADJUSTABLE_OPTIONS]
        super().__init__(*self._steppers)
        self._option_names: list[str] = []

    def set_values(self, values: Mapping[str, str]) -> None:
        """Show `values`, keyed by option name, and keep the selection if possible."""
        selected_option, self._option_names = self.selected_option, list(values)
        padded_names = [*values, *[""] * len(self._steppers)]
        for stepper, option_name in zip(self._steppers, padded_names, strict=False):
            stepper.set_parameter(option_name, values.get(option_name, ""))
        self.select_option(selected_option)

    @property
    def selected_option(self) -> str:
        """The focused stepper's option, or else the first; empty if there are no options."""
        focused_widget = self.screen.focused
        if isinstance(focused_widget, ParameterStepper):
            return focused_widget.option_name
        return self._steppers[0].option_name

    def select_option(self, option_name: str, offset: int = 0) -> None:
        """Focus the stepper that is `offset` positions from the one for `option_name`."""
        if self._option_names:
            index = (
                self._option_names.index(option_name) if option_name in self._option_names else 0
            )
            self.screen.set_focus(self._steppers[(index + offset) % len(self._option_names)], False)
