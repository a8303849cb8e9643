"""Saying where a user's code was when its process hung or died."""

import contextlib
import os
import sysconfig
from pathlib import Path

from snaketd.autograder.isolation.protocol import WorkerFailure
from snaketd.autograder.loader.code_cells import read_cells
from snaketd.errors import InputError

NOT_THEIRS = (
    "<",  # such as <frozen os>
    f"{Path(__file__).parents[1]}{os.sep}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
)
HINTS = {"timeout": ". Look for a loop that never ends, or allow more with --timeout"}


def account_of(fate: WorkerFailure, file: Path, folder: Path = Path()) -> str:
    """`file` is as the process was given it, and `folder` is where that was working."""
    theirs = (frame for frame in fate.stack_frames if not _is_library(frame[0]))
    name, line = next(theirs, (str(file), 0))
    place = f"{name}, line {line}" if line else name
    source = _source(folder, file, name, line)
    quote = f" (in: {source[:80]})" if source else ""
    return f"{place}: the code {fate.description}{quote}{HINTS.get(fate.cause, '')}"


def _is_library(name: str) -> bool:
    return name.startswith(NOT_THEIRS) or "site-packages" in name


def _source(folder: Path, file: Path, name: str, line: int) -> str:
    """A frame's name is a file's, or that of a notebook's cell."""
    with contextlib.suppress(InputError, OSError, IndexError):
        path = folder / (file if name.startswith(str(file)) else name)
        cells = read_cells(path)
        cell = cells[0] if len(cells) == 1 else [c for c in cells if c.name.endswith(name)][-1]
        return cell.text.split("\n")[line - 1].strip() if line else ""
    return ""
