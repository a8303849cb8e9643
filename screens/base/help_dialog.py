"""The help dialog."""

import tomllib
from collections.abc import Sequence
from functools import cache

from rich.console import Group
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from snaketd.files import read_asset
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD
from snaketd.rendering.terminal.styles import to_rich_text
from snaketd.screens.base.bindings import APP_BINDINGS, QUIT_BINDING, bind_key
from snaketd.screens.base.dialog import BaseDialog
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.hanging_indent import HangingIndent
from snaketd.screens.widgets.text_views import TextView


@cache
def _load_help_texts() -> dict[str, str]:
    return tomllib.loads(read_asset("help.toml"))


class HelpDialog(BaseDialog[None]):
    """A screen's help: its text from assets/help.toml, `extra_lines`, and its key bindings."""

    BINDINGS = [
        bind_key("down,j", "scroll_text(1)", "Scroll", "", "↑ ↓"),
        bind_key("up,k", "scroll_text(-1)"),
        bind_key("space", "scroll_text(15)"),
        bind_key("g", "app.open_glossary", "Glossary of words and symbols"),
        bind_key("escape,question_mark,f1,enter", "go_back", "Close", "", "esc"),
        QUIT_BINDING,
    ]

    def __init__(
        self, name: str, bindings: Sequence[Binding], extra_lines: Sequence[Line] = ()
    ) -> None:
        super().__init__(f"Help: {name}")
        help_text = _load_help_texts()[name]
        paragraphs = [paragraph.replace("\n", " ") for paragraph in help_text.strip().split("\n\n")]
        self._lines: list[Line] = [line for paragraph in paragraphs for line in (paragraph, "")]
        self._lines += [*extra_lines, [("Keys", ACCENT | BOLD)]]
        self._help_bindings = [binding for binding in (*bindings, *APP_BINDINGS) if binding.tooltip]

    def compose_content(self) -> ComposeResult:
        display_options = get_display_options(self)
        key_labels = [
            to_rich_text([(f" {binding.key_display}", ACCENT | BOLD)], display_options)
            for binding in self._help_bindings
        ]
        indent = max(key_label.cell_len for key_label in key_labels) + 2
        rows = [
            HangingIndent(key_label, to_rich_text(binding.tooltip, display_options), indent)
            for key_label, binding in zip(key_labels, self._help_bindings, strict=True)
        ]
        yield VerticalScroll(TextView(self._lines), Static(Group(*rows)))

    def on_mount(self) -> None:
        self.set_focus(self.query_one(VerticalScroll), scroll_visible=False)

    def action_scroll_text(self, line_count: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=line_count, animate=False, immediate=True)
