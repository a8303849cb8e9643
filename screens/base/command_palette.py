"""The command palette, and the `Choice` entries that it shares with the picker dialog."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from textual.command import CommandInput, CommandPalette, Hit, Hits, Provider
from textual.command import SearchIcon as Icon
from textual.content import Content
from textual.screen import Screen

from snaketd.screens.base.base_app import get_running_app


class Choice(NamedTuple):
    """An entry in the command palette or a picker, with the callback that selecting it runs."""

    name: str
    description: str
    callback: Callable[[], object]

    async def run_callback(self) -> None:
        """Call `callback`, await it if needed, and show any `InputError` as a notification."""
        with get_running_app().report_input_errors():
            if inspect.iscoroutine(result := self.callback()):
                await result


def filter_choices(choices: Sequence[Choice], query: str) -> list[Choice]:
    """Return the choices whose name and description together contain every word of `query`.

    The search ignores case. A name equal to `query` sorts first, then names that start with it.
    """
    normalized_query = query.lower().strip()
    matches = [
        choice
        for choice in choices
        if all(
            word in f"{choice.name} {choice.description}".lower()
            for word in normalized_query.split()
        )
    ]
    return sorted(
        matches,
        key=lambda choice: (
            choice.name.lower() != normalized_query,
            not choice.name.lower().startswith(normalized_query),
        ),
    )


def create_command_palette(choices: Sequence[Choice]) -> Screen[Any]:
    """Create a palette that searches `choices` with `filter_choices`."""
    apply_ascii_fallback = get_running_app().display_options.apply_ascii_fallback

    class ChoiceProvider(Provider):
        """The palette's only source of commands."""

        async def search(self, query: str) -> Hits:
            for rank, choice in enumerate(filter_choices(choices, query), 1):
                line = Content.assemble(
                    (f"{apply_ascii_fallback(choice.name):<15} ", "bold"),
                    apply_ascii_fallback(choice.description),
                )
                yield Hit(1 / rank, line, choice.run_callback, text=choice.name)

        def discover(self) -> Hits:
            return self.search("")

    return NonBlinkingCommandPalette([ChoiceProvider], placeholder="Search the commands")


class NonBlinkingCommandPalette(CommandPalette):
    """Textual's command palette without cursor blinking, so it writes no output while idle."""

    def on_mount(self) -> None:
        field = self.query_one(CommandInput)
        field.cursor_blink = False
        self.query_one(Icon).icon = ">"
        self.set_focus(field, scroll_visible=False)
