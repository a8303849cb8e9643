"""A Rich renderable for text with a hanging indent."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text


@dataclass
class HangingIndent:
    """Text that wraps to the right of a label. Several times faster than a Rich table."""

    label: Text
    text: Text
    indent: int  # the column at which `text` starts

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        available_width, label = max(1, options.max_width - self.indent), self.label
        lines = [self.text]
        if self.text.cell_len > available_width:
            lines = list(self.text.wrap(console, available_width, overflow="fold"))
        for line in lines:
            row = Text.assemble(label, " " * (self.indent - label.cell_len), line)
            yield from row.render(console, end="\n")
            label = Text()
