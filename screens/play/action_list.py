"""The list of available actions and their outcomes, and selection by typed number."""

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widgets import OptionList

from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED, REVERSE
from snaketd.rendering.terminal.styles import to_rich_text
from snaketd.rendering.terminal.world_renderer import DIGIT_KEYS, ActionChoice, WorldRenderer
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.hanging_indent import HangingIndent
from snaketd.screens.widgets.text_views import TextView

NUMBERED_ROW_COUNT = 5  # visible rows of a list whose choices are selected by number
MAX_INLINE_LABEL_WIDTH = 14  # a longer label would leave no space for the outcomes


def get_choice_numbers(renderer: WorldRenderer, state: int) -> list[str]:
    """Return the number to type for each action in `state`, or [] if each has its own key."""
    names, actions = renderer.action_names, renderer.get_available_actions(state)
    if all(name.isascii() and name.isdecimal() for name in names) and len(names) > len(DIGIT_KEYS):
        return [names[action] for action in actions]
    if len(actions) > len(DIGIT_KEYS):
        return [str(index + 1) for index in range(len(actions))]
    return []


def copy_with_number_label(
    choice: ActionChoice, name: str, number: str, width: int
) -> ActionChoice:
    return choice._replace(label=f" {number:>{width}} " + ("" if name == number else f"{name} "))


def append_digit(typed_digits: str, digit: str, numbers: list[str]) -> str:
    """Return `typed_digits + digit`, or only `digit` if no number starts with `typed_digits`."""
    is_prefix = any(number.startswith(typed_digits) for number in numbers)
    return typed_digits + digit if is_prefix else digit


class ActionList(VerticalGroup):
    """The available actions and their outcomes. A click posts `OptionList.OptionSelected`.

    A long list shows only the rows around the selection, starting at `first_visible_index`.
    """

    DEFAULT_CSS = "ActionList > OptionList { height: auto; max-height: 10; }"

    def __init__(self) -> None:
        super().__init__()
        self._caption_view, self._option_list = TextView(), OptionList(compact=True)
        self._option_list.can_focus = False
        self._content_key: object = None
        self.selected_choice: ActionChoice | None = None
        self.first_visible_index = 0  # index of the choice in the top row

    def compose(self) -> ComposeResult:
        yield self._caption_view
        yield self._option_list

    def update_choices(
        self,
        renderer: WorldRenderer,
        state: int | None,
        selected_index: int,
        typed_digits: str = "",
    ) -> None:
        """Show the choices in `state`, or hide the list if `state` is None."""
        content_key = renderer, state, selected_index, typed_digits, get_display_options(self)
        if content_key == self._content_key:
            return
        self._content_key, self.selected_choice = content_key, None
        self.set_class(state is None, "inactive")
        if state is None:
            return
        choices, numbers = renderer.get_action_choices(state), get_choice_numbers(renderer, state)
        self.first_visible_index = 0
        caption: list[Line] = [[(renderer.key_labels.choices_heading, MUTED)]]
        if numbers:
            names, width = renderer.action_names, max(map(len, numbers))
            self.first_visible_index = max(
                0, min(selected_index - NUMBERED_ROW_COUNT // 2, len(choices) - NUMBERED_ROW_COUNT)
            )
            choices = [
                copy_with_number_label(choice, names[choice.action], number, width)
                for choice, number in zip(choices, numbers, strict=True)
            ][self.first_visible_index : self.first_visible_index + NUMBERED_ROW_COUNT]
            caption = [_format_number_prompt(numbers, typed_digits)]
        selected_index = min(selected_index - self.first_visible_index, len(choices) - 1)
        self.selected_choice = choices[selected_index] if renderer.has_action_selection else None
        self._caption_view.set_lines(caption)
        self._option_list.set_options(map(self._render_choice, choices))
        self._option_list.highlighted = selected_index if self.selected_choice else None

    def _render_choice(self, choice: ActionChoice) -> RenderableType:
        display_options = get_display_options(self)
        foreground = ACCENT | BOLD | (REVERSE if choice is self.selected_choice else 0)
        separator = ", " if any(" " in text for text, _ in choice.outcome_spans) else " "
        outcome_text = Text(separator).join(
            to_rich_text([span], display_options) for span in choice.outcome_spans
        )
        label = to_rich_text([(choice.label, foreground)], display_options)
        if cell_len(choice.label) > MAX_INLINE_LABEL_WIDTH:
            return Group(HangingIndent(Text(), label, 0), HangingIndent(Text(), outcome_text, 3))
        return HangingIndent(label, outcome_text, label.cell_len + 1)


def _format_number_prompt(numbers: list[str], typed_digits: str) -> Line:
    foreground = ACCENT | BOLD if typed_digits in numbers else ERROR
    range_text = f"{min(numbers, key=int)} to {max(numbers, key=int)}"
    return [(f"Type {range_text}, then enter: ", MUTED), (typed_digits, foreground)]
