"""The glossary dialog."""

from collections.abc import Sequence
from typing import Any

from rich.cells import set_cell_size
from textual.app import App, ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from snaketd.course.glossary import (
    GlossaryEntry,
    find_mentioned_terms,
    load_glossary,
    search_glossary,
)
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, TEXT
from snaketd.screens.base.bindings import bind_key
from snaketd.screens.base.dialog import BaseDialog
from snaketd.screens.base.help_dialog import HelpDialog
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.input_fields import TextField
from snaketd.screens.widgets.text_views import TextView, to_content

TERM_WIDTH, SYMBOL_WIDTH = 30, 12
EntryGroups = dict[str, Sequence[GlossaryEntry]]  # keyed by heading


def open_glossary(app: App[Any]) -> None:
    """Open the glossary, listing first the terms on the current screen and in its open help."""
    *lower_screens, top_screen = app.screen_stack
    screens_by_heading = {"On this screen": top_screen}
    if isinstance(top_screen, HelpDialog):
        screens_by_heading = {"On this screen": lower_screens[-1], "In its help": top_screen}
    texts = {
        heading: _render_visible_text(screen) for heading, screen in screens_by_heading.items()
    }
    app.push_screen(GlossaryDialog(texts))


def _render_visible_text(screen: Screen[Any]) -> str:
    """Render the visible widgets of `screen`, except the key bar, and return their text."""
    return "\n".join(
        strip.text
        for widget in screen.query("*").exclude("KeyBar")
        if widget.is_on_screen
        for strip in widget.render_lines(widget.outer_size.region)
    )


class GlossaryDialog(BaseDialog[None]):
    """A searchable list of terms, above the definition of the highlighted term."""

    DEFAULT_CSS = """
    GlossaryDialog {
        #box { height: 100%; max-height: 40; }
        TextField { padding-left: 1 !important; color: $accent; }
        OptionList { height: 1fr; }
        #definition { height: 8; padding: 0 1; border-top: solid $dim; }
    }
    """
    BINDINGS = [
        bind_key("down", "forward_to_list('cursor_down')", "Move", "", "↑ ↓"),
        bind_key("up", "forward_to_list('cursor_up')"),
        bind_key("pageup", "forward_to_list('page_up')"),
        bind_key("pagedown", "forward_to_list('page_down')"),
        bind_key("ctrl+u", "clear_query", "Clear"),
        bind_key("escape", "go_back", "Close", "", "esc"),
        bind_key("ctrl+c", "app.quit", "Quit"),
    ]

    def __init__(self, texts: dict[str, str]) -> None:
        """Create the dialog. `texts` maps a heading to a text whose terms are listed under it."""
        super().__init__("Glossary")
        self._initial_groups = _group_entries(texts)
        self._rows: list[GlossaryEntry | None] = []  # None for a heading
        self._option_list, self._definition_view = (
            OptionList(compact=True),
            TextView(id="definition"),
        )
        self._option_list.can_focus = False

    def compose_content(self) -> ComposeResult:
        example_queries = (
            "discount or gamma"
            if get_display_options(self).is_ascii
            else "discount, gamma, γ or 折扣"
        )
        yield TextField(placeholder=f"Type to search, such as {example_queries}")
        yield self._option_list
        yield self._definition_view

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input), scroll_visible=False)
        self._set_groups(self._initial_groups)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._set_groups(
            {"Found": search_glossary(event.value)} if event.value.strip() else self._initial_groups
        )

    def _set_groups(self, groups: EntryGroups) -> None:
        """Fill the list with the non-empty `groups`, and highlight the first entry."""
        self._rows, options = [], []
        for heading, entries in groups.items():
            if entries:
                title = to_content(
                    [(f" {heading} ({len(entries)})", ACCENT | BOLD)], get_display_options(self)
                )
                options += [
                    Option(title, disabled=True),
                    *map(Option, map(self._format_entry, entries)),
                ]
                self._rows += [None, *entries]
        self._option_list.set_options(options)
        self._option_list.highlighted = 1 if options else None
        self._option_list.scroll_home(animate=False)
        self._update_definition()

    def _format_entry(self, entry: GlossaryEntry) -> Content:
        display_options = get_display_options(self)
        term = set_cell_size(display_options.apply_ascii_fallback(entry.term), TERM_WIDTH)
        symbols = set_cell_size(
            display_options.apply_ascii_fallback("  ".join(entry.symbols)), SYMBOL_WIDTH
        )
        return Content.assemble(
            "   ",
            term,
            (symbols, "bold"),
            "" if display_options.is_ascii else entry.chinese_terms[0],
        )

    def on_option_list_option_highlighted(self) -> None:
        if self._option_list.highlighted == 1:  # also scroll the first heading into view
            self._option_list.scroll_home(animate=False)
        self._update_definition()

    def _update_definition(self) -> None:
        highlighted_index = self._option_list.highlighted
        if highlighted_index is not None and (entry := self._rows[highlighted_index]):
            self._definition_view.set_lines(
                format_definition(entry, with_chinese=not get_display_options(self).is_ascii)
            )
        else:
            self._definition_view.set_lines(
                ["Nothing matches. Try fewer letters, or another name for it."]
            )

    async def action_forward_to_list(self, action: str) -> None:
        """Run `action` on the list, which never has the focus."""
        if self._rows:
            await self._option_list.run_action(action)
            if self._option_list.highlighted is None:  # page up stopped on the first heading
                self._option_list.action_first()

    def action_clear_query(self) -> None:
        self.query_one(Input).clear()


def format_definition(entry: GlossaryEntry, with_chinese: bool) -> list[Line]:
    """Return the title, definition and aliases of `entry`."""
    title = [("  ".join([entry.term, *entry.symbols]), ACCENT | BOLD)]
    if with_chinese:
        title.append(("  " + "，".join(entry.chinese_terms), TEXT))
    lines: list[Line] = [title, entry.definition]
    if entry.aliases:
        lines.append([(f"Also covers: {', '.join(entry.aliases)}", MUTED)])
    return lines


def _group_entries(texts: dict[str, str]) -> EntryGroups:
    """Return the glossary's entries by heading. `texts` maps each heading to a text.

    An entry goes under the first heading whose text mentions it, or else under "Other terms".
    """
    groups: EntryGroups = {}
    remaining_entries = set(load_glossary())
    for heading, text in texts.items():
        groups[heading] = [
            entry for entry in find_mentioned_terms(text) if entry in remaining_entries
        ]
        remaining_entries.difference_update(groups[heading])
    groups["Other terms"] = sorted(remaining_entries, key=lambda entry: entry.term.casefold())
    return groups
