"""Calling a user's code, so that whatever it raises is reported by the user's own line."""

import linecache
import re
import traceback
from collections.abc import Callable
from typing import Any

from snaketd.errors import AgentError

CELL = ", cell "  # a notebook's code is compiled under the name "FILE, cell 3"
KERNEL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|ipython-input-\d")  # a live notebook's cell


def guarded(file: str, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    try:
        return function(*arguments, **keywords)
    except AgentError:
        raise
    except (Exception, SystemExit) as error:
        raise located(file, error) from error


def known_as(file: str, defined: str) -> str:
    """A kernel's name for a cell means nothing to the user, so it goes by what it defines."""
    return f"{defined.partition('.')[0]}'s cell" if KERNEL_FILE.search(file) else file


def located(file: str, error: BaseException) -> AgentError:
    """The error, at the last line of the user's file or notebook that led to it."""
    places = [
        (frame.f_code.co_filename, line, frame.f_code.co_qualname)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places, message = [*places, (error.filename, error.lineno or 0, "")], error.msg
    cause = f"{type(error).__name__}: {message[:200]}".removesuffix(": ")
    if isinstance(error, SystemExit):
        cause = f"it calls exit({'' if error.code is None else repr(error.code)[:200]})"
    own = [
        (name, line, defined)
        for name, line, defined in places
        if name == file or name.startswith(file + CELL) or KERNEL_FILE.search(name)
    ]
    if not own or not own[-1][1]:
        return AgentError(f"{file}: {cause}")
    name, line, defined = own[-1]
    source = linecache.getline(name, line).strip()
    says_it_all = re.search(r"\braise\b", source) or (message and source.startswith("assert "))
    quote = f" (in: {source[:80]})" if source and not says_it_all else ""
    return AgentError(f"{known_as(name, defined)}, line {line}: {cause}{quote}")
