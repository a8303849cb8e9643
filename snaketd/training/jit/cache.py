"""The disk cache of LLVM bitcode and machine code.

An entry's key hashes all of its inputs, so an upgrade or an edit never finds a stale entry, and
many processes can fill the cache at once. The least recently used entries are evicted.
"""

import contextlib
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import llvmlite
lazy from platformdirs import user_cache_path

lazy from snaketd.training.jit.machine_code import get_host_cpu

MAX_CACHE_BYTES = 32_000_000  # several times what `snaketd prepare` writes
SUFFIX = ".loop"
COMPILED_PACKAGES = [Path(__file__).parents[2] / name for name in ("algorithms", "training")]
CHECKSUM_SIZE = hashlib.sha256().digest_size


def get_directories() -> list[Path]:
    """Return the shared cache directory, followed by a per-user one if the first is read-only.

    Entries are read from every directory and written to the last.
    """
    override_directory = os.environ.get("NUMBA_CACHE_DIR")
    shared_directory = (
        Path(override_directory, "snaketd-loops")
        if override_directory
        else Path(__file__).with_name("__pycache__")
    )
    if _can_write(shared_directory):
        return [shared_directory]
    return [shared_directory, user_cache_path("snaketd")]


def _can_write(directory: Path) -> bool:
    """Return whether `directory` is writable or can be created."""
    existing_ancestor = next(
        path for path in (directory, *directory.absolute().parents) if os.access(path, os.F_OK)
    )
    return existing_ancestor.is_dir() and os.access(existing_ancestor, os.W_OK)


def create_directories() -> list[Path]:
    """Return `get_directories()`, after creating the last directory if possible."""
    directories = get_directories()
    with contextlib.suppress(OSError):
        directories[-1].mkdir(parents=True, exist_ok=True)
    return directories


def compute_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


@cache
def compute_key(*functions: Callable[..., Any], details: object) -> str:
    """Return a cache key from the source of `functions`, `details` and the toolchain."""
    parts = [
        (function.__module__, function.__qualname__, _hash_source_file(function))
        for function in functions
    ]
    return f"{functions[0].__name__}-{compute_digest((parts, details, _hash_toolchain()))}"


def _hash_source_file(function: Callable[..., Any]) -> str:
    """Hash the file that defines `function`, which may be outside `COMPILED_PACKAGES`."""
    return hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).hexdigest()


@cache
def _hash_toolchain() -> str:
    """Hash the compiled packages' source, the Python, llvmlite and Numba builds, and the CPU."""
    paths = sorted(path for package in COMPILED_PACKAGES for path in package.rglob("*.py"))
    source_hash = hashlib.sha256(b"".join(path.read_bytes() for path in paths))
    # Reading Numba's version would import Numba, so its modification time is used instead.
    numba_spec = find_spec("numba")
    numba_mtime = (
        int(Path(numba_spec.origin).stat().st_mtime) if numba_spec and numba_spec.origin else 0
    )
    return compute_digest(
        (source_hash.digest(), sys.version, llvmlite.__version__, numba_mtime, get_host_cpu())
    )


def has_entry(key: str) -> bool:
    return any(os.access(directory / (key + SUFFIX), os.R_OK) for directory in get_directories())


def read_entry(key: str) -> bytes | None:
    """Return the content cached under `key`, or None if it is missing or fails its checksum.

    The entry is marked as recently used.
    """
    for directory in get_directories():
        with contextlib.suppress(OSError):
            file_bytes = (path := directory / (key + SUFFIX)).read_bytes()
            if file_bytes[:CHECKSUM_SIZE] == _compute_checksum(key, file_bytes[CHECKSUM_SIZE:]):
                with contextlib.suppress(OSError):
                    path.touch()  # eviction goes by modification time
                return file_bytes[CHECKSUM_SIZE:]
    return None


def write_entry(key: str, content: bytes) -> None:
    """Cache `content` under `key` atomically, and evict entries beyond `MAX_CACHE_BYTES`.

    Write errors are ignored: the next process compiles again.
    """
    directory = create_directories()[-1]
    with contextlib.suppress(OSError):
        temporary_path = directory / f"{key}.{os.getpid()}{SUFFIX}"
        temporary_path.write_bytes(_compute_checksum(key, content) + content)
        temporary_path.replace(directory / (key + SUFFIX))
        _evict_entries(directory)


def get_size_bytes() -> int:
    """Return the total size of the entries in the writable directory."""
    return sum(path.stat().st_size for path in get_directories()[-1].glob(f"*{SUFFIX}"))


def _compute_checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _evict_entries(directory: Path) -> None:
    """Delete the least recently used entries beyond `MAX_CACHE_BYTES`."""
    files = [(path.stat(), path) for path in directory.glob(f"*{SUFFIX}")]
    total_bytes = 0
    for file_stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
        if (total_bytes := total_bytes + file_stat.st_size) > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)
