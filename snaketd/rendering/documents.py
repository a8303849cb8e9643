"""Documents of paragraphs and tables, rendered as Markdown or HTML with all text escaped."""

import re
from html import escape
from typing import NamedTuple

from snaketd.formatting import sanitize_text

STYLESHEET = """
@page { margin: 14mm }
body { font: 10.5pt/1.3 sans-serif; color: black; background: white; max-width: 46em; margin: auto }
section + section { break-before: page }
h1 { font-size: 15pt; margin: 0.6em 0 0.3em; overflow-wrap: anywhere }
h2 { font-size: 11pt; margin: 0.8em 0 0.3em; break-after: avoid }
p { margin: 0.4em 0 }
table { margin: 0.3em 0; border-collapse: collapse; break-inside: avoid }
th, td { border: 1px solid gray; padding: 0.05em 0.6em; text-align: center }
td:empty { height: 2.4em; min-width: 4em }
pre { font-size: 9pt; margin: 0; white-space: pre-wrap }
@media screen { section { padding: 1em; border-bottom: 1px solid gray } }
"""


class Subheading(NamedTuple):
    """A second-level heading."""

    text: str


class TableBlock(NamedTuple):
    """A table with one header row. In HTML, an empty cell has room for a written answer."""

    header: list[str]
    rows: list[list[str]]


class PreformattedBlock(NamedTuple):
    """Lines in a monospaced font."""

    lines: list[str]


Block = str | Subheading | TableBlock | PreformattedBlock  # a str is a paragraph


class DocumentPage(NamedTuple):
    """A titled sequence of blocks, which starts a new sheet when printed."""

    title: str
    blocks: list[Block]


def render_markdown(pages: list[DocumentPage]) -> str:
    """Return `pages` as Markdown, separated by horizontal rules."""
    return "\n---\n\n".join(map(_render_markdown_page, pages))


def _render_markdown_page(page: DocumentPage) -> str:
    heading = f"# {_escape_markdown(page.title)}"
    return "\n\n".join([heading, *map(_render_markdown_block, page.blocks)]) + "\n"


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&~$])", r"\\\1", text).replace("\n", " ")


def _render_markdown_block(block: Block) -> str:
    if isinstance(block, str):
        return _escape_markdown(block)
    if isinstance(block, Subheading):
        return f"## {_escape_markdown(block.text)}"
    if isinstance(block, PreformattedBlock):  # indented, since the text could close a code fence
        return "\n".join(f"    {sanitize_text(line)}".rstrip() for line in block.lines)
    header, *rows = ([*map(_escape_markdown, row)] for row in (block.header, *block.rows))
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )


def render_html(pages: list[DocumentPage], title: str) -> str:
    """Return `pages` as a self-contained, printable HTML document."""
    head = f'<meta charset="utf-8">\n{_render_element("title", title)}\n<style>{STYLESHEET}</style>'
    body = "\n".join(map(_render_html_page, pages))
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<head>\n{head}\n</head>\n'
        f"<body>\n{body}\n</body>\n</html>\n"
    )


def _render_html_page(page: DocumentPage) -> str:
    heading = _render_element("h1", page.title)
    return "\n".join(["<section>", heading, *map(_render_html_block, page.blocks), "</section>"])


def _render_element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def _render_html_block(block: Block) -> str:
    if isinstance(block, str):
        return _render_element("p", block)
    if isinstance(block, Subheading):
        return _render_element("h2", block.text)
    if isinstance(block, PreformattedBlock):
        return _render_element("pre", "\n".join(block.lines))
    rows = [("th", block.header), *(("td", row) for row in block.rows)]
    lines = (f"<tr>{''.join(_render_element(tag, cell) for cell in row)}</tr>" for tag, row in rows)
    return "\n".join(["<table>", *lines, "</table>"])
