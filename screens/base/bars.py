"""The title bar and key bar: the first and last rows of every screen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len
from textual.binding import Binding
from textual.content import Content
from textual.screen import Screen

from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, TEXT
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.label_row import LabelRow
from snaketd.screens.widgets.text_views import StatusLine, to_content
lazy from snaketd.screens.base.base_screen import BaseScreen

PINNED_KEY_COUNT = 2  # the last two hints, Help and Quit, are never dropped


class TitleBar(StatusLine):
    """The top row: the screen's name and subject on the left, and its status on the right."""

    def set_title(self, name: str, subject: str, status: str) -> None:
        left: Line = [("snaketd  ", ACCENT | BOLD), (f"{name}  ", TEXT | BOLD), (subject, TEXT)]
        self.set_texts(left, [(status, TEXT | BOLD)])


class KeyHint(NamedTuple):
    """One entry of the key bar. A click on the entry simulates `key`."""

    key: str
    key_display: str
    label: str


class KeyBar(LabelRow):
    """The bottom row: as many of the screen's key bindings as fit, in declaration order."""

    GAP = 2
    _key_hints: Sequence[KeyHint] = ()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self.update_key_hints)
        self.update_key_hints(self.screen)

    def on_resize(self) -> None:
        self.update_key_hints(self.screen)

    def update_key_hints(self, screen: Screen[Any]) -> None:
        if self.is_attached and (key_hints := self._select_key_hints()) != self._key_hints:
            self._key_hints = key_hints
            self.refresh()

    def _select_key_hints(self) -> list[KeyHint]:
        """Return a hint for each active binding with `show` set, as far as the width allows.

        Hints are dropped from the end, except the last `PINNED_KEY_COUNT`.
        """
        apply_ascii_fallback = get_display_options(self).apply_ascii_fallback
        screen = self.screen
        get_label = screen.get_binding_label if isinstance(screen, BaseScreen) else None
        key_hints = [
            KeyHint(
                binding.key.split(",")[0],
                apply_ascii_fallback(binding.key_display or binding.key),
                apply_ascii_fallback(get_label(binding) if get_label else binding.description),
            )
            for binding in get_active_bindings(screen)
            if binding.show
        ]
        available_width = self.app.size.width + 1
        while (
            len(key_hints) > PINNED_KEY_COUNT
            and sum(map(self._measure_width, key_hints)) > available_width
        ):
            del key_hints[-1 - PINNED_KEY_COUNT]
        return key_hints

    def _measure_width(self, key_hint: KeyHint) -> int:
        return cell_len(f"{key_hint.key_display} {key_hint.label}") + self.GAP

    def format_labels(self) -> list[Content]:
        return [
            to_content(
                [(key_hint.key_display, ACCENT | BOLD), (f" {key_hint.label}", MUTED)],
                get_display_options(self),
            )
            for key_hint in self._key_hints
        ]

    def handle_label_click(self, index: int) -> None:
        self.app.simulate_key(self._key_hints[index].key)


def get_active_bindings(screen: Screen[Any]) -> list[Binding]:
    """Return the enabled bindings of `screen`, customized for its current state.

    The bindings that depend on the world come before those of `BINDINGS`.
    """
    world_bindings = screen.get_world_bindings() if isinstance(screen, BaseScreen) else ()
    return [
        screen.customize_binding(binding) if isinstance(screen, BaseScreen) else binding
        for binding in (*world_bindings, *screen.BINDINGS)
        if isinstance(binding, Binding)
        and screen.check_action(binding.action.partition("(")[0], ())
    ]
