"""File I/O: size-limited reads, atomic writes, the data directory and strict JSON.

Errors in reading or writing a user's file are raised as an `InputError` that names the path.
"""

import contextlib
import hashlib
import json
import math
import os
import secrets
import shutil
import time
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from snaketd import validation
from snaketd.errors import InputError

STALE_FILE_AGE_SECONDS = 24 * 3600
MAX_GENERATED_FILE_BYTES = 100_000_000


def read_asset(name: str) -> str:
    """Return the text of the file `name` in the package's assets."""
    return resources.files("snaketd.assets").joinpath(name).read_text(encoding="utf-8")


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of `path`. Raise `InputError` if unreadable or over `max_bytes`."""
    try:
        with path.open("rb") as file:
            # A pipe has no size to check first, so the read is bounded too.
            size = path.stat().st_size
            content = b"" if size > max_bytes else file.read(size + 1 if size else max_bytes + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if max(size, len(content)) > max_bytes:
        raise InputError(f"{path}: the file is larger than the limit of {max_bytes / 1e6:g} MB")
    return content


def read_text(path: Path, max_bytes: int) -> str:
    """Return the UTF-8 text of `path`, without any byte order mark.

    Raise `InputError` if the file is unreadable, over `max_bytes`, or not UTF-8.
    """
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it with the encoding UTF-8") from None


def read_json(path: Path, max_bytes: int) -> Any:
    text = read_text(path, max_bytes)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def get_data_directory(name: str) -> Path:
    """Return the subdirectory `name` of the per-user data directory, without creating it."""
    return user_data_path("snaketd", appauthor=False) / name


def check_format_version(version: object, max_version: int) -> None:
    """Raise `InputError` unless a file's `version` is an integer from 1 to `max_version`."""
    if validation.validate_int("format", version, 1, 10**9) > max_version:
        raise InputError(f"its format is {version}, which needs a newer snaketd")


def generate_file_stem() -> str:
    """Return a unique file name stem: the local time, followed by a random suffix."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"


def write_atomically(
    path: Path, content: bytes, *, create_directory: bool = False, flush: bool = True
) -> None:
    """Write `content` to `path` so that a crash leaves the complete old or new file.

    `create_directory` creates missing parent directories. `flush` calls `fsync`, so that the
    content also survives a power failure. A pipe or a device is written directly, not atomically.
    Raise `InputError` on failure.
    """
    temporary_path = None
    try:
        if create_directory:
            path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(content)
            return
        target_path = path.resolve()
        temporary_path = target_path.with_name(f".{secrets.token_hex(8)}.part")
        with temporary_path.open("xb") as file:
            file.write(content)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        temporary_path.replace(target_path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    finally:
        if temporary_path:
            with contextlib.suppress(OSError):
                temporary_path.unlink()


def check_writable(path: Path) -> None:
    """Raise `InputError` if `path` cannot be written. Call this before a long computation."""
    try:
        if path.is_dir():
            reason = "it is a directory"
        elif not path.parent.is_dir():
            reason = "its directory does not exist"
        elif not os.access(path if path.exists() else path.parent, os.W_OK):
            reason = "Permission denied"
        else:
            return
    except OSError as error:
        reason = str(error.strerror)
    raise InputError(f"cannot write {path}: {reason}")


def check_replaceable(
    path: Path, is_expected_type: Callable[[Path], bool], type_description: str
) -> None:
    """Raise `InputError` if `path` is not writable, or holds data that must not be replaced.

    Only an empty file, or one that `is_expected_type` accepts, may be replaced. This keeps a
    mistyped output path from overwriting a world file or an agent.
    """
    check_writable(path)
    if path.is_file() and path.stat().st_size and not is_expected_type(path):
        raise InputError(
            f"{path} exists and is not {type_description}, so it is not overwritten; "
            "choose another name"
        )


def list_newest_files(directory: Path, suffix: str, limit: int | None = None) -> list[Path]:
    """Return up to `limit` paths in `directory` that end in `suffix`, newest first."""
    timestamped_names = []
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):  # another process may have just moved the file
                if entry.name.endswith(suffix):
                    timestamped_names.append((entry.stat().st_mtime_ns, entry.name))
    return [directory / name for _, name in sorted(timestamped_names, reverse=True)[:limit]]


def get_modified_time_ns(path: Path) -> int:
    """Return the modification time of `path`, or 0 if the file is missing."""
    with contextlib.suppress(OSError):
        return path.stat().st_mtime_ns
    return 0


def format_modified_time(path: Path) -> str:
    """Return the modification time as "08 Jan 15:30", or "" if the file is missing."""
    with contextlib.suppress(OSError):
        return time.strftime("%d %b %H:%M", time.localtime(path.stat().st_mtime))
    return ""


def remove_stale_temporary_files(directory: Path) -> None:
    """Remove the `.part` files in `directory` that are more than a day old.

    `write_atomically` leaves such a file behind if its process is killed.
    """
    for path in list_newest_files(directory, ".part"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > STALE_FILE_AGE_SECONDS:
                path.unlink()


def read_saved_files[Saved](
    directory_name: str, read_file: Callable[[Path], Saved], limit: int | None = None
) -> tuple[list[Saved], list[str]]:
    """Call `read_file` on the newest `limit` JSON files of a per-user data subdirectory.

    Return the results, newest first, and the message of each `InputError` that `read_file` raised.
    """
    entries, error_messages = [], []
    for path in list_newest_files(get_data_directory(directory_name), ".json", limit):
        try:
            entries.append(read_file(path))
        except InputError as error:
            error_messages.append(str(error))
    return entries, error_messages


def format_strict_json(data: object) -> str:
    """Return standard JSON: numpy values become built-in types, and NaN and ±∞ become null."""
    return json.dumps(_to_json_value(data), allow_nan=False)


def _to_json_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class ChecksumFooter(NamedTuple):
    """A checksum comment at the end of a generated HTML or Markdown file.

    A file that fails verification was edited or written by the user, and must not be overwritten.
    """

    document_type: str

    def append_to(self, text: str) -> bytes:
        """Return `text`, encoded as UTF-8, followed by its footer."""
        content = f"{text}\n".encode()
        return content + self._build_comment(content)

    def verify_file(self, path: Path) -> bool:
        """Return whether the file `path` ends in a footer that matches the content before it.

        A file larger than `MAX_GENERATED_FILE_BYTES` gives False.
        """
        if path.stat().st_size > MAX_GENERATED_FILE_BYTES:
            return False
        content = read_bytes(path, MAX_GENERATED_FILE_BYTES)
        footer_size = len(self._build_comment(b""))
        return content[-footer_size:] == self._build_comment(content[:-footer_size])

    def _build_comment(self, content: bytes) -> bytes:
        checksum = hashlib.sha256(content).hexdigest()[:16]
        return f"<!-- snaketd {self.document_type} {checksum} -->\n".encode()


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, this accepts a name such as "~agent.py"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
