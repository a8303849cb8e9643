"""The Python in a file or a notebook, without the lines that only Jupyter understands."""

import ast
import linecache
import re
import warnings
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from snaketd.autograder.loader.error_reporting import CELL
from snaketd.errors import AgentError
from snaketd.files import read_bytes, read_json

LARGEST_FILE, LARGEST_NOTEBOOK = 1_000_000, 100_000_000  # a notebook holds its pictures too
PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun", "writefile", "file")
# %magic, !shell, name = !shell, and asking for help with a question mark.
JUPYTER_LINE = re.compile(r"(\s*)([%!?]|[\w, ]+=\s*[%!]|[\w.]+\?+\s*$|(pip3?|conda) install )")
MOST_JUPYTER_LINES = 200  # to a cell, as each costs another parse


class CodeCell(NamedTuple):
    """A notebook's cell, or the whole of a .py file."""

    name: str  # what its code is compiled under, and errors call it
    text: str

    def statements(self) -> list[ast.stmt]:
        """Raises SyntaxError. A line is taken for Jupyter's only if Python refuses it."""
        lines = self.text.split("\n")
        for _ in range(MOST_JUPYTER_LINES):
            try:
                return _parsed(lines, self.name)
            except SyntaxError as error:
                at = min(error.lineno or 1, len(lines)) - 1
                if not (found := JUPYTER_LINE.match(lines[at])):
                    raise
                last = at
                while lines[last].endswith("\\") and last + 1 < len(lines):
                    last += 1
                lines[at : last + 1] = [found[1] + "pass", *[""] * (last - at)]
        return _parsed(lines, self.name)


def _parsed(lines: list[str], name: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):  # such as "\g" in a plot's label
        return ast.parse("\n".join(lines), name).body


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def read_cells(path: Path) -> list[CodeCell]:
    cells = _notebook_cells(path) if is_notebook(path) else [_whole_file(path)]
    for name, text in cells:  # so that errors and `inspect` can show their lines
        lines = [line + "\n" for line in text.split("\n")]
        linecache.cache[name] = (len(text), None, lines, name)
    return cells


def _whole_file(path: Path) -> CodeCell:
    content = read_bytes(path, LARGEST_FILE)
    try:
        text = decode_source(content)
    except SyntaxError, UnicodeError, LookupError:
        text = None
    if text is None or "\0" in text:
        raise AgentError(f"{path}: not UTF-8 text; save it with the encoding UTF-8")
    if re.match(r'\s*\{\s*"(cells|nbformat|metadata)"\s*:', text):
        raise AgentError(f"{path} holds a notebook; its name must end in .ipynb")
    return CodeCell(str(path), text)


def _notebook_cells(path: Path) -> list[CodeCell]:
    """Numbered from the top, text cells included, since run counts change with every run."""
    notebook = read_json(path, LARGEST_NOTEBOOK)
    try:
        cells = [
            CodeCell(f"{path}{CELL}{number}", _text_of(cell))
            for number, cell in enumerate(notebook["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except KeyError, TypeError:
        raise AgentError(f"{path}: not a Jupyter notebook of format 4") from None
    return [cell for cell in cells if _is_python(cell.text)]


def _text_of(cell: Any) -> str:
    return re.sub(r"\r\n?", "\n", "".join(cell["source"]))


def _is_python(text: str) -> bool:
    magic = re.match(r"\s*%%(\w+)", text)
    return magic is None or magic[1] in PYTHON_CELL_MAGICS
