"""Protecting a user's files from their own code, while snaketd loads or probes that code.

A script's top level often saves its results. snaketd leaves out the training run, so those writes
would replace real results with empty ones. Under `protect_files`, `open` writes to a private copy,
and an audit hook refuses the other ways in which Python can change an existing file.
"""

import builtins
import errno
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# For each audit event that changes files: the indices of its arguments that name them.
PATH_ARGUMENT_INDICES = {
    "open": [0],
    "os.chmod": [0],
    "os.remove": [0],
    "os.rename": [0, 1],
    "os.rmdir": [0],
    "os.truncate": [0],
    "os.utime": [0],
    "shutil.rmtree": [0],
    "sqlite3.connect": [0],
}
PROCESS_EVENTS = {"os.exec", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"}
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_TRUNC

_builtin_open = builtins.open


class ProtectionError(PermissionError):
    """An operation by the user's code that was refused because it could change their files."""


class _ProtectionState:
    """The process-wide state of `protect_files`."""

    copy_directory: Path | None = None  # None outside a worker, where nothing is protected
    copies: dict[Path, Path] = {}  # by the path that the user's code wrote to
    writable_paths: list[Path] | None = None  # None while protection is off
    allows_processes = True


def replace_open() -> None:
    """Replace `open`. Call this before importing libraries, since some keep a reference to it."""
    builtins.open = io.open = _open_protected


def enable_protection(copy_directory: Path) -> None:
    """Make `protect_files` effective in this process, with its copies in `copy_directory`."""
    replace_open()
    _ProtectionState.copy_directory = copy_directory.resolve()
    sys.addaudithook(_refuse_changes)


@contextmanager
def protect_files(*writable_paths: Path, allow_processes: bool = True) -> Iterator[None]:
    """Leave every existing file unchanged, except under `writable_paths`. Blocks may be nested."""
    previous_state = _ProtectionState.writable_paths, _ProtectionState.allows_processes
    if _ProtectionState.copy_directory:
        inherited_paths = _ProtectionState.writable_paths or [_ProtectionState.copy_directory]
        _ProtectionState.writable_paths = [*inherited_paths, *map(_resolve_path, writable_paths)]
        _ProtectionState.allows_processes &= allow_processes
    try:
        yield
    finally:
        _ProtectionState.writable_paths, _ProtectionState.allows_processes = previous_state


def discard_copies() -> None:
    """Delete the private copies that earlier code wrote under `protect_files`."""
    while _ProtectionState.copies:
        _ProtectionState.copies.popitem()[1].unlink(missing_ok=True)


def _resolve_path(path: Any) -> Path:
    return Path(os.path.realpath(os.fsdecode(path)))


def _is_protected(path: Path) -> bool:
    writable_paths = _ProtectionState.writable_paths
    return writable_paths is not None and not any(map(path.is_relative_to, writable_paths))


def _open_protected(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
    """Call the built-in `open`, on a private copy if `file` is protected."""
    is_path = isinstance(file, str | bytes | os.PathLike) and not keywords.get("opener")
    if is_path and (_ProtectionState.writable_paths or _ProtectionState.copies):
        file = _redirect_path(_resolve_path(file), mode) or file
    return _builtin_open(file, mode, *arguments, **keywords)


def _redirect_path(path: Path, mode: str) -> Path | None:
    """Return the private copy to open in place of `path`, if there should be one."""
    if not set(mode) & set("wax+"):
        return _ProtectionState.copies.get(path)
    if not _is_protected(path) or (path.exists() and not path.is_file()):
        _ProtectionState.copies.pop(path, None)
    elif path not in _ProtectionState.copies:
        copy_path = Path(tempfile.mkdtemp(dir=_ProtectionState.copy_directory), path.name)
        if path.exists() and "w" not in mode:
            shutil.copyfile(path, copy_path)
        _ProtectionState.copies[path] = copy_path
    return _ProtectionState.copies.get(path)


def _refuse_changes(event: str, arguments: tuple[Any, ...]) -> None:
    """Raise `ProtectionError` for an audit `event` that would change a protected file.

    A path that does not exist yet becomes writable, so that code can change the files it creates.
    """
    if _ProtectionState.writable_paths is None:
        return
    if event in PROCESS_EVENTS and not _ProtectionState.allows_processes:
        raise ProtectionError(errno.EACCES, "no program is started while a file is loaded")
    if event == "open" and not arguments[2] & WRITE_FLAGS:
        return
    for index in [0] if event == "os.mkdir" else PATH_ARGUMENT_INDICES.get(event, []):
        if isinstance(name := arguments[index], int):  # a descriptor, checked when it was opened
            continue
        if event == "sqlite3.connect" and (uri := re.match("file:([^?]*)", os.fsdecode(name))):
            name = unquote(uri[1])
        if not _is_protected(path := _resolve_path(name)):
            continue
        if not path.exists():
            _ProtectionState.writable_paths.append(path)
        elif event != "os.mkdir" and (event != "open" or path.is_file()):
            raise ProtectionError(errno.EACCES, "loading or checking code changes no file", name)
